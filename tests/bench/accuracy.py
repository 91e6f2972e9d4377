"""One causal pass over public records: narxd's RMSE on the second half, over that of linear RLS.

The baseline has the lags given here, a constant, and the best of four forgetting factors.
Usage: accuracy.py NARXD FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import narxd

RECORDS = [
    ("silverbox-train", "u", "y", (3, 3, 0)),
    ("wiener-hammerstein-train", "u", "y", (6, 6, 1)),
    ("cascaded-tanks-train", "u", "y", (3, 3, 1)),
    ("emps-train", "u", "y", (3, 3, 1)),
    ("daisy-hair-dryer", "u", "y", (3, 4, 1)),
    ("daisy-robot-arm", "u", "y", (5, 5, 1)),
    ("daisy-cstr", "q", "ca", (3, 3, 1)),
    ("daisy-steam-generator", "fuel air level_ref load", "pressure", (2, 2, 1)),
    ("daisy-winding", "s1 s2 s3 i1 i3", "t1", (2, 2, 1)),
    ("dc-motor-generator", "u", "y", (2, 2, 1)),
    ("hydraulic-actuator", "u", "y", (3, 3, 1)),
    ("gas-furnace", "gas_rate", "co2", (3, 4, 2)),
    ("h2-diesel-507", "doi_main p2m soi_main doi_h2", "imep", (1, 2, 0)),
    ("bosch-gengine1-train", "speed load lambda ignition", "nox", (2, 3, 1)),
]


def second_half_rmse(residuals, rows):
    return np.sqrt(np.mean(residuals[rows // 2 - rows:] ** 2, axis=0))


def linear_rmse(table, inputs, output, na, nb, nk):
    rows, span = len(table), max(na, nb + nk - 1)
    taps = [(name, lag) for name in inputs for lag in range(nk, nk + nb)]
    taps += [(output, lag) for lag in range(1, na + 1)]
    columns = [np.ones(rows - span)] + [table[name][span - lag:rows - lag] for name, lag in taps]
    # Orthogonal regressors span the same models, and spare RLS any trouble with rounding.
    regressors = np.linalg.qr(np.column_stack(columns))[0] * np.sqrt(rows)
    factors = np.array([1, 0.999, 0.995, 0.99])
    covariance = np.array([1e8 * np.eye(len(columns))] * len(factors))
    weights, residuals = np.zeros((len(factors), len(columns))), []
    for x, y in zip(regressors, table[output][span:]):
        gain = covariance @ x
        total = factors + gain @ x
        residuals.append(y - weights @ x)
        weights += gain * (residuals[-1] / total)[:, None]
        covariance -= gain[:, :, None] * gain[:, None, :] / total[:, None, None]
        covariance /= factors[:, None, None]
    return np.nanmin(second_half_rmse(np.array(residuals), rows))


def main(program, folder):
    ratios = []
    print(f"{'Record':26}{'rows':>8}{'lags':>8}{'same lags':>11}{'lags: auto':>12}")
    with narxd.private(program) as client:
        for name, inputs, output, lags in RECORDS:
            table = np.genfromtxt(Path(folder, f"{name}.csv"), delimiter=",", names=True)
            errors = []
            for choice in (lags, "auto"):
                session = client.open(name, inputs=inputs.split(), outputs=[output], lags=choice)
                errors.append(second_half_rmse(session.push(table)[f"{output}_resid"], len(table)))
                session.delete()
            ratios.append(np.array(errors) / linear_rmse(table, inputs.split(), output, *lags))
            print(f"{name:26}{len(table):8}{','.join(map(str, lags)):>8}"
                  "{:11.2f}{:12.2f}".format(*ratios[-1]))
    print(f"{'Geometric mean':42}" + "{:11.2f}{:12.2f}".format(*np.exp(np.log(ratios).mean(0))))


main(*sys.argv[1:])
