"""Whether the gains from the two halves of a public record agree, as their intervals say they will.

Usage: halves.py NARXD FOLDER
"""

import math
import sys
from pathlib import Path

import numpy as np

import narxd

MOST_ROWS = 6000
RECORDS = [
    ("silverbox-train", "u", "y"),
    ("wiener-hammerstein-train", "u", "y"),
    ("cascaded-tanks-train", "u", "y"),
    ("emps-train", "u", "y"),
    ("daisy-hair-dryer", "u", "y"),
    ("daisy-robot-arm", "u", "y"),
    ("daisy-cstr", "q", "ca"),
    ("daisy-steam-generator", "fuel air level_ref load", "pressure"),
    ("daisy-winding", "s1 s2 s3 i1 i3", "t1"),
    ("dc-motor-generator", "u", "y"),
    ("hydraulic-actuator", "u", "y"),
    ("gas-furnace", "gas_rate", "co2"),
    ("h2-diesel-507", "doi_main p2m soi_main doi_h2", "imep"),
    ("bosch-gengine1-train", "speed load lambda ignition", "nox"),
    ("daisy-heat-exchanger", "u", "y"),
    ("daisy-ph", "acid base", "ph"),
    ("daisy-evaporator", "u1 u2 u3", "y1"),
    ("daisy-glass-furnace", "u1 u2 u3", "y1"),
    ("daisy-cd-player-arm", "u1 u2", "y1"),
    ("daisy-ball-beam", "u", "y"),
    ("daisy-heating-system", "u", "y"),
]


def effects(client, table, inputs, output, point):
    session = client.open("half", inputs=inputs, outputs=[output])
    session.push(np.column_stack([table[name] for name in [*inputs, output]]))
    found = session.response(point, curves=False)["outputs"][output]["inputs"]
    session.delete()
    return found.values()


def main(program, folder):
    gaps = []
    with narxd.private(program) as client:
        for name, inputs, output in RECORDS:
            table = np.genfromtxt(Path(folder, f"{name}.csv"), delimiter=",", names=True,
                                  max_rows=MOST_ROWS)
            point = {channel: table[channel].mean() for channel in inputs.split()}
            halves = (effects(client, half, list(point), output, point)
                      for half in np.array_split(table, 2))
            own = [(a["gain"] - b["gain"]) / math.hypot(a["gain_sigma"], b["gain_sigma"])
                   for a, b in zip(*halves) if None not in (a["gain"], b["gain"])]
            print(f"{name:26}", *(f"{gap:6.1f}" for gap in own), flush=True)
            gaps += own
    print(f"In standard deviations. {sum(abs(gap) <= 1.96 for gap in gaps)} of {len(gaps)} are "
          f"within 1.96, and the largest is {max(map(abs, gaps)):.1f}.")


main(*sys.argv[1:])
