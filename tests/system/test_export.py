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
        if (t < 20)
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
    ctl, rows = Narxctl(tmp_path, daemon), samples(30, 2)
    channels = {"inputs": NAMES[:2], "outputs": NAMES[2:]}
    client.call("open", session="s", settings={**channels, "lags": LAGS, **settings})
    client.call("push", session="s", samples=samples(400, 1))
    ctl("export", "s", "my-rig.c")
    ctl("export", "s", "model.json")
    (tmp_path / "main.c").write_text(PROGRAM)
    ctl.shell("cc -std=c99 -pedantic -Wall -Wextra -Werror main.c my-rig.c -lm -o main")
    lines = subprocess.run([tmp_path / "main"], capture_output=True, encoding="utf-8", check=True,
                           input=" ".join(repr(value) for row in rows for value in row),
                           timeout=PATIENCE_S).stdout.splitlines()
    assert lines[:4] == NAMES
    got = [[float(word) for word in line.split()] for line in lines[4:]]

    ctl("open", "twin", "--from", "model.json", "--set", "learner.guards=false")
    client.call("freeze", session="twin")
    results = client.call("push", session="twin", samples=rows[:20], results=True)["results"]
    future = client.call("forecast", session="twin", inputs=[row[:2] for row in rows[20:]])
    wanted = [[row[6], row[10]] for row in results] + [
        list(pair) for pair in zip(*(future["outputs"][name]["values"] for name in NAMES[2:]))]
    assert all(math.isnan(value) for row in got[:3] for value in row)
    assert sum(got[3:], []) == pytest.approx(sum(wanted[3:], []), rel=1e-9, abs=1e-9)
