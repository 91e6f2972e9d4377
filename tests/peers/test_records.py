"""One record, as other programs save it, against the same record in CSV."""

import datetime
import re
import subprocess
import sys

import numpy as np
import pytest

from harness import BUILD, PATIENCE_S, ROOT, plant_rows
from narxctl import Narxctl

import narxd

# Spreadsheets keep 15 digits.
HEATER, TEMP = np.round(plant_rows(300), 9).T
TIME = np.arange(300) / 2
RECORD = {"time": TIME, "heater": HEATER, "temp": TEMP}
START = datetime.datetime(2024, 5, 14, 23, 59)
DATES = [START + datetime.timedelta(seconds=each) for each in TIME]
MANUAL = re.findall("```python\n(.*?)```", (ROOT / "docs/reference/formats.md").read_text(), re.S)


@pytest.fixture
def ctl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD}:/usr/bin")
    ctl = Narxctl(tmp_path)
    ctl.write("plain.csv", zip(*RECORD.values()), ",".join(RECORD))
    ctl.write("dated.csv", zip(DATES, HEATER, TEMP), ",".join(RECORD))
    return ctl


def results(data, *names, time="time", **options):
    found = narxd.identify(data, *names or ("heater", "temp"), time=time, **options).results
    assert len(found) == len(TIME)
    return found.tobytes()


def run(*words):
    subprocess.run(words, check=True, capture_output=True, timeout=3 * PATIENCE_S)


def convert(ctl, path, ending):
    run("soffice", f"-env:UserInstallation=file://{ctl.folder}/office", "--headless",
        "--convert-to", ending, "--outdir", "saved", path)
    return f"saved/{path.partition('.')[0]}.{ending}"


@pytest.mark.parametrize("from_1904", [False, True])
def test_openpyxl_and_libreoffice(ctl, from_1904):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    if from_1904:
        book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    book.active.append(["Notes on the heater"])
    sheet = book.create_sheet("Run")
    sheet.append([*RECORD, "copy"])
    for number, row in enumerate(zip(DATES, HEATER, TEMP), 2):
        sheet.append([*row, f"=C{number}"])
    book.save("run.xlsx")
    assert results("run.xlsx") == results("dated.csv")
    with pytest.raises(narxd.NarxError, match="uncalculated"):
        results("run.xlsx", "heater", "copy")
    assert results(convert(ctl, "run.xlsx", "xlsx"), "heater", "copy") == results("dated.csv")


def test_libreoffice_from_text_and_in_formats_that_are_not_read(ctl):
    assert results(convert(ctl, "plain.csv", "xlsx")) == results("plain.csv")
    for ending in ("xls", "ods"):
        with pytest.raises(narxd.NarxError, match=rf"\(\.{ending}\)"):
            results(convert(ctl, "plain.csv", ending))


def test_xlsxwriter_with_a_chart_sheet_and_a_margin(ctl):
    with pytest.importorskip("xlsxwriter").Workbook("run.xlsx") as book:
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Run!$E$5:$E$99"})
        book.add_chartsheet().set_chart(chart)
        sheet = book.add_worksheet("Run")
        sheet.merge_range("C1:E1", "Oven, run 4")
        sheet.write_row("C4", RECORD)
        sheet.write_column("C5", DATES, book.add_format({"num_format": "dd/mm/yy hh:mm"}))
        sheet.write_column("D5", HEATER, book.add_format({"num_format": '0.0 "hp"'}))
        sheet.write_column("E5", TEMP)
        sheet.write("G20", "door opened")
    with pytest.warns(UserWarning, match="above the data"):
        assert results("run.xlsx") == results("dated.csv")


@pytest.mark.parametrize("version", ["-v4", "-v6", "-v7", "-v7 -zip"])
def test_octave(ctl, version):
    run("octave", "--no-gui", "--norc", "--eval",
        "data = dlmread('plain.csv', ',', 1, 0); time = data(:, 1)'; heater = data(:, 2);"
        f"temp = data(:, 3); Ts = 0.5; save {version} run.mat;"
        "s.time = time; s.signals = struct('values', {heater, temp}, 'label', {'Höhe', 'temp'});"
        "save -v7 struct.mat s")
    assert results("run.mat") == results("run.mat", "data_2", "data_3", time="data_1") == (
        results("struct.mat", "Höhe", "temp")) == results("plain.csv")


def test_hdf5storage_writes_version_7_3(ctl):
    hdf5storage, h5py = pytest.importorskip("hdf5storage"), pytest.importorskip("h5py")
    signal = {"values": TEMP, "label": "Tür", "unit": "°C"}
    hdf5storage.savemat("run.mat", {"log": {"time": TIME, "in": {"heater": HEATER}, "out": signal},
                                    "data": np.c_[TIME, HEATER, TEMP], "empty": np.zeros(0)},
                        store_python_metadata=False, compress_size_threshold=0)
    with h5py.File("run.mat", "a") as file:
        file["T"] = np.array([[0xdd000000, 2, 1, 1, 1, 1]], "u4")
        file["T"].attrs.update(MATLAB_class=np.bytes_("table"), MATLAB_object_decode=np.int32(3))
    assert results("run.mat", "in.heater", "Tür") == (
        results("run.mat", "data_2", "data_3", time="data_1")) == results("plain.csv")
    with pytest.raises(narxd.NarxError, match='"T" is a MATLAB object, such as a table'):
        results("run.mat", "speed", "torque")


def test_pandas(ctl):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"heater": HEATER, "temp": pandas.array(TEMP, "Float64")}, DATES)
    zoned = frame.tz_localize("UTC").tz_convert("Asia/Tokyo").rename_axis("time")
    assert results(frame) == results(zoned) == results(zoned.reset_index()) == results("dated.csv")
    with narxd.private() as client:
        session = client.open("s", inputs=["heater"], outputs=["temp"], time="time")
        zoned.iloc[9, 1] = pandas.NA
        pushed = session.push(zoned[:-1])
        assert pushed["time"].tolist() == (1715731140 + TIME[:-1]).tolist()
        assert np.isnan(pushed["temp"]).nonzero()[0].tolist() == [9]
        sample = pandas.Series({"temp": 1, "heater": 2, "time": 1715731289.5})
        assert session.step(sample)["temp"] == 1
        plans = (HEATER[:5, None], frame["heater"][:5], pandas.Series(HEATER[:5]))
        assert len({session.forecast(plan)["outputs"]["temp"]["values"].tobytes()
                    for plan in plans}) == 1


def follow_the_manual(index, refused, name):
    with pytest.raises(narxd.NarxError, match=name):
        results(refused)
    run(sys.executable, "-c", MANUAL[index])
    assert results("run.csv", time=None) == results("plain.csv", time=None)


def test_the_manual_converts_mdf(ctl):
    asammdf = pytest.importorskip("asammdf")
    with asammdf.MDF() as file:
        file.append([asammdf.Signal(RECORD[name], TIME, name=name) for name in ("heater", "temp")])
        file.save("run.mf4")
    follow_the_manual(0, "run.mf4", "MDF")


def test_the_manual_converts_parquet(ctl):
    pytest.importorskip("pyarrow")
    pytest.importorskip("pandas").DataFrame(RECORD).to_parquet("run.parquet")
    follow_the_manual(1, "run.parquet", "Parquet")


def test_the_manual_converts_hdf5(ctl):
    with pytest.importorskip("h5py").File("run.h5", "w") as file:
        file.update(RECORD)
    follow_the_manual(2, "run.h5", "HDF5")
