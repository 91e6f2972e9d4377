"""An exported FMI unit, run by a small importer. `make test-peers` runs it under FMPy."""

import ctypes
import io
import math
import subprocess
import zipfile
from ctypes import byref, c_double, c_size_t, c_uint, c_void_p
from xml.etree import ElementTree

import numpy as np
import pytest

from harness import ROOT
from models import NAMES, UNITS, close, free_run, open_model, samples

WARNING, ERROR = 1, 3
INPUTS = np.array(samples(60, 2))[:, :2]


class Unit:
    """Session s's, compiled and instantiated."""

    def __init__(self, client, folder, **parameters):
        data = client.call("model", session="s", format="fmu", name="rig.fmu", **parameters)["data"]
        zipfile.ZipFile(io.BytesIO(data)).extractall(folder)
        self.root = ElementTree.parse(folder / "modelDescription.xml").getroot()
        self.variables = {each.get("name"): each for each in self.root.iter("ScalarVariable")}
        source = folder / "sources" / self.root.find(".//File").get("name")
        subprocess.run(["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared",
                        "-fPIC", "-I", ROOT / "tests/system", source, "-lm", "-o", folder / "u.so"],
                       check=True)
        self.library = ctypes.CDLL(folder / "u.so")
        self.library.fmi2Instantiate.restype = c_void_p
        self.instance = c_void_p(self.instantiate(self.root.get("guid")))

    def instantiate(self, guid):
        return self.library.fmi2Instantiate(b"unit", 1, guid.encode(), None, None, 0, 0)

    def __call__(self, function, *arguments, status=0):
        arguments = [c_double(each) if isinstance(each, float) else each for each in arguments]
        assert getattr(self.library, f"fmi2{function}")(self.instance, *arguments) == status

    def exchange(self, function, names, values, status=0):
        references = [int(self.variables[name].get("valueReference")) for name in names]
        values = (c_double * len(names))(*values)
        self(function, (c_uint * len(names))(*references), c_size_t(len(names)), values,
             status=status)
        return list(values)

    def set(self, values, status=0):
        self.exchange("SetReal", values, values.values(), status)

    def outputs(self, names=NAMES[2:]):
        return self.exchange("GetReal", names, [])

    def start(self, values, time=0.0):
        self("Reset")
        self("SetupExperiment", 0, 0.0, time, 0, 0.0)
        self("EnterInitializationMode")
        self.set(values)
        self("ExitInitializationMode")
        self.time = time

    def step(self, size, status=0):
        self("DoStep", self.time, size, 1, status=status)
        self.time += size

    def run(self, inputs, size):
        """The outputs at the start of each step, with that step's inputs."""
        outputs = []
        for row in inputs:
            self.set(dict(zip(NAMES, row)))
            outputs.append(self.outputs())
            self.step(size)
        return np.array(outputs)


@pytest.mark.parametrize("model", ["neuro-fuzzy", "coupled"])
def test_the_unit_runs_as_the_daemon_does_at_any_step(tmp_path, client, model):
    open_model(client, model)
    unit, first = Unit(client, tmp_path), dict(zip(NAMES, INPUTS[0]))
    for step, period in ((1, 1), (3, 1), (1, 4), (7, 10)):  # in a unit of time that suits both
        unit.start(first, time=12.3)
        outputs = unit.run(INPUTS, 0.1 * step / period)
        held = INPUTS[np.arange(0, len(INPUTS) * step, period) // step]
        assert close(outputs, free_run(client, held)[np.arange(len(INPUTS)) * step // period])

    levels = {f"{NAMES[2]}_start": -20.0, f"{NAMES[3]}_start": 0.5}
    unit.start({**first, **levels, "period": 2.0})
    assert close(unit.run(INPUTS, 2.0), free_run(client, INPUTS, [[*INPUTS[0], -20, 0.5]]))

    state, copy, size = c_void_p(), c_void_p(), c_size_t()
    unit("GetFMUstate", byref(state))
    unit("SerializedFMUstateSize", state, byref(size))
    packed, time = ctypes.create_string_buffer(size.value), unit.time
    unit("SerializeFMUstate", state, packed, size)
    onward = unit.run(INPUTS, 2.0)
    unit("DeSerializeFMUstate", packed, size, byref(copy))
    unit("SetFMUstate", copy)
    unit.time = time
    assert np.array_equal(unit.run(INPUTS, 2.0), onward)
    packed[0] = b"?"
    unit("DeSerializeFMUstate", packed, size, byref(copy), status=ERROR)


def test_the_unit_describes_itself_starts_at_rest_and_objects(tmp_path, client):
    open_model(client, "polynomial")
    at = {NAMES[0]: 5.5, NAMES[1]: 0.25}
    unit = Unit(client, tmp_path, at=at)
    point = client.call("linearize", session="s", at=at)["point"]
    assert [(name, unit.variables[name].get("causality"), unit.variables[name][0].get("unit"))
            for name in NAMES] == list(zip(NAMES, ["input"] * 2 + ["output"] * 2, UNITS.values()))
    assert sorted(each.get("name") for each in unit.root.iter("Unit")) == sorted(
        {"s", *UNITS.values()})
    assert [each.get("dependencies") for each in unit.root.find(".//Outputs")] == ["1", "1"]
    assert unit.root.find("DefaultExperiment").get("stepSize") == "0.1"
    assert unit.instantiate("another") is None

    unit.time = 0.0
    unit.step(0.1, status=ERROR)
    unit.set({"period": 0.0}, status=ERROR)
    unit.start({})
    unit.step(0.3)
    assert unit.outputs(NAMES) == pytest.approx([point[name] for name in NAMES], rel=1e-5)
    for name in ("period", NAMES[2]):
        unit.set({name: 1.0}, status=ERROR)
    unit("DoStep", 0.0, 0.1, 1, status=ERROR)
    unit.set({NAMES[0]: 6.2})
    unit.step(0.1, status=WARNING)
    unit.step(0.1)
    unit.set({NAMES[1]: math.nan})
    unit.step(0.1, status=ERROR)


def test_a_series_with_no_inputs_and_names_that_clash(tmp_path, client):
    names, part = ["period", "period_start"], {"family": "linear", "weights": [0.5, 0, 1, 1, 0, 0]}
    model = {"format": "narxd-model", "version": 1, "outputs": names, "lags": {"na": 1},
             "model": part}
    client.call("open", session="s", settings={"outputs": names, "from": model,
                                               "units": {"period": "a\x01\uffffb"}})
    unit = Unit(client, tmp_path)
    assert list(unit.variables) == [*names, "period_start_", "period_start_start", "period_"]
    assert unit.variables["period"][0].get("unit") == "a\ufffd\ufffdb"
    unit.start({"period_start_": 4.0})
    unit.step(1.0)
    assert unit.outputs(names) == [2.5, 3]
