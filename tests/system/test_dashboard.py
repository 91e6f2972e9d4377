"""The dashboard, in a real browser."""

import csv
import math
import re

import pytest

from browser import browser_fixture, chromium_only, running_browser_fixture  # noqa: F401
from harness import SISO, pack, plant_rows, wait_until
from narxctl import Narxctl
from web import HTTP

pytestmark = pytest.mark.unsanitized

SESSION = "<img src=x onerror=alert(1)> & #%41"
INPUT, OUTPUT = "=1+1<!--<script>", '</script><u id="y">'
CHEAP = {**SISO, "model": {"family": "linear"}}
MARKUP = {**CHEAP, "inputs": [INPUT], "outputs": [OUTPUT], "units": {OUTPUT: "<u>"}}
TOO_SIMPLE = {**CHEAP, "lags": {"na": 0, "nb": 1, "nk": 1}}
X_LABEL, Y_LABEL = ".dygraph-axis-label-x", ".dygraph-axis-label-y"
ROWS = plant_rows(2000)
LONG_NAME = "Prüfstand 7, Dauerlauf der Hochdruckstufe mit geändertem Ladeluftkühler"
WIDE = {**CHEAP, "inputs": [f"Drosselklappenstellung_Sollwert_Bank_{i}" for i in range(2)],
        "outputs": [f"Abgasgegendruck_vor_Turbine_gefiltert_Messstelle_{i}" for i in range(8)],
        "lags": {"na": 1, "nb": 1, "nk": 1}}


@pytest.fixture
def daemon(new_daemon):
    return new_daemon({**HTTP, "silence_s": 3600, "sessions": {"rig": CHEAP}}).start()


@pytest.fixture
def ctl(tmp_path, daemon):
    return Narxctl(tmp_path, daemon)


@pytest.fixture
def show(browser, ctl):
    """Opens the link that narxctl prints, and for a session waits for its plots."""
    def visit(*words):
        browser.visit(ctl("dashboard", *words).stdout)
        browser.wait_for(".link", "Live")
        if words:
            browser.settle()
    return visit


def feed(client, name, rows, settings=None):
    if settings:
        client.call("open", session=name, settings=settings)
    client.call("push", session=name, samples=pack(rows))


def commands(client, name):
    events = client.call("events", session=name)["events"]
    return [event["text"] for event in events if event["kind"] in ("command", "checkpoint")]


def wait_for_view(browser, first, last):
    browser.wait_for(".moment", f"Samples {first:,} to {last:,}")
    browser.settle()


def test_a_link_signs_in_and_names_that_look_like_markup_stay_text(browser, daemon, client, show):
    feed(client, SESSION, ROWS[:500], MARKUP)
    show()
    browser.wait_for("td a", SESSION)
    assert daemon.tokens()["write"] not in browser.run("return location.href") + daemon.log
    browser.click("td a", SESSION)
    wait_for_view(browser, 200, 499)
    browser.wait_for(".events li", "the first model is ready")
    browser.wait_for(".findings td", "gain")
    assert browser.texts("h1") == [SESSION] and browser.texts("img, u") == []
    assert browser.texts(".strip h3") == [OUTPUT, "Error one step ahead", INPUT]

    browser.click("button", "Save CSV")
    with open(browser.downloaded(".csv"), newline="") as file:
        header, *rows = csv.reader(file)
    assert header[3:5] == ["'" + INPUT, OUTPUT]
    assert [[float(cell) for cell in row[3:5]] for row in rows] == ROWS[200:500]
    loaded = browser.run("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert all(url.startswith(f"http://{daemon.tokens()['http']}/") for url in loaded)


def test_a_poor_model_shows_its_verdict_failed_test_and_how_to_mend_it(browser, client, show):
    feed(client, "poor", ROWS, TOO_SIMPLE)
    output = client.call("status", session="poor")["outputs"]["y"]
    show("poor", "--read-only")
    browser.wait_for(".trust h2", "Model inadequate")
    assert "--set lags=auto" in browser.wait_for(".advice p", "a new session")
    assert browser.texts(".advice span") == output["advice"]
    assert len(browser.texts("figure.inadequate")) == sum(not t["passed"] for t in output["tests"])
    browser.spot("figure.inadequate")
    wait_until(lambda: browser.inked("figure.inadequate", "failed"))
    assert browser.texts(".heading .actions button") == ["Report"]

    background = "return getComputedStyle(document.body).backgroundColor"
    before = browser.run(background)
    browser.click("button.theme")
    assert browser.run(background) != before and browser.inked("figure.inadequate", "failed")


def test_the_verdict_waits_for_no_costly_request_and_none_is_repeated(browser, client, show):
    feed(client, "poor", ROWS, TOO_SIMPLE)
    show()
    browser.run("""
        const real = fetch;
        window.kept = [];
        window.fetch = (path, options) => /status|results|response/.test(path) ?
            new Promise(() => kept.push(path)) : real(path, options)""")
    browser.click("td a", "poor")
    browser.wait_for(".trust h2", "Model inadequate")
    wait_until(lambda: client.counter("subscriptions") == 1)
    feed(client, "poor", ROWS[:100])
    wait_for_view(browser, 2000, 2099)
    assert browser.texts(".notice") == [] and browser.run("return kept").count("api/status") == 1


def test_a_spike_long_ago_is_found_and_read_and_a_link_leads_back_to_it(browser, client, show):
    start, spike = 1_700_000_000, 4321
    rows = [[start + t / 200, u, round(101327 + 20 * y, 1)] for t, (u, y) in enumerate(ROWS * 20)]
    rows[spike][2] = 265000.5
    feed(client, "air", rows, {**CHEAP, "time": "t", "units": {"y": "Pa"}})
    for _ in range(70):  # more events than narxd gives unasked
        client.notify("reset", session="air")
    client.call("sync", session="air")
    show("air")
    browser.click(".toolbar button", "All")
    wait_for_view(browser, 0, len(rows) - 1)
    assert browser.inked(".strip.output", "spike")[0] == pytest.approx(spike / len(rows), abs=0.01)
    scale = [float(text.replace(",", "")) for text in browser.texts(".output " + Y_LABEL)]
    assert 101_250 < min(scale) < max(scale) < 101_400
    assert any(re.match(r"\d\d:\d\d", text) for text in browser.texts(".input " + X_LABEL))

    browser.act(browser.pointer("mouse", browser.spot(".strip.output .plot", 0.6)))
    first, last = re.findall(r"[\d,]+", browser.wait_for(".moment b", "Samples"))[:2]
    assert first != last and " to " in browser.wait_for(".output .key", "measured")

    browser.act(browser.pointer("mouse", browser.spot(".lane .wary"), "down", "up"))
    browser.wait_for("p.picked", "spike")
    browser.click(".events button", "spike")
    browser.wait_for(".output .key", "measured265,000.5")
    (moment,) = browser.texts(".moment")
    assert re.match(rf"Sample {spike:,} · 2023-11-1\d \d\d:\d\d:41.605", moment)
    browser.run("document.querySelector('.strips').focus()")
    browser.press("ARROW_LEFT")
    browser.wait_for(".output .key", f"measured{rows[spike - 1][2]:,.10g}")

    browser.click(".output .key", "predicted")
    browser.press("ESCAPE")
    view = browser.in_view()
    wait_until(lambda: "hide=predicted" in browser.run("return location.href"))
    link = browser.run("return location.href")
    browser.visit("about:blank")
    browser.visit(link)
    wait_for_view(browser, *view)
    assert browser.inked(".strip.output", "measured")
    assert not browser.inked(".strip.output", "predicted")


def test_a_held_view_zooms_pans_and_stays_held_while_samples_come(browser, client, show):
    feed(client, "rig", ROWS)
    show("rig")
    wait_for_view(browser, 1700, 1999)
    start, end = (browser.spot(".strip.input .plot", share) for share in (0.3, 0.6))
    browser.act(browser.pointer("mouse", start, "down", end, "up", {"x": 1, "y": 1}))
    first, last = browser.in_view()
    assert (first, last) == pytest.approx((1780, 1875), abs=12)

    feed(client, "rig", ROWS[:100])
    browser.wait_for(".facts", "2,100")
    assert browser.in_view() == [first, last]
    browser.click(".toolbar button", "1k")
    wait_for_view(browser, 1100, 2099)
    browser.run("document.querySelector('.strips').focus()")
    browser.press("PAGE_UP")
    wait_for_view(browser, 101, 1100)
    browser.press("+" * 10)
    first, last = browser.in_view()
    assert last - first <= 2
    browser.act(browser.pointer("mouse", browser.spot(".history .plot", 0.8), "down", "up"))
    assert browser.in_view()[0] == pytest.approx(1660, abs=40)
    browser.click(".toolbar button", "Follow")
    feed(client, "rig", ROWS[:100])
    wait_for_view(browser, 1200, 2199)


def test_buttons_act_once_and_only_on_the_session_that_they_name(browser, client, show):
    def click(label, *counts):
        """A count of 2 is the second half of a double click."""
        browser.run("""
            const found = [...document.querySelectorAll(".actions button")]
                .find((each) => each.textContent === arguments[0]);
            for (const detail of arguments[1])
                found.dispatchEvent(new MouseEvent("click", {detail}))""", label, counts)

    def confirm(*choice, verb):
        assert "rig" in browser.wait_for("dialog h2") and len(browser.texts("dialog")) == 1
        for text in choice:
            browser.click("dialog label", text)
        browser.click("dialog button", verb)
        wait_until(lambda: not browser.run("return document.querySelector('dialog') !== null"))

    feed(client, "rig", ROWS[:500])
    feed(client, "other", ROWS[:500], CHEAP)
    show("other")
    browser.visit(browser.run("return location.href").split("#")[0] + "#session=rig")
    browser.wait_for("h1", "rig")
    browser.click(".actions button", "Reset")
    browser.wait_for("dialog h2", "Reset rig")
    browser.run("history.back()")
    browser.wait_for("h1", "other")
    assert browser.texts("dialog") == []
    browser.run("history.forward()")
    browser.wait_for("h1", "rig")

    click("Freeze", 1, 1)
    browser.wait_for(".message", "Froze rig")
    click("Resume", 2)
    click("Checkpoint", 1, 1, 2)
    confirm(verb="Save")
    browser.wait_for(".message", "Saved “checkpoint 1” of rig")
    assert len(commands(client, "rig")) == 2 and browser.texts(".heading .chip") == ["frozen"]
    browser.click(".actions button", "Resume")
    browser.wait_for(".message", "Resumed rig")
    browser.click(".actions button", "Reset")
    confirm("Start afresh", verb="Reset")
    assert client.call("status", session="rig")["state"] == "warming_up"
    browser.click(".actions button", "Roll back")
    confirm("checkpoint 1", verb="Roll back")
    assert client.call("status", session="rig")["state"] == "frozen"
    assert commands(client, "other") == []


def test_a_poor_link_costs_no_sign_in_and_signing_out_reaches_every_tab(browser, ctl, show):
    link = ctl("dashboard", "rig").stdout.strip()
    home = link.split("#")[0]
    show()
    for poor, remark in ((link[:len(home) + 20], "cut off"),
                         (ctl("dashboard", "--read-only").stdout, "read-only"),
                         (link[:len(home) + 20] + "%E2%80%A6", "cut off")):
        browser.visit(poor)
        assert "still signed in" in browser.wait_for(".message", remark)
        browser.wait_for("td a", "rig")
        assert browser.texts(".account .chip, .notice") == []

    first = browser.new_tab()
    browser.visit(home)
    browser.click("button", "Sign out")
    browser.return_to(first)
    browser.enter(".sign-in input", link)
    browser.wait_for(".actions button", "Freeze")


def test_the_page_says_when_narxd_is_away_and_comes_back_by_itself(browser, daemon, show):
    show("rig")
    address = daemon.tokens()["http"]
    daemon.kill()
    browser.wait_for(".notice", "No contact")
    assert browser.texts(".stale .trust")
    daemon.configure({"http": address})
    feed(daemon.start().connect(), "rig", ROWS[:200])
    wait_for_view(browser, 0, 199)
    wait_until(lambda: browser.texts(".notice, .stale") == [])

    (daemon.state / "token").write_text("a-new-token-for-all")
    assert daemon.reload({"http": address})
    browser.wait_for(".sign-in", "the token is wrong")
    browser.enter(".sign-in input", "a-new-token-for-all")
    browser.wait_for("h1", "rig")


def test_a_hidden_tab_gives_up_its_connection_and_catches_up(browser, client, show):
    show("rig")
    assert client.counter("subscriptions") == 1
    first = browser.new_tab()
    wait_until(lambda: client.counter("subscriptions") == 0)
    feed(client, "rig", ROWS[:400])
    browser.return_to(first)
    wait_for_view(browser, 100, 399)
    wait_until(lambda: len(browser.inked(".strip.output", "predicted")) > 300)


def test_without_a_store_the_page_shows_what_it_has_seen(browser, new_daemon, tmp_path):
    daemon = new_daemon({**HTTP, "state": "none", "sessions": {"rig": CHEAP}}).start()
    browser.visit(Narxctl(tmp_path, daemon)("dashboard", "rig").stdout)
    browser.wait_for(".link", "Live")
    feed(daemon.connect(), "rig", ROWS[:250])
    wait_for_view(browser, 0, 249)
    browser.enter(".toolbar input", "100")
    browser.wait_for(".moment", "Sample 100 · received")


def test_trouble_comes_first_in_the_list_and_the_filter_outlasts_a_visit(browser, daemon, client,
                                                                         show):
    for name in ("a fine one", "b damaged", LONG_NAME, "y silent", "z no output"):
        feed(client, name, ROWS[:1000], CHEAP)
        if name != "y silent":
            client.call("release", session=name)
    feed(client, "z no output", [[u, math.nan] for u, _ in ROWS[:400]])
    client.call("release", session="z no output")
    client.call("checkpoint", session="b damaged", name="good")
    client.call("delete", session="rig")
    daemon.stop()
    daemon.sql("UPDATE journal SET data = substr(data, 1, 999) "
               "WHERE id = (SELECT snapshot FROM sessions WHERE name = 'b damaged')")
    daemon.configure({**HTTP, "silence_s": 0.1})
    daemon.start()
    show()
    assert re.search(r"came at \d\d:\d\d:\d\d", browser.wait_for("tbody tr", "Rig silent"))
    assert browser.texts("td a")[:3] == ["b damaged", "y silent", "z no output"]
    assert "y has had no value for 400 samples" in browser.texts("tbody tr")[2]

    browser.enter("input[type=search]", "pruf")
    assert browser.texts("td a") == [LONG_NAME]
    browser.click("td a")
    browser.wait_for(".trust")
    browser.run("history.back()")
    wait_until(lambda: browser.texts("td a") == [LONG_NAME])

    home = browser.run("return location.href").split("#")[0]
    browser.visit(home + "#session=y+silent")
    browser.wait_for(".trouble", "Rig silent")
    assert browser.texts(".trust.adequate") == []
    browser.visit(home + "#session=b+damaged")
    browser.wait_for(".trouble", "fails its checksum")
    browser.click(".trouble button", "Roll back")
    browser.click("dialog button", "Roll back")
    browser.wait_for(".trust")


def test_a_frozen_model_says_that_its_plant_changed_until_that_is_accepted(browser, client, show):
    rows = plant_rows(4500)
    feed(client, "shifted", rows[:4000], SISO)
    client.call("freeze", session="shifted")
    feed(client, "shifted", [[u, 0.7 * y] for u, y in rows[4000:]])
    (alarm,) = client.call("status", session="shifted")["alarms"]
    show()
    assert alarm["text"] in browser.wait_for("tbody tr:first-child", "Alarm")
    # Show is pressed as soon as it appears, before any result has come.
    browser.run("""new MutationObserver((_, observer) => {
        const show = document.querySelector(".trouble.alarm button");
        if (show) {
            observer.disconnect();
            show.click();
        }
    }).observe(document.body, {childList: true, subtree: true})""")
    browser.click("td a", "shifted")
    browser.wait_for(".trouble.alarm", alarm["text"])
    browser.wait_for(".correlations figure")
    assert "lags" not in "".join(browser.texts(".advice"))
    browser.wait_for(".moment", f"Sample {alarm['since']:,} ")
    browser.wait_for(".lane .grave")
    browser.click(".trouble button", "Accept")
    browser.click("dialog button", "Accept")
    browser.wait_for(".message", "Accepted")
    assert client.call("status", session="shifted")["alarms"] == []
    wait_until(lambda: browser.texts(".trouble.alarm") == [])


def test_the_response_and_a_what_if_are_narxds_own(browser, client, show):
    feed(client, "rig", ROWS)
    found = client.call("response", session="rig")["outputs"]["y"]["inputs"]["u"]
    show("rig")
    browser.wait_for(".findings td", found["summary"])
    assert len(browser.texts(".response figure")) == 4
    browser.run("document.querySelector('.response figure').focus()")
    browser.press("END")
    reading = browser.wait_for(".response .reading b")
    assert float(reading.split()[2]) == pytest.approx(found["step"]["values"][-1], rel=1e-3)
    browser.wait_for(".past", "steps ahead")

    browser.enter(".what-if input", "5")
    outcome = browser.wait_for(".outcome", "With u 5, y would be")
    value, steps = re.search(r"be (\S+) ±.* after (\d+)", outcome).groups()
    forecast = client.call("forecast", session="rig", inputs=[[5]], steps=int(steps))
    assert float(value) == pytest.approx(forecast["outputs"]["y"]["values"][-1], rel=1e-3)
    assert "outside the range learnt" in outcome


def feed_wide(client):
    rows = [[u, other] + [265000 + 1e4 * (o + 1) * y for o in range(8)]
            for (u, y), (other, _) in zip(ROWS[:600], ROWS[1000:])]
    for t in range(500, 600):
        rows[t][1] += 0.02 * (t - 500)
    feed(client, LONG_NAME, rows, WIDE)


def test_eight_long_names_are_whole_and_a_mark_is_on_its_own_input(browser, client, show):
    feed_wide(client)
    show(LONG_NAME)
    browser.click(".tabs button", WIDE["outputs"][7])
    browser.wait_for(".output h3", WIDE["outputs"][7])
    browser.wait_for(".input:last-child .marks", "outside the range learnt")
    assert browser.texts(".input .marks")[0] == ""
    browser.wait_for(".findings td", "gain")
    assert browser.cut_off() == []
    assert all(len(text) == 7 for text in browser.texts(".output " + Y_LABEL))
    assert browser.run("""return [...document.querySelectorAll(".dygraph-axis-label-y")]
        .every((label) => label.scrollWidth <= label.clientWidth)""")


@chromium_only
def test_a_phone_shows_everything_and_reads_pans_and_pinches_by_touch(browser, client, show):
    feed_wide(client)
    browser.resize(390, 844, touch=True)
    show()
    browser.wait_for("td a", LONG_NAME)
    assert browser.cut_off() == []
    browser.act(browser.pointer("touch", browser.spot("td a", 0.1, LONG_NAME), "down", "up"))
    wait_for_view(browser, 300, 599)
    browser.wait_for(".findings td", "gain")
    assert browser.cut_off() == [] and browser.run("return innerWidth") == 390
    assert browser.run("return document.querySelector('.trust h2').getBoundingClientRect().y") < 600

    left, inner, middle, right = (browser.spot(".strip.output .plot", share)
                                  for share in (0.3, 0.5, 0.7, 0.9))
    browser.act(browser.pointer("touch", inner, "down", left, "up"),
                browser.pointer("touch", middle, "down", right, "up", name="2"))
    first, last = browser.in_view()
    assert last - first == pytest.approx(100, abs=10)
    browser.act(browser.pointer("touch", left, "down", inner, middle, "up"))
    assert browser.in_view()[0] < first - 20
    browser.act(browser.pointer("touch", middle, "down", "up"))
    browser.wait_for(".moment b", "Sample ")
    assert re.search(r"\d", browser.wait_for(".output .key", "measured"))
    browser.act(browser.pointer("touch", browser.spot("nav a"), "down", "up"))
    browser.wait_for("h1", "Sessions")


def test_a_live_session_gives_a_report_from_the_page_and_from_narxctl(browser, client, ctl, show):
    feed(client, SESSION, ROWS[:700], MARKUP)
    ctl("dashboard", SESSION, "--report", "live.html")
    show(SESSION, "--read-only")
    browser.wait_for(".scores", "steps ahead")
    wait_until(lambda: browser.inked(".history", "residual"))
    figures = browser.texts(".scores")
    browser.click(".actions button", "Report")
    browser.click("dialog button", "Save")
    for path in (browser.downloaded(".html"), ctl.folder / "live.html"):
        browser.visit(path.as_uri())
        wait_for_view(browser, 0, 699)
        assert browser.texts(".scores") == figures and browser.texts("h1") == [SESSION]
        assert browser.texts(".kind") == ["Live session"] and browser.texts("img, u") == []
        browser.wait_for(".events li", "the first model is ready")
        browser.enter(".toolbar input", "345")
        browser.wait_for(".moment", "Sample 345 · received 20")
        shown = browser.wait_for(".input .key b").replace("−", "-")
        assert float(shown) == pytest.approx(ROWS[345][0], rel=1e-4)
