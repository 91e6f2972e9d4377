"""An exported C file must predict as the daemon does."""

import json
import math
import random
import subprocess

import pytest

from harness import PATIENCE_S
from narxctl import Narxctl

NAMES = ['a"); system("x', "b */ ??/ \\", "y\u00b0C %s", "@z"]
LAGS = {"na": {NAMES[2]: 2, NAMES[3]: 1}, "nb": 1, "nk": {NAMES[0]: 0, NAMES[1]: 3}}

PROGRAM = r"""
#define NARX_DECLARATIONS_ONLY
#include "my-rig.c"
#include <stdio.h>

int main(void)
{
    struct my_rig_state state;
    double row[4], predicted[my_rig_outputs];
    my_rig_reset(&state);
    for (int i = 0; i < my_rig_inputs + my_rig_outputs; i++)
        puts(my_rig_names[i]);
    for (int t = 0; scanf("%lf %lf %lf %lf", row, row + 1, row + 2, row + 3) == 4; t++) {
        my_rig_predict(&state, row, predicted);
        if (t < OBSERVED)
            my_rig_observe(&state, row + my_rig_inputs);
        printf("%.17g %.17g\n", predicted[0], predicted[1]);
    }
    return 0;
}
"""


def samples(count, seed):
    rng, rows, y, z = random.Random(seed), [], 0.0, 0.0
    for _ in range(count):
        a, b = rng.uniform(-1, 1), rng.uniform(-1, 1)
        y, z = 0.5 * y + math.sin(2 * a) + rng.gauss(0, 0.02), 0.4 * z + a * y + rng.gauss(0, 0.02)
        rows.append([5 + a, b, 100 * y, z])
    return rows


def compare(ctl, client, rows, observed):
    """Session s as C, against a frozen twin: row by row, then in a forecast."""
    ctl("export", "s", "my-rig.c")
    ctl("export", "s", "model.json")
    (ctl.folder / "main.c").write_text(PROGRAM)
    ctl.shell(f"cc -std=c99 -pedantic -Wall -Wextra -Werror -DOBSERVED={observed} main.c my-rig.c "
              "-lm -o main")
    lines = subprocess.run([ctl.folder / "main"], capture_output=True, encoding="utf-8", check=True,
                           input=" ".join(repr(value) for row in rows for value in row),
                           timeout=PATIENCE_S).stdout.splitlines()
    assert lines[:4] == NAMES
    got = [[float(word) for word in line.split()] for line in lines[4:]]

    ctl("open", "twin", "--from", "model.json")
    client.call("freeze", session="twin")
    results = client.call("push", session="twin", samples=rows[:observed], results=True)["results"]
    future = client.call("forecast", session="twin", inputs=[row[:2] for row in rows[observed:]])
    wanted = [[row[6], row[10]] for row in results] + [
        list(pair) for pair in zip(*(future["outputs"][name]["values"] for name in NAMES[2:]))]
    assert all(math.isnan(value) for row in got[:3] for value in row)
    assert sum(got[3:], []) == pytest.approx(sum(wanted[3:], []), rel=1e-9, abs=1e-9)
    return got


def with_holes(rows):
    for t in (1, 6, 7, 8, 12):
        rows[t][2] = rows[t + 1][3] = math.nan
    return rows


@pytest.mark.parametrize("settings", [
    {"model": {"family": "linear"}, "lags": {**LAGS, "nc": 1}},
    {"model": {"hidden": [7, 3], "activation": "sigmoid"}},
    {"preset": "textbook"},
    {"model": {"family": "polynomial"}},
    {"model": {"family": "polynomial", "terms": [[], [0], [2], [0, 0, 4]]}},
    {"model": {"family": "rbf", "bypass": False, "constant": True}},
    {"model": {"family": "higher-order"}},
    {"model": {"family": "neuro-fuzzy", "hidden": [3]}},
], ids=json.dumps)
def test_c_predicts_and_runs_freely_as_the_daemon_does(tmp_path, daemon, client, settings):
    channels = {"inputs": NAMES[:2], "outputs": NAMES[2:]}
    client.call("open", session="s", settings={**channels, "lags": LAGS, **settings})
    client.call("push", session="s", samples=samples(400, 1))
    compare(Narxctl(tmp_path, daemon), client, with_holes(samples(25, 2)), 15)


def document(outputs, **keys):
    return {"format": "narxd-model", "version": 2, "inputs": NAMES[:2], "outputs": outputs, **keys}


def observed_part(output, weights, sensor):
    observer = {"coefficients": weights[2:-1], "sensor": sensor, "process": sensor / 10,
                "load": sensor / 20, "load_memory": 0.9, "forcing": sensor}
    return document([output], lags={"na": len(weights) - 3, "nb": 1, "nk": LAGS["nk"]},
                    model={"family": "linear", "weights": weights}, observer=observer)


@pytest.mark.parametrize("second", [
    observed_part(NAMES[3], [0.1, 0.5, 0.4, -0.5], 1),
    document(NAMES[2:], lags=LAGS, model={"family": "linear", "weights": [0.1, -0.2, 0.3] * 4}),
], ids=["alone", "of all outputs"])
def test_c_follows_parts_and_observers(tmp_path, daemon, client, second):
    first = observed_part(NAMES[2], [80, 3, 0.9, -0.3, 0.1, -400], 4000)
    client.call("open", session="s", settings={"inputs": NAMES[:2], "outputs": NAMES[2:],
                                               "from": document(NAMES[2:], parts=[first, second])})
    rows = with_holes(samples(140, 2))
    rows[110][2] = math.nan  # after the gains have settled
    got = compare(Narxctl(tmp_path, daemon), client, rows, 120)
    unknown = rows[:120] + [row[:2] + [None, None] for row in rows[120:]]
    run = client.call("free_run", session="s", rows=unknown)["rows"]
    assert sum((row[2:] for row in run[120:]), []) == pytest.approx(sum(got[120:], []), rel=1e-9)
