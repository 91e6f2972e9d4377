"""`response` against plants whose true response is known."""

import re

import numpy as np
import pytest

from harness import ROOT
from narxctl import Narxctl
from plants import lags, learn, levels, noisy
from web import HTTP, Web

import narxd


@pytest.fixture
def python(daemon):
    with narxd.connect(daemon.socket) as client:
        yield client


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def effect_of(python, u, y, at=None, **settings):
    return learn(python, {"u": u}, {"y": y}, **settings).response(at)["outputs"]["y"]["inputs"]["u"]


def holds(value, sigma, truth, share):
    """It is within this share of the truth, and within its own band, which is no wider."""
    error, most = np.abs(np.subtract(value, truth)), share * np.max(np.abs(truth))
    return np.all((error <= np.minimum(most, 4 * np.array(sigma))) & (np.array(sigma) < most))


def has(owner, key, truth, share):
    return holds(owner[key], owner[f"{key}_sigma"], truth, share)


def loop(rng, targets, move, gain, integral):
    """A PI controller on a noisy reading. `move` gives the next output from the inputs so far."""
    u, y, truth, total = [], [], 0, 0
    for target in targets:
        y.append(truth + rng.normal(0, 0.01))
        total += integral * (target - y[-1])
        u.append(total + gain * (target - y[-1]))
        truth = move(truth, u)
    return np.array(u), np.array(y)


def test_figures_and_curves_of_two_lags_and_a_dead_time(python, rng):
    u = levels(rng, 3000, 150)
    found = effect_of(python, u, noisy(rng, 5 - 2 * lags(u, 40, 8, dead=6), 0.03), period=0.5)
    assert found["finding"] == "settles" and found["share"] > 0.99 and not found["resonances"]
    assert has(found, "gain", -2, 0.005) and has(found, "time_constants", [20, 4], 0.02)
    assert has(found, "dead_time", 3, 0.1)
    step, bode, steady = ({key: np.array(values) for key, values in found[name].items()}
                          for name in ("step", "frequency", "steady"))
    truth = -2 * lags(np.ones(1000), 40, 8, dead=6)[(2 * step["time"]).astype(int)]
    assert holds(step["values"], step["sigma"] + 1e-3, truth, 0.01) and truth[-1] < -1.98
    assert holds(steady["output"], steady["sigma"], 5 - 2 * steady["input"], 0.002)
    assert steady["input"][[0, -1]] == pytest.approx([u.min(), u.max()], abs=0.1)
    low = bode["frequency"] < 0.05
    s = 2j * np.pi * bode["frequency"][low]
    truth = 2 / (20 * s + 1) / (4 * s + 1)
    phase = np.degrees(np.angle(truth) - (3 + 0.25) * s.imag) - 180  # holding adds half a sample
    assert holds(bode["magnitude"][low], bode["magnitude_sigma"][low], abs(truth), 0.01)
    assert holds(bode["phase"][low], bode["phase_sigma"][low], phase, 0.01)
    form = [np.polyval(found["transfer"][key], s) for key in ("numerator", "denominator")]
    assert -form[0] / form[1] == pytest.approx(truth, abs=0.02)


@pytest.mark.unsanitized
def test_intervals_hold_the_truth_as_often_as_they_say(python, rng):
    scores = []
    for _ in range(20):
        u = levels(rng, 500, 40)
        y = noisy(rng, lags(u + lags(rng.normal(0, 0.3, 500), 30), 8, dead=3), 0.05)
        found = effect_of(python, u, y, learner={"method": "backprop"})
        scores.append([(found["gain"] - 1) / found["gain_sigma"],
                       (found["dead_time"] - 3) / found["dead_time_sigma"]])
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx([1, 1], abs=0.45)


@pytest.mark.unsanitized
def test_each_input_has_its_own_dynamics_and_a_useless_one_is_named(python, daemon, rng, tmp_path):
    u, v, w = (levels(rng, 2500, hold) for hold in (150, 60, 100))
    parts = 2 * lags(u, 30, dead=8), -0.7 * lags(v, 6, dead=20)
    session = learn(python, {"u": u, "v": v, "w": w}, {"y": noisy(rng, sum(parts), 0.03)})
    output = session.response(curves=False)["outputs"]["y"]
    found = output["inputs"]
    for name, part, gain, lag, dead in zip("uv", parts, (2, -0.7), (30, 6), (8, 20)):
        assert has(found[name], "gain", gain, 0.02) and "step" not in found[name]
        assert has(found[name], "time_constants", [lag], 0.05)
        assert has(found[name], "dead_time", dead, 0.05)
        assert found[name]["share"] == pytest.approx(part.var() / sum(map(np.var, parts)), abs=0.05)
    assert found["w"]["finding"] == "no_effect" and output["unexplained"] < 0.01
    ctl = Narxctl(tmp_path, daemon)
    ctl("export", session.name, "model.json")
    for subject in session.name, "model.json":
        text = ctl("response", subject).stdout
        assert re.findall(r"(\w) to y: no effect.*\n.*of no use", text) == ["w"]


@pytest.mark.unsanitized
def test_a_resonance_and_an_inverse_response(python, rng):
    u = levels(rng, 900, 20)
    pole = 0.3 * complex(0.05, np.sqrt(1 - 0.05**2))
    found = effect_of(python, u, noisy(rng, lags(u, 1 / pole, 1 / pole.conjugate()), 0.05))
    resonance, = found["resonances"]
    assert has(resonance, "frequency", 0.3 / 2 / np.pi, 0.005) and not found["time_constants"]
    assert has(resonance, "damping", 0.05, 0.05)
    u = levels(rng, 900, 60)
    found = effect_of(python, u, noisy(rng, 2 * lags(u, 15) - lags(u, 3), 0.02))
    assert has(found, "time_constants", [15, 3], 0.1) and "the wrong way" in found["summary"]


def test_an_integrator_and_a_runaway_under_feedback(python, rng):
    targets = levels(rng, 1500, 100)
    found = effect_of(python, *loop(rng, targets, lambda y, u: y + u[-5:][0] / 50, 2, 0), period=2)
    assert found["finding"] == "integrates" and found["gain"] is None and "steady" not in found
    assert has(found, "rate", 0.01, 0.03) and has(found, "dead_time", 8, 0.1)
    found = effect_of(python, *loop(rng, targets, lambda y, u: 1.05 * y + u[-1] / 20, 4, 0))
    assert found["finding"] == "unstable" and found["gain"] is None
    assert has(found, "time_constants", [-1 / np.log(1.05)], 0.02)


def test_a_curved_plant_at_each_point(python, rng):
    u = levels(rng, 2000, 40)
    session = learn(python, {"u": u}, {"y": noisy(rng, lags(u + 0.4 * u * u, 8), 0.02)})
    for level in -0.5, 0.5:
        output = session.response({"u": level})["outputs"]["y"]
        assert not output["linear"] and has(output["inputs"]["u"], "gain", 1 + 0.8 * level, 0.06)
        assert output["point"]["y"] == pytest.approx(level + 0.1, abs=0.02)
    steady = output["inputs"]["u"]["steady"]
    assert holds(steady["output"], steady["sigma"], np.polyval([0.4, 1, 0], steady["input"]), 0.03)
    assert session.response({"u": 3})["outputs"]["y"]["out_of_range"]


@pytest.mark.unsanitized
def test_two_levels_show_only_a_curved_plants_average(python, rng):
    u = np.sign(levels(rng, 2000, 80))
    found = effect_of(python, u, noisy(rng, np.tanh(1.5 * lags(u, 15)), 0.02))
    assert found["average"] and found["gain"] == pytest.approx(np.tanh(1.5), rel=0.1)


def test_two_levels_say_nothing_sure_of_those_between(python, rng):
    u = (levels(rng, 1200, 40) > 0) * 1.0
    found = effect_of(python, u, noisy(rng, lags(u**2, 10), 0.02))
    sigmas = np.array(found["steady"]["sigma"], float)
    assert found["average"] and np.isnan(sigmas[1:-1]).all() and max(sigmas[[0, -1]]) < 0.01


@pytest.mark.unsanitized
@pytest.mark.parametrize("decimate", [2, 4])
def test_decimation_adds_no_dead_time_and_no_resonance(python, decimate):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        u = levels(rng, 3000 * decimate, 40)
        found = effect_of(python, u, noisy(rng, lags(u, 20), 0.02), period=1, decimate=decimate)
        assert found["dead_time"] < 0.4 and not found["resonances"], found["summary"]


@pytest.mark.unsanitized
def test_a_decimated_model_goes_on_at_the_rigs_rate(python, rng):
    u = levels(rng, 4000, 60)
    y = noisy(rng, lags(u, 20), 0.02)
    model = learn(python, {"u": u}, {"y": y}, period=1, decimate=4).call("model", format="json")
    session = python.open("again", inputs=["u"], outputs=["y"], **{"from": model["model"]})
    assert len(session.push({"u": u, "y": y})) < 1000
    found = session.response()["outputs"]["y"]["inputs"]["u"]
    assert found["time_constants"][0] == pytest.approx(20, rel=0.05)


@pytest.mark.unsanitized
@pytest.mark.parametrize("settings", [{"preset": "textbook"}, {"lags": [1, 1, 1]}, {"decimate": 4}],
                         ids=str)
def test_the_settings_do_not_bias_it(python, rng, settings):
    u = levels(rng, 1600, 100)
    found = effect_of(python, u, noisy(rng, lags(u, 25, dead=14), 0.03), period=1, **settings)
    assert has(found, "gain", 1, 0.02) and found["time_constants"][0] == pytest.approx(25, rel=0.03)
    assert found["dead_time"] == pytest.approx(14, abs=0.8)


@pytest.mark.unsanitized
def test_after_a_change_it_is_of_the_plant_as_it_now_is(python, rng):
    u = levels(rng, 2400, 30)
    y = noisy(rng, lags(u * np.repeat([1, 1.3], [1700, 700]), 6), 0.02)
    output = learn(python, {"u": u}, {"y": y}).response()["outputs"]["y"]
    assert has(output["inputs"]["u"], "gain", 1.3, 0.01) and 400 < output["samples"] < 750


def test_what_the_data_cannot_show_is_not_determined(python, rng):
    u, sine = levels(rng, 600, 40), np.sin(np.arange(600) / 8)
    drift = np.cumsum(rng.normal(0, 1, 600))
    for inputs, y, reason in (({"u": sine}, lags(sine, 8), "u is one sine"),
                              ({"u": u, "v": 2 * u}, lags(u, 8), "u moves with v"),
                              ({"u": 0 * u, "v": u}, lags(u, 8), "u has not moved"),
                              ({"u": u[:50]}, lags(u[:50], 8), "samples in which y moves"),
                              ({"u": u}, drift, "")):
        session = learn(python, inputs, {"y": noisy(rng, y, 0.02)})
        found = session.response()["outputs"]["y"]["inputs"]["u"]
        assert found["finding"] == "undetermined" and "transfer" not in found
        assert [found["gain"], found["dead_time"], found["time_constants"]] == [None, None, []]
        assert re.fullmatch(f"not determined by these data.*{reason}", found["summary"])


def test_a_dead_output_leaves_the_others_their_response(python, rng):
    u = levels(rng, 300, 20)
    session = learn(python, {"u": u}, {"y": noisy(rng, lags(u, 4), 0.02), "z": np.nan * u})
    found = [output["inputs"]["u"] for output in session.response()["outputs"].values()]
    assert has(found[0], "gain", 1, 0.03) and found[1]["finding"] == "undetermined"


def test_a_saved_model_of_one_pole(python):
    channels = {"inputs": ["u"], "outputs": ["y"]}
    for pole, finding in (0, "settles"), (1, "integrates"), (1.1, "unstable"), (50, "undetermined"):
        document = {"format": "narxd-model", "version": 1, **channels, "lags": [1, 1, 1],
                    "model": {"family": "linear", "weights": [1, pole, 0]}}
        output = python.open(finding, {**channels, "from": document}).response()["outputs"]["y"]
        assert output["inputs"]["u"]["finding"] == finding


def test_a_model_whose_outputs_act_on_each_other(python):
    """y = y/2 + u and z = z/2 + y, each a sample later."""
    model = {"family": "linear", "weights": [1, 0.5, 0, 0, 0, 1, 0.5, 0]}
    channels = {"inputs": ["u"], "outputs": ["y", "z"]}
    document = {"format": "narxd-model", "version": 1, **channels, "model": model,
                "lags": {"na": 1, "nb": 1, "nk": 1}}
    output = python.open("s", {**channels, "from": document}).response()["outputs"]["z"]
    found = output["inputs"]["u"]
    assert output["basis"] == "model" and found["gain_sigma"] is None
    assert found["gain"] == pytest.approx(4) and found["step"]["values"][:4] == [0, 0, 1, 2]
    z = np.exp(2j * np.pi * np.array(found["frequency"]["frequency"]))
    assert found["frequency"]["magnitude"] == pytest.approx(abs(z - 0.5) ** -2)


def test_every_client_gets_the_same_answer_or_refusal(new_daemon, rng, tmp_path):
    daemon = new_daemon(HTTP).start()
    ctl, u = Narxctl(tmp_path, daemon), levels(rng, 300, 20)
    with narxd.connect(daemon.socket) as python:
        session = learn(python, {"u": u}, {"y": noisy(rng, lags(u, 4), 0.02)})
        reply = session.response({"u": 0.25})
        assert reply == ctl.json("response", session.name, "--at", "u=0.25")
        assert reply == Web(daemon).call("response", session=session.name, at={"u": 0.25})
        page, output = (ROOT / "docs/reference/response.md").read_text(), reply["outputs"]["y"]
        assert [key for key in [*output, *output["inputs"]["u"]]
                if f"`{key.removesuffix('_sigma')}`" not in page] == []
        assert "no uncertainties" in ctl("response", session.name, "--model").stdout
        python.open("series", outputs=["y"])
        python.open("new", inputs=["u"], outputs=["y"])
    (tmp_path / "other.json").write_text("{}")
    for words, status, text in (("series", 1, "no inputs"), ("new", 1, "no model yet"),
                                ("other.json", 1, "not a model"), ("absent.json", 1, "absent.json"),
                                (f"{session.name} --at w=1", 2, "names no channel")):
        assert text in ctl("response", *words.split(), status=status).stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", ["identify", "fit --set fit.effort=0.02"])
def test_identify_and_fit_print_the_one_line_form(tmp_path, command):
    ctl = Narxctl(tmp_path)
    ctl("simulate", "oven", "--samples", 1500, "--out", "run.csv")
    text = ctl(*command.split(), "run.csv", "--inputs", "heater", "--outputs", "temp", "--set",
               "period=1").stdout
    line = re.search(r"(?m)^heater to temp: gain (\S+) \+/- (\S+) °C/%, (\S+) s and (\S+) .*s, "
                     r"dead time (\S+) s$", text)
    gain, interval, *times = map(float, line.groups())
    assert abs(gain - 0.8) < 2 * interval < 0.02 and times == pytest.approx([100, 20, 15], abs=3)


@pytest.mark.unsanitized
def test_the_manuals_controller_holds_the_oven(daemon, tmp_path):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs/guide/tuning.md").read_text())
    printed = Narxctl(tmp_path, daemon).shell("".join(blocks))
    kp, ti, td = map(float, re.search(r"Kp (\S+) .* Ti (\S+) s, Td (\S+) s", printed).groups())
    u, y, inner, total = [0] * 15, [0, 0], 0, 0
    for _ in range(400):
        total += (1 - y[-1]) / ti
        u.append(kp * (1 - y[-1] + total - td * (y[-1] - y[-2])))
        inner += (0.8 * u[-16] - inner) / 20
        y.append(y[-1] + (inner - y[-1]) / 100)
    assert max(y) < 1.25 and y[70] > 0.8 and y[-1] == pytest.approx(1, abs=0.02)
