"""The linearised model as matrices. `make test-peers` loads them in python-control and Octave."""

import io

import numpy as np
import pytest
import scipy.io

from models import (CHANNELS, NAMES, UNITS, close, in_parts, observed_part, open_model,
                    step_responses)
from narxctl import Narxctl

import narxd

AT = {NAMES[0]: 5.5, NAMES[1]: 0.25}


def simulate_steps(system, count):
    state, responses = np.zeros_like(system["B"]), []
    for _ in range(count):
        responses.append(system["C"] @ state + system["D"])
        state = system["A"] @ state + system["B"]
    return np.array(responses)


@pytest.mark.parametrize("model", ["linear", "mlp", "coupled", "dead time"])
def test_the_matrices_answer_small_steps_as_the_model_does(daemon, client, model):
    open_model(client, model)
    with narxd.connect(daemon.socket) as python:
        system = python.open("s").state_space(AT)
    count = len(system["A"]) + 20
    assert close(simulate_steps(system, count), step_responses(client, system, count), 1e-5)
    assert [*system["u0"], *system["y0"]] == list(
        client.call("linearize", session="s", at=AT)["point"].values())

    data = client.call("model", session="s", format="mat", at=AT)["data"]
    loaded = scipy.io.loadmat(io.BytesIO(data), squeeze_me=True)
    assert {key for key in loaded if key[0] != "_"} == set(system)
    for key, value in system.items():
        if isinstance(value, list):
            value = [text.replace("\U0001f525", "?") for text in value]
        np.testing.assert_array_equal(loaded[key], value, key)
    assert system["inputs"] + system["outputs"] == NAMES
    assert system["input_units"] + system["output_units"] == list(UNITS.values())
    assert len(set(system["states"])) == len(system["A"]) and len(data) < 100_000


def test_without_a_point_the_slopes_are_the_present_ones(tmp_path, daemon, client):
    open_model(client, "polynomial")
    system = client.call("model", session="s", format="state-space")["state_space"]
    outputs = client.call("linearize", session="s")["outputs"]
    for row, through, name in zip(system["C"], system["D"], NAMES[2:]):
        slopes = {f"{channel}(t-{lag})": value
                  for channel, each in outputs[name]["coefficients"].items()
                  for lag, value in zip(each["lags"], each["values"])}
        assert through == [slopes.pop(f"{NAMES[0]}(t-0)"), 0]
        assert {state.split(" for ")[0]: value
                for state, value in zip(system["states"], row) if value} == slopes
    assert not system["out_of_range"]
    ctl = Narxctl(tmp_path, daemon)
    assert "outside the range" in ctl("export", "s", "s.m", "--at", "@z=40").stderr
    script = (tmp_path / "s.m").read_text()
    assert "out_of_range = 1;" in script and "\n    'b */ ??/ \\ <&'''\n" in script


def test_too_many_states_are_refused(client):
    late = observed_part(NAMES[3], [0.1, 0.5, 0.4, -0.5], 1, 1000)
    client.call("open", session="s", settings={**CHANNELS, **in_parts(late)})
    refusal = client.refusal("model", session="s", format="mat")
    assert refusal.code == "limit" and "2004 states" in refusal.message
