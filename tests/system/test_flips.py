"""One flipped bit anywhere in a crashed store gives a refusal, a report or unchanged sessions."""

import collections
import os
import random

import pytest

from harness import PATIENCE_S, SISO, Refused, pack, plant_rows, wait_until

FLIPS = int(os.environ.get("NARX_FLIPS", 0))
PAGE = 4096
NAMES = [f"rig-{n}" for n in range(3)]
ROWS = plant_rows(3000)


def make_store(daemon):
    """Has every kind of entry and of page, with the latest entries still in the log."""
    client = daemon.start().connect()
    for name in (*NAMES, "deleted"):
        client.call("open", session=name, settings={**SISO, "preset": "textbook"})
    for at in range(0, 2990, 10):
        for name in (*NAMES, "deleted"):
            client.notify("push", session=name, samples=pack(ROWS[at:at + 10]))
            if at % 40 == 0:
                client.notify("resume", session=name)
            if at == 1000:
                client.call("checkpoint", session=name, name="kept")
        client.call("sync", session=NAMES[-1])
    client.call("delete", session="deleted")
    wait_until(lambda: not daemon.sql("SELECT * FROM deleted"))
    daemon.kill()
    daemon.sql("PRAGMA wal_checkpoint")
    client = daemon.start().connect()
    for name in NAMES:
        client.call("push", session=name, samples=pack(ROWS[2990:]))
        client.call("sync", session=name)
    daemon.kill()


def places(daemon):
    """For each kind of page, the file and the ranges of bytes that it has."""
    kinds = collections.defaultdict(list)
    pages = daemon.sql("SELECT name, pagetype, pageno FROM dbstat")
    size = (daemon.state / "narxd.db").stat().st_size
    free = set(range(1, size // PAGE + 1)) - {page for _, _, page in pages}
    for name, kind, page in [*pages, *(("free", "page", page) for page in free)]:
        kinds[f"{name} {kind}"].append(("narxd.db", (page - 1) * PAGE))
    return kinds


def files_of(daemon):
    return {path.name: path.read_bytes() for path in daemon.state.iterdir()
            if path.suffix != ".reserve"}


def contents(client):
    found = [[each["session"] for each in client.call("list")["sessions"]]]
    for name in found[0]:
        entries = client.call("journal", session=name, packed=True)["entries"]
        status = client.call("status", session=name)
        found += [status["samples"], status["outputs"], entries,
                  client.call("results", session=name, packed=True),
                  client.call("results", session=name, packed=True, buckets=40),
                  client.call("events", session=name, **{"from": 0}),
                  client.call("checkpoints", session=name)]
        client.call("rollback", session=name, name="kept")
        found.append(client.call("model", session=name))
    return found


def outcome(daemon, expected):
    daemon.launch()
    wait_until(lambda: "ready; " in daemon.log or daemon.process.poll() is not None)
    if "ready; " not in daemon.log:
        assert daemon.process.wait(PATIENCE_S) == 1 and "error: " in daemon.log
        daemon.process = None
        return "refused"
    client = daemon.connect()
    try:
        if contents(client) == expected:
            return "reported" if "error: " in daemon.log else "unchanged"
    except Refused as refusal:
        if refusal.code == "storage":
            return "reported"
    wait_until(lambda: "error: " in daemon.log or client.counter("store_checks"))
    return "reported" if "error: " in daemon.log else "SILENT"


@pytest.mark.skipif(not FLIPS, reason="make test-flips runs it")
def test_no_flipped_bit_does_silent_harm(new_daemon):
    daemon, rng = new_daemon({"silence_s": 1e6}), random.Random(1)
    make_store(daemon)
    # The log would hide the pages of which it has newer copies.
    with_log = files_of(daemon)
    kinds = places(daemon)
    without_log = files_of(daemon)
    frames = len(with_log["narxd.db-wal"]) // (PAGE + 24)
    kinds["log"] = [("narxd.db-wal", 32 * bool(n) + n * (PAGE + 24)) for n in range(frames)]
    expected = contents(daemon.start().connect())
    daemon.kill()
    outcomes, silent = collections.defaultdict(collections.Counter), []
    for flip in range(FLIPS):
        kind = sorted(kinds)[flip % len(kinds)]
        name, start = rng.choice(kinds[kind])
        files = with_log if kind == "log" else without_log
        data = bytearray(files[name])
        # Pages are mostly empty, so most flips go to a header or to bytes that are in use.
        used = [at for at in range(PAGE) if data[start + at]] or [0]
        at = start + rng.choice([rng.randrange(16), rng.choice(used), rng.choice(used),
                                 rng.randrange(PAGE)])
        data[at] ^= (bit := 1 << rng.randrange(8))
        for path in daemon.state.iterdir():
            path.unlink()
        for each, bytes_ in {**files, name: data}.items():
            (daemon.state / each).write_bytes(bytes_)
        result = outcome(daemon, expected)
        if daemon.process:
            daemon.kill()
            daemon.clients.pop().close()
        outcomes[kind][result] += 1
        silent += [(kind, at, bit)] * (result == "SILENT")
    for kind, counts in outcomes.items():
        print(f"{kind:42}{dict(counts)}")
    print(f"{FLIPS} flips: {dict(sum(outcomes.values(), collections.Counter()))}")
    assert not silent
