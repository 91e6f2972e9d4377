"""Times a Levenberg-Marquardt fit against SciPy's least_squares with an analytic Jacobian.

Both fit the same network to the same record from the same weights, until the one-step error is
within 2% of the noise. SciPy's time is that of the faster of its two methods. narxd's runs from
the request to the finished report.
"""

import contextlib
import sys
import time

import numpy as np
from scipy import optimize, special

import narxd

NOISE = 0.05
TARGET = 1.02 * NOISE
SEEDS = 3
MOST_ITERATIONS = 400
# Rows, lags of each channel, and nodes.
CASES = [(2000, 2, 5), (10000, 5, 10), (20000, 6, 14)]


class Done(Exception):
    pass


def record(rows, rng):
    u, y, noise = rng.uniform(-1, 1, rows), np.zeros(rows), rng.normal(size=rows)
    noise *= NOISE / noise.std()
    for t in range(2, rows):
        y[t] = (0.5 * y[t - 1] - 0.2 * y[t - 2] + np.sin(2 * u[t - 1]) + 0.4 * u[t - 2] ** 2
                + 0.3 * u[t - 1] * y[t - 1] + noise[t])
    return np.column_stack([u, y])


def time_scipy(samples, lags, nodes, weights, method, patience):
    columns = [samples[lags - lag:-lag, channel] for channel in (0, 1)
               for lag in range(1, lags + 1)]
    y = samples[lags:, 1]
    x = np.column_stack([*columns, np.ones(len(y))])
    latest = {}

    def hidden(w):
        if not np.array_equal(latest.get("w"), w):
            latest.update(w=w.copy(), h=special.expit(x @ w[:-nodes].reshape(nodes, -1).T))
        return latest["h"]

    def residuals(w):
        errors = hidden(w) @ w[-nodes:] - y
        if errors @ errors <= TARGET**2 * len(y) or time.perf_counter() - start > patience:
            raise Done
        return errors

    def jacobian(w):
        h = hidden(w)
        inner = (h * (1 - h) * w[-nodes:])[:, :, None] * x[:, None, :]
        return np.hstack([inner.reshape(len(y), -1), h])

    start = time.perf_counter()
    with contextlib.suppress(Done):
        optimize.least_squares(residuals, weights, jacobian, method=method,
                               max_nfev=MOST_ITERATIONS)
        return np.inf
    return time.perf_counter() - start


def time_narxd(client, samples, lags, nodes, weights):
    session = client.open(
        "bench", preset="textbook", inputs=["u"], outputs=["y"], history=max(len(samples), 2048),
        lags={"na": lags, "nb": lags, "nk": 1}, learner={"method": "backprop"},
        model={"hidden": [nodes], "weights": weights.tolist()},
        fit={"objective": "one-step", "holdout": 0, "regularization": 0})
    session.push(samples)
    iterations, seconds = 4, np.inf
    while iterations <= MOST_ITERATIONS and seconds == np.inf:
        session.set(fit={"iterations": iterations})
        start = time.perf_counter()
        if session.fit(adopt=False)["outputs"]["y"]["one_step"]["rmse"] <= TARGET:
            seconds = time.perf_counter() - start
        iterations += 1 + iterations // 5
    session.delete()
    return seconds


def main():
    print("Levenberg-Marquardt to the same error, median of", SEEDS, "starts")
    print(f"{'Network':10}{'Rows':>8}{'narxd, s':>11}{'SciPy, s':>11}{'Ratio':>8}")
    with narxd.private(sys.argv[1]) as client:
        for rows, lags, nodes in CASES:
            ours, theirs = [], []
            for seed in range(SEEDS):
                rng = np.random.default_rng(seed)
                problem = (record(rows, rng), lags, nodes,
                           rng.uniform(-0.5, 0.5, nodes * (2 * lags + 2)))
                ours.append(time_narxd(client, *problem))
                first = time_scipy(*problem, "trf", np.inf)
                theirs.append(min(first, time_scipy(*problem, "lm", first)))
            mine, peer = np.median(ours), np.median(theirs)
            print(f"{f'{2 * lags}-{nodes}-1':10}{rows:8}{mine:11.3f}{peer:11.3f}"
                  f"{peer / mine:7.1f}x", flush=True)


if __name__ == "__main__":
    main()
