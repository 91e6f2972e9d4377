"""Whether the gains from the two halves of a public record agree, as their intervals say they will.

Usage: halves.py NARXD FOLDER
"""

import math
import sys
from pathlib import Path

import numpy as np
from accuracy import RECORDS

import narxd

MOST_ROWS = 6000


def effects(client, table, inputs, output, point):
    session = client.open("half", inputs=inputs, outputs=[output])
    session.push(np.column_stack([table[name] for name in [*inputs, output]]))
    found = session.response(point, curves=False)["outputs"][output]["inputs"]
    session.delete()
    return found.values()


def main(program, folder):
    gaps = []
    with narxd.private(program) as client:
        for name, inputs, output, _ in RECORDS:
            table = np.genfromtxt(Path(folder, f"{name}.csv"), delimiter=",", names=True)[:MOST_ROWS]
            point = {channel: table[channel].mean() for channel in inputs.split()}
            halves = (effects(client, half, list(point), output, point)
                      for half in np.array_split(table, 2))
            own = [(a["gain"] - b["gain"]) / math.hypot(a["gain_sigma"], b["gain_sigma"])
                   for a, b in zip(*halves) if None not in (a["gain"], b["gain"])]
            print(f"{name:26}", *(f"{gap:6.1f}" for gap in own), flush=True)
            gaps += own
    print(f"In standard deviations. {sum(abs(gap) <= 1.96 for gap in gaps)} of {len(gaps)} are "
          f"within 1.96, and the largest is {max(map(abs, gaps)):.1f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
