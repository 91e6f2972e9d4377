"""Fits the public nonlinear benchmark records with default settings, and prints the test errors."""

import argparse
import json
import resource
import subprocess
from pathlib import Path

# Training record, test record and warm-up; then the best published error, from Champneys,
# Beintema, Toth, Schoukens and Rogers, arXiv 2405.10779.
CASES = [
    ("silverbox-train", "silverbox-test", 50, 0.301e-3),
    ("silverbox-train", "silverbox-test-arrow", 50, 0.26e-3),
    ("wiener-hammerstein-train", "wiener-hammerstein-test", 50, 0.241e-3),
    ("cascaded-tanks-train", "cascaded-tanks-test", 50, 0.191),
    ("emps-train", "emps-test", 20, 2.64e-3),
    ("ce8-low-train", "ce8-low-test", 10, 0.096),
    ("ce8-high-train", "ce8-high-test", 10, 0.074),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("narxctl")
    parser.add_argument("records", type=Path, help="holds the CSV files, with columns u and y")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="more for narxctl fit")
    arguments = parser.parse_args()
    print("| Test record | Free-run RMSE | Best published | Model | CPU, s |\n" + "|---" * 5 + "|")
    for train, test, warmup, best in CASES:
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        status = json.loads(subprocess.check_output([
            arguments.narxctl, "fit", arguments.records / f"{train}.csv", "--inputs", "u",
            "--outputs", "y", "--test", arguments.records / f"{test}.csv", "--warmup", str(warmup),
            "--json", *arguments.options]))
        seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        model = status["fit"]["model"]["model"]
        print(f"| {test} | {status['test']['outputs']['y']['simulation']['rmse']:.3g} | {best:.3g} "
              f"| {model['family']}, {len(model['weights'])} parameters | {seconds:.0f} |",
              flush=True)


if __name__ == "__main__":
    main()
