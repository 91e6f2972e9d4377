"""Every kind of model, exported and opened in FMPy, python-control and Octave."""

import json
import subprocess

import control
import fmpy
import numpy as np
import pytest
import scipy.io
from fmpy.fmi2 import FMU2Slave
from fmpy.util import compile_platform_binary
from fmpy.validation import validate_fmu

from harness import PATIENCE_S, SISO, plant_rows
from models import (MODELS, NAMES, SLOPED, UNITS, close, free_run, open_model, samples,
                    step_responses)
from narxctl import Narxctl

AT = {NAMES[0]: 5.5, NAMES[1]: 0.25}
INPUTS = np.array(samples(500, 2))[:, :2]


def compiled(ctl):
    ctl("export", "s", "rig.fmu")
    path = str(ctl.folder / "rig.fmu")
    assert validate_fmu(path) == []
    compile_platform_binary(path)
    return path


@pytest.mark.parametrize("model", MODELS)
def test_fmpy_steps_the_unit_as_the_daemon_runs(tmp_path, daemon, client, model, record_property):
    open_model(client, model)
    path = compiled(Narxctl(tmp_path, daemon))
    description = fmpy.read_model_description(path)
    variables = description.modelVariables[:4]
    assert {each.name: each.unit for each in variables} == UNITS
    references = [each.valueReference for each in variables]
    unit = FMU2Slave(guid=description.guid, unzipDirectory=fmpy.extract(path, tmp_path / "unit"),
                     modelIdentifier=description.coSimulation.modelIdentifier, instanceName="rig")
    unit.instantiate()
    for step, period in ((1, 1), (3, 1), (1, 4), (7, 10)):
        size, outputs = 0.1 * step / period, []
        unit.reset()
        unit.setupExperiment(startTime=0)
        unit.enterInitializationMode()
        unit.setReal(references[:2], INPUTS[0])
        unit.exitInitializationMode()
        for index, row in enumerate(INPUTS):
            state = unit.getFMUstate()
            unit.doStep(index * size, 5 * size)  # a trial, which is taken back
            copy = unit.deSerializeFMUstate(unit.serializeFMUstate(state))
            unit.setFMUstate(copy)
            unit.freeFMUstate(state)
            unit.freeFMUstate(copy)
            unit.setReal(references[:2], row)
            outputs.append(unit.getReal(references[2:]))
            unit.doStep(index * size, size)
        held = INPUTS[np.arange(0, len(INPUTS) * step, period) // step]
        wanted = free_run(client, held)[np.arange(len(INPUTS)) * step // period]
        record_property("largest difference", np.abs(outputs - wanted).max())
        assert np.abs(outputs - wanted).max() < 1e-9
    unit.terminate()
    unit.freeInstance()


def test_fmpy_simulates_a_session_that_chose_its_own_model(tmp_path, daemon, client):
    client.call("open", session="s", settings={**SISO, "lags": "auto", "period": 0.01})
    client.call("push", session="s", samples=plant_rows(3000))
    u = [row[0] for row in plant_rows(1000, 2)]
    signal = np.rec.fromarrays([0.01 * np.arange(len(u)), u], names="time,u")
    result = fmpy.simulate_fmu(compiled(Narxctl(tmp_path, daemon)), input=signal,
                               stop_time=signal["time"][-1], output_interval=0.01)
    wanted = client.call("free_run", session="s", rows=[[each, None] for each in u])["rows"]
    assert np.abs(result["y"] - np.array(wanted)[:, 1]).max() < 1e-9


@pytest.mark.parametrize("model", SLOPED)
def test_python_control_and_octave_give_the_models_step_response(tmp_path, client, model):
    open_model(client, model)
    system = client.call("model", session="s", format="state-space", at=AT)["state_space"]
    count = len(system["A"]) + 40
    wanted = step_responses(client, system, count)
    for ending in ("mat", "m"):
        (tmp_path / f"rig.{ending}").write_bytes(
            client.call("model", session="s", format=ending, at=AT)["data"])

    loaded = scipy.io.loadmat(tmp_path / "rig.mat")
    plant = control.ss(*(loaded[key] for key in "ABCD"), loaded["Ts"].item())
    found = np.moveaxis(control.step_response(plant, 0.1 * np.arange(count)).outputs, 2, 0)
    assert close(found, wanted, 1e-5)

    for load in ("load rig.mat", "rig"):
        script = (f"pkg load control; {load}; y = step(ss(A, B, C, D, Ts), (0:{count - 1}) * Ts);"
                  "save -v6 step.mat y; disp(jsonencode([inputs; outputs; input_units]))")
        shown = subprocess.run(["octave", "--no-gui", "--norc", "--eval", script], cwd=tmp_path,
                               capture_output=True, text=True, check=True, timeout=PATIENCE_S)
        assert json.loads(shown.stdout) == [
            text if load == "rig" else text.replace("\U0001f525", "?")
            for text in NAMES + [UNITS[name] for name in NAMES[:2]]]
        assert close(scipy.io.loadmat(tmp_path / "step.mat")["y"], found)
