"""Subscriptions, and what the daemon does by the clock."""

import pytest

from harness import SISO, pack, plant_rows, unpack, wait_until


def gather(client, last):
    """The seq of each prediction, or the number missed in its place, up to `last`."""
    seen, count = [], 0
    while count <= last:
        kind, notice = client.next_notice()
        if kind == "missed":
            seen.append(-notice["predictions"])
            count += notice["predictions"]
        elif kind == "predictions":
            seen += [int(row[0]) for row in unpack(notice["rows"], notice["width"])]
            count = notice["next"]
    return seen


def test_each_subscriber_gets_the_layout_and_every_result(daemon, client):
    client.call("open", session="s", settings=SISO)
    viewers = [daemon.connect() for _ in range(20)]
    for viewer in viewers:
        viewer.call("subscribe", session="s", topics=["predictions"])
    results = client.call("push", session="s", samples=plant_rows(1500), results=True)["results"]
    for viewer in viewers:
        kind, layout = viewer.next_notice()
        assert kind == "layout" and layout["columns"][5] == "y_pred"
        rows = []
        while len(rows) < len(results):
            rows += viewer.notice("predictions")["rows"]
        assert rows == results


def test_a_pattern_covers_later_sessions_and_thins(daemon, client):
    viewer = daemon.connect()
    number = viewer.call("subscribe", session="rig-*", every=7)["subscription"]
    for name in ("oven", "rig-1"):
        client.call("open", session=name, settings=SISO)
        for row in plant_rows(30):
            client.call("push", session=name, samples=row)
    client.call("delete", session="rig-1")
    viewer.call("unsubscribe", subscription=number)
    client.call("open", session="rig-2", settings=SISO)
    viewer.call("health")
    assert {notice["session"] for _, notice in viewer.notices} == {"rig-1"}
    assert [row[0] for _, n in viewer.notices for row in n.get("rows", [])] == [0, 7, 14, 21, 28]
    kinds = [notice["kind"] for kind, notice in viewer.notices if kind == "events"]
    assert (kinds[0], kinds[-1]) == ("opened", "deleted")


def test_tests_come_at_the_start_and_after_a_change(daemon, client):
    client.call("open", session="s", settings=SISO)
    client.call("push", session="s", samples=plant_rows(500))
    client.call("subscribe", session="s", topics=["tests"], interval_ms=20)
    assert client.notice("tests")["status"]["samples"] == 500
    client.call("push", session="s", samples=plant_rows(100))
    status = client.notice("tests")["status"]
    assert status["samples"] == 600 and status["outputs"]["y"]["tests"]


def test_a_stalled_subscriber_is_told_exactly_what_it_missed(new_daemon):
    daemon = new_daemon({"limits": {"feed_bytes": 65536}}).start()
    client, stalled = daemon.connect(), daemon.connect()
    client.call("open", session="s", settings={**SISO, "model": {"family": "linear"}})
    stalled.call("subscribe", session="s", topics=["predictions"], packed=True)
    before = client.counter("memory_bytes")
    for _ in range(40):
        client.call("push", session="s", samples=pack(plant_rows(1000)))
    client.call("sync", session="s")
    assert client.counter("memory_bytes") - before < 1_500_000
    seen, expected = gather(stalled, 39_999), 0
    for item in seen:
        assert item < 0 or item == expected
        expected += -item if item < 0 else 1
    assert expected == 40_000
    assert -sum(item for item in seen if item < 0) == client.counter("missed_predictions") > 0


def test_a_feed_resumes_across_a_restart_while_samples_flow(daemon, client):
    rows = plant_rows(9000)
    client.call("open", session="s", settings=SISO)
    results = client.call("push", session="s", samples=pack(rows[:5000]), results=True)["results"]
    daemon.stop()
    client, viewer = daemon.start().connect(), daemon.connect()
    viewer.send("subscribe", session="s", packed=True, **{"from": 123})
    for at in range(5000, 9000, 100):
        samples = pack(rows[at:at + 100])
        results += client.call("push", session="s", samples=samples, results=True)["results"]
    fed = b""
    while len(fed) < len(results[123 * 64:]):
        fed += viewer.notice("predictions")["rows"]
    assert fed == results[123 * 64:]


@pytest.mark.parametrize("config, held", [({"limits": {"feed_bytes": 1 << 17}}, 1024),
                                          ({"state": "none"}, 0)])
def test_resuming_from_too_far_back_counts_the_rest_as_missed(new_daemon, config, held):
    client = new_daemon(config).start().connect()
    client.call("open", session="s", settings=SISO)
    client.call("push", session="s", samples=pack(plant_rows(3000)))
    client.call("subscribe", session="s", packed=True, **{"from": 0})
    assert gather(client, 2999) == [held - 3000, *range(3000 - held, 3000)]


def test_a_rig_that_falls_silent_is_reported_and_a_finished_one_is_not(new_daemon):
    client = new_daemon({"silence_s": 0.1}).start().connect()
    for name in ("finished", "rig"):
        client.call("open", session=name, settings=SISO)
    client.call("subscribe", session="*", topics=["events"])
    client.notify("push", session="finished", samples=[1, 2])
    client.notify("release", session="finished")
    client.call("push", session="rig", samples=[1, 2])
    assert client.notice("events", kind="silent")["session"] == "rig"
    assert client.call("status", session="rig")["silent"]
    client.call("push", session="rig", samples=[1, 2])
    kinds = [event["kind"] for event in client.call("events", session="rig")["events"]]
    assert kinds[:3] == ["opened", "silent", "resumed"]


def test_samples_do_not_wait_for_ever_for_a_late_one(new_daemon):
    daemon = new_daemon({"reorder_wait_s": 0.05}).start()
    client = daemon.connect()
    client.call("open", session="s", settings={**SISO, "counter": "n"})
    rows = [[n, *row] for n, row in enumerate(plant_rows(50)) if n != 48]
    assert client.call("push", session="s", samples=rows, results=True)["seq"] == 48
    wait_until(lambda: client.call("status", session="s")["seq"] == 49)
    assert client.call("journal", session="s")["entries"][-1]["verb"] == "flush"
    later = client.call("push", session="s", samples=[50, 0, 0], results=True)["results"]
    assert [row[3] for row in later] == [49, 50]
