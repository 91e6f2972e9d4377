"""narxctl identify on the same million rows in every format, beside CSV."""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from binary_files import Tdms, mat, mat_7_3, workbook

NARXCTL = Path(sys.argv[1]).resolve() / "narxctl"
ROWS, REPEATS = 1_000_000, 3
CHEAP = ["--lags", "0,1,0", "--set", "preset=textbook", "--set", "model.family=linear"]
MODELS = {"default": [], "cheapest": CHEAP}


def identify(path, options):
    """The least CPU time of all its processes together, and the most memory of any, in MB."""
    figures = []
    for _ in range(REPEATS):
        # Started by a small program, since a child's peak begins at its parent's.
        done = subprocess.run(["time", "-f", "%U %S %M", NARXCTL, "identify", path, "--inputs", "u",
                               "--outputs", "y", *options], capture_output=True, check=True)
        assert f"{ROWS:,} samples".encode() in done.stdout
        user_s, system_s, kilobytes = map(float, done.stderr.split()[-3:])
        figures.append((user_s + system_s, kilobytes / 1000))
    return min(figures)


def forms(path):
    subprocess.check_call([NARXCTL, "simulate", "S1", "--noise", "0.02", "--samples", str(ROWS),
                           "--out", path])
    text, rows = path.read_bytes(), np.loadtxt(path, delimiter=",", skiprows=1)
    record = {"u": rows[:, 0], "y": rows[:, 1]}
    yield "CSV", text
    lines = text.decode().split()[1:]
    stamps = np.datetime_as_string(np.datetime64("2024-03-01T00:00:00") + np.arange(ROWS)).tolist()
    wide = [f"{stamp},{line}" for stamp, line in zip(stamps, lines)]
    long = [f"{stamp},{tag},{value}" for stamp, line in zip(stamps, lines)
            for tag, value in zip("uy", line.split(","))]
    yield "with dates", "\n".join(["time,u,y", *wide]).encode()
    yield "newest first", "\n".join(["time,u,y", *wide[::-1]]).encode()
    yield "long form, interleaved", "\n".join(["time,tag,value", *long]).encode()
    yield "long form, in blocks", "\n".join(["time,tag,value", *long[::2], *long[1::2]]).encode()
    yield "gzip", gzip.compress(text, 6)
    yield "workbook", workbook({"run": [[*record], *rows.tolist()]})
    yield "MAT -v6", mat(record)
    yield "MAT -v7, a struct", mat({"run": record}, do_compression=True)
    yield "MAT -v7.3", mat_7_3(path, record)
    yield "TDMS, interleaved", Tdms().write(record, interleaved=True)
    yield "TDMS, 10 rows a segment", b"".join(
        Tdms().write({"u": block[:, 0], "y": block[:, 1]}) for block in rows.reshape(-1, 10, 2))


with tempfile.TemporaryDirectory() as folder:
    path, csv_s = Path(folder, "record"), {}
    print(f"identify, {ROWS:,} rows     MB" +
          "".join(f"{name + ' model: CPU s':>24}  ratio  peak MB" for name in MODELS))
    for label, data in forms(path):
        path.write_bytes(data)
        line = f"{label:26}{len(data) / 1e6:5.0f}"
        for name, options in MODELS.items():
            cpu_s, peak = identify(path, options)
            line += f"{cpu_s:24.2f}{cpu_s / csv_s.setdefault(name, cpu_s):7.1f}{peak:9.0f}"
        print(line, flush=True)
