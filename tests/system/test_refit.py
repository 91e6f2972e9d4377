"""Batch fits of a live session's history."""

import pytest

from harness import SISO, plant_rows, wait_until
from narxctl import Narxctl

# Backprop learns slowly, which leaves a refit something to win.
SLOW = {**SISO, "learner": {"method": "backprop"}, "fit": {"effort": 0.01}}
ENDLESS = {**SISO, "fit": {"restarts": 1000000, "iterations": 1000000, "effort": 0.001}}


def begin(client, settings, name="s"):
    client.call("open", session=name, settings=settings)
    client.call("push", session=name, samples=plant_rows(600))


def outcome(client, name="s"):
    return wait_until(lambda: client.call("fit_status", session=name).get("last"))


def model(client):
    return client.call("model", session="s")["model"]


def test_a_winner_is_adopted_journalled_and_can_be_undone(tmp_path, daemon, client):
    ctl = Narxctl(tmp_path, daemon)
    begin(client, SLOW)
    before = model(client)
    report = ctl.json("refit", "s")
    assert report["adopted"] and report["ratio"] < 0.9 and report["rows"] == 480
    assert model(client) == report["model"] != before
    ctl("refit", "s", "--undo")
    assert model(client) == before
    assert "no refit to undo" in ctl("refit", "s", "--undo", status=1).stderr
    assert "now uses the refit" in ctl("refit", "s").stdout
    client.call("push", session="s", samples=plant_rows(50, 2))
    client.call("sync", session="s")
    learnt = model(client)
    daemon.kill()
    assert model(daemon.start().connect()) == learnt


def test_parts_with_observers_are_refitted_and_put_back(client):
    def part(output):
        return {"format": "narxd-model", "version": 2, "inputs": ["u"], "outputs": [output],
                "lags": [1, 1, 3], "model": {"family": "linear", "weights": [0.1, 0.5, 0]},
                "observer": {"coefficients": [0.5], "sensor": 1, "process": 0, "load": 0,
                             "load_memory": 0, "forcing": 1}}

    channels = {"inputs": ["u"], "outputs": ["y", "z"]}
    client.call("open", session="s", settings={
        **channels, "fit": {"effort": 0.01, "objective": "simulation"},
        "learner": {"method": "backprop"}})
    client.call("push", session="s", samples=[
        [u, y, z] for (u, y), (_, z) in zip(plant_rows(600), plant_rows(1) + plant_rows(599))])
    client.call("adopt", session="s", model={"format": "narxd-model", "version": 2, **channels,
                                             "parts": [part("y"), part("z")]})
    before = model(client)
    client.call("fit", session="s")
    report = outcome(client)
    assert report["adopted"] and report["ratio"] < 0.5 and model(client) == report["model"]
    client.call("fit_undo", session="s")
    assert model(client) == before and "observer" in before["parts"][1]


def test_a_fit_reserves_memory_for_one_part_and_not_for_all(client):
    channels = {"inputs": ["u"], "outputs": [f"y{o}" for o in range(24)]}
    header = {"format": "narxd-model", "version": 2, **channels}
    part = {**header, "lags": [4, 1, 1], "model": {"family": "linear", "weights": [0] * 24 * 98}}
    client.call("open", session="s", settings={**channels, "learner": {"method": "backprop"},
                                               "from": {**header, "parts": [part] * 24}})
    client.call("fit", session="s")
    assert "a fit needs 20" in outcome(client)["error"]["message"]


def test_a_fit_of_a_plant_that_has_since_changed_is_not_adopted(client):
    begin(client, {**SISO, "fit": {"effort": 0.01}})
    client.call("push", session="s", samples=[[-u, y] for u, y in plant_rows(150, 2)])
    before = model(client)
    client.call("fit", session="s")
    report = outcome(client)
    assert not report["adopted"] and report["ratio"] > 1
    assert model(client) == before
    assert "kept the model" in client.call("events", session="s")["events"][-1]["text"]


def test_a_schedule_refits_unless_the_model_is_frozen(client):
    begin(client, {**SLOW, "fit": {"effort": 0.01, "every": 700}})
    assert client.call("fit_status", session="s") == {"running": False}
    client.call("freeze", session="s")
    client.call("push", session="s", samples=plant_rows(100, 2))
    assert client.call("fit_status", session="s") == {"running": False}
    assert "frozen" in client.refusal("fit", session="s").message
    client.call("resume", session="s")
    assert outcome(client)["adopted"]
    assert client.counter("refits_adopted") == 1


def test_predictions_go_on_unchanged_during_fits_that_are_then_cancelled(client):
    names = [f"s{i}" for i in range(6)]
    for name in [*names, "untouched"]:
        begin(client, ENDLESS, name)
    for name in names:
        client.call("fit", session=name)
    wait_until(lambda: client.call("fit_status", session="s0")["stage"] == "fitting")
    assert client.refusal("fit", session="s0").code == "busy"
    fitted, untouched = (client.call("push", session=name, samples=plant_rows(5000, 2),
                                     results=True)["results"] for name in ("s0", "untouched"))
    assert fitted == untouched
    for name in reversed(names):
        assert client.call("fit_cancel", session=name)["cancelled"]
        assert outcome(client, name)["error"]["code"] == "cancelled"


def test_deleting_or_stopping_ends_a_fit(daemon, client):
    for name in "abc":
        begin(client, ENDLESS, name)
        client.call("fit", session=name)
    client.call("delete", session="a")
    wait_until(lambda: client.counter("fits") == 1)
    daemon.stop()


def test_a_free_run_keeps_known_outputs_and_fills_the_rest(client):
    client.call("open", session="new", settings=SISO)
    assert client.refusal("free_run", session="new", rows=[]).code == "not_ready"
    client.call("open", session="s", settings={
        **SISO, "lags": [1, 1, 1], "model": {"family": "linear", "weights": [2, 0.5, 0]}})
    rows = [[1, 4], [None, None], [0, None], [0, 8], [0, None]]
    assert client.call("free_run", session="s", rows=rows)["rows"] == [
        [1, 4], [1, 4], [0, 4], [0, 8], [0, 4]]


@pytest.mark.parametrize("rows", [[[1]], [["a", 1]], b"12345678", "text", 3])
def test_a_free_run_refuses_other_rows(client, rows):
    begin(client, SISO)
    assert "2 numbers" in client.refusal("free_run", session="s", rows=rows).message
