"""What narxctl writes into a report. test_report_page.py looks at it in a browser."""

import base64
import json
import re
import signal
import zlib

import numpy as np
import pytest

from harness import SISO, pack, plant_rows
from narxctl import SPEC, Narxctl, table

CHEAP = [*SPEC, "--set", "preset=textbook", "--set", "model.family=linear"]
MOST_ROWS = 200_000


def data_of(ctl, name="report.html"):
    return json.loads(re.search(rb'id="report">(.*?)</script>\n$', ctl.bytes(name))[1])


def rows_of(data, side="low"):
    width = 1 if side == "times" else data["rows"]["width"]
    planes = np.frombuffer(zlib.decompress(base64.b64decode(data["rows"][side])), np.uint8)
    return planes.reshape(8 * width, -1).T.copy().view("<f8")


@pytest.fixture
def ctl(tmp_path):
    return Narxctl(tmp_path)


@pytest.mark.parametrize("count", [1, 2, 3, 500])
def test_it_holds_each_row_exactly(ctl, count):
    ctl("identify", ctl.write("run.csv", plant_rows(count)), *CHEAP, "--report", "report.html",
        "--out", "out.csv")
    written = [[float(row[name] or "nan") for name in ("seq", "y", "y_pred", "y_resid", "y_sigma")]
               for row in ctl.read("out.csv")]
    np.testing.assert_array_equal(rows_of(data_of(ctl))[:, [0, 4, 5, 6, 7]], written)


@pytest.mark.unsanitized
def test_a_long_record_stays_within_its_size_and_a_longer_one_keeps_its_extremes(ctl):
    rows = plant_rows(1001)
    lines = table(rows, "")
    (ctl.folder / "run.csv").write_text("u,y\n" + lines * 100)
    ctl("identify", "run.csv", *CHEAP, "--report", "report.html")
    assert len(rows_of(data_of(ctl))) == 100_100 and len(ctl.bytes("report.html")) < 6e6

    ctl("identify", "run.csv", "run.csv", *CHEAP, "--report", "report.html")
    data, outputs = data_of(ctl), np.array(rows * 200)[:, 1]
    starts = np.arange(0, len(outputs), data["rows"]["step"])
    assert len(outputs) > MOST_ROWS and len(starts) <= 20_000
    np.testing.assert_array_equal(rows_of(data)[:, 4], np.minimum.reduceat(outputs, starts))
    np.testing.assert_array_equal(rows_of(data, "high")[:, 4], np.maximum.reduceat(outputs, starts))


def test_it_names_every_file_but_no_folder_and_a_test_in_another_unit(ctl, tmp_path):
    header = "u (A),y (V)"
    first, second = (tmp_path / ctl.write(f"{n}.csv", plant_rows(n), header) for n in (200, 150))
    test = ctl.write("test.csv", plant_rows(100), "u (A),y (mV)")
    done = ctl("fit", first, second, *SPEC, "--test", tmp_path / test, "--set",
               "model.family=linear", "--report", tmp_path / "report.html")
    origin = data_of(ctl)["origin"]
    assert [(file["name"], file["use"], file["samples"]) for file in origin["files"]] == [
        ("200.csv", "fitted", 200), ("150.csv", "fitted", 150), ("test.csv", "tested", 100)]
    assert str(tmp_path).encode() not in ctl.bytes("report.html")
    (caution,) = origin["cautions"]
    assert "y is in mV in test.csv, but in V" in caution and caution in done.stderr


def test_it_says_that_it_was_cut_short(ctl):
    with ctl.start("identify", "-", *CHEAP, "--report", "report.html", "--out", "-") as process:
        process.stdin.write(table(plant_rows(300)))
        process.stdin.flush()
        assert process.stdout.readline().startswith("seq")
        process.send_signal(signal.SIGINT)
        process.stdout.read()
    assert "cut short" in data_of(ctl)["origin"]["cautions"][0]


def test_a_running_session_gives_a_range_of_its_store(daemon, client, tmp_path):
    ctl, rows = Narxctl(tmp_path, daemon), plant_rows(300)
    client.call("open", session="rig", settings=SISO)
    assert "no results" in ctl("dashboard", "rig", "--report", "report.html", status=1).stderr
    client.call("push", session="rig", samples=pack(rows))
    ctl("dashboard", "rig", "--report", "report.html", "--from", 100, "--to", 250)
    data = data_of(ctl)
    assert rows_of(data)[:, 3:5].tolist() == rows[100:250] and len(rows_of(data, "times")) == 150
    assert "NAME" in ctl("dashboard", "--report", "report.html", status=2).stderr


def test_it_shares_its_place_with_no_other_output(ctl):
    words = ["identify", ctl.write("run.csv", plant_rows(50)), *SPEC, "--report"]
    assert "both write" in ctl(*words, "same", "--out", "same", status=2).stderr
    assert "file's name" in ctl(*words, "-", status=2).stderr
