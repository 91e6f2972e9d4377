"""narxctl with a running daemon."""

import json
import os
import pty
import re
import signal
import sqlite3
import termios
import time

import pytest

from harness import PATIENCE_S, plant_rows, wait_until
from narxctl import SPEC, Narxctl, table

ROWS = plant_rows(1000)


def prepare(folder, daemon):
    ctl = Narxctl(folder, daemon)
    ctl.write("run.csv", ROWS)
    ctl("open", "rig", *SPEC)
    return ctl


@pytest.fixture
def ctl(tmp_path, daemon):
    return prepare(tmp_path, daemon)


@pytest.fixture
def fed(ctl):
    ctl("feed", "rig", "run.csv")
    return ctl


def say(process, text):
    process.stdin.write(text)
    process.stdin.flush()


def test_open_list_and_delete(ctl):
    assert "open already" in ctl("open", "rig", *SPEC).stdout
    assert "other settings" in ctl("open", "rig", "--outputs", "z", status=1).stderr
    assert ctl.json("open", "oven", "--outputs", "t")["fields"] == ["t"]
    assert [line.split()[0] for line in ctl("status").stdout.splitlines()[1:]] == ["oven", "rig"]
    assert [each["session"] for each in ctl.json("status", "r*")["sessions"]] == ["rig"]
    assert "undecided" in ctl("status", "oven").stdout
    ctl("delete", "rig", "oven")
    assert "no sessions" in ctl("status").stdout
    assert "rig" in ctl("feed", "rig", "run.csv", status=1).stderr


def test_feeding_in_parts_equals_identify(ctl):
    ctl("feed", "rig", ctl.write("swapped.csv", [row[::-1] for row in ROWS[:400]], "Y,U"))
    rest = ctl("feed", "rig", "-", "--out", "-", text=table(ROWS[400:], None)).stdout
    whole = ctl("identify", "run.csv", *SPEC, "--out", "-").stdout
    assert rest.splitlines()[1:] == whole.splitlines()[401:]


def test_identify_on_a_shared_daemon_leaves_only_what_is_asked_for(ctl, daemon):
    ctl("--connect", daemon.socket, "identify", "run.csv", *SPEC)
    ctl("--connect", daemon.socket, "identify", "run.csv", *SPEC, "--keep", "kept")
    assert {each["session"]: each["samples"] for each in ctl.json("status")["sessions"]} == {
        "kept": 1000, "rig": 0}


@pytest.mark.parametrize("number", [signal.SIGPIPE, signal.SIGHUP])
def test_identify_leaves_no_session_when_its_reader_or_terminal_goes(ctl, daemon, number):
    ctl.write("long.csv", ROWS * 100)
    with ctl.start("--connect", daemon.socket, "identify", "long.csv", *SPEC, "--out", "-",
                   "--set", "preset=textbook",
                   preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.stdout.readline()
        if number == signal.SIGPIPE:
            process.stdout.close()
        else:
            process.send_signal(number)
            process.stdout.read()
        assert process.wait(PATIENCE_S) == -number
        assert process.stderr.read() == ""
    assert [each["session"] for each in ctl.json("status")["sessions"]] == ["rig"]


def test_rate_paces_the_samples(ctl):
    start = time.monotonic()
    assert ctl.json("feed", "rig", "run.csv", "--rate", 2500)["samples"] == 1000
    assert time.monotonic() - start >= 0.39


def test_a_slow_pipe_is_answered_row_by_row(ctl):
    with ctl.start("feed", "rig", "-", "--out", "-") as process:
        say(process, "u,y\n1,2\n")
        assert process.stdout.readline().startswith("seq,y,")
        assert process.stdout.readline().startswith("0,2,")
        say(process, "3,4\n")
        assert process.stdout.readline().startswith("1,4,")
        assert "another" in ctl("feed", "rig", "run.csv", status=1).stderr.lower()
        process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0


def test_a_serial_device_is_read_raw(ctl, client):
    rig, device = pty.openpty()
    with ctl.start("feed", "rig", os.ttyname(device), "--baud", 115200, "--out", "o") as process:
        wait_until(lambda: not termios.tcgetattr(device)[3] & termios.ECHO)
        assert termios.tcgetattr(device)[4] == termios.B115200
        os.write(rig, b"5,y:1\r\nu:1,y:2\r\nu:3,y:ovf\r\nu:5,y:6\r\nu:7,y:")
        wait_until(lambda: client.call("status", session="rig")["samples"] == 3)
        os.close(rig)
        assert process.wait(PATIENCE_S) == 0
        assert re.search("(?s)line 1:.*its start.*line 5:.*its end", process.stderr.read())
    os.close(device)
    assert [row["y"] for row in ctl.read("o")] == ["2", "", "6"]


def test_feed_outlives_a_crash_and_counts_each_sample_once(ctl, daemon):
    with ctl.start("feed", "rig", "-", "--out", "out.csv") as process:
        say(process, table(ROWS[:500]))
        wait_until(lambda: ctl.json("status", "rig")["samples"] == 500)
        daemon.kill()
        say(process, table(ROWS[500:], None))
        daemon.start()
        process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0
    daemon.kill()
    daemon.start()
    assert ctl.json("status", "rig")["samples"] == 1000
    assert ctl.bytes("out.csv").decode() == ctl("identify", "run.csv", *SPEC, "--out", "-").stdout


def test_tcp_needs_no_help_to_find_the_local_token(tmp_path, new_daemon):
    daemon = new_daemon({"listen": "127.0.0.1:0"}).start()
    ctl, tokens = prepare(tmp_path, daemon), daemon.tokens()
    ctl("--connect", tokens["listen"], "feed", "rig", "run.csv")
    (tmp_path / "token").write_text(tokens["read"])
    reader = ["--connect", tokens["listen"], "--token-file", "token"]
    assert ctl.json(*reader, "status", "rig")["samples"] == 1000
    assert "read" in ctl(*reader, "delete", "rig", status=1).stderr


def test_watch_shows_what_another_terminal_feeds(ctl):
    with ctl.start("watch", "ri*", "--json", "--every", 100, "--count", 10) as watcher:
        assert "watching" in watcher.stderr.readline()
        ctl("feed", "rig", "run.csv", "--out", "out.csv")
        lines = map(json.loads, watcher.communicate(timeout=PATIENCE_S)[0].splitlines())
    seen = [line["values"]["y_pred"] for line in lines if line["topic"] == "predictions"]
    assert seen[1:] == [float(row["y_pred"]) for row in ctl.read("out.csv")[100::100]]


def test_watch_for_people_has_rows_verdicts_and_events(fed):
    with fed.start("watch", "rig", "--from", 999) as watcher:
        def until(start):
            return next(line for line in watcher.stdout if line.lstrip().startswith(start))
        assert until("seq").split() == "seq u y y_pred y_resid y_sigma state".split()
        assert float(until("999").split()[2]) == pytest.approx(ROWS[-1][1], rel=1e-4)
        fed("freeze", "rig")
        assert "frozen" in until("! at 1000")
        fed("feed", "rig", "run.csv")
        assert "RMSE" in until("# y:")
        watcher.send_signal(signal.SIGINT)
        watcher.communicate(timeout=PATIENCE_S)
    assert watcher.returncode == -signal.SIGINT


def test_watch_repeats_no_event_after_a_restart(fed, daemon):
    with fed.start("watch", "rig", "--topics", "events", "--json") as watcher:
        try:
            assert "watching" in watcher.stderr.readline()
            fed("freeze", "rig")
            first = json.loads(watcher.stdout.readline())
            daemon.stop()
            daemon.start()
            fed("resume", "rig")
            second = json.loads(watcher.stdout.readline())
        finally:
            watcher.terminate()
    assert second["seq"] == first["seq"] and second["time"] > first["time"]


def test_commands_take_effect_at_a_known_sample(fed):
    assert "From sample 1,000 on" in fed("freeze", "rig").stdout
    assert fed.json("status", "rig")["state"] == "frozen"
    assert fed.json("resume", "rig")["seq"] == 1000
    fed("set", "rig", "learner.forgetting=0.99", "validation={window: 200}")
    fed("set", "rig", "validation.window=300", "model.hidden=[3]", status=1)
    fed("reference", "rig")
    fed("reset", "rig")
    status = fed.json("feed", "rig", "run.csv", "--new-run")
    assert (status["state"], status["settings"]["learner"]["forgetting"]) == ("learning", 0.99)
    assert status["outputs"]["y"]["window"] == 200
    assert "healthy model from sample 1,000" in fed("status", "rig").stdout
    fed("reference", "rig", "--drop")
    assert "reference" not in fed.json("status", "rig")["outputs"]["y"]
    assert "reset: covariance" in fed("events", "rig").stdout
    fed("reset", "rig", "--all")
    assert fed.json("status", "rig")["state"] == "warming_up"


def test_forecast_follows_the_plant(fed):
    future = plant_rows(1010)[1000:]
    fed("forecast", "rig", fed.write("plan.csv", future), "--out", "forecast.csv")
    rows = fed.read("forecast.csv")
    assert [float(row["y_pred"]) for row in rows] == pytest.approx([y for _, y in future], abs=0.06)
    assert rows[0]["seq"] == "1000"
    held = fed.json("forecast", "rig", "--hold", "U=0.5", "--steps", 30)["outputs"]["y"]["values"]
    assert held[-1] == pytest.approx((0.25 + 0.2 * 0.8415) / 0.4, abs=0.05)
    assert len(fed("forecast", "rig").stdout.splitlines()) == 11
    assert fed.json("forecast", "rig", "--hold", "u=0.5")["steps"] == 10
    assert "leave the range" in fed("forecast", "rig", "--hold", "u=50").stderr
    assert "choose from u" in fed("forecast", "rig", "--hold", "y=1", status=2).stderr


def test_linearize_finds_the_plants_gain_and_pole(fed):
    local = fed.json("linearize", "rig", "--at", "u=0")
    assert local["outputs"]["y"]["gain"]["u"] == pytest.approx(0.9 / 0.4, rel=0.1)
    assert local["poles"][0]["real"] == pytest.approx(0.6, abs=0.05)
    text = fed("linearize", "rig").stdout
    assert all(words in text for words in ("is stable", "Gain from u to y", "u(t-1)", "y(t-2)"))


def test_rollback_and_import_give_the_same_model_back(fed):
    forecast = fed.json("forecast", "rig")["outputs"]
    fed("checkpoint", "rig", "good")
    fed("export", "rig", "rig.narx")
    fed("feed", "rig", fed.write("other.csv", plant_rows(100, seed=2)))
    assert fed.json("forecast", "rig")["outputs"] != forecast
    assert fed.json("rollback", "rig", "good")["seq"] == 1100
    fed("import", "twin", "rig.narx")
    assert [fed.json("forecast", name)["outputs"] for name in ("rig", "twin")] == [forecast] * 2
    assert "good" in fed("checkpoint", "rig").stdout
    fed("checkpoint", "rig", "good", "--remove")
    assert fed.json("checkpoint", "rig")["checkpoints"] == []
    fed("import", "junk", "run.csv", status=1)
    kept = fed.bytes("rig.narx")
    fed("export", "absent", "rig.narx", status=1)
    assert fed.bytes("rig.narx") == kept


def test_the_journal_can_be_identified_again(fed):
    fed("set", "rig", "validation.window=500")
    fed("feed", "rig", fed.write("more.csv", [[0.5, None], [0.25, 1]]))
    fed("journal", "rig", "--out", "journal.csv")
    rows = fed.read("journal.csv")
    assert [row["seq"] for row in rows] == [str(seq) for seq in range(1002)]
    assert rows[1000]["before"].startswith("set {") and rows[1000]["y"] == ""
    again = fed("identify", "journal.csv", *SPEC, "--out", "-").stdout
    assert again == fed("identify", "run.csv", "more.csv", *SPEC, "--out", "-").stdout


def test_a_backup_starts_another_daemon(fed, daemon, new_daemon):
    database = next(daemon.state.glob("*.db"))
    assert "in use" in fed("backup", database, status=1).stderr
    other = new_daemon()
    other.state.mkdir()
    fed("backup", other.state / database.name)
    with sqlite3.connect(other.state / database.name) as copy:
        assert copy.execute("pragma integrity_check").fetchone() == ("ok",)
    copy.close()
    assert other.start().connect().call("status", session="rig")["samples"] == 1000
