"""Repeats the comparison of eight methods by Dhar, Tickoo, Koul and Dubey on narxd."""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import narxd
from methods_problems import Array, Problem, generated, iris

# Each method's family and optimiser, in the order of the paper's tables.
METHODS = {
    "backprop": ("mlp", "backprop"), "rprop": ("mlp", "rprop"), "lm": ("mlp", "lm"),
    "scg": ("mlp", "scg"), "rbf": ("rbf", "lm"), "annealing": ("mlp", "annealing"),
    "neuro-fuzzy": ("neuro-fuzzy", "lm"), "higher-order": ("higher-order", "lm"),
}
ITERATIONS = 2000
SWEEPS = 200  # an iteration of annealing moves every weight in turn


@dataclass
class Outcome:
    train_errors: Array
    test_errors: Array
    seconds: float

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.train_errors**2)))


def errors(session: narxd.Session, rows: Array) -> Array:
    unknown = np.column_stack([rows[:, :-1], np.full(len(rows), np.nan)])
    reply = session.call("free_run", rows=unknown.tobytes())
    modelled: Array = np.frombuffer(reply["rows"]).reshape(rows.shape)[:, -1]
    return modelled - rows[:, -1]


def run(client: narxd.Client, problem: Problem, method: str, seed: int) -> Outcome:
    family, optimizer = METHODS[method]
    channels: dict[str, Any] = {"inputs": [f"x{i}" for i in range(problem.train.shape[1] - 1)],
                                "outputs": ["y"]}
    session = client.open(
        "study", **channels, lags={"na": 0, "nb": 1, "nk": 0},
        model={"family": family, "hidden": [problem.nodes], "bypass": False, "constant": True},
        fit={"method": optimizer, "holdout": 0, "regularization": 0, "restarts": 1, "seed": seed,
             "spread": problem.spread,
             "iterations": SWEEPS if optimizer == "annealing" else ITERATIONS})
    session.push(problem.train)
    start = time.perf_counter()
    report = session.fit(adopt=False)
    seconds = time.perf_counter() - start
    session.adopt(report["model"])
    outcome = Outcome(errors(session, problem.train), errors(session, problem.test), seconds)
    session.delete()
    return outcome


def judge(problem: Problem, misses: Array) -> str:
    if problem.classifies:
        return f"{np.mean(np.abs(misses) < 0.5):.0%}"
    return f"{np.sqrt(np.mean(misses**2)):.1e}"


def study(client: narxd.Client, problem: Problem, methods: list[str], starts: int) -> None:
    rows, inputs = len(problem.train), problem.train.shape[1] - 1
    test = "Test right" if problem.classifies else "Test RMS"
    print(f"\n### {problem.name}, {inputs}-{problem.nodes}-1, {rows} rows\n")
    print("| Method | Paper | RMS, mean | RMS, best | Eq. 1, mean | Eq. 1, best | Paper reached |"
          f"{' Learnt |' * problem.classifies} {test} | Seconds |")
    print("|---" * (9 + problem.classifies) + "|")
    for method in methods:
        outcomes = [run(client, problem, method, seed + 1) for seed in range(starts)]
        best = min(outcomes, key=lambda outcome: outcome.rms)
        mean = float(np.mean([outcome.rms for outcome in outcomes]))
        paper = problem.paper[list(METHODS).index(method)]
        figures = [mean, best.rms, mean / rows**0.5, best.rms / rows**0.5]
        reached = ("yes" if mean <= paper else "by eq. 1" if figures[2] <= paper
                   else "best, by eq. 1" if figures[3] <= paper else "no")
        cells = [method, *(f"{figure:.1e}" for figure in [paper, *figures]), reached,
                 *[judge(problem, best.train_errors)] * problem.classifies,
                 judge(problem, best.test_errors),
                 f"{np.mean([outcome.seconds for outcome in outcomes]):.2f}"]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    problems = generated()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=Path, help="holds iris.csv")
    parser.add_argument("--build", type=Path, default=Path("build"), help="holds narxd")
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--problems", nargs="+",
                        choices=["iris", *(problem.name for problem in problems)])
    options = parser.parse_args()
    if options.records:
        if not (options.records / "iris.csv").is_file():
            parser.error(f"there is no iris.csv in {options.records}")
        problems.insert(0, iris(options.records / "iris.csv"))
    with narxd.private(options.build / "narxd") as client:
        for problem in problems:
            if problem.name in (options.problems or [problem.name]):
                study(client, problem, options.methods, options.starts)
    if not options.records:
        print("\nIris was left out: name the folder of iris.csv.")


if __name__ == "__main__":
    main()
