"""What is kept, and getting it back."""

import pytest

from harness import SISO, pack, plant_rows, unpack, wait_until

ROWS = plant_rows(6000)
LINEAR = {**SISO, "model": {"family": "linear"}}


def push(client, name, rows):
    return client.call("push", session=name, samples=pack(rows), results=True)["results"]


def past_results(client, seq):
    return client.call("results", session="s", packed=True, **{"from": seq})["rows"]


def without_seq(results):
    return repr([row[1:] for row in unpack(results, 8)])


def first_half(client, name):
    client.call("open", session=name, settings=SISO)
    results = push(client, name, ROWS[:1500])
    client.call("set", session=name, settings={"learner": {"forgetting": 0.995}})
    client.call("gap", session=name, lost=3)
    return results + push(client, name, ROWS[1500:3000])


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_session_goes_on_bit_for_bit_after_a_restart(daemon, client, how):
    first_half(client, "unbroken")
    expected = push(client, "unbroken", ROWS[3000:])
    early = first_half(client, "s")
    client.call("sync", session="s")
    events = [(e["seq"], e["text"]) for e in client.call("events", session="s")["events"]]
    getattr(daemon, how)()
    client = daemon.start().connect()
    assert [(e["seq"], e["text"]) for e in client.call("events", session="s")["events"]] == events
    assert not client.call("open", session="s", settings=SISO)["created"]
    assert push(client, "s", ROWS[3000:]) == expected
    assert past_results(client, 0) == early + expected


def test_samples_become_durable_unasked_and_a_clean_stop_leaves_nothing_to_replay(daemon, client):
    client.call("open", session="s", settings=SISO)
    push(client, "s", ROWS[:100])
    wait_until(lambda: client.call("push", session="s", samples=[])["durable"] == 100)
    assert daemon.sql("SELECT count(tail) FROM sessions") == [(1,)]
    daemon.stop()
    assert daemon.sql("SELECT count(tail) FROM sessions") == [(0,)]


def test_a_deleted_session_stays_deleted_and_its_entries_go(daemon, client):
    first_half(client, "s")
    client.call("checkpoint", session="s", name="c")
    client.call("delete", session="s")
    daemon.kill()
    assert daemon.start().connect().call("list")["sessions"] == []
    tables = ("journal", "checkpoints", "deleted")
    wait_until(lambda: not any(daemon.sql(f"SELECT 1 FROM {table}") for table in tables))


def test_rollback_restores_the_model_keeps_counting_and_survives_a_crash(daemon, client):
    first_half(client, "s")
    client.send("checkpoint", session="s", name="good")
    expected = push(client, "s", ROWS[3000:4000])
    assert client.call("rollback", session="s", name="good", keep_lags=True)["seq"] == 4000
    daemon.kill()
    client = daemon.start().connect()
    again = push(client, "s", ROWS[3000:4000])
    assert unpack(again, 8)[0][0] == 4000 and without_seq(again) == without_seq(expected)
    assert past_results(client, 3000) == expected + again
    listed = client.call("checkpoints", session="s")["checkpoints"]
    assert [(each["name"], each["seq"]) for each in listed] == [("good", 3000)]
    client.call("checkpoint", session="s", name="good", remove=True)
    assert client.refusal("rollback", session="s", name="good").code == "not_found"


def test_an_exported_session_goes_on_elsewhere_and_a_damaged_one_is_refused(new_daemon, client):
    first_half(client, "s")
    data = client.call("export", session="s")["data"]
    other = new_daemon({"state": "none"}).start().connect()
    for bad in (data[:-1], data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], b"u,y\n", "text"):
        assert "damaged" in other.refusal("import", session="copy", data=bad).message
    other.send("import", session="copy", data=data)
    assert other.call("status", session="copy")["seq"] == 3000
    assert other.refusal("import", session="copy", data=data).code == "exists"
    assert push(other, "copy", ROWS[3000:]) == push(client, "s", ROWS[3000:])


def test_the_journal_holds_samples_and_commands_in_order(client):
    first_half(client, "s")
    page = client.call("journal", session="s")
    samples = [row for entry in page["entries"] for row in entry.get("samples", [])]
    assert samples == ROWS[:3000] and page["next"] is None
    commands = [(e["seq"], e["verb"]) for e in page["entries"] if e["kind"] == "command"]
    assert commands == [(1500, "set"), (1500, "gap")]


def test_a_long_journal_and_a_backup_come_in_pieces(new_daemon, client):
    wide = {"inputs": [f"u{n}" for n in range(40)], "outputs": ["y"], "period": 1, "decimate": 50,
            "lags": {"na": 0, "nb": 1, "nk": 0}, "model": {"family": "linear"}}
    samples = pack(ROWS[:4100]) * 100
    client.call("open", session="s", settings=wide)
    client.call("push", session="s", samples=samples)
    copy = b""
    while (piece := client.call("backup", offset=len(copy)))["data"]:
        copy += piece["data"]
        if len(copy) == piece["size"]:
            break
    restored = new_daemon()
    restored.state.mkdir()
    (restored.state / "narxd.db").write_bytes(copy)
    other, pages = restored.start().connect(), [{"next": 0, "entries": []}]
    while pages[-1]["next"] is not None:
        pages.append(other.call("journal", session="s", after=pages[-1]["next"], packed=True))
    assert b"".join(entry["samples"] for page in pages for entry in page["entries"]) == samples
    assert other.call("model", session="s") == client.call("model", session="s")


@pytest.mark.parametrize("journal", [{"bytes": 65536}, {"days": 0}])
def test_retention_drops_history_and_never_a_model(new_daemon, journal):
    daemon = new_daemon({"journal": journal}).start()
    client = daemon.connect()
    for name in ("quiet", "busy"):
        client.call("open", session=name, settings=LINEAR)
        push(client, name, ROWS[:20])
    client.call("checkpoint", session="busy", name="kept")
    first = client.call("results", session="busy", count=1)["rows"]
    for _ in range(12):
        client.call("push", session="busy", samples=pack(ROWS))
    wait_until(lambda: client.call("results", session="busy", count=1)["rows"][:1] != first)
    client.call("sync", session="busy")
    before = [client.call("status", session=name)["outputs"] for name in ("quiet", "busy")]
    daemon.kill()
    client = daemon.start().connect()
    assert [client.call("status", session=name)["outputs"] for name in ("quiet", "busy")] == before
    client.call("rollback", session="busy", name="kept")


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("harm, words", [
    (lambda daemon: overwrite(daemon.state / "narxd.db", 0, b"junk" * 50), "is damaged"),
    (lambda daemon: overwrite(daemon.state / "narxd.db", 4096, b"junk" * 2048), "is damaged"),
    (lambda daemon: (daemon.state / "narxd.db").write_bytes(b""), "is empty"),
    (lambda daemon: daemon.sql("PRAGMA user_version = 3"), "newer narxd"),
    (lambda daemon: daemon.sql("PRAGMA application_id = 7"), "another program"),
])
def test_a_database_that_cannot_be_used_is_explained_and_left_alone(daemon, client, harm, words):
    first_half(client, "s")
    daemon.stop()
    harm(daemon)
    before = (daemon.state / "narxd.db").read_bytes()
    assert words in daemon.fail_to_start()
    assert (daemon.state / "narxd.db").read_bytes() == before


def test_a_second_daemon_is_refused_and_the_first_goes_on(new_daemon, daemon):
    assert "another narxd is using" in new_daemon({"state": str(daemon.state)}).fail_to_start()
    assert "narxd is listening" in new_daemon({"socket": str(daemon.socket)}).fail_to_start()
    assert daemon.connect().call("health")["healthy"]
