"""Records in gzip, workbooks, MAT-files and TDMS files."""

import bz2
import gzip
import lzma
import random
import re
import struct
import subprocess
import zipfile
import zlib

import numpy as np
import pytest

from binary_files import (DAQMX, METADATA, NAMESPACES, NEW_LIST, VALUES, Tdms, mat, mat_7_3,
                          mat_object, workbook, workbook_parts, zipped)
from harness import PATIENCE_S, SISO, plant_rows
from narxctl import Narxctl, table

CHEAP = ["--lags", "1,1,1", "--set", "model.family=linear"]
ROWS = [[i / 10, *row] for i, row in enumerate(plant_rows(300))]
T, U, Y = np.array(ROWS).T
RECORD = {"time": T, "u": U, "y": Y}
NOON = 1715688000  # 14 May 2024, which is Excel's day 45426
TDMS = Tdms()


class Reader(Narxctl):
    def run(self, data, names, *options, status=0):
        (self.folder / "record").write_bytes(data)
        return self("identify", "record", "--outputs", names, *CHEAP, *options, status=status)

    def columns(self, data, names, *options, time=None):
        """The values that reach the session, with None for a missing one. The time comes last."""
        stamp = ["--set", f"time={time}"] if time else []
        self.notes = self.run(data, names, "--out", "out.csv", *stamp, *options).stderr
        rows = self.read("out.csv")
        found = [key for key in rows[0] if f"{key}_pred" in rows[0]] + [*rows[0]][-1:] * bool(time)
        return [[float(row[key]) if row[key] else None for row in rows] for key in found]

    def refusal(self, data, names="u,y", *options):
        return self.run(data, names, *options, status=1).stderr


@pytest.fixture
def ctl(tmp_path):
    return Reader(tmp_path)


def test_every_format_gives_the_same_predictions(ctl):
    text = table(ROWS, "time,u,y").encode()
    timing = {"wf_increment": 0.1}
    forms = [
        text, gzip.compress(text[:999]) + gzip.compress(text[999:]) + bytes(5),
        gzip.compress(text.decode().encode("utf-16")), workbook({"run": [[*RECORD], *ROWS]}),
        mat(RECORD, format="4"), mat({"log": RECORD}, do_compression=True),
        mat_7_3(ctl.folder / "hdf5.mat", RECORD), gzip.compress(TDMS.write(RECORD)),
        Tdms(">").write({"u": U, "y": Y}, {"u": timing, "y": timing}, interleaved=True)]
    outputs = {ctl.run(data, "y", "--inputs", "u", "--set", "time=time", "--out", "-").stdout
               for data in forms}
    assert [len(output.splitlines()) for output in outputs] == [1 + len(ROWS)]


@pytest.mark.unsanitized
def test_fit_feed_and_forecast_read_them_too(tmp_path, daemon, client):
    ctl, outputs = Narxctl(tmp_path, daemon), []
    (tmp_path / "r.tdms").write_bytes(TDMS.write({"u": U, "y": Y}))
    (tmp_path / "r.mat").write_bytes(mat({"u": U, "y": Y}))
    for record, plan in ((ctl.write("r.csv", zip(U, Y)), "r.csv"), ("r.tdms", "r.mat")):
        name = record[2:]
        client.call("open", session=name, settings=SISO)
        ctl("feed", name, record)
        outputs.append(ctl("forecast", name, plan).stdout + ctl(
            "fit", record, "--inputs", "u", "--outputs", "y", *CHEAP, "--out", "-").stdout)
    assert outputs[0] == outputs[1] and len(outputs[0].splitlines()) > 2 * len(ROWS)


def test_a_pipe_may_carry_gzip_but_no_workbook(ctl):
    for data, status, words in ((gzip.compress(table(ROWS, "t,u,y").encode()), 0, "300 samples"),
                                (gzip.compress(table(ROWS, "t,u,y").encode())[:-9], 1, "cut off"),
                                (workbook({}), 1, "a workbook, which cannot be read from a pipe")):
        with ctl.start("identify", "-", "--outputs", "y", *CHEAP, stderr=subprocess.STDOUT) as run:
            run.stdin.buffer.write(data)
            assert words in run.communicate(timeout=PATIENCE_S)[0] and run.returncode == status


def test_cells_of_every_type(ctl):
    strings = ["<r><t>Po</t></r><r><t>wer_x000D_\n[W]</t></r><rPh><t>no</t></rPh>", "<t>2,5</t>"]
    rows = [[None, 'Rig "4", oven'], [], [None, ('t="s"', "<v>0</v>"), None, "y"],
            [None, 1e-7, "a, b", ('t="b"', "<v>1</v>")],
            [None, ('t="s"', "<v>1</v>"), None, ("", "<f>B4*2</f><v>0.30000000000000004</v>")],
            [None, ('t="e"', "<f>1/0</f><v>#DIV/0!</v>"), None, ('t="str"', "<f>A1</f><v>4</v>")],
            [], [None, "1,250"], [None, ("", "<f>B4</f><v>0</v>"), None, 6], [('s="0"', "")]]
    data = workbook({"run": rows}, strings, settings='<calcPr fullCalcOnLoad="1"/>')
    assert ctl.columns(data, "power,y") == [[1e-7, 2.5, None, None, 1.25, None],
                                            [1, 0.30000000000000004, 4, None, None, 6]]
    assert re.search("line 9: .*uncalculated formula", ctl.notes)
    ambiguous = workbook({"run": [["y"], ["1,250"], [2.5]]})
    assert "--decimal" in ctl.refusal(ambiguous, "y")
    assert ctl.columns(ambiguous, "y", "--decimal", "comma") == [[1.25, 2.5]]


def test_a_sheet_with_prefixes_and_no_references(ctl):
    rows = "".join(f"<x:row><x:c/><x:c><x:v>{i}</x:v></x:c></x:row>" for i in (5, 6))
    sheet = f'<x:worksheet xmlns:x="m"><x:sheetData>{rows}</x:sheetData></x:worksheet>'
    assert ctl.columns(workbook({"run": sheet}), "2") == [[5, 6]]


@pytest.mark.parametrize("style, settings, serial, first_s", [
    (22, "", 45426.5, NOON),
    (r"[$-409]d\-mmm\-yy", '<workbookPr date1904="1"/>', 45426.5 - 1462, NOON),
    ("[h]:mm:ss.00", "", 5, 5 * 86400),
    ('[Red]"days, h "0.0\\ \\s', "", 45426.5, None)])
def test_a_style_makes_a_number_a_date(ctl, style, settings, serial, first_s):
    serials = [float(f"{serial + i * 0.25 / 86400:.15g}") for i in range(3)]
    rows = [["t", "y"], *([('s="1"', f"<v>{each}</v>"), 1] for each in serials)]
    data = workbook({"run": rows}, formats=[style], settings=settings)
    if first_s:
        assert ctl.columns(data, "y", time="t")[1] == [first_s + i / 4 for i in range(3)]
    else:
        assert ctl.columns(data, "t") == [serials]


def test_the_columns_choose_the_sheet_and_two_that_fit_are_never_guessed(ctl):
    data = workbook({"Notes": [["u"], ["is the heater"]], "Run 1": [["u", "y"], [1, 2]],
                     "Empty": [], "Run 2": [["U (V)", "y", "z"], [3, 4, 5]]})
    assert ctl.columns(data, "u,z") == [[3], [5]]
    assert ctl.columns(data, "u,y", "--sheet", "run 1") == [[1], [2]]
    assert 'choose with --sheet from "Run 1", "Run 2"' in ctl.refusal(data)
    assert 'there are "Notes", "Run 1", "Run 2"' in ctl.refusal(data, "w")
    assert 'did you mean "Notes"' in ctl.refusal(data, "u", "--sheet", "Note")


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_a_matrix_is_read_along_its_longer_side(ctl, version):
    rows = np.arange(600.0).reshape(200, 3)
    # So many columns that the rows are read in more than one block.
    variables = {"tall": rows, "wide": -rows.T, "deep": rows.T[:2, None, :], "Ts": 0.1,
                 "gains": [1.0, 2.0], **{f"x{i}": np.zeros((200, 200)) for i in range(14)}}
    data = mat(variables) if version == "5" else mat_7_3(ctl.folder / "hdf5.mat", variables)
    assert ctl.columns(data, "tall_2,wide_3,deep_2") == [
        rows[:, 1].tolist(), (-rows[:, 2]).tolist(), rows[:, 1].tolist()]


def test_version_7_3_with_its_class_padded_as_python_writes_it(ctl):
    terminated, padded = (struct.pack("<BBxxI", 0x13, form, len("double")) for form in (0, 1))
    data = mat_7_3(ctl.folder / "hdf5.mat", {"y": [1, 2]})
    assert terminated in data and ctl.columns(data.replace(terminated, padded), "y") == [[1, 2]]


def test_structs_and_every_class_of_number(ctl):
    classes = {f"a_{kind}": np.array([1, 100, -3]).astype(kind) for kind in (
        "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "float32", "bool")}
    signals = np.array([([1, 2, 3], "Tür", "°C"), ([4, 5, 6], "", "")],
                       [("values", object), ("label", object), ("unit", object)])
    log = np.array([(i, 2 * i) for i in range(4)], [("t", object), ("y", object)])
    data = mat({**classes, "simout": {"signals": signals, "deep": {"y": [7, 8, 9]}}, "log": log,
                "z": [1j, 2, 3], "long": np.ones(5)}, do_compression=True)
    data += mat_object("T", "table")
    assert ctl.columns(data, ",".join(classes)) == [each.tolist() for each in classes.values()]
    assert ctl.columns(data, "Tür,signals_2.values,deep.y") == [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    assert "°C" in ctl.run(data, "Tür", "--json").stdout
    assert ctl.columns(data, "y", time="t") == [[0, 2, 4, 6], [0, 1, 2, 3]]
    assert '"z" is complex' in ctl.refusal(data, "z")
    assert '"T" is a MATLAB table' in ctl.refusal(data, "heater")


@pytest.mark.parametrize("order", "<>")
def test_segments_of_every_layout_join_up(ctl, order):
    """A seeded mix of the specification's ways to leave metadata out."""
    tdms, rng, data = Tdms(order), random.Random(order), b""
    types = {"a": "i2", "b's": "f8", "c": "u4", "d": "f4"}
    values = {name: [] for name in types}

    def more(names, count):
        new = {name: np.array(rng.choices(range(999), k=count), types[name]) for name in names}
        for name in names:
            values[name] += new[name].tolist()
        return new

    def raw(channels):
        return b"".join(b"".join(tdms.stored(each)[1]) for each in channels.values())

    for _ in range(12):
        names, count = rng.sample([*types], 4), rng.choice([1, 7, 40])
        data += tdms.write(more(names, count), interleaved=True)
        data += tdms.write({"other": [1.0, 2.0]}, group="setup")
        paths = ["/'run'/'{}'".format(name.replace("'", "''")) for name in names]
        same = [tdms.object(path, bytes(4)) for path in paths]
        data += tdms.segment(same[:3], raw(more(names[:3], count)) + raw(more(names[:3], count)))
        data += tdms.segment(same[3:], raw(more(names, count)), METADATA | VALUES)
        data += tdms.segment([], raw(more(names, count)), VALUES)
        resting = [tdms.object(path) for path in paths[:3]]
        data += tdms.segment(resting, raw(more(names[3:], count)) + raw(more(names[3:], count)),
                             METADATA | VALUES)
    assert ctl.columns(data, ",".join(types)) == [*values.values()]


def test_waveforms_line_up_by_their_timing(ctl):
    start = np.datetime64("2024-05-14T12:00:00.250")
    data = TDMS.write({"u": [1, 2, 3], "y": [4, 5, 6], "slow": [7, 8, 9]}, {
        "u": {"wf_increment": 0.5, "wf_start_time": start},
        "y": {"wf_increment": 0.5, "wf_start_time": start + 500, "unit_string": "bar"},
        "slow": {"wf_increment": 5.0, "wf_start_offset": 2.0}})
    assert ctl.columns(data, "u,y", time="time") == [[1, 2, 3, None], [None, 4, 5, 6],
                                                     [0, 0.5, 1, 1.5]]
    assert ctl.json("identify", "record", "--outputs", "y")["outputs"]["y"]["unit"] == "bar"
    assert ctl.columns(data, "slow", time="time") == [[7, 8, 9], [2, 7, 12]]
    assert 'there are "run", "run:2"' in ctl.refusal(data, "u,slow")
    assert "no one group" in ctl.refusal(TDMS.write({"u": U, "y": Y[::10]}))


@pytest.mark.parametrize("order", "<>")
def test_time_stamps_strings_and_numbered_channels(ctl, order):
    stamps = np.datetime64("2024-05-14T12:00") + np.arange(3) * np.timedelta64(125, "ms")
    data = Tdms(order).write({"at": stamps, "note": ["1.5", "", "on"], "7": [True, False, True]})
    assert ctl.columns(data, "note,7", time="at") == [[1.5, None, 1], [1, 0, 1],
                                                      [NOON, NOON + 0.125, NOON + 0.25]]


def scale(index, kind, **parts):
    return {f"NI_Scale[{index}]_Scale_Type": kind,
            **{f"NI_Scale[{index}]_{kind}_{name}": value for name, value in parts.items()}}


def test_scales_apply_unless_they_have_been_and_an_unknown_one_is_refused(ctl):
    linear = scale(0, "Linear", Slope=2.0, Y_Intercept=1.0, Input_Source=np.uint32(2**32 - 1))
    square = scale(1, "Polynomial", Coefficients_Size=3, Input_Source=0,
                   **{f"Coefficients[{i}]": term for i, term in enumerate([0.5, 0.0, 1.0])})
    data = TDMS.write({name: np.array([1, 2], "i2") for name in "abcde"}, {
        "a": {**linear, **square}, "b": {**linear, "NI_Scaling_Status": "scaled"},
        "d": scale(0, "Thermocouple"), "e": scale(0, "Linear", Slope=2.0)})
    data += TDMS.segment([TDMS.object("/'run'", properties=linear)], b"", METADATA)
    assert ctl.columns(data, "a,b,c") == [[9.5, 25.5], [1, 2], [3, 5]]
    assert '"d" has a scale of the type "Thermocouple"' in ctl.refusal(data, "4")
    assert '"e" has an incomplete scale' in ctl.refusal(data, "e")


def daqmx_file():
    """Two cards: one with rows of two int16, and one with a byte of digital lines."""
    def index(form, kind, buffer, offset):
        return (TDMS.pack("IIIQIIII", form, 2**32 - 1, 1, 2, 1, kind, buffer, offset) +
                bytes(8 if form == 0x1269 else 5) + TDMS.pack("III", 2, 4, 1))
    volts = {"NI_Scaling_Status": "unscaled", "NI_Number_Of_Scales": 2,
             **scale(1, "Linear", Slope=0.5, Y_Intercept=0.0, Input_Source=0)}
    objects = [TDMS.object("/'run'/'u'", index(0x1269, 3, 0, 2), volts),
               TDMS.object("/'run'/'y'", index(0x126a, 0, 1, 2))]
    values = TDMS.pack("4h2B4h2B", 9, -1, 9, 2, 4, 3, 9, 3, 9, 4, 0, 255)
    return TDMS.segment(objects, values, METADATA | NEW_LIST | VALUES | DAQMX)


def test_raw_data_of_daqmx(ctl):
    assert ctl.columns(daqmx_file(), "u,y") == [[-0.5, 1, 1.5, 2], [1, 0, 0, 1]]


def test_a_cut_off_last_segment_is_read_as_far_as_it_goes_and_says_so(ctl):
    first, last = TDMS.write({"u": [1, 2], "y": [3, 4]}), TDMS.write({"u": [5, 6], "y": [7, 8]})
    crashed = last[:12] + b"\xff" * 8 + last[20:-3]
    for end, expected in ((crashed, [[1, 2, 5, 6], [3, 4, 7, None]]),
                          (last[:40], [[1, 2], [3, 4]])):
        assert ctl.columns(first + end, "u,y") == expected and "cut off" in ctl.notes
    assert "runs over the next segment" in ctl.refusal(crashed + first)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]


def test_damage_is_refused_before_any_row_is_learnt(tmp_path, daemon, client):
    ctl, rows = Narxctl(tmp_path, daemon), [[1.25, 2.5]] * 20000 + [[7.125, 1]]
    parts = workbook_parts({"run": [["u", "y"], *rows[-2000:]]})
    stored = zipped(parts, zipfile.ZIP_STORED)
    packed, segment = gzip.compress(table(rows).encode(), 0), TDMS.write(RECORD)
    compressed, hdf5 = mat(RECORD, do_compression=True), mat_7_3(tmp_path / "hdf5.mat", RECORD)
    cases = [
        (packed[:-20], "cut off"), (packed.replace(b"7.125", b"7.126"), "data check"),
        (stored[:-100], "cut off"), (stored.replace(b"7.125", b"7.126"), "CRC"),
        (zipped({**parts, "xl/0.xml": parts["xl/0.xml"][:-30]}), "damaged"),
        (workbook({"run": [[('t="s"', "<v>0</v>")]]}), "string is missing"),
        (mat(RECORD)[:-8], "cut off"), (mat(RECORD, format="4")[:-8], "cut off"),
        (mat(RECORD).replace(struct.pack("<II", 1, 300), struct.pack("<II", 1, 299)), "claims"),
        (flipped(compressed, len(compressed) - 99), "damaged"), (hdf5[:-99], "damaged"),
        (flipped(hdf5, hdf5.rindex(b"\x78\xda") + 99), "damaged"),
        (segment + bytes(40) + segment, "does not start with TDSm"),
        (segment.replace(struct.pack("<Q", 300), struct.pack("<Q", 299)), "do not fit")]
    client.call("open", session="s", settings=SISO)
    for data, words in cases:
        (tmp_path / "record").write_bytes(data)
        assert words in ctl("feed", "s", "record", status=1).stderr
    assert client.call("status", session="s")["seq"] == 0


@pytest.mark.unsanitized
def test_bombs_are_refused(ctl):
    def deflated(start, wbits):
        """`start` and a gigabyte of zeros, with no end."""
        packer = zlib.compressobj(wbits=wbits)
        head, zeros = (packer.compress(each) + packer.flush(zlib.Z_FULL_FLUSH)
                       for each in (start, bytes(1 << 20)))
        return head + zeros * 1000
    variable = deflated(struct.pack("<II", 14, 1000 << 20), 15)
    sparse = (f'<worksheet {NAMESPACES}><sheetData><row><c r="ZZ1"><v>1</v></c></row>'
              '<row r="1000000"><c><v>1</v></c></row></sheetData></worksheet>')
    for data in (deflated(b"u,y\n", 31), mat({}) + struct.pack("<II", 15, len(variable)) + variable,
                 workbook({"run": sparse})):
        assert "decompression bomb" in ctl.refusal(data)
    for sheet, words in (('<!DOCTYPE a [<!ENTITY b "c">]><a/>', "DOCTYPE"), ("<a>" * 99, "nested"),
                         (f'<a b="{" " * 3000000}"/>', "too long")):
        assert words in ctl.refusal(workbook({"run": sheet}))


@pytest.mark.unsanitized
def test_a_format_that_is_not_read_is_named(ctl):
    for data, words in (
            (bytes.fromhex("d0cf11e0a1b11ae1"), ".xls"), (zipped({"content.xml": ""}), ".ods"),
            (zipped({"xl/workbook.bin": ""}), ".xlsb"), (zipped({"a.csv": ""}), "zip archive"),
            (b"MDF     4.10    ", "MDF"), (b"PAR1\x15\x04", "Parquet"), (b"TDSh", "index"),
            (b"# Created by Octave 7\n# name: u\n1\n\n# name: y\n2\n", "save -v7"),
            (lzma.compress(b"1"), "xz"), (bz2.compress(b"1"), "bzip2")):
        assert words in ctl.refusal(data)
