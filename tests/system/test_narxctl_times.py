"""A record gives the same results however its rows are ordered, stamped or tagged."""

import gzip
import json
import random
import time

import pytest

from binary_files import workbook
from harness import PATIENCE_S, plant_rows, wait_until
from narxctl import Narxctl, table

ROWS = [[round(value, 4) for value in row] for row in plant_rows(120)]
CHEAP = ["--inputs", "u", "--outputs", "y", "--lags", "1,1,1", "--set", "preset=textbook",
         "--set", "model.family=linear"]
START = 1715677200


@pytest.fixture
def ctl(tmp_path):
    return Narxctl(tmp_path)


def date(seconds, form="%Y-%m-%d %H:%M:%S"):
    return time.strftime(form, time.gmtime(START + seconds))


def stamped(stamp, rows=ROWS):
    return [[stamp(t), *row] for t, row in enumerate(rows)]


def tagged(rows):
    return [[stamp, tag, value] for stamp, *row in rows for tag, value in zip("uy", row)
            if value is not None]


def identify(ctl, rows, header, *options):
    """Returns the status, the columns of --out, and the notes."""
    done = ctl("identify", ctl.write("in.csv", rows, header), *CHEAP, "--out", "out.csv", "--json",
               *options)
    out = ctl.read("out.csv")
    return json.loads(done.stdout), {key: [row[key] for row in out] for key in out[0]}, done.stderr


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return identify(Narxctl(tmp_path_factory.mktemp("plain")), ROWS, "u,y")[1]["y_pred"]


def jitter(entries):
    rng = random.Random(1)
    return [[t + (tag == "y") / 4 + rng.uniform(0, 0.2), tag, value] for t, tag, value in entries]


DATED = stamped(date)
FORMS = {
    "newest first": (DATED[::-1], "time,u,y", 1),
    "newest first past midnight": (stamped(lambda t: date(600 * t, "%T"))[::-1], "time,u,y", 600),
    "Unix ns": (stamped(lambda t: (START + 2 * t) * 10**9), "time,u,y", 2),
    "whole seconds": (stamped(lambda t: date((t + 3) // 10))[::-1], "time,u,y", 0.1),
    "three digits": (stamped(lambda t: f"{0.95 + t / 1000:.3g}"), "time (s),u,y", 0.001),
    "steps of 1 and 2": (stamped(lambda t: round(1.5 * t)), "time [ms],u,y", 0.0015),
    "long, newest first": (tagged(DATED)[::-1], "time,tag,value", 1),
    "long, rounded": (tagged(stamped(lambda t: date(t // 4))), "time,tag,value", 0.25),
    "long, staggered": (jitter(tagged(stamped(int))), "time (s),tag,value", 1),
}


@pytest.mark.parametrize("options", [[], ["--time", "time"]], ids=["unnamed", "named"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_plain_records_predictions(ctl, plain, form, options):
    rows, header, period = FORMS[form]
    status, out, _ = identify(ctl, rows, header, *options)
    assert out["y_pred"] == plain
    assert status["period"] == pytest.approx(period, rel=0.02)


def test_rounded_stamps_keep_equal_rows_and_show_a_gap(ctl):
    rows = stamped(lambda t: (t + 50 * (t >= 60)) // 10, [[1, 2]] * 120)
    status, out, _ = identify(ctl, rows, "t,u,y", "--time", "t")
    assert (status["counts"]["gaps"], status["counts"]["lost"]) == (1, 50)
    assert [10 * float(t) for t in out["t"]] == pytest.approx([*range(60), *range(110, 170)])


def test_a_row_that_comes_twice_is_a_repeat_and_no_rounding(ctl, plain):
    status, out, _ = identify(ctl, DATED[:50] + DATED[49:], "time,u,y", "--time", "time")
    assert (out["y_pred"], status["counts"]["duplicates"]) == (plain, 1)


def test_one_slip_of_the_clock_changes_no_stamp(ctl):
    stamps = [t - (t >= 50) for t in range(120)]
    out = identify(ctl, stamped(stamps.__getitem__), "t,u,y", "--time", "t")[1]
    assert [int(t) for t in out["t"]] == stamps


def test_even_times_stay_near_their_stamps_when_the_rate_changes(ctl):
    stamps = [t // 8 if t < 240 else 30 + (t - 240) // 4 for t in range(480)]
    out = identify(ctl, stamped(stamps.__getitem__, ROWS * 4), "t,u,y", "--time", "t")[1]
    assert [float(t) for t in out["t"]] == pytest.approx(stamps, abs=3.5)


def test_text_inside_a_record_that_is_newest_first_stays_in_its_place(ctl):
    rows = DATED[:70] + [["paused"]] + DATED[70:]
    assert identify(ctl, rows[::-1], "time,u,y")[1] == identify(ctl, rows, "time,u,y")[1]


@pytest.mark.parametrize("stamp, unit, period, note", [
    (lambda t: 7000000 + 10000 * t, "us", 0.01, "a period of 10000 s; if it is in another unit"),
    (lambda t: 10 * t, "ms", 0.01, "taken as seconds, which gives a period of 10 s"),
    (lambda t: 45426.375 + t / 1440, "d", 60, "if it is in days, give --time-unit")])
def test_a_time_with_no_unit_is_pointed_out_and_can_be_given_one(ctl, stamp, unit, period, note):
    assert note in identify(ctl, stamped(stamp), "time,u,y", "--time", "time")[2]
    status, _, notes = identify(ctl, stamped(stamp), "time,u,y")
    assert not status.get("period") and '"time" looks like the time' in notes
    status, _, notes = identify(ctl, stamped(stamp), "time,u,y", "--time", 1, "--time-unit", unit)
    assert (status["period"], notes) == (pytest.approx(period), "")


def test_a_given_period_stands(ctl):
    assert identify(ctl, DATED, "time,u,y", "--set", "period=7")[0]["period"] == 7


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_lost_rows_count_whether_or_not_the_time_is_named(ctl, share):
    rng = random.Random(1)
    rows = [row for row in stamped(int, ROWS * 20) if row[0] < 10 or rng.random() > share]
    status, out, notes = identify(ctl, rows, "time (s),u,y")
    named, named_out, _ = identify(ctl, rows, "time (s),u,y", "--time", "time")
    assert out["y_pred"] == named_out["y_pred"] and "give --even" in notes
    assert status["counts"]["lost"] == named["counts"]["lost"] == rows[-1][0] + 1 - len(rows)
    assert status["period"] == named["period"] == 1
    assert identify(ctl, rows, "time (s),u,y", "--even")[1] == identify(
        ctl, [row[1:] for row in rows], "u,y")[1]


def test_feed_notices_lost_rows_and_a_restart(tmp_path, new_daemon):
    ctl = Narxctl(tmp_path, new_daemon().start())
    rows = DATED[:50] + DATED[53:] + DATED[:20]
    for name, options in (("plain", []), ("timed", ["--time", "time"])):
        ctl("open", name, *CHEAP, *options)
        ctl("feed", name, ctl.write("in.csv", rows, "time,u,y"), "--out", f"{name}.csv")
    assert ctl.json("status", "plain")["counts"]["lost"] == 3
    assert [row["y_pred"] for row in ctl.read("plain.csv")] == [
        row["y_pred"] for row in ctl.read("timed.csv")]


@pytest.mark.parametrize("options", [[], ["--time", "time"]], ids=["unnamed", "named"])
@pytest.mark.parametrize("late", [lambda t, rng: 3 - t % 4 + rng.uniform(0, 0.001),
                                  lambda t, rng: rng.uniform(0, 0.999)], ids=["bursts", "jitter"])
def test_rows_stamped_as_they_arrived_are_even(ctl, late, options):
    rng, count = random.Random(1), 140 * len(ROWS)  # a little over one block
    stamps = sorted(t + 500 * (t >= 9000) + late(t, rng) for t in range(count))
    rows = stamped(stamps.__getitem__, ROWS * 140)
    status = ctl.json("identify", ctl.write("in.csv", rows, "time (s),u,y"), *CHEAP, *options)
    assert status["period"] == pytest.approx(1, rel=0.002) and status["samples"] == count
    assert (status["counts"]["gaps"], status["counts"]["lost"]) == (1, pytest.approx(500, abs=4))


@pytest.mark.parametrize("options", [[], ["--time", "time"]], ids=["unnamed", "named"])
def test_a_slow_input_holds_its_value_and_an_output_is_missing(ctl, options):
    rows = [[stamp, u if t % 5 == 0 else None, None if 40 <= t < 52 else y]
            for t, (stamp, u, y) in enumerate(DATED)]
    blocks = sorted(tagged(rows), key=lambda entry: entry[1])
    rows = [[stamp, DATED[t - t % 5][1], y] for t, (stamp, _, y) in enumerate(rows)]
    # Where no tag has a value, a stamp shows that time has passed, or else an empty row.
    wide = [row for t, row in enumerate(rows) if not options or t % 5 == 0 or row[2] is not None]
    assert identify(ctl, blocks, "time,tag,value", *options)[1] == identify(
        ctl, wide, "time,u,y", *options)[1]


def step_test(count):
    """Rows of a plant with a gain of 0.8, whose input is steady for long and uneven times."""
    rng, u, y = random.Random(1), 50, 40
    for t in range(count):
        u = rng.randrange(10, 90) if rng.random() < 0.03 else u
        yield [t, u, round(y + rng.gauss(0, 0.05), 3)]
        y += (0.8 * u - y) / 10


def on_change(entries, deadband=0):
    last = {}
    for stamp, tag, value in entries:
        if tag not in last or abs(value - last[tag]) > deadband * (tag == "y"):
            last[tag] = value
            yield [stamp, tag, value]


@pytest.mark.parametrize("rows", [list(step_test(400)), stamped(int, [[1, y] for _, y in ROWS])],
                         ids=["steps", "one value"])
def test_an_input_logged_on_change_holds_from_before_the_first_output(ctl, rows):
    entries = [entry for entry in on_change(tagged(rows)) if entry[1] == "u"]
    entries[0][0] = -5000
    entries += [[t, "y", y] for t, _, y in rows] + [[900, "u", 1]] * (len(entries) > 1)
    assert identify(ctl, entries, "t,tag,value", "--time", "t")[1] == identify(
        ctl, rows, "t,u,y", "--time", "t")[1]


def test_an_input_is_missing_where_it_is_bad_or_has_dropped_out(ctl):
    rows = [[t, None if 40 <= t < 70 or t == 90 else u, y] for t, u, y in stamped(int)]
    entries = [[*entry, "Good"] for entry in tagged(rows)] + [[90, "u", 0, "Bad"]]
    assert identify(ctl, entries, "t,tag,value,quality")[1] == identify(ctl, rows, "t,u,y")[1]


def test_an_output_with_a_deadband_keeps_its_times(ctl):
    entries = list(on_change(tagged(step_test(600)), deadband=1.5))
    out = identify(ctl, entries, "t,tag,value", "--time", "t")[1]
    assert [float(t) for t in out["t"]] == list(range(len(out["t"])))
    assert [[int(t), "y", float(y)] for t, y in zip(out["t"], out["y"]) if y] == [
        entry for entry in entries if entry[1] == "y"]


def test_an_uneven_time_that_is_not_named_gives_no_period(ctl):
    rng = random.Random(1)
    stamps = sorted(rng.uniform(0, 1200) for _ in range(1200))
    status, _, notes = identify(ctl, stamped(stamps.__getitem__, ROWS * 10), "time (s),u,y")
    assert not status.get("period") and "too uneven" in notes


AUTUMN = stamped(lambda t: date(120 * t - 3600 * (t >= 60)))


@pytest.mark.parametrize("rows, header", [
    (tagged(AUTUMN), "time,tag,value"), (tagged(AUTUMN)[::-1], "time,tag,value"),
    (sorted(tagged(AUTUMN)), "time,tag,value"), (sorted(AUTUMN), "time,u,y"),
    (tagged(stamped(lambda t: t % 60 + t / 1000)), "time,tag,value")])
def test_times_that_come_twice_are_not_sorted_into_one(ctl, rows, header):
    done = ctl("identify", ctl.write("in.csv", rows, header), *CHEAP, status=1)
    assert "the same times come twice" in done.stderr


@pytest.mark.parametrize("rows, header", [
    (AUTUMN, "time,u,y"),
    (tagged(DATED[:70] + DATED[40:]), "time,tag,value"),
    (tagged(DATED[:30] + DATED[50:80] + DATED[30:50] + DATED[80:]), "time,tag,value"),
    (sorted(tagged(stamped(lambda t: date(53940 + t, "%T"))), key=lambda entry: entry[1]),
     "time,tag,value"),
    (stamped(lambda t: START + 2 * t)[::-1], "created,u,y"),
    (stamped(int)[::-1], "No.,u,y"),
    (stamped(lambda t: date(7 * 86400 * t, "%m/%d/%Y")), "Date,u,y"),
    ([[t, 500 - 2 * t, *row] for t, row in enumerate(ROWS)], "Record,remaining,u,y")],
    ids=["autumn", "overlap", "backfill", "blocks past midnight", "Unix", "number", "weekly",
         "countdown"])
def test_the_order_of_rows_is_found(ctl, plain, rows, header):
    assert identify(ctl, rows, header, "--even")[1]["y_pred"] == plain


@pytest.mark.parametrize("header", ["k,u,y", "Time left (s),u,y"])
def test_a_column_that_may_count_down_is_not_guessed_at(ctl, plain, header):
    rows = stamped(lambda t: 500 - 2 * t)
    done = ctl("identify", ctl.write("in.csv", rows, header), *CHEAP, status=1)
    assert "--order to newest-first" in done.stderr
    assert identify(ctl, rows, header, "--order", "oldest-first")[1]["y_pred"] == plain
    rows = stamped(lambda t: 2 * t)[::-1]
    assert identify(ctl, rows, header, "--order", "newest-first")[1]["y_pred"] == plain


def test_dated_rows_in_no_order_are_refused(ctl):
    ctl.write("in.csv", sorted(DATED, key=lambda row: row[2]), "time,u,y")
    assert "is out of order" in ctl("identify", "in.csv", *CHEAP, status=1).stderr


@pytest.mark.parametrize("day, name", [(45426, "Time"), (45426, "Date"), (20240514, "Time")])
def test_dates_in_numbers_join_their_times(ctl, day, name):
    rows = [[day + 2 * (t >= 60), date(t, "%T"), *row] for t, row in enumerate(ROWS)]
    times = identify(ctl, rows, "Date,Time,u,y", "--time", name)[1][name]
    assert [float(times[0]), float(times[-1])] == [START, START + 2 * 86400 + 119]


def test_a_column_that_rises_evenly_is_offered_as_the_time(ctl):
    [seen] = ctl.json("columns", ctl.write("in.csv", stamped(lambda t: 2 * t), "a,u,y"))["tables"]
    assert seen["time"]["name"] == "a" and "--inputs u --outputs y" in seen["command"]


@pytest.mark.parametrize("order", ["newest first", "shuffled"])
def test_more_rows_than_memory_holds_come_in_order(ctl, order):
    rows = [[t, t % 7, t] for t in range(20_000)]
    entries = tagged(rows)
    random.Random(1).shuffle(entries)
    rows, header = (entries, "t,tag,value") if order == "shuffled" else (rows[::-1], "t,u,y")
    done = ctl("identify", "-", *CHEAP, "--out", "-", text=table(rows, header))
    assert [int(line.split(",")[1]) for line in done.stdout.split()[1:]] == list(range(20_000))


def test_a_live_pipe_with_a_time_is_not_held_up(ctl):
    with ctl.start("identify", "-", *CHEAP, "--out", "out.csv") as process:
        process.stdin.write(table(DATED, "time,u,y"))
        process.stdin.flush()
        wait_until(lambda: (ctl.folder / "out.csv").exists() and len(ctl.read("out.csv")) == 120)
        assert "120 samples" in process.communicate(timeout=PATIENCE_S)[0]


def test_bursts_on_a_live_pipe_are_no_losses(ctl, plain):
    rows = stamped(lambda t: t // 20 * 20 + t % 20 / 1000)
    with ctl.start("identify", "-", *CHEAP, "--out", "out.csv") as process:
        for end in range(20, 121, 20):
            process.stdin.write(table(rows[end - 20:end], "time,u,y" if end == 20 else None))
            process.stdin.flush()
            wait_until(lambda: (ctl.folder / "out.csv").exists()
                       and len(ctl.read("out.csv")) == end)
        process.communicate(timeout=PATIENCE_S)
    assert [row["y_pred"] for row in ctl.read("out.csv")] == plain


def test_feed_and_forecast_read_long_form(tmp_path, new_daemon, plain):
    ctl = Narxctl(tmp_path, new_daemon().start())
    ctl("open", "rig", *CHEAP, "--time", "time")
    ctl.write("long.csv", tagged(DATED), "_time,_field,_value")
    ctl("feed", "rig", "long.csv", "--out", "out.csv")
    assert [row["y_pred"] for row in ctl.read("out.csv")] == plain
    ctl.write("long.csv", [[t, "u", 1 + t // 6] for t in (0, 1, 2, 3, 6)], "time,tag,value")
    ctl.write("wide.csv", [[1]] * 6 + [[2]], "u")
    assert ctl.json("forecast", "rig", "long.csv") == ctl.json("forecast", "rig", "wide.csv")


@pytest.mark.unsanitized
def test_fit_takes_all_rows_of_a_packed_file(ctl):
    (ctl.folder / "run.gz").write_bytes(gzip.compress(table(ROWS * 700).encode()))
    fitted = ctl.json("fit", "run.gz", *CHEAP, "--set", "fit.effort=0.001")["fit"]
    assert fitted["rows"] == 84_000


def test_columns_tells_names_units_ranges_and_gaps(ctl):
    rows = stamped(lambda t: date(5 * t + 60 * (t > 2)), [["on", "a", 1], [0, "b", None]] * 4)
    ctl.write("run.csv", rows[::-1], "Stamp,u (V),note,y")
    [seen] = ctl.json("columns", "run.csv")["tables"]
    assert (seen["rows"], seen["time"]) == (8, {
        "name": "Stamp", "position": 1, "unit_known": True, "first": START, "last": START + 95,
        "period": 5, "gaps": 1, "setbacks": 0, "newest_first": True})
    assert [each["holds"] for each in seen["columns"]] == ["times", "numbers", "text", "numbers"]
    assert {"unit": "V", "low": 0, "high": 1}.items() <= seen["columns"][1].items()
    assert seen["columns"][3]["missing"] == 4


def test_columns_lists_sheets_and_tags(ctl):
    entries = [entry for t, entry in enumerate(tagged(stamped(int))) if t % 2 or t % 6 == 0]
    (ctl.folder / "run.xlsx").write_bytes(
        workbook({"Notes": [["By hand"]], "Run 1": [["time (s)", "tag", "value"], *entries]}))
    notes, run = ctl.json("columns", "run.xlsx")["tables"]
    assert "no rows of numbers" in notes["error"]
    assert [(tag["name"], tag["period"]) for tag in run["columns"]] == [("u", 3), ("y", 1)]
    assert "120 samples" in ctl.shell(run["command"])


def test_a_newcomer_gets_a_command_that_a_shell_takes_as_text(ctl):
    name = ctl.write("-a b'\t$(touch hit).csv", [[*row, row[1]] for row in DATED],
                     "time,\"it's, `touch hit`\",y,y")
    done = ctl("identify", "--", name, status=2)
    assert "Period  1 s, with 0 gaps" in done.stderr and "give --outputs" in done.stderr
    [command] = [line for line in done.stderr.splitlines() if line.startswith("  narxctl identify")]
    status = json.loads(ctl.shell(command + " --json"))
    assert list(status["inputs"]) == ["it's, `touch hit`", "y"] and status["period"] == 1
    assert not (ctl.folder / "hit").exists()
