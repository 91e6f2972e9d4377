"""Models of every kind to export, with channels whose names and units are awkward as text."""

import math
import random

import numpy as np

NAMES = ['a"); system("x', "b */ ??/ \\ <&'", "y\u00b0C %s \U0001f525", "@z"]
UNITS = dict(zip(NAMES, ["m/s", "'\"/>*/", "\u00b0C", "m/s"]))
CHANNELS = {"inputs": NAMES[:2], "outputs": NAMES[2:], "units": UNITS, "period": 0.1}
LAGS = {"na": {NAMES[2]: 2, NAMES[3]: 1}, "nb": 1, "nk": {NAMES[0]: 0, NAMES[1]: 3}}

FAMILIES = {
    "linear": {"model": {"family": "linear"}, "lags": {**LAGS, "nc": 1}},
    "mlp": {"model": {"hidden": [7, 3], "activation": "sigmoid"}},
    "textbook": {"preset": "textbook"},
    "polynomial": {"model": {"family": "polynomial"}},
    "terms": {"model": {"family": "polynomial", "terms": [[], [0], [2], [0, 0, 4]]}},
    "rbf": {"model": {"family": "rbf", "bypass": False, "constant": True}},
    "higher-order": {"model": {"family": "higher-order"}},
    "neuro-fuzzy": {"model": {"family": "neuro-fuzzy", "hidden": [3]}},
}


def samples(count, seed):
    rng, rows, y, z = random.Random(seed), [], 0.0, 0.0
    for _ in range(count):
        a, b = rng.uniform(-1, 1), rng.uniform(-1, 1)
        y, z = 0.5 * y + math.sin(2 * a) + rng.gauss(0, 0.02), 0.4 * z + a * y + rng.gauss(0, 0.02)
        rows.append([5 + a, b, 100 * y, z])
    return rows


def document(outputs, **keys):
    return {"format": "narxd-model", "version": 2, "inputs": NAMES[:2], "outputs": outputs, **keys}


def observed_part(output, weights, sensor, nk=LAGS["nk"]):
    observer = {"coefficients": weights[2:-1], "sensor": sensor, "process": sensor / 10,
                "load": sensor / 20, "load_memory": 0.9, "forcing": sensor}
    return document([output], lags={"na": len(weights) - 3, "nb": 1, "nk": nk},
                    model={"family": "linear", "weights": weights}, observer=observer)


def in_parts(second):
    first = observed_part(NAMES[2], [80, 3, 0.9, -0.3, 0.1, -400], 4000)
    return {"from": document(NAMES[2:], parts=[first, second])}


# This one was scaled for another level of the first output than the part that gives it.
COUPLED = document(
    NAMES[2:], lags=LAGS, model={"family": "linear", "weights": [0.1, -0.2, 0.3] * 4},
    scaling={"center": [5, 0, 30, 30, 2], "matrix": np.eye(6, 7).tolist(), "gain": [1, 1]})
PARTS = {
    "observers": in_parts(observed_part(NAMES[3], [0.1, 0.5, 0.4, -0.5], 1)),
    "coupled": in_parts(COUPLED),
}
DEAD_TIME = in_parts(observed_part(NAMES[3], [0.1, 0.5, 0.4, -0.5], 1,
                                   {NAMES[0]: 300, NAMES[1]: 120}))
MODELS = {**FAMILIES, **PARTS, "dead time": DEAD_TIME}
# The textbook's network has no scaling, and saturates on these samples.
SLOPED = [name for name in MODELS if name != "textbook"]


def open_model(client, name):
    """Session s, frozen. Only a model that must be learnt has seen samples."""
    settings = MODELS[name] if "from" in MODELS[name] else {"lags": LAGS, **MODELS[name]}
    client.call("open", session="s", settings={**CHANNELS, **settings})
    if "from" not in settings:
        client.call("push", session="s", samples=samples(400, 1))
    client.call("freeze", session="s")


def free_run(client, inputs, first=()):
    """The outputs of session s. `first` has the rows before, with their outputs."""
    rows = [*first, *([*row, None, None] for row in np.asarray(inputs).tolist())]
    return np.array(client.call("free_run", session="s", rows=rows)["rows"])[len(first):, 2:]


def step_responses(client, system, count, size=1e-4):
    """Of session s to small steps from rest at the system's point: by time, output and input."""
    u0 = np.array(system["u0"])
    rest = [[*system["u0"], *system["y0"]]] + [[*system["u0"], None, None]] * 200
    return np.stack([free_run(client, [u0 + step] * count, rest)
                     - free_run(client, [u0 - step] * count, rest)
                     for step in size * np.eye(2)], axis=2) / (2 * size)


def close(found, wanted, tolerance=1e-9):
    """Each output, along the second axis, to within this share of its largest size."""
    errors, sizes = (np.abs(np.swapaxes(each, 0, 1)).reshape(len(wanted[0]), -1).max(axis=1)
                     for each in (np.subtract(found, wanted), np.asarray(wanted)))
    return np.shape(found) == np.shape(wanted) and all(errors <= tolerance * sizes)
