"""The 1990 study runs from end to end, on made-up records."""

import math
import os
import random
import subprocess
import sys

import pytest

from harness import BUILD, PATIENCE_S, ROOT
from narxctl import table


@pytest.mark.unsanitized
def test_the_study_prints_its_tables_and_draws_its_figures(tmp_path):
    rng = random.Random(1)
    lynx = [[10 ** (3 + math.sin(0.65 * year) + rng.gauss(0, 0.05))] for year in range(114)]
    inputs = [[rng.uniform(-1, 1) for _ in range(4)] for _ in range(400)]
    (tmp_path / "lynx.csv").write_text(table(lynx, "y"))
    (tmp_path / "h2-diesel-507.csv").write_text(table(
        [[*row, 5e5 + 1e5 * (row[0] - 0.5 * row[3])] for row in inputs],
        "doi_main,p2m,soi_main,doi_h2,imep"))
    output = subprocess.check_output(
        [sys.executable, "-B", ROOT / "docs/studies/rpe_1990.py", "--records", tmp_path,
         "--out", tmp_path, "--build", BUILD, "--seeds", "1"],
        env={**os.environ, "PYTHONPATH": ROOT / "clients/python"}, text=True, timeout=PATIENCE_S)
    rows = {cells[0]: cells[1:] for line in output.splitlines()
            if len(cells := line.strip("| ").split(" | ")) > 1}
    for plant in ("S1", "S2", "S3"):
        assert float(rows[plant][0]) < 0.5 * float(rows[plant][1])
    assert {"A", "E", "1", "10000"} < rows.keys()
    assert float(rows["RPE"][1]) < float(rows["Last year's value"][1])
    assert float(rows["More lags, second pass"][2]) < 0.2
    assert len(list(tmp_path.glob("*.png"))) == 9
