"""Forecasts for predictive control: many plans at once, and their slopes by the inputs."""

import os
import re
from unittest import mock

import numpy as np
import pytest

from harness import BUILD, ROOT, SISO, plant_rows
from models import SLOPED, open_model, samples
from narxctl import Narxctl

import narxd


@pytest.fixture
def python(daemon):
    with narxd.connect(daemon.socket) as client:
        yield client


def check_jacobian(session, plan, steps, nudge=1e-6):
    """Against central differences, which are themselves one request."""
    nudges = nudge * np.eye(plan.size).reshape(-1, *plan.shape)
    moved = session.forecast_plans(np.concatenate([plan + nudges, plan - nudges]), steps)["outputs"]
    for name, output in session.forecast(plan, steps, jacobian=True)["outputs"].items():
        up, down = np.split(moved[name]["values"], 2)
        wanted = ((up - down) / (2 * nudge)).T.reshape(steps, *plan.shape)
        found = np.stack(list(output["jacobian"].values()), axis=2)
        assert np.abs(found - wanted).max() < 1e-5 * np.abs(wanted).max()


def test_the_jacobian_of_every_family(client, python):
    for model in SLOPED:
        open_model(client, model)
        steps = 310 if model == "dead time" else 12
        check_jacobian(python.open("s"), np.array(samples(6, 2))[:, :2], steps)
        client.call("delete", session="s")


@pytest.mark.parametrize("decimate", [1, 3])
def test_the_jacobian_of_a_blend_of_candidates(python, decimate):
    rng = np.random.default_rng(1)
    u = np.repeat(rng.uniform(-1, 1, 60), 10 * decimate)
    slow = np.exp(-np.arange(60 * decimate) / (12 * decimate)) / decimate
    y = np.convolve(u + u**2 / 10, slow)[:len(u)] + rng.normal(0, 0.3, len(u))
    session = python.open("s", inputs=["u"], outputs=["y"], decimate=decimate)
    session.push({"u": u, "y": 1000 + np.roll(y, decimate)})
    assert session.status()["outputs"]["y"]["model"]["forecast_share"] < 0.9
    plan = rng.uniform(-1, 1, (8, 1))
    check_jacobian(session, plan, 30)
    blended, alone = (session.forecast(plan, blend=each)["outputs"]["y"] for each in (True, False))
    session.freeze()
    assert list(alone) == ["values"] and not np.array_equal(alone["values"], blended["values"])
    assert np.array_equal(alone["values"], session.forecast(plan)["outputs"]["y"]["values"])


def test_each_plan_is_forecast_as_it_would_be_alone(client, python):
    session = python.open("s", **SISO)
    session.push(plant_rows(400))
    plans = [[[0.5], [0.1], [-0.3]], [[3.0], [0.0], [0.0]], [[0.2]]]
    together = client.call("forecast", session="s", plans=plans, steps=40, jacobian=True)
    arrays = session.forecast_plans(plans, 40, jacobian=True)
    assert together["out_of_range"] == arrays["out_of_range"].tolist() == [False, True, False]
    for index, plan in enumerate(plans):
        alone = client.call("forecast", session="s", inputs=(plan * 3)[:3], steps=40, jacobian=True)
        assert alone["unstable"] == together["unstable"][index]
        for y in (together["outputs"]["y"], arrays["outputs"]["y"]):
            np.testing.assert_equal(
                {"values": y["values"][index], "sigma": y["sigma"][index],
                 "jacobian": {"u": y["jacobian"]["u"][index]}}, alone["outputs"]["y"])
    assert list(session.forecast_plans(np.zeros((2, 5)), sigma=False)["outputs"]["y"]) == ["values"]

    for code, cause, parameters in [
            ("invalid", "in place of inputs", {"plans": plans, "inputs": [[1]]}),
            ("invalid", "one or more", {"plans": []}),
            ("invalid", "each of plans", {"plans": [[[1]], [[1, 2]]]}),
            ("invalid", "each of plans", {"plans": [[[None]]]}),
            ("limit", "4096 plans", {"plans": [[[1]]] * 4097}),
            ("limit", "250000 steps", {"plans": plans, "steps": 90_000}),
            ("limit", "1002001 numbers", {"inputs": [[1]] * 1001, "jacobian": True})]:
        refusal = client.refusal("forecast", session="s", **parameters)
        assert refusal.code == code and cause in refusal.message


def test_a_plan_that_runs_away_leaves_the_next_one_alone(client):
    model = {"family": "polynomial", "terms": [[0], [1, 1]], "weights": [1, 0.5]}
    client.call("open", session="s", settings={**SISO, "lags": [1, 1, 1], "from": {
        "format": "narxd-model", "version": 1, "inputs": ["u"], "outputs": ["y"],
        "lags": [1, 1, 1], "model": model}})
    reply = client.call("forecast", session="s", plans=[[[9]], [[0]]], steps=30, jacobian=True)
    y = reply["outputs"]["y"]
    assert reply["unstable"] == [True, False]
    assert [each[-1] for each in y["values"]] == [None, 0]
    assert [each[-1] for each in y["jacobian"]["u"]] == [[None], [1]]
    assert y["sigma"][1] == [None] * 30  # nothing is known of this model's errors


def test_suspect_plans_beyond_the_work_allowed_count_as_unstable(client):
    """The input is the pole, and starts outside the unit circle."""
    lags, model = [400, 1, 1], {"family": "polynomial", "terms": [[0, 1]], "weights": [1]}
    client.call("open", session="s", settings={"inputs": ["u"], "outputs": ["y"], "from": {
        "format": "narxd-model", "version": 1, "inputs": ["u"], "outputs": ["y"], "lags": lags,
        "model": model}})
    client.call("freeze", session="s")
    client.call("push", session="s", samples=[[2, 0]] * 401)
    reply = client.call("forecast", session="s", plans=[[[2]]] + [[[0.5]]] * 8, steps=3)
    assert reply["unstable"] == [True] + [False] * 6 + [True] * 2


def test_narxctl_compares_plans(tmp_path, daemon, client):
    ctl, plans = Narxctl(tmp_path, daemon), [[[0.5], [0.1]], [[3.0]]]
    client.call("open", session="s", settings=SISO)
    client.call("push", session="s", samples=plant_rows(200))
    files = [ctl.write(name, rows, "u") for name, rows in zip(("a.csv", "b.csv"), plans)]
    y = client.call("forecast", session="s", plans=plans, steps=3, jacobian=True)["outputs"]["y"]
    shown = ctl("forecast", "s", *files, "--steps", 3)
    assert shown.stdout.count("95% within") == 2 and "b.csv: these inputs leave" in shown.stderr
    ctl("forecast", "s", *files, "--steps", 3, "--jacobian", "--out", "out.csv")
    rows = ctl.read("out.csv")
    assert [row["plan"] for row in rows] == ["a.csv"] * 3 + ["b.csv"] * 3
    assert [float(row["y_pred"]) for row in rows] == sum(y["values"], [])
    assert [[float(row[f"y_by_u_{move}"]) for move in (1, 2)] for row in rows] == sum(
        y["jacobian"]["u"], [])
    assert list(ctl.json("forecast", "s", "--no-blend")["outputs"]["y"]) == ["values"]
    assert "needs --out" in ctl("forecast", "s", "--jacobian", status=2).stderr


def run_example(index):
    """The names that an example in the manual leaves behind."""
    page, names = (ROOT / "docs/guide/prediction.md").read_text(), {}
    code = re.findall("```python\n(.*?)```", page, re.S)[index]
    with mock.patch.dict(os.environ, PATH=str(BUILD)):
        exec(code, names)
    return names


@pytest.mark.unsanitized
def test_the_manuals_soft_sensor_beats_the_last_analysis():
    found = run_example(0)
    error, held = (np.sqrt(np.mean(found[name]**2)) for name in ("error", "held"))
    assert error < held / 4
    sigma = found["results"]["concentration_sigma"][-2000:]
    assert np.mean(np.abs(found["error"]) < 2 * sigma) > 0.9


@pytest.mark.unsanitized
def test_the_manuals_controller_finds_the_power_that_holds_the_target():
    assert run_example(1)["plan"][-1] == pytest.approx(np.sqrt(3 / 6), abs=0.02)
