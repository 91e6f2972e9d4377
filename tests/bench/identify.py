"""narxctl identify on a million rows, from start to exit, beside the bare OpenBLAS loop."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import motor_rows

BUILD = Path(sys.argv[1]).resolve()
ROWS, REPEATS = 1_000_000, 5
NETWORKS = [(5, 5), (10, 10), (9, 13)]
# The cheapest model, so that reading the file is most of the work.
CHEAP = ["--lags", "0,1,0", "--set", "preset=textbook", "--set", "model.family=linear"]
FORMS = {
    "17 digits": ("u,y", lambda t, u, y: f"{u!r},{y!r}"),
    "6 digits": ("u,y", lambda t, u, y: f"{u:.6g},{y:.6g}"),
    "quoted": ('"u","y"', lambda t, u, y: f'"{u:.6g}","{y:.6g}"'),
    "decimal commas": ("u;y", lambda t, u, y: f"{u:.6g};{y:.6g}".replace(".", ",")),
    "blanks": ("u y", lambda t, u, y: f"{u:15.7e} {y:15.7e}"),
    "2 columns of 20": ("u,y" + ",x" * 18, lambda t, u, y: f"{u:.6g},{y:.6g}" + ",1.23456" * 18),
    "units in cells": ("u,y", lambda t, u, y: f"{u:.4f} V,{y:.4f} A"),
    "label:value": ("", lambda t, u, y: f"u:{u:.6g},y:{y:.6g}"),
    "date-times": ("t,u,y", lambda t, u, y:
                   f"2024-03-01 10:{t // 60000:02}:{t % 60000 / 1000:06.3f},{u:.6g},{y:.6g}"),
}


def cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def identify(path, *options, repeats=REPEATS):
    """The least wall time, and the least CPU time of narxctl and narxd together."""
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), cpu_s()
        summary = subprocess.check_output(
            [BUILD / "narxctl", "identify", path, "--inputs", "u", "--outputs", "y", *options])
        times.append((time.perf_counter() - wall, cpu_s() - cpu))
        assert f"{ROWS:,} samples".encode() in summary
        (path.parent / "out.csv").unlink(missing_ok=True)
    return map(min, zip(*times))


def openblas_s(regressors, nodes):
    return ROWS * 1e-9 * float(subprocess.check_output(
        [BUILD / "bench-step", "openblas", str(regressors), str(nodes)]))


def compare_networks(path):
    print(f"identify, {ROWS:,} rows   parameters   wall s    CPU s  OpenBLAS s    ratio")
    for regressors, nodes in NETWORKS:
        peer_s = openblas_s(regressors, nodes)
        model = ["--lags", f"2,{regressors - 2},1", "--set", "preset=textbook",
                 "--set", f"model.hidden=[{nodes}]"]
        for label, options in (("", []), (", --out", ["--out", path.parent / "out.csv"])):
            wall, cpu = identify(path, *model, *options, repeats=REPEATS if nodes < 10 else 2)
            print(f"{f'textbook {regressors}-{nodes}-1{label}':26}{nodes * (regressors + 2):9}"
                  f"{wall:9.3f}{cpu:9.3f}{peer_s:12.3f}{peer_s / wall:8.2f}x")


def compare_defaults(path):
    peer_s = openblas_s(5, 5)
    for seed in (1, 2, 3):
        path.write_text("u,y\n" + "".join(f"{u:.6g},{y}\n" for u, y in motor_rows(ROWS, seed)))
        wall, cpu = identify(path, repeats=2)
        print(f"{f'default settings, motor {seed}':35}{wall:9.3f}{cpu:9.3f}{peer_s:12.3f}"
              f"{peer_s / wall:8.2f}x")


def compare_forms(path):
    samples = [tuple(map(float, line.split(","))) for line in path.read_text().split()[1:]]
    print("\nWith the cheapest model          MB   wall s    CPU s")
    for label, (header, spell) in FORMS.items():
        path.write_text("\n".join([header, *(spell(t, *row) for t, row in enumerate(samples))]))
        stamp = ["--set", "time=t"] if header.startswith("t,") else []
        wall, cpu = identify(path, *CHEAP, *stamp, repeats=3)
        print(f"{label:26}{path.stat().st_size / 1e6:9.0f}{wall:9.3f}{cpu:9.3f}")


with tempfile.TemporaryDirectory() as folder:
    record = Path(folder, "record.csv")
    subprocess.check_call([BUILD / "narxctl", "simulate", "S1", "--noise", "0.02",
                           "--samples", str(ROWS), "--out", record])
    compare_networks(record)
    compare_defaults(Path(folder, "motor.csv"))
    compare_forms(record)
