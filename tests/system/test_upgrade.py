"""Bringing a store of format 1 up to date."""

import errno
import lzma
import signal

import msgpack
import pytest

from faults import inject
from harness import PATIENCE_S, plant_rows, wait_until
from stores import append_samples
from test_stored_formats import CHANNELS, LEARNT, MORE, SESSIONS, STORED, rows_for

OLD = LEARNT + MORE
TAIL = plant_rows(4500, seed=2)


def old_store(new_daemon):
    """A daemon whose store is as a crash of format 1 left it, with TAIL to replay in `textbook`."""
    daemon = new_daemon()
    daemon.state.mkdir()
    path = daemon.state / "narxd.db"
    path.write_bytes(lzma.decompress((STORED / "format-1.db.xz").read_bytes()))
    append_samples(daemon, "textbook", OLD, TAIL)
    return daemon


def old_events(daemon):
    rows = daemon.sql("SELECT name, data FROM sessions JOIN journal ON journal.id = snapshot")
    return {name: msgpack.unpackb(data)["events"] for name, data in rows}


def past(client):
    return {name: (client.call("results", session=name), client.call("events", session=name),
                   client.call("events", session=name, **{"from": 0}),
                   client.call("results", session=name, buckets=20)) for name in SESSIONS}


def test_old_rows_keep_their_samples_and_have_no_predictions(new_daemon):
    daemon = old_store(new_daemon)
    events = old_events(daemon)
    client = daemon.start().connect()
    for name, (results, recent, stored, reduced) in past(client).items():
        twin = client.call("open", session="twin", settings={**CHANNELS, **SESSIONS[name]})
        samples = rows_for(name, 0, OLD) + TAIL * (name == "textbook")
        expected = client.call("push", session="twin", samples=samples, results=True)["results"]
        client.call("delete", session="twin")
        for column, kept, sent in zip(twin["columns"], zip(*results["rows"]), zip(*expected)):
            unknown = (0 if column == "flags" else None,) * len(sent)
            assert kept == (sent if column in ("seq", *twin["fields"]) else unknown), column
        y = twin["columns"].index("y")
        assert max(row[y] for row in reduced["high"]) == max(row[y] for row in expected)
        assert recent["events"] == stored["events"]
        assert len(stored["events"]) == len(events[name])
        assert all(old.items() <= new.items() for old, new in zip(events[name], stored["events"]))
    new = client.call("push", session="textbook", samples=TAIL[:3], results=True)["results"]
    rows = client.call("results", session="textbook", **{"from": OLD + len(TAIL) - 1})["rows"]
    assert rows[0][5] is None and rows[1:] == new and new[0][5] is not None


def test_old_rows_expire_like_any_others(new_daemon):
    daemon = old_store(new_daemon)
    daemon.configure({"journal": {"days": 0}})
    client = daemon.start().connect()
    wait_until(lambda: not client.call("results", session="filtered")["rows"])
    daemon.kill()
    listed = daemon.start().connect().call("list")
    assert len(listed["sessions"]) == len(SESSIONS) and "unavailable" not in listed


@pytest.mark.unsanitized
def test_an_upgrade_that_is_killed_or_fills_the_disk_is_done_again_whole(new_daemon):
    daemon = old_store(new_daemon)
    faults = inject(daemon)
    faults.kill_countdown = 1 << 30
    daemon.start()
    writes = (1 << 30) - faults.kill_countdown
    expected, formats = past(daemon.connect()), set()
    for nth in range(writes // 6, writes, writes // 6):
        daemon = old_store(new_daemon)
        inject(daemon).kill_countdown = nth
        daemon.launch()
        assert daemon.process.wait(PATIENCE_S) == -signal.SIGKILL
        assert past(daemon.start().connect()) == expected
        formats.add("upgrading" in daemon.log)
    assert formats == {True, False}  # before its commit, and after

    daemon = old_store(new_daemon)
    faults = inject(daemon)
    faults.write_errno = errno.ENOSPC
    assert "is full" in daemon.fail_to_start()
    faults.write_errno = 0
    assert past(daemon.start().connect()) == expected
