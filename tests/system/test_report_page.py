"""Reports, in a real browser and on paper."""

import itertools
import random
import re
import subprocess
from xml.etree import ElementTree

import pytest

from browser import browser_fixture, running_browser_fixture  # noqa: F401
from harness import plant_rows
from narxctl import SPEC, Narxctl

pytestmark = pytest.mark.unsanitized

LINEAR = ["--set", "model.family=linear"]
LIVE_WORDS = re.compile(r"\byet\b|\bstill\b|resume learning|\bago\b")


@pytest.fixture
def ctl(tmp_path):
    return Narxctl(tmp_path)


@pytest.fixture
def report(browser, ctl):
    """Runs narxctl, opens its report, and returns what narxctl printed."""
    def run(*words):
        printed = ctl(*words, "--report", "report.html").stdout
        browser.visit((ctl.folder / "report.html").as_uri())
        browser.settle()
        assert not LIVE_WORDS.search(browser.texts("main")[0])
        return printed
    return run


def number(text):
    return float(text.replace("−", "-").replace(",", "").rstrip("%"))


def assert_same_table(browser, printed, labels):
    rows = browser.run("""return [...document.querySelectorAll(".trust tbody tr")]
        .map((row) => [...row.cells].map((cell) => cell.textContent).filter(Boolean))""")
    assert {label for label, *_ in rows} == set(labels)
    for label, *cells in rows:
        theirs = re.search(f"{label}(.*)", printed)[1].split()
        assert [number(cell) for cell in cells] == [number(cell) for cell in theirs]


def test_a_long_record_has_narxctls_figures_and_is_read_row_by_row_by_key(browser, ctl, report):
    rows = [[u, round(101327 + 20 * y, 1)] for u, y in plant_rows(1000)] * 100
    header = "<!--<script>,</script><u> (Pa)"
    printed = report("identify", ctl.write("<u>run.csv", rows, header), "--inputs", 1, "--outputs",
                     2, *SPEC[-2:], *LINEAR, "--set", "period=0.5")
    assert_same_table(browser, printed, ["This model", "A linear model", "The last value"])
    assert "Last 1,000 samples" in browser.texts(".trust .scores")[0]
    assert browser.texts(".findings td")[0] in " ".join(printed.split())
    assert browser.texts("h1") == ["<u>run.csv"] and browser.texts("u") == []
    assert browser.texts(".output .title") == ["</script><u> (Pa)"]
    assert browser.in_view() == [0, 99_999]

    browser.enter(".toolbar input", "32,000")
    browser.wait_for(".moment", "Sample 32,000 · 16,000 s")
    for _ in range(10):
        if browser.run("return document.activeElement.matches('.strips')"):
            break
        browser.press("TAB")
    browser.press("ARROW_RIGHT")
    spoken = browser.wait_for("[role=status]", "Sample 32,001")
    assert f"measured {rows[32_001][1]:,.10g}," in spoken


def test_a_test_has_narxctls_figures_its_free_runs_error_and_its_origin(browser, ctl, report):
    test = [[u, -y] for u, y in plant_rows(300, seed=2)]
    printed = report("fit", ctl.write("run.csv", plant_rows(400), "u,y (V)"), *SPEC, *LINEAR,
                     "--test", ctl.write("test.csv", test, "u,y (mV)"), "--out", "out.csv")
    assert_same_table(browser, printed, ["Test record", "Fitted rows", "Held-out rows"])
    assert number(browser.texts(".trust tbody tr:first-child .fit")[0]) < 0
    assert browser.texts(".findings td")[0] in " ".join(printed.split())
    browser.wait_for(".caution", "y is in mV in test.csv, but in V")
    assert browser.texts(".output .title") == ["ymV (model: V)"]

    browser.enter(".toolbar input", "123")
    browser.wait_for(".moment", "Sample 123")
    row = ctl.read("out.csv")[123]
    assert number(browser.texts(".simulation .key b")[0]) == pytest.approx(
        float(row["y"]) - float(row["y_sim"]), rel=1e-4)

    browser.click("summary")
    (origin,) = browser.texts(".origin")
    for fact in ("Test of a fitted model", "narxctl fit run.csv --inputs u", "run.csv: fitted, 400",
                 "test.csv: tested on, 300", ctl("--version").stdout.split()[1], "fit.effort=",
                 "model.family=linear"):
        assert fact in origin
    assert re.search(r"Made20\d\d-\d\d-\d\d \d\d:\d\d:\d\d GMT", origin)


def test_a_fit_that_runs_away_is_not_green(browser, ctl, report):
    rng, rows, y = random.Random(1), [], 0.0
    for _ in range(600):
        u = -0.6 * y + rng.uniform(-1, 1)
        rows.append([u, y])
        y = 1.1 * y + u + rng.gauss(0, 0.01)
    printed = report("fit", ctl.write("run.csv", rows), *SPEC[:4], "--lags", "1,1,1", *LINEAR,
                     "--set", "fit.objective=one-step")
    caution = re.search(r"Caution (.*? ahead)", " ".join(printed.split()))[1]
    assert caution in browser.texts(".caution")[0] and browser.texts(".trust.adequate") == []
    assert browser.texts(".kind") == ["Fit, with no separate test"]


def test_a_fit_that_fails_early_in_its_test_record_is_not_green(browser, ctl, report):
    test = [[u, y * (t >= 700)] for t, (u, y) in enumerate(plant_rows(2000, seed=2))]
    report("fit", ctl.write("run.csv", plant_rows(400)), *SPEC, *LINEAR,
           "--test", ctl.write("test.csv", test))
    browser.wait_for(".caution", "far worse than the fitted rows")
    assert browser.texts(".trust.adequate") == []


def test_a_short_decimated_record_says_so(browser, ctl, report):
    report("identify", ctl.write("run.csv", plant_rows(40)), *SPEC, "--set", "decimate=4")
    browser.wait_for(".advice", "the record ended before there was a model")
    browser.wait_for(".origin", "one sample for every 4 rows")


def test_every_gap_empty_cell_and_spike_is_marked_on_its_own_channel(browser, ctl, report):
    rows = [[t + 3 * (t // 110), u, y] for t, (u, y) in enumerate(plant_rows(11_000))]
    rows[3350][1], rows[7750][2] = -9999, None
    for row in rows[8050::110]:
        row[2] = 9999
    report("identify", ctl.write("run.csv", rows, "n,u,y"), *SPEC, *LINEAR, "--set", "counter=n")
    browser.run("document.querySelector('.events div > button').click()")
    assert browser.texts(".events b").count("gap") == 99
    assert browser.inked(".strip.output", "spike")[0] == pytest.approx(8050 / len(rows), abs=0.005)
    assert all(abs(number(text)) < 3 for text in browser.texts(".output .dygraph-axis-label-y"))
    for plot, ink, row in ((".input", "spike", 3350), (".output", "missing", 7750)):
        places = browser.inked(".strip" + plot, ink)
        assert [places[0], places[-1]] == pytest.approx([row / len(rows)] * 2, abs=0.005)
    assert browser.inked(".strip.input", "missing") == []
    browser.click(".events button", "gap")
    browser.wait_for(".moment", "Sample 110 · n 113")
    browser.wait_for(".output .marks", "gap")


def boxes(page, tag):
    return {tuple(int(each.get(side)) for side in ("left", "top", "width", "height"))
            for each in page.iter(tag)}


def overlap(one, other):
    return all(min(one[i] + one[i + 2], other[i] + other[i + 2]) - max(one[i], other[i]) > 2
               for i in (0, 1))


def test_on_a4_every_output_and_event_is_printed_whole(browser, ctl, report):
    outputs = ["first", "second", "third", "fourth"]
    rows = [[t + 3 * (t // 110), u, y, 2 * y, -y, y + 5]
            for t, (u, y) in enumerate(plant_rows(1700))]
    report("identify", ctl.write("run.csv", rows, ",".join(["n", "u", *outputs])), "--inputs", "u",
           "--outputs", ",".join(outputs), "--lags", "1,1,1", *LINEAR, "--set", "counter=n")
    events = browser.texts(".events li")
    browser.enter(".toolbar input", "100")
    browser.print_a4(ctl.folder / "report.pdf")
    subprocess.run(["pdftohtml", "-xml", "-q", "report.pdf", "paper"], cwd=ctl.folder, check=True)
    pages = list(ElementTree.parse(ctl.folder / "paper.xml").iter("page"))

    wide_plots = 0
    for page in pages:
        width, height = int(page.get("width")), int(page.get("height"))
        plots = boxes(page, "image")
        for left, top, across, down in plots | boxes(page, "text"):
            assert 0.04 * width < left and left + across < 0.96 * width
            assert 0.03 * height < top and top + down < 0.97 * height
        assert not any(overlap(*pair) for pair in itertools.combinations(plots, 2))
        wide_plots += sum(across > 0.75 * width for _, _, across, _ in plots)
    assert wide_plots == 3 * len(outputs)
    text = " ".join("".join(line.itertext()) for page in pages for line in page.iter("text"))
    assert text.count("Samples 0 to 1,699") == text.count("Correlation tests") == len(outputs)
    assert len(re.findall(r"sample\s+\d", text.split("Events")[1])) == len(events) >= 15
