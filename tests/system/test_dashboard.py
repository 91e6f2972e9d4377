"""The dashboard and the report, in a real browser."""

import json
import math
import re

import pytest

from browser import Browser
from harness import SISO, pack, plant_rows, wait_until
from narxctl import SPEC, Narxctl
from web import HTTP

SESSION = "<img src=x onerror=alert(1)> & #%41"
INPUT, OUTPUT = "<!--<script>", '</script><u id="y">'
MARKUP = {"inputs": [INPUT], "outputs": [OUTPUT], "units": {OUTPUT: "<u>"}, "lags": SISO["lags"]}
TOO_SIMPLE = {**SISO, "lags": {"na": 0, "nb": 1, "nk": 1}}


@pytest.fixture(scope="module")
def chromium():
    started = Browser()
    yield started
    started.driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.faults()
    yield chromium
    chromium.driver.get("about:blank")


@pytest.fixture
def daemon(new_daemon):
    return new_daemon({**HTTP, "sessions": {"rig": TOO_SIMPLE}}).start()


@pytest.fixture
def ctl(tmp_path, daemon):
    return Narxctl(tmp_path, daemon)


def test_a_link_signs_in_and_names_that_look_like_markup_stay_text(browser, daemon, client, ctl):
    client.call("open", session=SESSION, settings=MARKUP)
    for name in (SESSION, "rig"):
        client.call("push", session=name, samples=plant_rows(2000))
    browser.driver.get(ctl("dashboard").stdout)
    browser.wait_for("td a", SESSION)
    assert browser.texts("tbody tr")[0].startswith("Inadequateriglearning")
    assert daemon.tokens()["write"] not in browser.driver.current_url + daemon.log
    assert browser.texts("img, u") == []

    browser.click("td a", SESSION)
    wait_until(lambda: browser.points(".strip-output path.predicted") == 300)
    assert browser.texts("h1") == [SESSION]
    assert browser.texts(".strip h3") == [OUTPUT, "Residual", INPUT]
    assert len(browser.texts("figure")) == 5 and browser.texts("img, u") == []
    wait_until(lambda: browser.points(".history path.predicted") > 100)
    browser.wait_for(".events li", "the first model is ready")

    loaded = browser.run("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert all(url.startswith(f"http://{daemon.tokens()['http']}/") for url in loaded)
    assert browser.faults() == []


def test_a_poor_model_shows_its_verdict_advice_and_failed_test(browser, client, ctl):
    client.call("push", session="rig", samples=plant_rows(2000))
    output = client.call("status", session="rig")["outputs"]["y"]
    browser.driver.get(ctl("dashboard", "rig", "--read-only").stdout)
    browser.wait_for(".trust h2", "Model inadequate")
    assert browser.texts(".advice") == output["advice"]
    assert len(browser.texts("figure.inadequate")) == sum(not t["passed"] for t in output["tests"])
    wait_until(lambda: browser.points("path.failed") > 0)
    assert browser.texts(".actions button") == []

    backgrounds = []
    for scheme in ("dark", "light"):
        browser.prefer(scheme)
        backgrounds.append(browser.run("return getComputedStyle(document.body).backgroundColor"))
    browser.click("button.theme")
    assert browser.run("return getComputedStyle(document.body).backgroundColor") == backgrounds[0]
    assert backgrounds[0] != backgrounds[1] and browser.faults() == []


def test_the_buttons_freeze_checkpoint_reset_and_roll_back(browser, client, ctl):
    def act(label, *choice, verb):
        browser.click(".actions button", label)
        for text in choice:
            browser.click("dialog label", text)
        browser.click("dialog button", verb)
        wait_until(lambda: not browser.texts("dialog"))

    def state():
        return client.call("status", session="rig")["state"]

    client.call("push", session="rig", samples=plant_rows(500))
    browser.driver.get(ctl("dashboard", "rig").stdout)
    browser.click(".actions button", "Freeze")
    browser.wait_for(".heading .chip", "frozen")
    browser.click(".actions button", "Resume")
    browser.wait_for(".heading .chip", "learning")
    act("Checkpoint", verb="Save")
    act("Reset", "Start afresh", verb="Reset")
    assert state() == "warming_up"
    act("Roll back", "checkpoint 1", verb="Roll back")
    assert state() == "learning" and browser.faults() == []


def test_a_flood_is_drawn_by_the_pixel_and_keeps_its_one_spike(browser, client, ctl):
    rows = plant_rows(1000) * 99
    rows[50_000] = [0, 1000]
    browser.driver.get(ctl("dashboard", "rig").stdout)
    browser.click(".spans button", "100k")
    browser.wait_for(".spans [aria-pressed=true]", "100k")
    client.call("push", session="rig", samples=pack(rows))
    browser.wait_for(".strip-output text.y", "1000")
    wait_until(lambda: 1900 < browser.points("path.measured") < 2100)


def test_the_page_says_when_narxd_is_away_and_comes_back_by_itself(browser, daemon, ctl):
    browser.driver.get(ctl("dashboard", "rig").stdout)
    browser.wait_for(".link", "Live")
    address = daemon.tokens()["http"]
    daemon.kill()
    browser.wait_for(".notice", "No contact")
    assert browser.texts(".stale .trust")
    daemon.configure({"http": address})
    daemon.start().connect().call("push", session="rig", samples=plant_rows(200))
    wait_until(lambda: browser.points("path.measured") == 200)
    assert browser.texts(".notice, .stale") == []

    (daemon.state / "token").write_text("a-new-token-for-all")
    assert daemon.reload({"http": address})
    browser.wait_for(".sign-in", "the token is wrong")
    browser.driver.find_element("css selector", ".sign-in input").send_keys("a-new-token-for-all\n")
    browser.wait_for("h1", "rig")


def test_a_hidden_tab_gives_up_its_connection_and_catches_up(browser, client, ctl):
    first = browser.driver.current_window_handle
    browser.driver.get(ctl("dashboard", "rig").stdout)
    wait_until(lambda: client.counter("subscriptions") == 1)
    browser.driver.switch_to.new_window("tab")
    wait_until(lambda: client.counter("subscriptions") == 0)
    client.call("push", session="rig", samples=plant_rows(300))
    browser.driver.close()
    browser.driver.switch_to.window(first)
    wait_until(lambda: browser.points("path.measured") == 300)


def test_a_report_shows_the_same_views_with_no_daemon(browser, tmp_path):
    ctl = Narxctl(tmp_path)
    name = ctl.write("<u>run.csv", plant_rows(5000), header="<!--<script>,</script><u>")
    status = ctl.json("identify", tmp_path / name, "--inputs", 1, "--outputs", 2, *SPEC[-2:],
                      "--report", "report.html")
    assert str(tmp_path).encode() not in ctl.bytes("report.html")
    browser.driver.get((tmp_path / "report.html").as_uri())
    browser.wait_for(f".trust.{status['verdict']}")
    assert browser.texts("h1") == [name] and browser.texts("u") == []
    assert browser.texts(".strip h3") == ["</script><u>", "Residual", "<!--<script>"]
    wait_until(lambda: browser.points("path.measured") == 2 * 1250)
    browser.click("button", "Last 300")
    wait_until(lambda: browser.points("path.measured") == 300)
    assert len(browser.texts("figure")) == 5 and browser.faults() == []


def test_a_fits_report_adds_the_free_run_on_the_test_record(browser, tmp_path):
    ctl = Narxctl(tmp_path)
    tried = ctl.json("fit", ctl.write("run.csv", plant_rows(400)), *SPEC, "--report", "fit.html",
                     "--test", ctl.write("test.csv", plant_rows(200, seed=2)), "--warmup", 10,
                     "--set", "model.family=linear")
    browser.driver.get((tmp_path / "fit.html").as_uri())
    wait_until(lambda: browser.points("path.simulated") == 190)
    shown = float(browser.texts(".comparison tbody tr:first-child b")[-1].rstrip("%"))
    assert shown == pytest.approx(100 * tried["test"]["outputs"]["y"]["simulation"]["fit"], abs=0.1)
    assert browser.texts("h1") == ["test.csv"] and browser.faults() == []


@pytest.mark.parametrize("count", [20, 2049, 9001])
def test_a_reports_points_cover_each_row_once(tmp_path, count):
    ctl = Narxctl(tmp_path)
    ctl("identify", ctl.write("run.csv", plant_rows(count, seed=count)), *SPEC,
        "--report", "report.html", "--out", "out.csv")
    data = json.loads(re.search(rb'id="report">(.*?)</script>', ctl.bytes("report.html"))[1])
    rows, whole, errors = ctl.read("out.csv"), data["whole"], data["errors"]
    runs = [[float(row["y"]) for row in rows[first:first + whole["step"]]]
            for first in range(0, count, whole["step"])]
    assert [low[4] for low in whole["low"]] == list(map(min, runs))
    assert [high[4] for high in whole.get("high", whole["low"])] == list(map(max, runs))
    assert errors["seq"]
    for before, last, rmse in zip([-1] + errors["seq"], errors["seq"], errors["rmse"][0]):
        known = [float(row["y_resid"]) for row in rows[before + 1:last + 1] if row["y_resid"]]
        assert rmse == pytest.approx(math.hypot(*known) / math.sqrt(len(known)))


def test_a_report_shares_its_place_with_no_other_output(tmp_path):
    ctl = Narxctl(tmp_path)
    words = ["identify", ctl.write("run.csv", plant_rows(50)), *SPEC, "--report"]
    assert "both write" in ctl(*words, "same", "--out", "same", status=2).stderr
    assert "file's name" in ctl(*words, "-", status=2).stderr
