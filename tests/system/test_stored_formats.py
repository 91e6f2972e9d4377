"""What an earlier release stored must open, whole, in this one.

stored/format-N.db.xz is the database that `make_sessions` left under format N. Never replace one:
a new format adds its own, which running this file as a program writes. format-N.json has what that
release predicted once the sessions were frozen.
"""

import json
import lzma
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgpack
import pytest
from harness import Daemon, plant_rows

STORED = Path(__file__).parent / "stored"
CHANNELS = {"inputs": ["u"], "outputs": ["y"]}
SESSIONS = {
    "default": {"counter": "n", "ahead": 2, "units": {"y": "rpm"}},
    "filtered": {"decimate": 2, "lags": {"na": 1, "nb": 1, "nc": 1},
                 "learner": {"method": "parallel-rpe"}},
    "textbook": {"preset": "textbook", "learner": {"method": "backprop"}},
}
LEARNT, MORE, FROZEN = 415, 6, 12


def rows_for(name, first, end):
    rows = plant_rows(end)[first:]
    return [[first + t, *row] for t, row in enumerate(rows)] if name == "default" else rows


def make_sessions(client):
    for name, settings in SESSIONS.items():
        client.call("open", session=name, settings={**CHANNELS, **settings})
        client.call("push", session=name, samples=rows_for(name, 0, LEARNT))
        client.call("reference", session=name)
        client.call("checkpoint", session=name, name="kept")
        client.call("push", session=name, samples=rows_for(name, LEARNT, LEARNT + MORE))


def leading_model(snapshot):
    if snapshot["version"] == 1:
        return snapshot["estimator"]["model"]
    ensemble = snapshot["ensemble"]
    return ensemble[f"candidate {ensemble['output 0']['leader'] - 1}"]["model"]


def kept_models(path):
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT sessions.name, checkpoints.data FROM checkpoints "
                                "JOIN sessions ON sessions.id = checkpoints.session")
        return {name: leading_model(msgpack.unpackb(data)["session"]) for name, data in rows}


def frozen_predictions(client):
    predictions = {}
    for name in SESSIONS:
        column = client.call("open", session=name)["columns"].index("y_pred")
        client.call("freeze", session=name)
        rows = rows_for(name, LEARNT + MORE, LEARNT + MORE + FROZEN)
        results = client.call("push", session=name, samples=rows, results=True)["results"]
        predictions[name] = [row[column] for row in results]
    return predictions


def unpack_into(daemon, database):
    daemon.state.mkdir(parents=True, exist_ok=True)
    (daemon.state / "narxd.db").write_bytes(lzma.decompress(database.read_bytes()))
    return daemon


every_format = pytest.mark.parametrize("database", sorted(STORED.glob("*.db.xz")),
                                       ids=lambda path: path.name)


@every_format
def test_a_frozen_session_predicts_as_its_release_did(new_daemon, database):
    recorded = json.loads(database.with_suffix("").with_suffix(".json").read_text())
    client = unpack_into(new_daemon(), database).start().connect()
    for name, predictions in frozen_predictions(client).items():
        assert predictions == pytest.approx(recorded[name], abs=1e-9)


@every_format
def test_a_stored_database_opens_whole(new_daemon, database):
    daemon = unpack_into(new_daemon(), database)
    kept = kept_models(daemon.state / "narxd.db")
    client = daemon.start().connect()
    for name, settings in SESSIONS.items():
        opened = client.call("open", session=name, settings={**CHANNELS, **settings})
        assert not opened["created"]
        status = client.call("status", session=name)
        assert status["samples"] == LEARNT + MORE
        assert status["outputs"]["y"]["fit"] > 0.2 and "reference" in status["outputs"]["y"]
        client.call("rollback", session=name, name="kept", keep_lags=True)
        assert client.call("model", session=name)["model"] == kept[name]
        rows = rows_for(name, LEARNT, LEARNT + MORE)
        results = client.call("push", session=name, samples=rows, results=True)["results"]
        residual, sigma = (opened["columns"].index(column) for column in ("y_resid", "y_sigma"))
        assert results and all(abs(row[residual]) < 5 * row[sigma] for row in results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        maker = Daemon(f"{folder}/narxd").start()
        make_sessions(maker.connect())
        maker.stop()
        with open(STORED / f"format-{sys.argv[1]}.db.xz", "xb") as file:
            file.write(lzma.compress((maker.state / "narxd.db").read_bytes()))
        with open(STORED / f"format-{sys.argv[1]}.json", "x") as file:
            json.dump(frozen_predictions(maker.start().connect()), file)
        maker.stop()
