"""narxctl with no daemon running: identify, simulate, and the command line itself."""

import os
import pty
import re
import signal

import pytest

from harness import BUILD, PATIENCE_S, SISO, plant_rows, wait_until
from narxctl import SPEC, Narxctl, table

ROWS = plant_rows(600)


@pytest.fixture
def ctl(tmp_path):
    ctl = Narxctl(tmp_path)
    ctl.write("run.csv", ROWS)
    return ctl


def test_out_holds_exactly_what_the_protocol_gives(ctl, client):
    status = ctl.json("identify", "run.csv", *SPEC, "--out", "out.csv")
    client.call("open", session="s", settings=SISO)
    results = client.call("push", session="s", samples=ROWS, results=True)["results"]
    out = ctl.read("out.csv")
    assert list(out[0]) == ["seq", "y", "y_pred", "y_resid", "y_sigma", "state"]
    assert [[float(cell) if cell else None for cell in list(row.values())[:5]] for row in out] == [
        [row[0], *row[4:]] for row in results]
    assert (out[0]["state"], out[-1]["state"]) == ("warming_up", "learning")
    assert status["samples"] == 600
    assert status["outputs"] == client.call("status", session="s")["outputs"]


def test_the_summary_leads_with_verdict_and_advice(ctl):
    inputs = [row[0] for row in plant_rows(1500)]
    ctl.write("late.csv", zip(inputs[3:], inputs), "Rack (mm),Speed [rpm]")
    lines = ctl("identify", "late.csv", "--inputs", "rack", "--outputs", "speed",
                "--lags", "0,1,2").stdout.splitlines()
    assert lines[0].startswith("The model of speed is inadequate")
    assert "lag 3 of rack" in lines[1]
    for words in ("RMSE, rpm", "This model", "A linear model", "The last value", "1,497 samples"):
        assert any(words in line for line in lines), words


LOGGED = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "preamble": lambda text: f"Rig 4\nRate,100\n\n{text}\nEnd of test\n".encode(),
    "utf-16": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "latin-1": lambda text: text.replace("u,y", "U (\xb5m),Y (\xb0C)").encode("latin-1"),
}


@pytest.mark.parametrize("form", LOGGED)
def test_a_loggers_file_gives_the_clean_files_result(ctl, form):
    (ctl.folder / "logged").write_bytes(LOGGED[form](table(ROWS)))
    clean = ctl("identify", "run.csv", *SPEC, "--out", "-").stdout
    assert ctl("identify", "logged", *SPEC, "--out", "-").stdout == clean


def test_positions_take_the_headers_names_and_units(ctl):
    (ctl.folder / "named").write_bytes(table(ROWS, "u,T (\xb0C)").encode("cp1252"))
    status = ctl.json("identify", "named", "--inputs", 1, "--outputs", 2, "--encoding", "cp1252")
    assert status["outputs"]["T (°C)"]["unit"] == "°C"
    status = ctl.json("identify", "-", "--outputs", 2, text=table(ROWS, None))
    assert list(status["outputs"]) == ["column2"]


def test_every_skipped_line_is_counted_without_a_flood(ctl):
    rows = [[1, 2, 3] if i % 10 == 5 else row for i, row in enumerate(ROWS)]
    done = ctl("identify", ctl.write("torn.csv", rows), *SPEC, "--out", "out.csv")
    assert 'line 7: "1,2,3" has 3 values, not 2' in done.stderr
    assert "60 lines unreadable" in done.stderr and len(done.stderr.splitlines()) < 15
    assert [row["y"] == "" for row in ctl.read("out.csv")] == [i % 10 == 5 for i in range(600)]


def test_an_output_with_no_values_is_an_error(ctl):
    ctl.write("dead.csv", [[u, None] for u, _ in ROWS])
    assert "column y holds no numbers" in ctl("identify", "dead.csv", *SPEC, status=1).stderr


def test_a_time_column_shows_a_gap(ctl):
    rows = [[f"2024-03-01 10:{t // 60:02}:{t % 60:02}", *row] for t, row in enumerate(ROWS)]
    ctl.write("timed.csv", rows[:300] + rows[320:], "Stamp,u,y")
    status = ctl.json("identify", "timed.csv", *SPEC, "--set", "time=stamp", "--out", "out.csv")
    assert (status["counts"]["gaps"], status["counts"]["lost"], status["period"]) == (1, 20, 1)
    assert ctl.read("out.csv")[-1]["stamp"] == str(1709287200 + 599)


def test_a_time_in_milliseconds_becomes_seconds_but_a_counter_stays(ctl):
    ctl.write("ms.csv", [[t, *row] for t, row in enumerate(ROWS)], "t [ms],u,y")
    assert ctl.json("identify", "ms.csv", *SPEC, "--set", "time=t")["period"] == pytest.approx(1e-3)
    ctl("identify", "ms.csv", *SPEC, "--set", "counter=t", "--out", "out.csv")
    assert ctl.read("out.csv")[-1]["t"] == "599"


def test_a_binary_file_is_named_as_such(ctl):
    assert "not text" in ctl("identify", BUILD / "narxctl", *SPEC, status=1).stderr


def test_separate_runs_share_a_model_but_no_lags(ctl):
    for options, predicted in (([], True), (["--new-run"], False)):
        ctl("identify", "run.csv", "run.csv", *SPEC, "--out", "out.csv", *options)
        out = ctl.read("out.csv")
        assert bool(out[600]["y_pred"]) == predicted
        assert abs(float(out[605]["y_resid"])) < 0.1


def test_later_settings_override_earlier_ones(ctl):
    (ctl.folder / "spec.yaml").write_text(
        "inputs: u\noutputs: [2]\nlags: {na: 5, nc: 1}\nmodel: {hidden: [3]}\nahead: 4\n")
    status = ctl.json("identify", "run.csv", "--set", "lags.nk=0", "--spec", "spec.yaml",
                      "--lags", "1,2,3", "--set", "model={bypass: false}", "--out", "out.csv")
    assert status["lags"] == {"na": {"y": 1}, "nb": {"u": 2}, "nk": {"u": 0}, "nc": {"y": 1}}
    assert {"hidden": [3], "bypass": False}.items() <= status["settings"]["model"].items()
    assert ctl.read("out.csv")[-1]["y_ahead"]


def test_a_bad_setting_in_a_file_is_located(ctl):
    (ctl.folder / "spec.yaml").write_text("outputs: [y]\nlearner:\n  method: rep\n")
    message = ctl("identify", "run.csv", "--spec", "spec.yaml", status=1).stderr
    assert "spec.yaml:3:" in message and "rpe" in message


def test_out_never_destroys_what_is_read_or_an_earlier_result(ctl):
    (ctl.folder / "link.csv").symlink_to("run.csv")
    for out in ("run.csv", "link.csv"):
        assert "overwrite" in ctl("identify", "run.csv", *SPEC, "--out", out, status=2).stderr
    ctl.shell("! narxctl identify - --outputs y --out run.csv < run.csv")
    ctl("identify", ctl.write("other.csv", ROWS), "--outputs", "z", "--out", "run.csv", status=1)
    assert ctl.bytes("run.csv").decode() == table(ROWS)


def test_a_full_disk_is_an_error(ctl):
    assert "No space" in ctl("identify", "run.csv", *SPEC, "--out", "/dev/full", status=1).stderr


def test_a_name_like_a_formula_stays_text(ctl):
    ctl.write("odd.csv", ROWS, 'u,"=SUM(A1,""x"")"')
    ctl("identify", "odd.csv", "--outputs", 2, "--out", "out.csv")
    assert list(ctl.read("out.csv")[0])[1:3] == ['\'=SUM(A1,"x")', '\'=SUM(A1,"x")_pred']


def test_ctrl_c_still_gives_the_summary(ctl):
    with ctl.start("identify", "-", *SPEC, "--out", "out.csv", start_new_session=True) as process:
        process.stdin.write(table(ROWS) + "0.5,0.2")
        process.stdin.flush()
        wait_until(lambda: (ctl.folder / "out.csv").exists() and len(ctl.read("out.csv")) == 600)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE_S) == -signal.SIGINT
        assert "600 samples" in process.stdout.read()


def test_long_work_shows_progress_on_a_terminal_only(ctl):
    terminal, line = pty.openpty()
    with ctl.start("identify", "-", *SPEC, stderr=line) as process:
        process.stdin.write("u,y\n")
        os.set_blocking(terminal, False)

        def shown():
            process.stdin.write("1,2\n")
            process.stdin.flush()
            try:
                return b"samples" in os.read(terminal, 4096)
            except BlockingIOError:
                return False
        wait_until(shown)
    os.close(terminal)
    os.close(line)
    assert ctl("identify", "run.csv", *SPEC).stderr == ""


@pytest.mark.unsanitized
def test_a_long_stream_needs_little_memory(ctl):
    def peak_kb(rows):
        for _ in range(rows // len(ROWS)):
            process.stdin.write(block)
        with open(f"/proc/{process.pid}/status") as status:
            return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
    block = table(ROWS, None)
    with ctl.start("identify", "-", "--outputs", 2, "--lags", "1,0,0", "--out", "/dev/null",
                   "--set", "model.family=linear") as process:
        assert -peak_kb(300_000) + peak_kb(900_000) < 8000
        assert "1,200,000 samples" in process.communicate(timeout=PATIENCE_S)[0]


def test_a_copy_elsewhere_finds_its_daemon(ctl):
    ctl.shell(f"mkdir bin; cp {BUILD}/narxctl {BUILD}/narxd bin; ln -s bin/narxctl linked")
    assert "600 samples" in ctl.shell("PATH= ./linked identify run.csv --outputs y")


def test_simulate_follows_the_papers_equations(ctl):
    plants = {"S1": lambda u, y: 0.8 * y + 0.4 * (u + u**2 + u**3),
              "S2": lambda u, y: 0.4 * y**2 + 0.2 * u + 0.6 * u**2,
              "S3": lambda u, y: 0.8 * y + 0.5 * u**2 * y + u**3}
    for name, plant in plants.items():
        ctl("simulate", name, "--samples", 200, "--out", "plant.csv")
        rows = [(float(row["u"]), float(row["y"])) for row in ctl.read("plant.csv")]
        assert len(rows) == 200
        assert [y for _, y in rows[1:]] == pytest.approx([plant(*row) for row in rows[:-1]])
    records = [ctl("simulate", "engine", "--seed", seed).stdout for seed in (1, 1, 2)]
    assert records[0] == records[1] != records[2]


@pytest.mark.parametrize("words, status, message", [
    ("", 2, "Usage:"),
    ("identfy", 2, 'did you mean "identify"'),
    ("identify --outputs y", 2, "FILE is missing"),
    ("identify run.csv --outptus y", 2, "did you mean --outputs"),
    ("identify run.csv --outputs", 2, "needs a value"),
    ("identify run.csv --outputs y --lags 1,2", 2, "NA,NB,NK"),
    ("identify run.csv --outputs y --set seed", 2, "KEY=YAML"),
    ("identify run.csv --outputs y --out - --json", 2, "cannot share"),
    ("identify run.csv --outputs y --decimal dot", 2, "point, comma"),
    ("identify run.csv --outputs y --set learner.metod=rpe", 1, "method"),
    ("identify run.csv --outputs speed", 1, 'the columns are "u", "y"'),
    ("identify absent.csv --outputs y", 1, "absent.csv: No such file"),
    ("identify . --outputs y", 1, "Is a directory"),
    ("simulate S4", 2, "S1, S2, S3, engine"),
    ("simulate S1 --samples 1.5", 2, "whole number"),
    ("status a b", 2, "one argument too many"),
    ("status", 1, "is narxd running?"),
])
def test_a_mistake_names_its_cause(ctl, words, status, message):
    done = ctl(*words.split(), status=status)
    assert message in done.stderr and done.stdout == ""


def test_a_passed_test_is_within_its_limit(ctl):
    ctl("simulate", "engine", "--samples", 1000, "--out", "engine.csv")
    status = ctl.json("identify", "engine.csv", "--inputs", "rack", "--outputs", "speed")
    passed = [test for test in status["outputs"]["speed"]["tests"]
              if test["applicable"] and test["passed"]]
    assert passed
    for test in passed:
        past = [abs(value) for lag, value in zip(test["lags"], test["values"]) if lag > 0]
        assert max(past) <= test["limit"], test["test"]
