"""A session that is damaged, past a limit or slow to recover is reported, and the rest go on."""

import re
import struct

import pytest

from harness import SISO, pack, plant_rows, wait_until
from narxctl import Narxctl
from stores import append_samples
from web import HTTP, Web

ROWS = plant_rows(3000)
FIXED = {**SISO, "preset": "textbook"}
LATEST = "id = (SELECT snapshot FROM sessions WHERE name = 's')"


def feed(client, name, settings=FIXED):
    """Leaves the last samples after the latest snapshot."""
    client.call("open", session=name, settings=settings)
    client.call("push", session=name, samples=pack(ROWS[:150]))
    client.call("checkpoint", session=name, name="good")
    for at in range(150, 300, 50):
        client.call("push", session=name, samples=pack(ROWS[at:at + 50]))
        client.call("sync", session=name)


def assert_set_aside(daemon, words):
    client = daemon.start().connect()
    listed, health = client.call("list"), client.call("health")
    (aside,), (served,) = listed["unavailable"], listed["sessions"]
    assert (aside["session"], served["session"]) == ("s", "other") and words in aside["reason"]
    assert not health["healthy"] and health["reason"] == aside["reason"] in daemon.log
    assert client.call("push", session="other", samples=ROWS[300])["seq"] == 301
    for method, more in (("status", {}), ("push", {"samples": []}), ("open", {"settings": FIXED})):
        assert client.refusal(method, session="s", **more).message == aside["reason"]
    return client


@pytest.mark.parametrize("harm, words", [
    (f"UPDATE journal SET data = substr(data, 1, 999) WHERE {LATEST}", "fails its checksum"),
    (f"DELETE FROM journal WHERE {LATEST}", "entries are missing"),
])
def test_a_damaged_session_is_kept_and_can_go_back_to_a_checkpoint(new_daemon, tmp_path, harm,
                                                                   words):
    daemon = new_daemon({"sessions": {"s": FIXED}}).start()
    client = daemon.connect()
    for name in ("s", "other"):
        feed(client, name)
    delivered = client.call("results", session="s")["rows"]
    daemon.stop()
    daemon.sql(harm)
    client, ctl = assert_set_aside(daemon, words), Narxctl(tmp_path, daemon)
    assert ctl("status").stderr.count(words) == 1 and "good" in ctl("checkpoint", "s").stdout
    assert client.refusal("rollback", session="s", name="bad").code == "not_found"
    assert client.call("rollback", session="s", name="good")["seq"] == 300
    assert client.call("health")["healthy"]
    daemon.kill()
    client = daemon.start().connect()
    assert not client.call("open", session="s", settings=FIXED)["created"]
    assert client.call("status", session="s")["samples"] == 150
    assert client.call("results", session="s")["rows"] == delivered


def test_a_session_past_a_lowered_limit_waits_whole_or_can_be_deleted(daemon, client):
    feed(client, "s", {**FIXED, "model": {"hidden": [20]}})
    feed(client, "other")
    model = client.call("model", session="s")
    daemon.kill()
    daemon.configure({"limits": {"parameters": 60}, "journal": {"days": 0}})
    assert_set_aside(daemon, "parameters")
    daemon.stop()
    daemon.configure({})
    assert daemon.start().connect().call("model", session="s") == model
    daemon.stop()
    daemon.configure({"limits": {"parameters": 60}})
    client = daemon.start().connect()
    client.call("delete", session="s")
    assert client.call("open", session="s", settings=FIXED)["created"]
    daemon.kill()
    assert daemon.start().connect().call("health")["healthy"]


def test_a_replay_that_fails_sets_its_session_aside(daemon, client):
    feed(client, "other")
    feed(client, "large", {**FIXED, "model": {"hidden": [20]}})
    feed(client, "s")
    client.call("adopt", session="s", **{"model": client.call("model", session="large")["model"]})
    client.call("delete", session="large")
    daemon.kill()
    daemon.configure({"limits": {"parameters": 60}})
    client = daemon.start().connect()
    assert "parameters" in client.refusal("status", session="s").message
    assert [each["session"] for each in client.call("list")["unavailable"]] == ["s"]
    assert client.call("rollback", session="s", name="good")["seq"] == 300


def lose_index_entries(daemon, index):
    """Clears the lowest bit that is set in the cell count of the index's one page."""
    (page,), = daemon.sql("SELECT rootpage FROM sqlite_master WHERE name = ?", index)
    with (daemon.state / "narxd.db").open("r+b") as file:
        file.seek((page - 1) * 4096 + 3)
        count, = struct.unpack(">H", file.read(2))
        file.seek(-2, 1)
        file.write(struct.pack(">H", count & count - 1))


def test_entries_that_an_index_has_lost_are_missed(daemon, client):
    for name in ("other", "s"):
        feed(client, name)
    daemon.kill()
    daemon.sql("DELETE FROM journal WHERE kind = 48")  # so that the last cell is one of samples
    lose_index_entries(daemon, "entries")
    assert_set_aside(daemon, "entries are missing")


def test_an_index_that_leads_to_the_wrong_entry_is_noticed(daemon, client):
    for name in ("other", "s"):
        feed(client, name)
    daemon.kill()
    daemon.sql("DELETE FROM journal WHERE kind = 48")
    # The last cell's id becomes that of the session's previous samples, so the count still agrees.
    _, (previous,) = daemon.sql("SELECT id FROM journal WHERE kind = 1 ORDER BY id DESC LIMIT 2")
    (page,), = daemon.sql("SELECT rootpage FROM sqlite_master WHERE name = 'entries'")
    data, start = bytearray((daemon.state / "narxd.db").read_bytes()), (page - 1) * 4096
    count, = struct.unpack_from(">H", data, start + 3)
    cell = start + struct.unpack_from(">H", data, start + 6 + 2 * count)[0]
    data[cell + data[cell]] = previous
    (daemon.state / "narxd.db").write_bytes(data)
    assert_set_aside(daemon, "entries are missing")


def test_damage_to_the_past_is_found_unasked(daemon, client):
    feed(client, "s")
    daemon.stop()
    lose_index_entries(daemon, "events")
    client = daemon.start().connect()
    wait_until(lambda: client.counter("damaged_entries"))
    assert "s: its part of" in daemon.log
    assert client.call("events", session="s")["events"][-1]["kind"] == "damaged"


def test_a_damaged_name_is_reported_and_put_right(daemon, client):
    feed(client, "oven")
    daemon.stop()
    daemon.sql("UPDATE sessions SET name = 'ovel'")
    assert daemon.start().connect().call("status", session="oven")["samples"] == 300
    assert "name of oven was damaged" in daemon.log
    daemon.stop()
    assert daemon.sql("SELECT name FROM sessions") == [("oven",)]


def test_durable_entries_that_go_with_a_damaged_log_are_reported(daemon, client):
    feed(client, "s")
    daemon.kill()
    log = daemon.state / "narxd.db-wal"
    log.write_bytes(log.read_bytes()[:-5000])
    assert daemon.start().connect().counter("damaged_entries") == 1
    assert "durable are gone" in daemon.log


@pytest.mark.unsanitized
def test_others_are_served_while_a_slow_session_replays(new_daemon):
    daemon = new_daemon(HTTP).start()
    client = daemon.connect()
    client.call("hello", producer="p")
    feed(client, "small")
    client.call("open", session="large", settings={**FIXED, "model": {"hidden": [250]}})
    client.call("push", session="large", samples=pack(ROWS[:1000]))
    client.call("sync", session="large")
    model = client.call("model", session="large")
    daemon.kill()
    database = daemon.state / "narxd.db"
    daemon.sql("PRAGMA wal_checkpoint")
    whole = database.read_bytes()
    append_samples(daemon, "large", 1000, ROWS * 200)  # far more than can be replayed meanwhile
    client = daemon.start().connect()
    waiting = client.send("model", session="large")
    assert client.call("push", session="small", samples=ROWS[300])["seq"] == 301
    assert [each.get("replaying") for each in client.call("list")["sessions"]] == [True, None]
    metrics = Web(daemon).send("GET", "/metrics").body.decode()
    assert re.findall(r'samples_total{session="(\w+)"', metrics) == ["small"]
    assert waiting not in client.replies
    daemon.stop()

    database.write_bytes(whole)
    client = daemon.start().connect()
    client.call("hello", producer="p")
    assert client.call("open", session="large")["seq"] == 1000
    asked = client.send("model", session="large")
    assert client.call("push", session="large", samples=ROWS[999:1001], offset=999)["seq"] == 1001
    assert client.reply(asked) == model


def test_a_database_that_is_removed_is_missed_at_once_and_at_the_next_start(daemon, client):
    feed(client, "s")
    (daemon.state / "narxd.db").unlink()
    client.call("push", session="s", samples=ROWS[300])
    assert "was removed" in client.refusal("sync", session="s").message
    assert client.call("push", session="s", samples=[])["durable"] == 300
    assert "was removed" in client.call("health")["reason"]
    assert client.call("export", session="s")["data"]
    daemon.stop(status=1)
    assert "narxd.db is gone" in daemon.fail_to_start()


@pytest.mark.unsanitized
def test_a_session_too_large_for_the_store_is_refused_at_open(client):
    refusal = client.refusal("open", session="s", settings={**SISO, "history": 40_000_000})
    assert refusal.code == "limit" and "smaller history" in refusal.message


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_silent_rig_stays_silent_over_a_restart(new_daemon, how):
    daemon = new_daemon({"silence_s": 0.1}).start()
    client = daemon.connect()
    for name in ("finished", "sending", "silent"):
        client.call("open", session=name, settings=FIXED)
    client.call("push", session="silent", samples=ROWS[0])
    wait_until(lambda: client.call("status", session="silent")["silent"])
    idle_s = client.call("status", session="silent")["idle_s"]
    for name in ("sending", "finished"):
        client.notify("push", session=name, samples=ROWS[0])
    client.notify("release", session="finished")
    client.call("sync", session="finished")
    getattr(daemon, how)()
    client = daemon.start().connect()
    status = client.call("status", session="silent")
    assert status["silent"] and status["idle_s"] > idle_s - 0.05
    wait_until(lambda: client.call("status", session="sending")["silent"])
    assert not client.call("status", session="finished")["silent"]
    client.call("push", session="silent", samples=ROWS[1])
    kinds = [event["kind"] for event in client.call("events", session="silent")["events"]]
    assert kinds[:3] == ["opened", "silent", "resumed"]
