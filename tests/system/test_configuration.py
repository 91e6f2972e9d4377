"""The configuration file, reloading it, and the daemon's side of systemd."""

import os
import re
import socket
import subprocess

import pytest

from harness import BUILD, PATIENCE_S, ROOT, SISO, plant_rows, wait_until
from narxctl import SPEC, Narxctl

OVEN = "sessions:\n  oven:\n    inputs: [power]\n    outputs: [heat]\n"


def check(path):
    command = [BUILD / "narxd", "--config", path, "--check"]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)


@pytest.mark.parametrize("path", sorted((ROOT / "conf").glob("*.yaml")), ids=lambda path: path.name)
def test_the_examples_are_valid_also_with_every_line_enabled(path, tmp_path):
    if path.stem in ("mqtt", "nats"):
        pytest.skip("another program's settings")
    (tmp_path / "all.yaml").write_text(re.sub(r"(?m)^#(?=\w|  )", "", path.read_text()))
    assert (check(path).stderr, check(tmp_path / "all.yaml").stderr) == ("", "")


@pytest.mark.parametrize("words, text", [
    ("narxd --chek", "did you mean --check?"), ("narxd --config", "--config needs a value"),
    ("narxd --check more", 'unexpected argument "more"'),
    ("narxd --check -- --help", 'unexpected argument "--help"'),
    ("narxd-mqtt --check", "--config FILE is missing"),
    ("narxd-nats --config x --check=1", "--check takes no value")])
def test_a_mistake_on_the_command_line_is_explained(words, text):
    program, *rest = words.split()
    done = subprocess.run([BUILD / program, *rest], capture_output=True, text=True,
                          timeout=PATIENCE_S)
    assert (done.returncode, done.stdout) == (2, "")
    assert text in done.stderr and f'"{program} --help"' in done.stderr


def test_every_setting_is_documented(client):
    page = (ROOT / "docs/reference/configuration.md").read_text()
    for setting in client.call("describe")["configuration"]:
        name = setting["name"]
        listed = name if name.startswith(("limits.", "journal.")) else name.split(".")[0]
        assert f"`{listed}`" in page


@pytest.mark.parametrize("text, place, words", [
    ("log: info\nlistne: x\n", "2:1", 'did you mean "listen"'),
    ("limits:\n  sessions: many\n", "2:13", "whole number"),
    ("log: info\nlog: debug\n", "2:1", "also given on line 1"),
    ("listen: localhost\n", "1:9", "HOST:PORT"),
    ("listen: 6279\n", "1:9", "listen must be"),
    ("limits:\n\tsessions: 1\n", "2:1", "not tabs"),
    ("token_file: /no/such/file\n", "1:13", "No such file"),
    ("sessions: [oven]\n", "1:11", "map from each name"),
    (OVEN + "    model: {family: mpl}\n", "5:21", "session oven: model.family"),
    ("sessions:\n  oven:\n", "2:8", "outputs"),
    ("sessions: &a {x: *a}\n", "1:18", "&a"),
    ("sessions: " + "[" * 40_000, "1:27", "nested"),
    (OVEN + "    units: {heat: }\n", "5:19", "must be text"),
    (OVEN + "    <<: [{period: 1}, 7]\n", "5:23", "<< takes a map"),
    (OVEN + "    <<: {period: 1,\n         ahead: far}\n", "6:17", "ahead must be"),
    (OVEN + "    '<<': {period: 1}\n", "5:5", 'unknown key "<<"'),
])
def test_a_fault_is_given_with_its_place_and_cure(tmp_path, text, place, words):
    (tmp_path / "bad.yaml").write_text(text)
    done = check(tmp_path / "bad.yaml")
    assert done.returncode == 78 and f"bad.yaml:{place}: " in done.stderr and words in done.stderr


@pytest.mark.parametrize("text, place", [
    ("units:\n  u: V\n  y:\n", "4:5"), ("model: {family: polynomial, terms: [~]}", "2:36"),
    ("<<: {ahead: far}", "2:13")])
def test_a_fault_in_a_spec_file_is_given_with_its_place(tmp_path, text, place):
    ctl = Narxctl(tmp_path)
    (tmp_path / "bad.yaml").write_text(f"outputs: [y]\n{text}")
    record = ctl.write("run.csv", plant_rows(9))
    done = ctl("identify", record, "--spec", "bad.yaml", *SPEC, status=1)
    assert f"bad.yaml:{place}: " in done.stderr


def test_a_merge_gives_what_the_map_and_earlier_merges_do_not(new_daemon):
    daemon = new_daemon()
    daemon.configure(f"""
        socket: {daemon.socket}
        state: none
        sessions:
          a: &a {{inputs: [u], outputs: [y], period: 1, ahead: 1, reorder: 1}}
          b: &b {{period: 2, <<: *a, ahead: 2}}
          c: {{<<: [{{ahead: 3}}, *b, *a], reorder: 3}}""")
    client = daemon.start().connect()
    settings = [client.call("status", session=name)["settings"] for name in "abc"]
    assert [(each["outputs"], each["period"], each["ahead"], each["reorder"])
            for each in settings] == [(["y"], 1, 1, 1), (["y"], 2, 2, 1), (["y"], 2, 3, 3)]


@pytest.mark.parametrize("data", [
    b"", OVEN.encode("utf-8-sig"), OVEN.encode("utf-16"), OVEN.replace("\n", "\r\n").encode(),
    f"---\n{OVEN}...\n".encode(), OVEN.replace("oven", "7").encode(),
])
def test_a_file_is_read_however_an_editor_saved_it(tmp_path, data):
    (tmp_path / "good.yaml").write_bytes(data)
    assert check(tmp_path / "good.yaml").stderr == ""


def test_a_reload_takes_all_of_a_good_file_and_none_of_a_bad_one(daemon, client):
    assert daemon.reload({"sessions": {"a": SISO}, "limits": {"sessions": 2}})
    assert not daemon.reload({"sessions": {"b": SISO, "c": {}}})
    assert not daemon.reload({"sessions": {"b": SISO, "c": SISO}, "limits": {"sessions": 2}})
    client.call("open", session="d", settings=SISO)
    assert client.refusal("open", session="e", settings=SISO).code == "limit"
    assert daemon.reload({"listen": "127.0.0.1:0"}) and "takes a restart" in daemon.log
    assert [each["session"] for each in client.call("list")["sessions"]] == ["a", "d"]


def test_changed_settings_in_the_file_never_replace_a_stored_model(new_daemon):
    daemon = new_daemon({"sessions": {"s": SISO}}).start()
    daemon.connect().call("push", session="s", samples=[1, 2])
    daemon.stop()
    daemon.configure({"sessions": {"s": {**SISO, "outputs": ["z"]}}})
    assert daemon.start().connect().call("open", session="s")["seq"] == 1
    assert "outputs differs" in daemon.log


def test_systemd_hears_of_readiness_liveness_and_stopping(new_daemon):
    daemon = new_daemon(env={"WATCHDOG_USEC": "100000"})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        daemon.env["NOTIFY_SOCKET"] = str(daemon.folder / "notify")
        manager.bind(daemon.env["NOTIFY_SOCKET"])
        manager.settimeout(PATIENCE_S)
        daemon.log_file.touch()
        status = daemon.log_file.stat()
        daemon.env["JOURNAL_STREAM"] = f"{status.st_dev}:{status.st_ino}"
        daemon.launch()
        assert manager.recv(999) == b"READY=1"
        assert daemon.connect().call("health")["healthy"]
        assert manager.recv(999).startswith(b"WATCHDOG=1")
        daemon.process.terminate()
        while manager.recv(999) != b"STOPPING=1":
            pass
    assert daemon.process.wait(PATIENCE_S) == 0
    assert daemon.log.startswith("<6>listening")


def test_an_inherited_socket_is_served_and_left_in_place(new_daemon):
    daemon = new_daemon(prefix=["bash", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&"$FD"', "-"])
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(daemon.socket))
        listener.listen()
        early = daemon.connect()
        daemon.env["FD"] = str(listener.fileno())
        daemon.start(pass_fds=[listener.fileno()])
    assert early.call("health")["healthy"]
    daemon.stop()
    assert os.path.exists(daemon.socket)


def test_it_runs_with_its_standard_streams_closed(new_daemon):
    daemon = new_daemon(prefix=["bash", "-c", 'exec "$@" <&- >&- 2>&-', "-"])
    daemon.launch()
    wait_until(daemon.socket.exists, "the socket")
    daemon.stop()


def test_a_private_daemon_leaves_its_parents_service_alone(tmp_path):
    ctl = Narxctl(tmp_path)
    (tmp_path / "token").write_text("the parent's own secret")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as manager:
        manager.bind("")
        ctl.env["NOTIFY_SOCKET"] = "@" + manager.getsockname()[1:].decode()
        ctl.env["CREDENTIALS_DIRECTORY"] = str(tmp_path)
        ctl("identify", ctl.write("run.csv", plant_rows(200)), *SPEC)
        with pytest.raises(BlockingIOError):
            manager.recv(999)
