"""Repeats the study of Billings, Jamaluddin and Chen (1990) on narxd, and draws its figures."""

import argparse
import io
import itertools
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import narxd
from rpe_1990_plots import Array, plot_curves, plot_predictions, plot_tests

Settings = dict[str, Any]

SAMPLES = 500
CURVE_STEP = 25
DIVERGED = 100  # error index
DIESEL_SHARE = 0.8  # of the record, for learning
CYCLES_SHOWN = 600
DIESEL_INPUTS = ["doi_main", "p2m", "soi_main", "doi_h2"]

RPE = {"method": "rpe"}
# The learning rate and momentum of the paper's figure 7, and the error index that it reports.
BACKPROP_CASES = {"A": (0.4, 0.8, 0.487), "B": (0.5, 0.8, 0.165), "C": (0.3, 0.8, 0.312),
                  "D": (0.4, 0.9, 1.292), "E": (0.4, 0.7, 0.243)}
STARTING_COVARIANCES = [1, 10, 100, 1000, 10000]


def backprop(rate: float = 0.4, momentum: float = 0.8) -> Settings:
    return {"method": "backprop", "rate": rate, "momentum": momentum}


def textbook(learner: Settings, inputs: Sequence[str] = ("u",),
             lags: tuple[int, int, int] = (2, 3, 1), hidden: int = 5) -> Settings:
    return {"preset": "textbook", "inputs": list(inputs), "outputs": ["y"], "learner": learner,
            "lags": dict(zip(("na", "nb", "nk"), lags)), "model": {"hidden": [hidden]}}


@dataclass
class Score:
    """How a model with fixed weights predicts a whole record, one step ahead."""

    index: float
    predicted: Array
    tests: list[Settings]

    @property
    def outside(self) -> float:
        """The share of the correlations that lie outside their 95% band."""
        beyond = [abs(value) > test["band"] for test in self.tests
                  for value in test["values"] if value is not None]
        return float(np.mean(beyond)) if beyond else np.nan


def median_index(scores: Sequence[Score]) -> float:
    return float(np.median([score.index for score in scores]))


def typical(scores: Sequence[Score]) -> Score:
    return sorted(scores, key=lambda score: score.index)[len(scores) // 2]


def show(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:.3f}" if cell < DIVERGED else "diverged"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(show, cells)), "|")


def print_heading(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


class Study:
    def __init__(self, client: narxd.Client, build: Path, out: Path, seeds: int) -> None:
        self.client, self.build, self.out = client, build, out
        self.seeds = range(1, seeds + 1)
        self.names = (f"s{number}" for number in itertools.count())

    def simulate(self, plant: str, seed: int) -> Array:
        command = [str(self.build / "narxctl"), "simulate", plant, f"--samples={SAMPLES}",
                   f"--seed={seed}"]
        return np.loadtxt(io.BytesIO(subprocess.check_output(command)), delimiter=",", skiprows=1)

    def score(self, session: narxd.Session, record: Array) -> Score:
        """Runs a frozen copy of the session's present model over a record."""
        model = session.model()
        if None in model["model"]["weights"]:
            return Score(np.inf, np.full(len(record), np.nan), [])
        copy = self.client.open(next(self.names), {
            "preset": "textbook", "inputs": session.fields[:-1], "outputs": ["y"],
            "from": model, "validation": {"window": max(len(record), 50)}})
        copy.freeze()
        predicted = copy.push(record)["y_pred"]
        output = copy.status()["outputs"]["y"]
        copy.delete()
        index = output["error_index"]
        return Score(np.inf if index is None else index, predicted, output["tests"])

    def open(self, settings: Settings, seed: int) -> narxd.Session:
        return self.client.open(next(self.names), settings, seed=seed)

    def learn(self, settings: Settings, record: Array, seed: int, passes: int = 1) -> narxd.Session:
        session = self.open(settings, seed)
        for _ in range(passes):
            session.gap()
            session.send(record)
        return session

    def evolve(self, plant: str, learner: Settings) -> tuple[Array, list[Score]]:
        """Each seed's error index as learning goes on, and its last score."""
        curves, last = [], []
        for seed in self.seeds:
            record, session = self.simulate(plant, seed), self.open(textbook(learner), seed)
            scores = []
            for start in range(0, SAMPLES, CURVE_STEP):
                session.send(record[start:start + CURVE_STEP])
                scores.append(self.score(session, record))
            curves.append([score.index for score in scores])
            last.append(scores[-1])
        return np.array(curves), last

    def compare_learners(self) -> None:
        print_heading("Plant", "RPE", "Backprop", "RPE, outside the band", "Backprop, outside")
        panels = {}
        for plant in ("S1", "S2", "S3"):
            runs = {"RPE": self.evolve(plant, RPE), "Backprop": self.evolve(plant, backprop())}
            panels[plant] = {name: curves for name, (curves, _) in runs.items()}
            scores = [last for _, last in runs.values()]
            print_row(plant, *map(median_index, scores), *map(share_outside, scores))
            plot_tests(self.out / f"tests-{plant}.png", f"Validity tests on {plant}",
                       {name: typical(last).tests for name, (_, last) in runs.items()})
        plot_curves(self.out / "learners.png", panels, CURVE_STEP)

    def vary_backprop(self) -> None:
        print_heading("Case", "Rate", "Momentum", "Paper", "Median", "Best", "Worst")
        curves = {}
        for case, (rate, momentum, paper) in BACKPROP_CASES.items():
            runs = self.evolve("S1", backprop(rate, momentum))[0]
            curves[f"{case}: rate {rate}, momentum {momentum}"] = runs
            print_row(case, str(rate), str(momentum), paper, *spread(runs))
        plot_curves(self.out / "backprop.png", {"Backprop on S1": curves}, CURVE_STEP)

    def vary_covariance(self) -> None:
        print_heading("P(0)", "After 50 samples", "Median", "Best", "Worst")
        curves = {}
        for p0 in STARTING_COVARIANCES:
            runs = curves[f"P(0) = {p0} I"] = self.evolve("S1", {**RPE, "p0": p0})[0]
            print_row(p0, float(np.median(runs[:, 50 // CURVE_STEP - 1])), *spread(runs))
        plot_curves(self.out / "covariance.png", {"RPE on S1": curves}, CURVE_STEP)

    def lynx(self, path: Path) -> None:
        record = np.log10(read_columns(path, ["y"]))
        print_heading("Lynx", "Error index", "RMSE, log10")
        shown = {}
        for name, learner in {"RPE": RPE, "Backprop": backprop(),
                              "Backprop, rate 0.02": backprop(0.02)}.items():
            settings = textbook(learner, [], (7, 0, 0))
            score = typical([self.score(self.learn(settings, record, seed), record)
                             for seed in self.seeds])
            shown[name] = score.predicted
            print_row(name, score.index, rms(record[7:, 0] - score.predicted[7:]))
        print_row("Last year's value", last_value_index(record[6:]), rms(np.diff(record[6:, 0])))
        plot_predictions(self.out / "lynx.png", "Lynx trapped, log10", record[:, 0], shown["RPE"],
                         "Year", 1821)

    def diesel(self, path: Path) -> None:
        whole = read_columns(path, [*DIESEL_INPUTS, "imep"])
        # The textbook algorithm does not scale its data.
        cycles = int(DIESEL_SHARE * len(whole))
        whole = (whole - whole[:cycles].mean(0)) / whole[:cycles].std(0)
        record, later = whole[:cycles], whole[cycles:]
        short, long = (2, 3, 0), (3, 4, 0)
        cases = {"5 nodes": (textbook(RPE, DIESEL_INPUTS, short), 1),
                 "7 nodes": (textbook(RPE, DIESEL_INPUTS, short, 7), 1),
                 "More lags": (textbook(RPE, DIESEL_INPUTS, long), 1),
                 "More lags, second pass": (textbook(RPE, DIESEL_INPUTS, long), 2),
                 "Backprop": (textbook(backprop(), DIESEL_INPUTS, short), 1),
                 "Backprop, rate 0.02": (textbook(backprop(0.02), DIESEL_INPUTS, short), 1),
                 "narxd's defaults": ({"inputs": DIESEL_INPUTS, "outputs": ["y"]}, 1)}
        print_heading("Diesel", "Error index", "Outside the band", "On the cycles held back")
        shown = {}
        for name, (settings, passes) in cases.items():
            sessions = [self.learn(settings, record, seed, passes) for seed in self.seeds]
            scores = [self.score(session, record) for session in sessions]
            print_row(name, median_index(scores), share_outside(scores),
                      median_index([self.score(session, later) for session in sessions]))
            shown[name] = typical(scores)
        print_row("Last cycle's value", last_value_index(record), "", last_value_index(later))
        plot_predictions(self.out / "diesel.png", "Mean effective pressure, standardised",
                         record[-CYCLES_SHOWN:, -1], shown["5 nodes"].predicted[-CYCLES_SHOWN:],
                         "Cycle", max(cycles - CYCLES_SHOWN, 0))
        plot_tests(self.out / "tests-diesel.png", "Validity tests on the diesel engine",
                   {name: score.tests for name, score in shown.items() if "Backprop" not in name})


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def last_value_index(record: Array) -> float:
    return rms(np.diff(record[:, -1])) / rms(record[1:, -1])


def share_outside(scores: Sequence[Score]) -> str:
    return f"{np.nanmedian([score.outside for score in scores]):.0%}"


def spread(curves: Array) -> list[float]:
    last = curves[:, -1]
    return [float(np.median(last)), float(last.min()), float(last.max())]


def read_columns(path: Path, names: Sequence[str]) -> Array:
    table: Any = np.genfromtxt(path, delimiter=",", names=True)
    absent = set(names) - set(table.dtype.names or ())
    if absent:
        sys.exit(f"{path} has no column {', '.join(sorted(absent))}")
    return np.column_stack([table[name] for name in names])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=Path, help="holds lynx.csv and h2-diesel-507.csv")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the figures")
    parser.add_argument("--build", type=Path, default=Path("build"), help="holds narxd and narxctl")
    parser.add_argument("--seeds", type=int, default=15, help="runs behind each median")
    options = parser.parse_args()
    records = [options.records / name for name in ("lynx.csv", "h2-diesel-507.csv")
               ] if options.records else []
    for path in records:
        if not path.is_file():
            parser.error(f"there is no {path}")
    options.out.mkdir(parents=True, exist_ok=True)
    with narxd.private(options.build / "narxd") as client:
        study = Study(client, options.build, options.out, options.seeds)
        study.compare_learners()
        study.vary_backprop()
        study.vary_covariance()
        for part, path in zip((study.lynx, study.diesel), records):
            part(path)
    print(f"\nThe figures are in {options.out}.")
    if not records:
        print("The lynx and diesel parts were left out: name the folder of their records.")


if __name__ == "__main__":
    main()
