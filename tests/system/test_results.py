"""Stored results and events: any range, in full or reduced, as they were delivered."""

import json
import time

import numpy as np
import pytest

from harness import SISO, pack, plant_rows, wait_until
from narxctl import Narxctl
from web import HTTP, Web

import narxd

CHEAP = {**SISO, "preset": "textbook", "model": {"family": "linear"}}
ROWS = np.array(plant_rows(5000))
WIDTH = 8


def table(data, width=WIDTH):
    return np.frombuffer(data, "<f8").reshape(-1, width)


def push(client, rows):
    return client.call("push", session="s", samples=rows.tobytes(), results=True)["results"]


def read(client, first=0, **range_):
    return client.call("results", session="s", packed=True, **{"from": first}, **range_)


def assert_reduces(client, delivered, first, end, buckets):
    reply = read(client, first, to=end, buckets=buckets)
    rows = delivered[(delivered[:, 0] >= first) & (delivered[:, 0] < end)]
    starts = np.unique(rows[:, 0] // reply["step"], return_index=True)[1]
    high = np.fmax.reduceat(rows, starts)
    high[:, 2] = np.bitwise_or.reduceat(rows[:, 2].astype(int), starts)
    assert np.array_equal(table(reply["low"]), np.fmin.reduceat(rows, starts), equal_nan=True)
    assert np.array_equal(table(reply["high"]), high, equal_nan=True)
    assert len(starts) <= buckets and len(reply["times"]) == 8 * len(starts)
    finer = reply["step"] // 2
    assert not finer or rows[-1, 0] // finer - rows[0, 0] // finer >= buckets


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_results_are_the_same_after_a_restart_on_another_kernel(daemon, client, how):
    client.call("open", session="s", settings={**SISO, "preset": "textbook"})
    rows = ROWS[:1500].copy()
    rows[700:703] = [[np.nan, -0.0], [np.inf, np.nan], [5e-324, -np.inf]]
    delivered = b"".join(push(client, rows[at:at + 130]) for at in range(0, len(rows), 130))
    client.call("sync", session="s")
    getattr(daemon, how)()
    daemon.env["NARX_KERNEL"] = "baseline"
    assert read(daemon.start().connect())["rows"] == delivered


def test_results_owe_nothing_to_the_learner_or_to_the_samples_kept(daemon, client):
    client.call("open", session="s", settings=SISO)
    delivered = push(client, ROWS[:1500])
    client.call("reset", session="s", what="all")
    daemon.stop()
    daemon.sql("DELETE FROM journal WHERE kind < 48 AND id NOT IN (SELECT snapshot FROM sessions)")
    assert read(daemon.start().connect())["rows"] == delivered


def test_any_window_reduces_to_its_exact_extremes_with_or_without_summaries(daemon, client):
    client.call("open", session="s", settings=CHEAP)
    parts = []
    for part in range(14):
        rows = ROWS * (1 + part % 5)
        rows[part * 100:part * 110, 1] = np.nan
        parts.append(push(client, rows))
        client.call("gap", session="s", lost=part)
    delivered, rng = table(b"".join(parts)), np.random.default_rng(1)
    windows = [(0, 70_000, 2), (0, 1 << 40, 1000), (1024, 2048, 64), (69_999, 70_000, 5)]
    windows += [(*sorted(rng.choice(70_000, 2, replace=False).tolist()), buckets)
                for buckets in (2, 7, 60, 500, 4000) * 2]
    wait_until(lambda: daemon.sql("SELECT max(sent) FROM journal WHERE kind = 49") == [(3,)])
    for lost in ("0", "seq % 3 = 0", "1"):
        daemon.sql(f"DELETE FROM journal WHERE kind = 49 AND {lost}")
        for window in windows:
            assert_reduces(client, delivered, *window)


def test_a_reduced_window_reads_summaries_and_not_its_rows(daemon, client):
    client.call("open", session="s", settings=CHEAP)
    delivered = table(b"".join(push(client, ROWS) for _ in range(4)))
    wait_until(lambda: daemon.sql("SELECT max(sent) FROM journal WHERE kind = 49") == [(2,)])
    daemon.sql("UPDATE journal SET checksum = 0 WHERE kind = 48 AND seq BETWEEN 2048 AND 16384")
    assert_reduces(client, delivered, 5, 19_990, 100)
    assert "damaged" in client.refusal("results", session="s").message


def test_a_range_by_time_is_the_daemons_or_the_rigs(client):
    client.call("open", session="s", settings={**CHEAP, "time": "t", "period": 0.5})
    stamped, marks = np.column_stack([100 + np.arange(5000) / 2, ROWS]), []
    for first, end in ((0, 1111), (1111, 3333), (3333, 5000)):
        marks.append(time.time())
        push(client, stamped[first:end])
        client.call("sync", session="s")

    def ends(**range_):
        seqs = table(read(client, **range_)["rows"], WIDTH + 1)[:, 0]
        return (seqs[0], seqs[-1] + 1) if len(seqs) else None

    assert ends(since=marks[1], until=marks[2]) == (1111, 3333)
    assert ends(since=marks[2], to=4000) == (3333, 4000)
    assert ends(since=time.time()) is ends(until=marks[0]) is ends(first=9, to=3) is None
    assert ends(since=200.2, until=2100, clock="stamp") == (201, 4000)
    times = np.frombuffer(read(client, 1110, count=2)["times"])
    assert marks[0] <= times[0] <= marks[1] <= times[1] <= marks[2]
    client.call("open", session="bare", settings=CHEAP)
    assert "no time or counter" in client.refusal("results", session="bare", clock="stamp").message


def test_after_retention_reading_from_0_gives_the_oldest_that_are_held(new_daemon):
    client = new_daemon({"journal": {"bytes": 1 << 20}}).start().connect()
    client.call("open", session="s", settings=CHEAP)
    delivered = table(b"".join(push(client, ROWS) for _ in range(40)))
    wait_until(lambda: table(read(client, count=1)["rows"])[0, 0] > 100_000)
    rows = table(read(client)["rows"])
    assert rows.tobytes() == delivered[-len(rows):].tobytes()
    assert table(read(client, buckets=10)["low"])[0, 0] >= rows[0, 0]


def test_every_event_is_kept_and_comes_by_seq_or_time(daemon, client, tmp_path):
    client.call("open", session="s", settings=CHEAP)
    client.call("subscribe", session="s", topics=["events"], **{"from": 0})
    for at in range(100):
        client.notify("push", session="s", samples=ROWS[at].tolist())
        client.notify("reset", session="s")
    client.call("sync", session="s")
    daemon.kill()
    again = daemon.start().connect()
    events = again.call("events", session="s", **{"from": 0})["events"]
    assert len(events) > 100 and events[-64:] == again.call("events", session="s")["events"]
    for event in events:
        assert event.items() <= client.notice("events").items()
    page = again.call("events", session="s", count=5, **{"from": 40})
    assert page["events"] == [event for event in events if 40 <= event["seq"] < page["next"]]
    since, until = events[10]["time"], events[30]["time"]
    assert again.call("events", session="s", since=since, until=until)["events"] == [
        event for event in events if since <= event["time"] < until]
    assert Narxctl(tmp_path, daemon).json("events", "s", "--since", -3600)["events"] == events
    with narxd.connect(daemon.socket) as python:
        assert python.open("s").events(0, end=50) == [e for e in events if e["seq"] < 50]


def test_http_python_and_narxctl_read_the_same(new_daemon, tmp_path):
    daemon = new_daemon(HTTP).start()
    client, ctl = daemon.connect(), Narxctl(tmp_path, daemon)
    client.call("open", session="s", settings=CHEAP)
    delivered = table(b"".join(push(client, ROWS) for _ in range(28)))  # more than a page
    reduced = read(client, 100, to=9000, buckets=50)
    low, high = table(reduced["low"]), table(reduced["high"])

    reply = Web(daemon, "read").send("GET", "/api/results?session=s&from=100&to=9000&buckets=50")
    assert np.array_equal(np.array(json.loads(reply.body)["high"], float), high, equal_nan=True)
    with narxd.connect(daemon.socket) as python:
        session = python.open("s")
        assert session.results().tobytes() == delivered.tobytes()
        assert session.results(7, 135_000).tobytes() == delivered[7:135_007].tobytes()
        timed = session.results(100, end=103, times=True)
        assert timed["y"].tolist() == ROWS[100:103, 1].tolist()
        extremes = session.extremes(50, 100, end=9000)
        assert extremes["low"].tobytes() == reduced["low"]
        assert extremes["times"][0] == timed["received"][0]
    ctl("results", "s", "--from", 100, "--to", 9000, "--buckets", 50, "--out", "reduced.csv")
    assert [float(row["y_low"]) for row in ctl.read("reduced.csv")] == low[:, 4].tolist()
    lines = ctl("results", "s", "--since", "2020-01-01T00:00:00Z").stdout.splitlines()
    assert len(lines) == 1 + len(delivered)
    assert [float(cell) for cell in lines[-1].split(",")[1:]] == delivered[-1].tolist()
    assert "--since must be" in ctl("results", "s", "--since", "14:30", status=2).stderr


def follow(client, **start):
    """Each result's seq and each event's text, with the position after it, up to a `freeze`."""
    client.call("subscribe", session="s", topics=["predictions", "events"], **start)
    heard = []
    while not heard or "frozen" not in str(heard[-1][0]):
        kind, notice = client.next_notice()
        if kind == "events":
            heard.append((notice["text"], notice["seq"], notice["index"] + 1))
        heard += [(row[0], int(row[0]) + 1, 0) for row in notice.get("rows", [])]
    return heard


def test_a_feed_resumes_anywhere_with_each_result_and_event_once(new_daemon):
    daemon = new_daemon(HTTP).start()
    client, live = daemon.connect(), daemon.connect()
    live.call("subscribe", session="s", topics=["predictions", "events"])
    client.call("open", session="s", settings={**SISO, "counter": "n"})
    numbered = [[n, *row] for n, row in enumerate(ROWS[:400].tolist()) if not 150 < n < 200]
    client.call("push", session="s", samples=pack(numbered))
    for verb in ("reset", "resume", "freeze"):
        client.call(verb, session="s")
    heard = follow(live)
    daemon.kill()
    assert follow(daemon.start().connect(), **{"from": 0}) == heard
    for at in [at for at, item in enumerate(heard[:-1]) if item[2] or heard[at + 1][2]]:
        _, seq, index = heard[at]
        assert follow(daemon.connect(), from_event=index, **{"from": seq}) == heard[at + 1:]
    feed = Web(daemon).feed(session="s", topics="events", **{"from": heard[-1][1]})
    while "resumed" not in feed.event("events")["text"]:
        pass
    again = Web(daemon).feed({"Last-Event-ID": feed.last_id}, session="s", topics="events")
    assert "frozen" in again.event("events")["text"]


def test_subscribers_carry_on_after_a_backup_is_restored(daemon, client):
    client.call("open", session="s", settings=CHEAP)
    push(client, ROWS[:100])
    backup = client.call("backup")["data"]
    with narxd.connect(daemon.socket) as python:
        feed = python.subscribe("s", ["predictions"])
        push(client, ROWS[100:300])
        assert next(feed).rows["seq"][0] == 100
        while feed.get(timeout=0):
            pass
        daemon.stop()
        (daemon.state / "narxd.db").write_bytes(backup)
        client = daemon.start().connect()
        delivered = push(client, ROWS[300:301])
        assert delivered in (notice.rows.tobytes() for notice in feed)
