"""How soon the dashboard shows a session, how smoothly it follows a fast rig, and what a report
costs. The browser is headless, draws without a GPU, and shares this machine with narxd."""

import multiprocessing
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from browser import Chromium
from harness import SISO, Client, Daemon, plant_rows
from narxctl import SPEC, Narxctl
from web import HTTP

LONG, RATE_HZ, VISITS, WATCHED_S = 10_000_000, 100_000, 9, 10
ROWS = np.array(plant_rows(50_000))
TEXTBOOK = {**SISO, "preset": "textbook"}
SESSIONS = {
    "long": TEXTBOOK,
    "large": {**SISO, "lags": [10, 10, 1], "model": {"family": "mlp", "hidden": [112]}},
    "long and large": {**TEXTBOOK, "lags": [10, 10, 1], "model": {"hidden": [112]},
                       "learner": {"method": "backprop"}},
    "eight outputs": {"inputs": ["u"], "outputs": list("abcdefgh")},
}
# Runs before the page's own script. A frame counts if it draws the output's plot anew.
PROBE = """
    const seen = (window.seen = {moved: 0});
    const clear = CanvasRenderingContext2D.prototype.clearRect;
    let isDrawn = false, range = "";
    CanvasRenderingContext2D.prototype.clearRect = function (...box) {
        isDrawn ||= Boolean(this.canvas.closest(".output"));
        clear.apply(this, box);
    };
    const look = () => {
        const now = document.querySelector(".moment")?.textContent ?? "";
        seen.moved += isDrawn && now !== range;
        [isDrawn, range] = [false, now];
        if (document.querySelector(".trust h2")) seen.verdict ??= performance.now();
        if (now.includes("Samples")) seen.plots ??= performance.now();
        if (document.querySelector(".correlations figure")) seen.tests ??= performance.now();
        if (document.querySelector(".findings td")) seen.response ??= performance.now();
        requestAnimationFrame(look);
    };
    requestAnimationFrame(look);"""


def fill(client):
    for name, settings in SESSIONS.items():
        client.call("open", session=name, settings=settings)
    for _ in range(LONG // len(ROWS)):
        for name in ("long", "long and large"):
            client.call("push", session=name, samples=ROWS.tobytes())
    client.call("push", session="large", samples=ROWS[:1500].tobytes())
    wide = np.column_stack([ROWS[:3000, 0], *(ROWS[:3000, 1] * (o + 1) for o in range(8))])
    client.call("push", session="eight outputs", samples=wide.tobytes())
    for name in SESSIONS:
        client.call("sync", session=name)


def open_page(browser, address, *moments):
    browser.visit("about:blank")
    browser.visit(address)
    return browser.run("""return new Promise((done) => {
        const timer = setInterval(() => {
            if (arguments[0].every((moment) => seen[moment])) {
                clearInterval(timer);
                done(arguments[0].map((moment) => seen[moment]));
            }
        }, 50)})""", moments)


def time_openings(browser, client, ctl):
    print(f"{'From the link, median and worst ms':36}{'rows':>12}{'parameters':>12}"
          f"{'verdict':>12}{'plots':>12}{'tests':>12}{'response':>12}")
    for name, view in [(name, "") for name in SESSIONS] + [("long and large", "&span=all")]:
        status = client.call("status", session=name, brief=True)
        link = ctl("dashboard", name).stdout.strip() + view
        visits = [open_page(browser, link, "verdict", "plots", "tests", "response")
                  for _ in range(VISITS)]
        print(f"  {name + (', all of it' if view else ''):34}{status['seq']:12,}"
              f"{status['parameters']:12,}" + "".join(
                  f"{statistics.median(times):6.0f}{max(times):6.0f}" for times in zip(*visits)),
              flush=True)


def send_steadily(address):
    client, start, size = Client(address), time.perf_counter(), RATE_HZ // 200
    for batch in range(10**9):
        first = batch * size % len(ROWS)
        client.call("push", session="fast", samples=ROWS[first:first + size].tobytes())
        time.sleep(max(0, start + (batch + 1) * size / RATE_HZ - time.perf_counter()))


def count_frames(browser, daemon, client, ctl):
    client.call("open", session="fast", settings=TEXTBOOK)
    rig = multiprocessing.Process(target=send_steadily, args=(daemon.socket,))
    rig.start()
    try:
        time.sleep(2)
        for span in (100_000, 1_000_000):
            open_page(browser, ctl("dashboard", "fast").stdout.strip() + f"&span={span}", "tests")
            before = client.call("status", session="fast", brief=True)["seq"]
            frames = browser.run("""return new Promise((done) => {
                const first = seen.moved;
                setTimeout(() => done(seen.moved - first), arguments[0] * 1000)})""", WATCHED_S)
            sent = client.call("status", session="fast", brief=True)["seq"] - before
            print(f"A rig at {sent / WATCHED_S / 1e3:.0f} kHz, the latest {span:,} in view: "
                  f"{frames / WATCHED_S:.1f} new pictures a second")
    finally:
        rig.terminate()


def time_reports(browser, ctl):
    record = ctl.write("run.csv", plant_rows(100_000))
    for command in ("identify", "fit"):
        ctl(command, record, *SPEC, "--set", "model.family=linear", "--report", "report.html")
        times = [open_page(browser, (ctl.folder / "report.html").as_uri(), "plots")[0]
                 for _ in range(VISITS)]
        print(f"A report from {command} of 100,000 rows: {len(ctl.bytes('report.html')) / 1e6:.1f} "
              f"MB, open in {statistics.median(times):.0f} ms")


def main():
    with tempfile.TemporaryDirectory(prefix="narxd-") as folder:
        daemon, browser = Daemon(folder, HTTP).start(), Chromium(folder)
        try:
            client, ctl = daemon.connect(), Narxctl(Path(folder), daemon)
            browser.resize(1440, 900)
            browser.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                           {"source": PROBE})
            fill(client)
            time_openings(browser, client, ctl)
            count_frames(browser, daemon, client, ctl)
            time_reports(browser, ctl)
            print(f"The load average was {os.getloadavg()[0]:.1f}")
        finally:
            browser.quit()
            daemon.close()


if __name__ == "__main__":
    main()
