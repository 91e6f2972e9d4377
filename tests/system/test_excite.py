"""`excite`: signals that keep their limits, and show what a poor experiment could not."""

import numpy as np
import pytest

from harness import Refused
from narxctl import Narxctl
from plants import lags, learn, levels, noisy

import narxd

SIGNALS = ["steps", "prbs", "multisine"]


@pytest.fixture
def python(daemon):
    with narxd.connect(daemon.socket) as client:
        yield client


def values_of(reply):
    return [np.array(channel["values"]) for channel in reply["channels"].values()]


@pytest.mark.unsanitized
@pytest.mark.parametrize("signal", SIGNALS)
def test_its_signal_decides_a_rig_that_one_sine_left_undecided(python, signal):
    rng, sine = np.random.default_rng(1), np.sin(np.arange(1200) / 15)
    session = learn(python, {"u": sine}, {"y": noisy(rng, lags(sine, 20, 4, dead=5), 0.02)})
    before = session.status()["outputs"]["y"]
    assert before["verdict"] == "undecided" and "narxctl excite" in before["advice"][0]
    reply = session.excite(signal=signal, samples=2000)
    u, = values_of(reply)
    assert reply["timing"] == "guess" and [u.min(), u.max()] == pytest.approx([-1, 1], abs=0.01)
    y = lags(np.concatenate([sine, u]), 20, 4, dead=5)[len(sine):]
    session.push(np.column_stack([u, noisy(rng, y, 0.02)]))
    output = session.response()["outputs"]["y"]
    assert output["verdict"] == "adequate"
    assert output["inputs"]["u"]["gain"] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("signal", SIGNALS)
def test_signals_keep_their_limits_and_are_unrelated(python, signal):
    session = python.open("s", inputs=["u", "v", "w"], outputs=["y"], period=0.1)
    session.push([[2.5, 0, 0, 0]])
    limits = {"signal": signal, "low": {"u": 2, "v": -50}, "high": {"u": 3, "v": 50},
              "rate": {"u": 0.2}, "response_time": 1}
    u, v = values_of(session.excite(**limits))
    assert 2 <= u.min() and u.max() <= 3 and [v.min(), v.max()] == pytest.approx([-50, 50])
    assert np.abs(np.diff([2.5, *u])).max() == pytest.approx(0.02)
    u, v = values_of(session.excite(**{**limits, "rate": None}))
    assert max(abs(np.corrcoef(np.roll(u, lag), v)[0, 1]) for lag in range(-50, 50)) < 0.25
    assert list(u) != list(values_of(session.excite(**{**limits, "rate": None}, seed=2))[0])


def test_a_prbs_is_a_maximal_sequence_of_any_length(python):
    session = python.open("s", inputs=["u"], outputs=["y"])
    for bits in range(5, 17):
        u, = values_of(session.excite(signal="prbs", low={"u": -1}, high={"u": 1}, response_time=1,
                                      samples=2**bits - 1))
        assert np.allclose(np.abs(np.fft.rfft(u)[1:]) ** 2, 2**bits)


@pytest.mark.parametrize("decimate", [1, 3])
def test_it_is_timed_from_the_model_at_the_rigs_own_rate(python, decimate):
    rng = np.random.default_rng(1)
    u = levels(rng, 900, 60)
    session = learn(python, {"u": u}, {"y": noisy(rng, lags(u, 15, dead=9), 0.02)}, period=0.5,
                    decimate=decimate)
    reply = session.excite(low={"y": 0}, high={"y": 6})
    assert reply["timing"] == "model" and reply["response_time"] == pytest.approx(12, rel=0.3)
    assert reply["period"] == 0.5 and reply["channels"]["y"]["set_point"]
    targets, = values_of(reply)
    holds = np.diff(np.flatnonzero(np.diff(targets)))
    assert set(targets) == set(range(7)) and 4 < holds.min() < 10 and 50 < holds.max() < 100


def test_limits_that_make_no_sense_are_refused(client):
    client.call("open", session="s", settings={"inputs": ["u", "v"], "outputs": ["y"]})
    ranged = {"low": {"u": 0}, "high": {"u": 1}}
    for parameters, text in (({}, "u has not moved"), ({"low": {"u": 0}}, "a higher one"),
                             ({"low": {}}, "no input to move"), ({"low": 3}, "must be a map"),
                             ({**ranged, "rate": {"u": 0}}, "above 0"),
                             ({**ranged, "rate": {"v": 1}}, "v has a rate but no range"),
                             ({"low": {"u": 0, "v": 0}, "high": {"u": 1, "v": 1}, "samples": 10**6},
                              "at most 500000")):
        with pytest.raises(Refused, match=text):
            client.call("excite", session="s", **parameters)


def test_narxctl_writes_a_first_signal_with_no_daemon(tmp_path):
    ctl = Narxctl(tmp_path)
    done = ctl("excite", "--range", "heater=-5:80,fan=0:1", "--max-rate", "heater=20", "--period",
               0.1, "--samples", 500, "--out", "signal.csv")
    rows = ctl.read("signal.csv")
    assert "a guess" in done.stderr and len(rows) == 500
    assert list(rows[3]) == ["time", "heater", "fan"] and rows[3]["time"] == "0.3"
    heater = [float(row["heater"]) for row in rows]
    assert np.abs(np.diff(heater)).max() == pytest.approx(2)
    ctl("simulate", "oven", "--input", "signal.csv", "--out", "run.csv")
    assert [float(row["heater (%)"]) for row in ctl.read("run.csv")] == heater
    for words, text in (("", "--range"), ("--range u=3", "LOW:HIGH"), ("--range u=3:2", "LOW:HIGH"),
                        ("--range u=0:1 --max-rate v=1", "names no channel"),
                        ("rig --period 1", "its own")):
        assert text in ctl("excite", *words.split(), status=2).stderr
