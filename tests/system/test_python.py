"""The Python package against a real daemon."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from unittest import mock

import numpy as np
import pytest

from harness import BUILD, PATIENCE_S, SISO, plant_rows, wait_until
from narxctl import Narxctl
from rigs import PYTHON_PACKAGE

import narxd

ROWS = np.array(plant_rows(3000))


@pytest.fixture
def private():
    with narxd.private(BUILD / "narxd") as client:
        yield client


@pytest.mark.unsanitized
def test_samples_in_any_form_give_the_same_results(private):
    named = np.rec.fromarrays([ROWS[:, 1], ROWS[:, 0]], names="y,u")
    forms = [ROWS, ROWS.tolist(), np.asfortranarray(ROWS), ROWS.astype(">f8"), named,
             {"y": ROWS[:, 1], "other": None, "u": ROWS[:, 0].tolist()}]
    outcomes = [private.open(f"s{i}", SISO).push(form) for i, form in enumerate(forms)]
    session = private.open("steps", **SISO)
    assert np.array([session.step(row) for row in ROWS[:300]]).tobytes() == (
        outcomes[0][:300].tobytes())
    assert len({outcome.tobytes() for outcome in outcomes}) == 1
    assert outcomes[0].dtype.names == session.columns
    assert np.array_equal(outcomes[0]["y"], ROWS[:, 1])
    assert np.std(outcomes[0]["y_resid"][-500:]) < 0.05
    masked = session.push(np.ma.masked_equal([[1, -99]], -99))
    assert masked["u"] == 1 and np.isnan(masked["y"])


def test_dates_become_seconds_and_held_samples_come_with_flush(private):
    session = private.open("s", SISO, time="t")
    times = np.datetime64("2024-01-01") + np.array([0, 1, 2, 3, 4, 7]) * np.timedelta64(500, "ms")
    rows = session.push({"t": times, "u": np.ones(6), "y": np.ones(6)})
    assert rows["t"].tolist() == [1704067200 + i / 2 for i in range(5)]
    assert int(session.flush()["flags"][0]) & narxd.Flag.AFTER_GAP


def test_refusals_name_their_cause_and_leave_the_client_usable(private):
    session = private.open("s", SISO)
    for action, code, text in [
            (lambda: session.push(ROWS.T), "invalid", "must hold 2 values: u, y"),
            (lambda: session.push({"u": [1]}), "invalid", 'no "y"'),
            (lambda: private.open("t", output=["y"]), "invalid", 'did you mean "outputs"'),
            (lambda: private.open("t"), "not_found", "t"),
            (lambda: narxd.connect(private.address + "x"), "io", "is narxd running?"),
            (lambda: narxd.private(private.address + "x"), "io", "cannot start")]:
        with pytest.raises(narxd.NarxError, match=text) as failure:
            action()
        assert failure.value.code == code
    with narxd.connect(private.address) as other:
        other.open("s").send(ROWS[:5])
        with pytest.raises(narxd.NarxError, match="another client"):
            session.push(ROWS)
    assert session.push(ROWS[:2])["seq"].tolist() == [5, 6]


def test_commands_and_the_store_are_reachable(daemon):
    with narxd.connect(daemon.socket) as client, client.open("s", SISO) as session:
        first = session.push(ROWS)
        assert session.results().tobytes() == first.tobytes()
        assert session.results(10, 5)["seq"].tolist() == [10, 11, 12, 13, 14]
        assert session.forecast([0.5], steps=np.int64(20))["outputs"]["y"]["values"].shape == (20,)
        assert session.linearize()["stable"]
        session.checkpoint("good")
        session.reset("all")
        session.rollback("good")
        session.set(learner={"forgetting": 0.999})
        session.adopt(session.model())
        session.gap()
        session.freeze()
        assert session.step(ROWS[0])["state"] == narxd.State.FROZEN
        session.resume()
        assert "command" in {event["kind"] for event in session.events()}
        copy = client.import_session("copy", session.export())
        assert copy.status()["samples"] == session.status(brief=True)["samples"]
        copy.delete()
        assert [status["session"] for status in client.sessions()] == ["s"]
        assert client.health()["healthy"] and client.call("describe")["requests"]


@pytest.mark.unsanitized
def test_each_sample_and_result_counts_once_through_crashes(daemon, private):
    rows = np.tile(ROWS, (40, 1))
    expected = private.open("s", SISO).push(rows)

    def crash():
        for share in (0.1, 0.4, 0.7):
            watcher = daemon.connect()
            wait_until(lambda: watcher.call("open", session="s")["seq"] >= share * len(rows))
            daemon.kill()
            daemon.start()

    with narxd.connect(daemon.socket, reconnect=PATIENCE_S) as client:
        session, crashes = client.open("s", SISO), threading.Thread(target=crash)
        crashes.start()
        parts = [session.push(part) for part in np.array_split(rows, 7)]
        crashes.join()
        session.sync()
        assert session.status()["samples"] == len(rows)
    assert np.concatenate(parts).tobytes() == expected.tobytes()


def test_samples_lost_with_a_daemon_that_keeps_nothing_are_an_error(new_daemon):
    daemon = new_daemon({"state": "none", "sessions": {"s": SISO}}).start()
    with narxd.connect(daemon.socket) as client:
        session = client.open("s")
        session.push(ROWS)
        daemon.kill()
        daemon.start()
        with pytest.raises(narxd.NarxError, match="came back with 0 of the"):
            session.push(ROWS)


def test_an_interrupted_push_leaves_the_client_usable(private):
    session = private.open("s", SISO)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        for _ in range(1000):
            session.push(np.tile(ROWS, (10, 1)))
    signal.signal(signal.SIGALRM, previous)
    after = session.push(ROWS[:3])
    assert after["y"].tolist() == ROWS[:3, 1].tolist()
    assert session.status()["samples"] == after["seq"][-1] + 1


def follow_plainly(feed, count):
    parts = []
    for notice in feed:
        parts.append(notice.rows)
        if sum(map(len, parts)) >= count:
            feed.close()
    return parts


def follow_with_asyncio(feed, count):
    async def follow():
        parts = []
        async for notice in feed:
            parts.append(notice.rows)
            if sum(map(len, parts)) >= count:
                asyncio.get_running_loop().call_later(0.01, feed.close)
        return parts
    return asyncio.run(asyncio.wait_for(follow(), PATIENCE_S))


@pytest.mark.parametrize("follow", [follow_plainly, follow_with_asyncio])
def test_a_feed_resumes_where_it_stopped(daemon, follow):
    with narxd.connect(daemon.socket) as client:
        session = client.open("s", SISO)
        feed = client.subscribe("s", "predictions")
        assert feed.get(timeout=0.01) is None
        parts = [session.push(ROWS[:100])]
        daemon.stop()
        daemon.start()
        parts.append(session.push(ROWS[100:]))
        assert np.concatenate(follow(feed, 3000)).tobytes() == np.concatenate(parts).tobytes()


def test_a_resumed_feed_repeats_no_event(daemon):
    with narxd.connect(daemon.socket) as client:
        session = client.open("s", SISO)
        session.push(ROWS[:100])
        feed = client.subscribe("s", "events")
        session.freeze()
        first = next(feed).data
        daemon.kill()
        daemon.start()
        session.resume()
        assert next(feed).data["time"] > first["time"]


def test_a_pattern_follows_sessions_opened_later(private):
    with private.subscribe("rig-*", ["events"]) as feed:
        private.open("rig-1", SISO)
        notice = next(feed)
    assert (notice.kind, notice.session, notice.data["kind"]) == ("events", "rig-1", "opened")


def test_another_thread_can_end_a_feed(private):
    feed = private.subscribe("s")
    threading.Timer(0.05, feed.close).start()
    assert list(feed) == []


def test_a_step_that_gives_no_result_is_unknown(private):
    assert np.isnan(private.open("s", SISO, decimate=4).step([1, 2])["seq"])


def test_tcp_needs_a_token(new_daemon, monkeypatch):
    daemon = new_daemon({"listen": "127.0.0.1:0"}).start()
    tokens = daemon.tokens()
    with pytest.raises(narxd.NarxError) as failure:
        narxd.connect(tokens["listen"], "a-token-that-is-wrong")
    assert failure.value.code == "denied"
    monkeypatch.setenv("XDG_RUNTIME_DIR", daemon.env["XDG_RUNTIME_DIR"])
    with narxd.connect(tokens["listen"]) as local:
        assert local.sessions() == []
    monkeypatch.setenv("NARX_ADDRESS", tokens["listen"])
    monkeypatch.setenv("NARX_TOKEN", tokens["write"])
    with narxd.connect() as client:
        assert len(client.open("s", SISO).push(ROWS)) == 3000


@pytest.mark.parametrize("host, token", [("127.0.0.1", "secret"), ("::1", None)])
def test_a_local_token_goes_only_where_its_daemon_listens(monkeypatch, host, token):
    link = mock.Mock(**{"call.return_value": {"listen": "0.0.0.0:6279", "write": "secret"}})
    monkeypatch.setattr(narxd.endpoint.Endpoint, "dial", lambda _: link)
    assert narxd.endpoint._local_token(host, 6279) == token


@pytest.mark.unsanitized
@pytest.fixture
def ctl(tmp_path, monkeypatch):
    """narxctl, with a record of 400 rows in its folder, which is also the current one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BUILD))
    Narxctl(tmp_path).write("-run.csv", ROWS[:400].tolist())
    return Narxctl(tmp_path)


@pytest.mark.unsanitized
@pytest.mark.parametrize("command, keywords, words", [
    ("identify", {}, []),
    ("fit", {"lags": (1, 1, 1), "model": {"family": "linear"}, "fit": {"effort": np.float64(0.02)}},
     ["--lags", "1,1,1", "--set", "model.family=linear", "--set", "fit.effort=0.02"])])
def test_one_call_gives_the_figures_of_narxctl(ctl, command, keywords, words):
    status = ctl.json(command, "./-run.csv", "--inputs", "u", "--outputs", "y", "--out", "out.csv",
                      *words, *["--save", "fitted.json"] * (command == "fit"))
    predictions = [float(row["y_pred"] or "nan") for row in ctl.read("out.csv")]
    columns = {"note": ["a, 'b'", None] * 200, "y": ROWS[:400, 1], "u": ROWS[:400, 0]}
    for data in ("-run.csv", columns):
        outcome = getattr(narxd, command)(data, "u", ["y"], **keywords)
        assert outcome.status["outputs"] == status["outputs"]
        assert outcome.verdict == status["verdict"]
        assert np.array_equal(outcome.results["y_pred"], predictions, equal_nan=True)
    figures = status["fit"]["outputs"]["y"]["simulation"] if "fit" in status else (
        status["outputs"]["y"])
    assert f"{figures['rmse']:.4g}" in repr(outcome)
    outcome.save_model("model.json")
    assert json.loads(ctl.bytes("model.json")) == outcome.model
    assert command != "fit" or ctl.bytes("model.json") == ctl.bytes("fitted.json")


@pytest.mark.unsanitized
def test_one_call_keeps_names_as_text_and_passes_on_what_narxctl_says(ctl):
    name = "=<b>'x', y</b>"
    times = np.datetime64("2024-01-01") + np.arange(4) * np.timedelta64(1, "ms")
    with pytest.warns(UserWarning, match="<i>.*taken as missing"):
        outcome = narxd.identify({"at": times, name: [1, 2, "<i>", 4]}, outputs=name, time="at")
    assert outcome.results["at"].tolist() == [1704067200 + i / 1000 for i in range(4)]
    assert outcome.results[name][-1] == 4 and outcome.model is None
    page = outcome._repr_html_()
    assert "&lt;b&gt;" in page and "&lt;i&gt;" in page and "<b>" not in page and "<i>" not in page
    for data, words in (({"u": [1, 2]}, '^data: no column is named "y"'), (ROWS, "named columns"),
                        ({"u": [1, 2], "y": [1]}, "differ in length")):
        with pytest.raises(narxd.NarxError, match=words):
            narxd.identify(data, outputs="y")


@pytest.mark.unsanitized
def test_the_programs_are_found_beside_python_without_a_path(tmp_path, monkeypatch):
    (tmp_path / "bin").symlink_to(BUILD)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert narxd.programs.find_program("narxctl") == f"{tmp_path}/bin/narxctl"
    with narxd.private() as client:
        assert client.health()["healthy"]


def test_it_installs_offline_and_its_daemon_never_outlives_it(tmp_path):
    shutil.copytree(PYTHON_PACKAGE, tmp_path / "source")
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip",
                    tmp_path / "venv"], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation",
                    tmp_path / "source"], check=True)
    script = ("import narxd, os; client = narxd.private();"
              "print(narxd.__path__[0], client.address, flush=True); os._exit(0)")
    folder, address = subprocess.check_output(
        [python, "-c", script], text=True, cwd=tmp_path,
        env={"PATH": str(BUILD), "TMPDIR": os.path.dirname(tmp_path)}).split()
    assert folder.startswith(str(tmp_path / "venv")) and os.path.exists(f"{folder}/py.typed")
    wait_until(lambda: not os.path.exists(address), "the private daemon to go")


@pytest.mark.unsanitized
@pytest.mark.parametrize("objective, label", [("simulation", "Free run"), ("one-step", "One step")])
def test_the_held_out_error_is_named_for_what_was_fitted(objective, label):
    outcome = narxd.fit({"u": ROWS[:400, 0], "y": ROWS[:400, 1]}, "u", "y",
                        model={"family": "linear"}, fit={"effort": 0.02, "objective": objective})
    assert f"{label}, held-out rows" in repr(outcome)
