"""narxctl fit, and the model that it hands over."""

import math
import os
import random
import re
import signal
import subprocess
import sys

import pytest

from harness import BUILD, PATIENCE_S, ROOT, plant_rows, wait_until
from narxctl import SPEC, Narxctl

NAMES = ["--inputs", "u", "--outputs", "y"]
QUICK = ["--set", "fit.effort=0.01"]


def record(plant, count, seed=1, noise=0.0):
    """plant(u, y) sees both histories, newest last. The noise is the sensor's."""
    rng, u, y = random.Random(seed), [0.0] * 40, [0.0] * 40
    for _ in range(count):
        y.append(plant(u, y))
        u.append(rng.uniform(-1, 1))
    return [[a, b + rng.gauss(0, noise)] for a, b in zip(u[40:], y[40:])]


def delayed(u, y):
    return 1.2 * y[-1] - 0.4 * y[-2] + math.tanh(2 * u[-9])


def free_run_error(out, rows, warmup):
    return math.sqrt(sum((float(line["y_sim"]) - row[-1]) ** 2
                         for line, row in zip(out[warmup:], rows[warmup:], strict=True))
                     / (len(rows) - warmup))


@pytest.fixture
def ctl(tmp_path):
    ctl = Narxctl(tmp_path)
    ctl.write("run.csv", plant_rows(300))
    return ctl


@pytest.mark.unsanitized
def test_finds_the_delay_and_simulates_through_noise_holes_and_spikes(ctl):
    rows, test = record(delayed, 2500, noise=0.1), record(delayed, 300, 2)
    for t in range(100, 2500, 230):
        rows[t][0] = rows[t + 50][1] = None
        rows[t + 90] = [None, None]
        rows[t + 20][1] = 9999
    ctl.write("run.csv", rows)
    status = ctl.json("fit", "run.csv", *NAMES, "--set", "fit.effort=0.05", "--warmup", 20,
                      "--test", ctl.write("test.csv", test), "--out", "out.csv")
    out, lags = ctl.read("out.csv"), status["fit"]["model"]["lags"]
    assert list(out[0]) == ["seq", "y", "y_pred", "y_resid", "y_sigma", "state", "y_sim"]
    assert 0 < lags["nk"]["u"] <= 9 < lags["nk"]["u"] + lags["nb"]["u"]
    assert free_run_error(out, test, 20) < 0.04
    assert status["test"]["outputs"]["y"]["simulation"]["rmse"] == pytest.approx(
        free_run_error(out, test, 20))
    assert (status["samples"], status["state"]) == (300, "frozen")


@pytest.mark.unsanitized
def test_the_test_record_has_no_say_and_a_fit_repeats_exactly(ctl):
    test, runs = plant_rows(70000, 2), []
    for later in (None, 1e6):
        ctl.write("test.csv", test[:10] + [[u, later] for u, _ in test[10:]])
        status = ctl.json("fit", "run.csv", *SPEC, *QUICK, "--test", "test.csv", "--warmup", 10,
                          "--out", "out.csv")
        runs.append((status["fit"]["model"], [row["y_sim"] for row in ctl.read("out.csv")]))
    assert runs[0] == runs[1]
    assert runs[0][1][:10] == [""] * 10
    assert max(abs(float(a) - y) for a, (_, y) in zip(runs[0][1][10:], test[10:])) < 0.15


def test_selects_the_true_terms_and_writes_them_in_the_plants_units(ctl):
    rows = record(lambda u, y: 0.5 * y[-1] + 0.8 * u[-2] - 0.25 * u[-1] * y[-1] + u[-2] ** 3, 2000)
    ctl.write("run.csv", [[1000 * u, y] for u, y in rows])
    report = ctl.json("fit", "run.csv", *NAMES, "--set", "fit.effort=0.03")["fit"]
    assert report["equations"] == {
        "y": "y(t) = 0.0008*u(t-2) + 0.5*y(t-1) - 0.00025*u(t-1)*y(t-1) + 1e-09*u(t-2)^3"}


@pytest.mark.parametrize("model", ["{family: linear}", "{family: polynomial}",
                                   "{family: polynomial, terms: all, degree: 2}"])
def test_an_equation_gives_the_models_free_run(ctl, model):
    rows = [[50 + u, 1500 + 100 * y] for u, y in plant_rows(300)]
    shown = ctl("fit", ctl.write("run.csv", rows), *SPEC, *QUICK, "--set", f"model={model}",
                "--warmup", 0, "--out", "out.csv").stdout
    text = " ".join(re.search(r"y\(t\) = (.*?)\n\n", shown, re.S)[1].split()).replace("^", "**")
    run = [float(line["y_sim"]) for line in ctl.read("out.csv")]
    for t in range(2, len(run)):
        value = eval(text, {"t": t, "u": lambda k: rows[k][0], "y": lambda k: run[k]})
        assert value == pytest.approx(run[t], abs=2e-3)


@pytest.mark.unsanitized
def test_several_inputs_and_outputs(ctl):
    rng, rows, y, z = random.Random(1), [], 0.0, 0.0
    for _ in range(1600):
        a, b = rng.uniform(-1, 1), rng.uniform(-1, 1)
        rows.append([a, 1e4 * b, y + rng.gauss(0, 0.02), 1e-3 * (z + rng.gauss(0, 0.02))])
        y, z = 0.7 * y + a * b - 0.2 * z, 0.5 * z + 0.3 * y + b
    status = ctl.json("fit", ctl.write("run.csv", rows, "a,b,y,z"), "--inputs", "a,b", "--outputs",
                      "y,z", "--set", "fit.effort=0.05")
    errors = {name: output["simulation"]["rmse"]
              for name, output in status["fit"]["outputs"].items()}
    assert errors == pytest.approx({"y": 0.02, "z": 2e-5}, rel=0.2)


def lagging(u, y):
    return 0.97 * y[-1] + 0.2 * u[-1]


def test_a_right_model_of_a_noisy_record_has_white_residuals(ctl):
    status = ctl.json("fit", ctl.write("run.csv", record(lagging, 2000, noise=0.1)), *NAMES, *QUICK,
                      "--set", "fit.restarts=1")
    assert status["fit"]["outputs"]["y"]["one_step"]["rmse"] == pytest.approx(0.1, rel=0.05)
    assert status["outputs"]["y"]["verdict"] == "adequate"


@pytest.mark.unsanitized
def test_a_long_free_run_is_the_same_in_chunks(tmp_path, daemon, client):
    ctl, rng, rows, load = Narxctl(tmp_path, daemon), random.Random(1), [], 0.0
    for u, y in record(lagging, 35000, noise=0.1):
        load += rng.gauss(0, 0.01)
        rows.append([u, y + load])
    ctl("fit", ctl.write("run.csv", rows[:1000]), *NAMES, *QUICK, "--connect", daemon.socket,
        "--keep", "kept", "--test", ctl.write("test.csv", rows), "--warmup", 50, "--out", "out.csv")
    assert "observer" in client.call("model", session="kept")["model"]
    whole = client.call("free_run", session="kept",
                        rows=rows[:50] + [[u, None] for u, _ in rows[50:]])["rows"]
    assert max(abs(float(line["y_sim"]) - row[1])
               for line, row in zip(ctl.read("out.csv")[50:], whole[50:])) < 1e-4


def test_a_long_delay_is_found_and_a_lag_that_is_set_is_kept(ctl):
    rows = record(lambda u, y: 0.8 * y[-1] + (u[-200] if len(u) > 200 else 0), 1500, noise=0.1)
    report = ctl.json("fit", ctl.write("run.csv", rows), *NAMES, *QUICK,
                      "--set", "lags.na=3")["fit"]
    assert report["model"]["lags"]["na"] == {"y": 3}
    assert report["outputs"]["y"]["simulation"]["rmse"] < 0.12


def test_noisy_outputs_get_a_part_each_which_can_be_fitted_again(ctl):
    fast = record(lambda u, y: 0.6 * y[-1] + u[-30], 800, noise=0.1)
    slow = record(lagging, 800, noise=0.1)
    ctl.write("run.csv", [[u, y, z] for (u, y), (_, z) in zip(slow, fast)], "u,y,z")
    shown = ctl("fit", "run.csv", "--inputs", "u", "--outputs", "y,z", *QUICK, "--save", "m.json")
    assert re.search(r"for y, linear .* and an observer", shown.stdout)
    report = ctl.json("fit", "run.csv", "--from", "m.json", *QUICK)["fit"]
    assert [part["lags"]["nk"]["u"] for part in report["model"]["parts"]] == [1, 30]
    assert [output["one_step"]["rmse"] for output in report["outputs"].values()] == pytest.approx(
        [0.1, 0.1], rel=0.1)


def test_the_winner_of_a_long_record_grows_beyond_its_quick_trial(ctl):
    rows = [[u, math.sin(12 * u)] for u, _ in record(lagging, 2000)]
    report = ctl.json("fit", ctl.write("run.csv", rows), *NAMES, "--lags", "0,1,0",
                      "--set", "fit.effort=0.05")["fit"]
    assert report["outputs"]["y"]["simulation"]["rmse"] < 0.03


def test_a_linear_fit_of_a_drifting_record_does_not_run_away(ctl):
    # A pole just past 1 follows this drift exactly, for as long as the record lasts.
    rows = [[u, y + 0.01 * 1.006 ** t]
            for t, (u, y) in enumerate(record(lambda u, y: 0.5 * y[-1] + u[-1], 900, noise=0.05))]
    test = record(lambda u, y: 0.5 * y[-1] + u[-1], 2000, 2, noise=0.05)
    status = ctl.json("fit", ctl.write("run.csv", rows), *NAMES, *QUICK, "--set",
                      "model.family=linear", "--test", ctl.write("test.csv", test))
    assert status["test"]["outputs"]["y"]["simulation"]["rmse"] < 1


def test_a_time_series_is_fitted_one_step_ahead(ctl):
    rng, rows = random.Random(1), [[0.0]]
    for _ in range(400):
        rows.append([math.cos(2 * rows[-1][0]) + rng.gauss(0, 0.1)])
    report = ctl.json("fit", ctl.write("run.csv", rows, "y"), "--outputs", "y", *QUICK)["fit"]
    assert report["objective"] == "one-step"
    assert report["outputs"]["y"]["one_step"]["rmse"] == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("rows", [[[0.5, 2.0]] * 100, [[u, 0.0] for u, _ in plant_rows(100)],
                                  [[1.0, y] for _, y in plant_rows(100)], plant_rows(30)])
def test_dull_or_tiny_records_still_give_a_stable_model(ctl, rows):
    assert ctl.json("fit", ctl.write("run.csv", rows), *NAMES, *QUICK)["fit"]["stable"]


def test_refusals_name_the_cause(ctl):
    def refusal(*words, status=1, **options):
        return ctl("fit", *words, *NAMES, status=status, **options).stderr

    assert "a fit needs 20" in refusal(ctl.write("few.csv", plant_rows(10)))
    assert "absent.csv" in refusal("run.csv", "--test", "absent.csv")
    assert "must be a file" in refusal("-", status=2)
    assert "one hidden layer" in refusal("run.csv", "--set", "model={family: rbf, hidden: [3, 3]}")
    assert "regressor 9" in refusal("run.csv", "--lags", "1,1,1", "--set", "model.terms=[[9]]")


def test_the_result_starts_a_live_session(tmp_path, daemon, client):
    ctl = Narxctl(tmp_path, daemon)
    ctl("fit", ctl.write("run.csv", plant_rows(300)), *NAMES, *QUICK, "--save", "model.json",
        "--connect", daemon.socket, "--keep", "kept", "--set", "fit.every=200")
    assert client.call("status", session="kept")["settings"]["fit"]["every"] == 200
    ctl("open", "saved", "--from", "model.json")
    assert [each["session"] for each in client.call("list")["sessions"]] == ["kept", "saved"]
    kept, saved = (client.call("push", session=name, samples=plant_rows(60, 2), results=True)
                   ["results"] for name in ("kept", "saved"))
    assert kept == saved
    assert max(abs(row[6]) for row in kept[30:]) < 0.05


def test_a_kept_model_answers_in_seconds_before_any_sample(tmp_path, daemon, client):
    ctl = Narxctl(tmp_path, daemon)
    rows = record(lambda u, y: 0.8 * y[-1] + 0.4 * u[-1], 400, noise=0.02)
    ctl.write("run.csv", [[t / 4, 10 + u, 50 + y] for t, (u, y) in enumerate(rows)], "t,u,y")
    ctl("fit", "run.csv", *NAMES, *QUICK, "--set", "time=t", "--set", "model.family=linear",
        "--connect", daemon.socket, "--keep", "kept")
    local = client.call("linearize", session="kept", at={"u": 10.25})
    assert local["point"]["y"] == pytest.approx(50.5, abs=0.05)
    assert local["time_unit"] == "s" and not local["out_of_range"]
    assert local["poles"][0]["time_constant"] == pytest.approx(-0.25 / math.log(0.8), rel=0.05)
    future = client.call("forecast", session="kept", inputs=[[10.5]], steps=40)["outputs"]["y"]
    assert [future["values"][0], future["values"][-1]] == pytest.approx([50, 51], abs=0.15)
    assert 0.01 < future["sigma"][-1] < 0.06


def test_a_test_record_gets_the_fits_own_sigma_and_range(ctl):
    def cubic(u, y):
        return 0.5 * y[-1] + u[-1] + 0.2 * u[-1] ** 3

    test = record(cubic, 200, 2, noise=1e-4)
    test[-1][0] = 1.5
    status = ctl.json("fit", ctl.write("run.csv", record(cubic, 600, noise=1e-4)), *SPEC, *QUICK,
                      "--set", "model.family=polynomial", "--test", ctl.write("test.csv", test),
                      "--out", "out.csv")
    error = status["test"]["outputs"]["y"]["one_step"]["rmse"]
    assert error < 2e-4
    assert all(0.5 < float(row["y_sigma"]) / error < 2 for row in ctl.read("out.csv")[10:-1])
    seen = status["inputs"]["u"]
    assert [seen["low"], seen["high"]] == pytest.approx([-1, 1], abs=0.02)
    assert status["counts"]["out_of_range"] == 1


def test_spikes_and_gaps_in_a_test_record_are_treated_as_in_the_fit(ctl):
    def slow(u, y):
        return 0.95 * y[-1] + 0.3 * u[-1]

    def numbered(rows):
        return [[t, *row] for t, row in enumerate(rows)]

    test = numbered(record(slow, 600, 2, noise=0.01))
    test[100][2] = 9999
    test[298][1] = -9999  # just before the gap, since the true value is lost
    del test[299:400]
    status = ctl.json("fit", ctl.write("run.csv", numbered(record(slow, 400, noise=0.01)), "n,u,y"),
                      *NAMES, *QUICK, "--set", "counter=n", "--set", "model.family=linear",
                      "--test", ctl.write("test.csv", test, "n,u,y"), "--warmup", 10)
    errors = status["test"]["outputs"]["y"]
    assert errors["simulation"]["rmse"] < 0.015 and errors["one_step"]["rmse"] < 0.015


def test_ctrl_c_cancels_and_leaves_nothing_behind(tmp_path, daemon, client):
    ctl = Narxctl(tmp_path, daemon)
    with ctl.start("fit", ctl.write("run.csv", plant_rows(3000)), *NAMES, "--set",
                   "fit.effort=1000", "--connect", daemon.socket) as process:
        name = wait_until(lambda: client.call("list")["sessions"])[0]["session"]
        wait_until(lambda: client.call("fit_status", session=name)["running"])
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == -signal.SIGINT
    assert client.call("list")["sessions"] == []


def test_the_study_runs():
    done = subprocess.run(
        [sys.executable, "-B", ROOT / "docs/studies/methods.py", "--build", BUILD, "--starts", "2",
         "--problems", "xor", "--methods", "lm", "rbf"], capture_output=True, text=True, check=True,
        env={**os.environ, "PYTHONPATH": ROOT / "clients/python"}, timeout=PATIENCE_S)
    assert float(re.search(r"^\| lm( \| \S+){3}", done.stdout, re.M)[1][3:]) < 1e-10
