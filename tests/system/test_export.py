"""Exports as C and as JSON must predict as the daemon does, and each must say where it is valid."""

import json
import math
import re
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest
import scipy.io

from harness import PATIENCE_S, ROOT, SISO, plant_rows
from models import CHANNELS, FAMILIES, LAGS, NAMES, PARTS, UNITS, open_model, samples
from narxctl import Narxctl
from web import HTTP, Web

import narxd

PROGRAM = r"""
#define NARX_DECLARATIONS_ONLY
#include "my-rig.c"
#include <stdio.h>

int main(void)
{
    struct my_rig_state state;
    double row[4], predicted[my_rig_outputs];
    my_rig_reset(&state);
    for (int i = 0; i < my_rig_inputs + my_rig_outputs; i++)
        printf("%s\t%s\t%.17g\t%.17g\n", my_rig_names[i], my_rig_units[i], my_rig_low[i],
               my_rig_high[i]);
    printf("%g %d\n", my_rig_period, my_rig_decimate);
    for (int t = 0; scanf("%lf %lf %lf %lf", row, row + 1, row + 2, row + 3) == 4; t++) {
        my_rig_predict(&state, row, predicted);
        if (t < OBSERVED)
            my_rig_observe(&state, row + my_rig_inputs);
        printf("%.17g %.17g\n", predicted[0], predicted[1]);
    }
    return 0;
}
"""


def compare(ctl, client, rows, observed):
    """Session s as C, against a frozen twin: row by row, then in a forecast."""
    ctl("export", "s", "my-rig.c")
    ctl("export", "s", "model.json")
    (ctl.folder / "main.c").write_text(PROGRAM)
    ctl.shell(f"cc -std=c99 -pedantic -Wall -Wextra -Werror -DOBSERVED={observed} main.c my-rig.c "
              "-lm -o main")
    lines = subprocess.run([ctl.folder / "main"], capture_output=True, encoding="utf-8", check=True,
                           input=" ".join(repr(value) for row in rows for value in row),
                           timeout=PATIENCE_S).stdout.splitlines()
    status = client.call("status", session="s")
    assert lines[:5] == [
        "\t".join([name, UNITS[name], *(f"{math.nan if end is None else end:.17g}"
                                        for end in (channel["low"], channel["high"]))])
        for name, channel in {**status["inputs"], **status["outputs"]}.items()] + ["0.1 1"]
    got = [[float(word) for word in line.split()] for line in lines[5:]]

    ctl("open", "twin", "--from", "model.json")
    client.call("freeze", session="twin")
    results = client.call("push", session="twin", samples=rows[:observed], results=True)["results"]
    future = client.call("forecast", session="twin", inputs=[row[:2] for row in rows[observed:]])
    wanted = [[row[6], row[10]] for row in results] + [
        list(pair) for pair in zip(*(future["outputs"][name]["values"] for name in NAMES[2:]))]
    assert all(math.isnan(value) for row in got[:3] for value in row)
    assert sum(got[3:], []) == pytest.approx(sum(wanted[3:], []), rel=1e-9, abs=1e-9)
    return got


def with_holes(rows):
    for t in (1, 6, 7, 8, 12):
        rows[t][2] = rows[t + 1][3] = math.nan
    return rows


@pytest.mark.parametrize("model", FAMILIES)
def test_c_predicts_and_runs_freely_as_the_daemon_does(tmp_path, daemon, client, model):
    open_model(client, model)
    compare(Narxctl(tmp_path, daemon), client, with_holes(samples(25, 2)), 15)


@pytest.mark.parametrize("model", PARTS)
def test_c_follows_parts_and_observers(tmp_path, daemon, client, model):
    open_model(client, model)
    rows = with_holes(samples(140, 2))
    rows[110][2] = math.nan  # after the gains have settled
    got = compare(Narxctl(tmp_path, daemon), client, rows, 120)
    unknown = rows[:120] + [row[:2] + [None, None] for row in rows[120:]]
    run = client.call("free_run", session="s", rows=unknown)["rows"]
    assert sum((row[2:] for row in run[120:]), []) == pytest.approx(sum(got[120:], []), rel=1e-9)


def test_every_family_is_among_those_tried():
    shape = (ROOT / "daemon/core/model/shape.h").read_text()
    families = re.findall(r"^    FAMILY_(\w+),", shape, re.M)
    assert len(families) > 5 and {each.lower().replace("_", "-") for each in families} < {*FAMILIES}


def test_a_document_gives_its_sessions_predictions_and_exports(client):
    open_model(client, "mlp")
    model = client.call("model", session="s", format="json")["model"]
    bare = {key: CHANNELS[key] for key in ("inputs", "outputs")}
    client.call("open", session="opened", settings={**bare, "from": model})
    client.call("open", session="adopted", settings={**CHANNELS, "lags": LAGS})
    client.call("adopt", session="adopted", model=model)
    assert client.call("model", session="opened", format="json")["model"] == model
    predictions = []
    for name in ("s", "opened", "adopted"):
        client.call("freeze", session=name)
        results = client.call("push", session=name, samples=samples(30, 3), results=True)["results"]
        predictions.append([row[column] for row in results[3:] for column in (6, 10)])
    assert predictions[1:] == [pytest.approx(predictions[0], rel=1e-12)] * 2
    for key, wrong in {"units": ["V"], "decimate": 0, "low": [None] * 4}.items():
        spoilt = {**model, "record": {**model["record"], key: wrong}}
        assert f"record.{key}" in client.refusal("adopt", session="s", model=spoilt).message


def sampling_in(path):
    """The period, the decimation, and the unit and range of u."""
    if path.suffix == ".json":
        record = json.loads(path.read_text())["record"]
        return [record["period"], record["decimate"],
                *(record[key][0] for key in ("units", "low", "high"))]
    if path.suffix == ".mat":
        found = scipy.io.loadmat(path, squeeze_me=True)
        return [found["Ts"], found["decimation"], found["input_units"], *found["input_range"]]
    root = ElementTree.fromstring(zipfile.ZipFile(path).read("modelDescription.xml"))
    sampling, u = root.find(".//Sampling"), root.find(".//ScalarVariable[@name='u']/Real")
    return [float(sampling.get("period")), int(sampling.get("decimate")), u.get("unit"),
            float(u.get("min")), float(u.get("max"))]


def test_every_client_gets_the_same_files_with_period_units_and_ranges(tmp_path, new_daemon):
    daemon = new_daemon(HTTP).start()
    ctl, web = Narxctl(tmp_path, daemon), Web(daemon, "read")
    (tmp_path / "python").mkdir()
    with narxd.connect(daemon.socket) as python:
        session = python.open("s", **SISO, period=0.5, decimate=2, units={"u": "kW"})
        session.push(plant_rows(400))
        u = session.status()["inputs"]["u"]
        for ending in ("json", "c", "fmu", "mat", "m"):
            path = tmp_path / f"2 rigs.{ending}"
            ctl("export", "s", path)
            session.save_model(tmp_path / "python" / path.name)
            copies = [path.read_bytes(), (tmp_path / "python" / path.name).read_bytes(),
                      web.send("GET", f"/api/model?session=s&format={ending}").body]
            if ending == "json":
                copies = [json.loads(copies[0]), json.loads(copies[1]),
                          json.loads(copies[2])["model"]]
            assert copies[0] == copies[1] == copies[2]
            if ending in ("json", "fmu", "mat"):
                assert sampling_in(path) == [1, 2, "kW", u["low"], u["high"]]
    assert "model_decimate = 2," in (tmp_path / "2 rigs.c").read_text()
    Narxctl(tmp_path)("export", "2 rigs.json", "3 rigs.fmu")
    assert ctl.bytes("3 rigs.fmu") == ctl.bytes("2 rigs.fmu")


def test_a_unit_with_no_period_asks_for_one(tmp_path, daemon, client):
    ctl = Narxctl(tmp_path, daemon)
    ctl("open", "s", "--inputs", "u", "--outputs", "y", "--set", "preset=textbook")
    ctl("feed", "s", ctl.write("run.csv", plant_rows(40), "u,y"))
    assert "has no period" in ctl("export", "s", "s.fmu").stderr
    client.call("set", session="s", settings={"period": 2})
    assert "period" not in ctl("export", "s", "s.fmu").stderr


def test_a_fit_is_saved_in_any_format(tmp_path, daemon, client):
    ctl, rows = Narxctl(tmp_path, daemon), plant_rows(200)
    fit = ["fit", ctl.write("run.csv", rows, "u (kW),y"), "--inputs", "u", "--outputs", "y",
           "--lags", "1,1,1", "--set", "model.family=linear", "--set", "period=2",
           "--set", "fit.effort=0.02", "--connect", daemon.socket, "--save"]
    ctl(*fit, "m.fmu")
    assert "gets JSON" in ctl(*fit, "m.txt").stderr
    inputs = [row[0] for row in rows]
    for path in (tmp_path / "m.fmu", (tmp_path / "m.txt").rename(tmp_path / "m.json")):
        assert sampling_in(path) == [2, 1, "kW", min(inputs), max(inputs)]
    assert client.call("list")["sessions"] == []


def test_an_ending_gives_its_format_or_a_refusal(tmp_path, daemon, client):
    ctl = Narxctl(tmp_path, daemon)
    open_model(client, "observers")
    assert "names no format" in ctl("export", "s", "s.onnx", status=2).stderr
    assert "--at is for" in ctl("export", "s", "s.narx", "--at", "@z=1", status=2).stderr
    assert "no operating point" in ctl("export", "s", "s.c", "--at", "@z=1", status=1).stderr
    assert list(tmp_path.iterdir()) == []
    assert "the verdict on this model is undecided" in ctl("export", "s", "s.c").stderr
    for words in (["s.NARX"], ["./plain"], ["s.bak", "--format", "session"]):
        ctl("export", "s", *words)
        assert ctl.bytes(words[0]) == client.call("export", session="s")["data"]
    assert json.loads(ctl("export", "s", "-", "--format", "state-space").stdout) == client.call(
        "model", session="s", format="state-space")["state_space"]
