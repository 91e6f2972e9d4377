"""Causal forecasts on the second half of public records: narxd's RMSE over a linear predictor's.

The baseline is the best in hindsight of eight least-squares models that are run forward: 3, 8 or 20
lags of each channel, or 2 with a bank of low-pass filters, each with and without forgetting.
Usage: forecasts.py NARXD FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import narxd

PETROL = "bosch-gengine1-train", "speed load lambda ignition"
STEAM = "daisy-steam-generator", "fuel air level_ref load"
DIESEL = "h2-diesel-507", "doi_main p2m soi_main doi_h2"
WINDING = "daisy-winding", "s1 s2 s3 i1 i3"
GROUPS = {
    "Used in development": [
        ("silverbox-train", "u", "y", 30), ("wiener-hammerstein-train", "u", "y", 30),
        ("cascaded-tanks-train", "u", "y", 40), ("emps-train", "u", "y", 200),
        ("daisy-hair-dryer", "u", "y", 15), ("daisy-robot-arm", "u", "y", 15),
        ("daisy-cstr", "q", "ca", 30), (*STEAM, "pressure", 30), (*WINDING, "t1", 10),
        ("dc-motor-generator", "u", "y", 10), ("hydraulic-actuator", "u", "y", 20),
        ("gas-furnace", "gas_rate", "co2", 8), (*DIESEL, "imep", 10), (*PETROL, "nox", 20),
        ("daisy-heat-exchanger", "u", "y", 20), ("daisy-ph", "acid base", "ph", 10),
        ("daisy-evaporator", "u1 u2 u3", "y1", 10), ("daisy-glass-furnace", "u1 u2 u3", "y1", 10),
        ("daisy-cd-player-arm", "u1 u2", "y1", 10), ("daisy-ball-beam", "u", "y", 20),
        ("daisy-heating-system", "u", "y", 30)],
    "Kept out of it": [
        (*PETROL, "hc", 20), (*PETROL, "t_cat", 40), (*PETROL, "o2", 20), (*STEAM, "oxygen", 30),
        (*STEAM, "steam", 30), (*DIESEL, "soot", 10), (*DIESEL, "mprr", 10),
        ("tclab", "q1 q2", "t2", 30), ("ce8-high-train", "u", "y", 10), (*WINDING, "t3", 10),
        ("daisy-cstr", "q", "temp", 30), ("emps-test", "u", "y", 200)],
}
FORMS = [(3, []), (8, []), (20, []), (2, [2, 4, 8, 16, 32, 64])]


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def past(values, lags, times, first):
    """Columns of a channel's lags from `first` on, and then of its filtered values."""
    smooth = [lfilter([1 / time], [1, 1 / time - 1], values - values[0]) + values[0]
              for time in times]
    taps = [(values, lag) for lag in range(first, lags + 1)] + [(each, 1) for each in smooth]
    return [np.r_[np.full(lag, each[0]), each[:len(each) - lag]] for each, lag in taps]


def weights_at(starts, regressors, output, first, forgetting):
    size = regressors.shape[1]
    squares, products, found = np.zeros((size, size)), np.zeros(size), []
    for begin, end in zip([first, *starts], starts):
        weighted = regressors[begin:end].T * forgetting ** np.arange(end - begin)[::-1]
        squares = squares * forgetting ** (end - begin) + weighted @ regressors[begin:end]
        products = products * forgetting ** (end - begin) + weighted @ output[begin:end]
        ridge = 1e-12 * np.trace(squares) / size * np.eye(size)
        found.append(np.linalg.solve(squares + ridge, products))
    return np.array(found)


def linear_errors(samples, starts, steps, lags, times, forgetting):
    *inputs, output = ((samples - samples[:50].mean(0)) / samples.std(0)).T
    given = np.column_stack([np.ones(len(output))] + [
        column for values in inputs for column in past(values, lags, times, 0)])
    own = np.column_stack(past(output, lags, times, 1))
    weights = weights_at(starts, np.hstack([given, own]), output, lags, forgetting)
    state = own[starts]
    for step in range(steps):
        value = np.sum(np.hstack([given[starts + step], state]) * weights, axis=1, keepdims=True)
        smooth = state[:, lags:] + (value - state[:, lags:]) / np.array(times)
        state = np.hstack([value, state[:, :lags - 1], smooth])
    return (value[:, 0] - output[starts + steps - 1]) * samples[:, -1].std()


def score(client, samples, steps):
    rows, names = len(samples), [f"u{i}" for i in range(samples.shape[1] - 1)]
    starts = np.arange(rows // 2, rows, max(1, rows // 500)) - steps + 1
    session = client.open("record", inputs=names, outputs=["y"])
    errors, sigmas = [], []
    for fed, start in zip([0, *starts], starts):
        session.push(samples[fed:start])
        forecast = session.forecast(samples[start:start + steps, :-1])["outputs"]["y"]
        errors.append(forecast["values"][-1] - samples[start + steps - 1, -1])
        sigmas.append(forecast["sigma"][-1])
    session.delete()
    with np.errstate(all="ignore"):
        linear = np.nanmin([rms(linear_errors(samples, starts, steps, *form, forgetting))
                            for form in FORMS for forgetting in (1, 0.999)])
    return rms(errors) / linear, np.mean(np.abs(errors) <= 1.96 * np.array(sigmas))


def main(program, folder):
    with narxd.private(program) as client:
        for title, records in GROUPS.items():
            print(f"{title:36}{'steps':>6}{'ratio':>8}{'inside 95%':>12}")
            scores = []
            for name, inputs, output, steps in records:
                table = np.genfromtxt(Path(folder, f"{name}.csv"), delimiter=",", names=True)
                samples = np.column_stack([table[column] for column in (*inputs.split(), output)])
                scores.append(score(client, samples, steps))
                print(f"{name:26}{output:10}{steps:6}" + "{:8.2f}{:12.2f}".format(*scores[-1]))
            ratios, inside = np.transpose(scores)
            print(f"{'Geometric mean, and median':42}{np.exp(np.log(ratios).mean()):8.2f}"
                  f"{np.median(inside):12.2f}\n")


main(*sys.argv[1:])
