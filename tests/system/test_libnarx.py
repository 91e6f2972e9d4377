"""The shared library, as a C program and through ctypes."""

import ctypes
import json
import re
import subprocess
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p

import pytest

from harness import BUILD, ROOT, SISO, pack, plant_rows

pytestmark = pytest.mark.unsanitized

ROWS = plant_rows(600)
HANDLER = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_size_t)


class Notice(ctypes.Structure):
    _fields_ = [("kind", c_char_p), ("session", c_char_p), ("rows", POINTER(c_double)),
                ("count", c_size_t), ("width", c_size_t)]


@pytest.fixture
def library():
    loaded = ctypes.CDLL(BUILD / "libnarx.so")
    for name, result, *arguments in [
        ("new", c_void_p), ("free", None, c_void_p), ("error", c_char_p, c_void_p),
        ("error_code", c_char_p, c_void_p), ("connect", c_bool, c_void_p, c_char_p, c_char_p),
        ("set_reconnect_ms", None, c_void_p, c_int),
        ("call", c_char_p, c_void_p, c_char_p, c_char_p),
        ("open", c_void_p, c_void_p, c_char_p, c_char_p),
        ("on_results", None, c_void_p, HANDLER, c_void_p),
        ("send", c_bool, c_void_p, c_char_p, c_size_t), ("wait", c_bool, c_void_p),
        ("finish", c_bool, c_void_p), ("subscribe", c_bool, c_void_p, c_char_p, c_void_p),
        ("next", c_bool, c_void_p, c_int, POINTER(Notice)),
    ]:
        function = getattr(loaded, f"narx_{name}")
        function.restype, function.argtypes = result, arguments
        setattr(loaded, name, function)
    return loaded


@pytest.fixture
def narx(library, daemon):
    handle = library.new()
    assert library.connect(handle, bytes(daemon.socket), None)
    yield handle
    library.free(handle)


def open_session(library, narx):
    return library.open(narx, b"s", json.dumps(SISO).encode())


def test_the_example_on_the_page_runs(daemon, client, tmp_path):
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs/reference/libnarx.md").read_text(), re.S)[1]
    subprocess.run(["cc", "-Wall", "-Werror", "-xc", "-", f"-I{ROOT}/clients/c", f"-L{BUILD}",
                    "-lnarx", f"-Wl,-rpath,{BUILD}", "-o", tmp_path / "rig"],
                   input=source, text=True, check=True)
    printed = subprocess.check_output(tmp_path / "rig", env={"NARX_ADDRESS": str(daemon.socket)},
                                      input="".join(f"{u!r} {y!r}\n" for u, y in ROWS), text=True)
    last = client.call("results", session="oven", **{"from": len(ROWS) - 1})["rows"][0]
    assert printed.splitlines()[-1] == f"{last[4]:g} predicted {last[5]:g}"


def test_only_the_public_names_are_exported():
    listed = subprocess.check_output(["nm", "-Dj", "--defined-only", BUILD / "libnarx.so"])
    header = (ROOT / "clients/c/narx.h").read_bytes()
    declared = re.findall(rb"(?m)^\w[^(\n]*\b(narx_\w+)\(", header)
    assert set(listed.split()) == set(declared) - {b"narx_results_handler"}


def test_a_refusal_leaves_the_handle_usable(library, narx, client):
    assert not library.open(narx, b"s", b"{inputs: [u")
    assert library.error(narx).startswith(b"settings:")
    session = open_session(library, narx)
    client.call("push", session="s", samples=ROWS[0])
    assert not library.send(session, pack(ROWS), len(ROWS)) and library.error_code(narx) == b"busy"
    client.call("release", session="s")
    assert library.send(session, pack(ROWS), len(ROWS)) and library.finish(session)
    assert json.loads(library.call(narx, b"status", b"session: s"))["samples"] == len(ROWS) + 1
    assert library.send(session, pack(ROWS), 1) and library.wait(session)
    client.call("delete", session="s")
    assert not (library.send(session, pack(ROWS), 1) and library.wait(session))
    assert library.error_code(narx) == b"not_found"


def test_results_and_a_feed_stay_whole_across_a_crash(library, narx, daemon, client):
    results, fed, notice = [], b"", Notice()
    handler = HANDLER(lambda _, rows, count: results.append(ctypes.string_at(rows, count * 64)))
    session = open_session(library, narx)
    library.on_results(session, handler, None)
    assert library.subscribe(narx, b"s", None)
    for part in (ROWS[:200], ROWS[200:400], ROWS[400:]):
        assert library.send(session, pack(part), len(part))
        daemon.kill()
        daemon.start()
    assert library.finish(session)
    while len(fed) < len(ROWS) * 64:
        assert library.next(narx, 60_000, byref(notice)) and notice.kind
        if notice.count:
            fed += ctypes.string_at(notice.rows, notice.count * notice.width * 8)
    expected = daemon.connect().call("results", session="s", packed=True, **{"from": 0})["rows"]
    assert b"".join(results) == fed == expected


def test_it_gives_up_on_a_daemon_that_stays_away_and_goes_on_when_it_returns(library, narx, daemon):
    session = open_session(library, narx)
    assert library.send(session, pack(ROWS), 100)
    library.set_reconnect_ms(narx, 30)
    daemon.kill()
    assert not library.finish(session) and b"tried again" in library.error(narx)
    daemon.start()
    library.set_reconnect_ms(narx, 60_000)
    assert library.finish(session)
    assert daemon.connect().call("status", session="s")["samples"] == 100
