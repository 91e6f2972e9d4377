"""Headless browsers. NARX_BROWSER=firefox picks Firefox, and the default is Chromium."""

import base64
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from harness import PATIENCE_S, wait_until

A4_CM = {"width": 21.0, "height": 29.7}
VISIBLE = "[...document.querySelectorAll(arguments[0])].filter((each) => each.checkVisibility())"


class Browser:
    """What tests do with a page, over the WebDriver commands that a subclass carries out."""

    def __init__(self, folder):
        self.downloads = Path(folder) / "downloads"
        self.downloads.mkdir()

    def visit(self, address):
        self.command("Navigate", url=str(address).strip())

    def run(self, script, *arguments):
        return self.command("ExecuteScript", script=script, args=arguments)

    def texts(self, selector):
        """Of the visible elements that match."""
        return self.run(f"return {VISIBLE}.map((each) => each.textContent)", selector)

    def wait_for(self, selector, text=""):
        """Returns the whole text of the first that holds `text`."""
        return wait_until(lambda: [found for found in self.texts(selector) if text in found],
                          f"{text!r} in {selector}")[0]

    def click(self, selector, text=""):
        """Finds and clicks in one step, since a live page may replace the element meanwhile."""
        wait_until(lambda: self.run(f"""
            const found = {VISIBLE}.find((each) => each.textContent.includes(arguments[1]));
            found?.click();
            return Boolean(found)""", selector, text), f"{text!r} in {selector}")

    def settle(self):
        """Waits until the plots show the range that was asked for."""
        self.run("return new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        self.wait_for(".strips[aria-busy=false]")

    def in_view(self):
        """The first and last sample that the plots show."""
        self.settle()
        text = self.wait_for(".moment span", "Samples")
        return [int(number.replace(",", "")) for number in re.findall(r"[\d,]+", text)[:2]]

    def spot(self, selector, across=0.5, text=""):
        """Scrolls to an element, and returns the place at that share of its width."""
        self.wait_for(selector, text)
        return self.run(f"""
            const found = {VISIBLE}.find((each) => each.textContent.includes(arguments[2]));
            found.scrollIntoView({{block: "nearest"}});
            const {{left, top, width, height}} = found.getBoundingClientRect();
            return {{x: Math.round(left + arguments[1] * width), y: Math.round(top + height / 2)}}
            """, selector, across, text)

    def act(self, *sources):
        self.command("PerformActions", actions=sources)

    @staticmethod
    def pointer(kind, *steps, name=""):
        """A step is a place to move to, "down" or "up"."""
        actions = [{"type": "pointerMove", "duration": 0, **step} if isinstance(step, dict) else
                   {"type": f"pointer{step.title()}", "button": 0} for step in steps]
        return {"type": "pointer", "id": kind + name, "parameters": {"pointerType": kind},
                "actions": actions}

    def press(self, *keys):
        """Each is a text to type, or a key's name, as in "ARROW_LEFT"."""
        typed = "".join(getattr(Keys, key, key) for key in keys)
        self.act({"type": "key", "id": "keys", "actions": [
            {"type": kind, "value": key} for key in typed for kind in ("keyDown", "keyUp")]})

    def enter(self, selector, text):
        self.wait_for(selector)
        self.run(f"const [field] = {VISIBLE}; field.focus(); field.select()", selector)
        self.press(text, "ENTER")

    def inked(self, selector, ink):
        """The shares of a plot's width, from 0 to 1, at which it has that colour."""
        return self.run("""
            const canvas = document.querySelector(arguments[0] + " canvas");
            if (!canvas) return [];
            canvas.style.color = `var(--${arguments[1]})`;
            const colour = getComputedStyle(canvas).color.match(/\\d+/g).slice(0, 3);
            const {width, height} = canvas, found = new Set();
            const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
            const left = parseFloat(getComputedStyle(canvas).getPropertyValue("--left")) || 0;
            for (let at = 0; at < data.length; at += 4)
                if (data[at + 3] > 128 && colour.every((c, i) => Math.abs(c - data[at + i]) < 4))
                    found.add((at / 4 % width - left) / (width - left - 8));
            return [...found].sort((a, b) => a - b)""", selector, ink)

    def cut_off(self):
        """The texts that do not fit their box or the window."""
        return self.run("""
            const edge = document.documentElement.clientWidth + 1;
            return [...document.querySelectorAll("body *:not(.unseen, svg *, .canvas *, input)")]
                .filter((each) => each.checkVisibility() && (
                    each.getBoundingClientRect().right > edge || (each.textContent &&
                    each.scrollWidth > each.clientWidth + 1 && !each.matches(".plot, .canvas") &&
                    getComputedStyle(each).overflowX !== "visible")))
                .map((each) => each.outerHTML.slice(0, 100))""")

    def downloaded(self, suffix):
        """Waits for the one file with that ending, and takes it out of the folder."""
        def whole():
            files = list(self.downloads.iterdir())
            is_alone = [file.suffix for file in files] == [suffix]
            return is_alone and files[0].stat().st_size and files[0]
        path = wait_until(whole, f"a {suffix} file")
        return path.rename(self.downloads.parent / path.name)

    def print_a4(self, path):
        Path(path).write_bytes(base64.b64decode(self.command("Print", page=A4_CM)))

    def photograph(self, path):
        Path(path).write_bytes(base64.b64decode(self.command("TakeScreenshot", full=False)))

    def new_tab(self):
        """Goes to a new tab, and returns the one that it left."""
        left = self.command("GetWindowHandle")
        self.switch_to(self.command("NewWindow", type="tab")["handle"])
        return left

    def switch_to(self, tab):
        self.command("SwitchToWindow", handle=tab)

    def return_to(self, tab):
        self.command("CloseWindow")
        self.switch_to(tab)


class Chromium(Browser):
    FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
             "--disable-background-networking", "--disable-component-update",
             "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
             # The rest spare processes that cost CPU time and that no test needs.
             "--disable-extensions", "--disable-site-isolation-trials", "--process-per-site",
             "--disable-features=BackForwardCache,SpareRendererForSitePerProcess,InitialWebUI,"
             "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI"]
    SELENIUM_NAMES = {
        "Navigate": "get", "ExecuteScript": "w3cExecuteScript", "PerformActions": "actions",
        "Print": "printPage", "TakeScreenshot": "screenshot", "NewWindow": "newWindow",
        "GetWindowHandle": "w3cGetCurrentWindowHandle", "SwitchToWindow": "switchToWindow",
        "CloseWindow": "close"}

    def __init__(self, folder):
        super().__init__(folder)
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in self.FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.driver.set_script_timeout(PATIENCE_S)
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {
            "behavior": "allow", "downloadPath": str(self.downloads)})

    def command(self, name, **parameters):
        return self.driver.execute(self.SELENIUM_NAMES[name], parameters)["value"]

    def resize(self, width, height, touch=False):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": touch})
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": touch})

    def prefer(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def faults(self):
        """Script errors and refused loads since the last call, but not narxd's refusals."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]

    def quit(self):
        self.driver.quit()


class Firefox(Browser):
    """Debian has no geckodriver, so this speaks Marionette, which carries the same commands."""

    def __init__(self, folder):
        super().__init__(folder)
        profile = Path(folder) / "profile"
        profile.mkdir()
        # Nothing but loopback is reached: the rest goes to a proxy whose port nobody listens on.
        self.no_proxy = socket.socket()
        self.no_proxy.bind(("127.0.0.1", 0))
        preferences = {
            "marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 1,
            "network.proxy.socks": "127.0.0.1", "network.proxy.failover_direct": False,
            "network.proxy.socks_port": self.no_proxy.getsockname()[1],
            "network.proxy.allow_bypass": False, "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False, "browser.download.folderList": 2,
            "browser.download.dir": str(self.downloads),
            "browser.download.alwaysOpenPanel": False}
        (profile / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in preferences.items()))
        self.process = subprocess.Popen(
            [shutil.which("firefox-esr") or "firefox", "--headless", "--marionette", "--no-remote",
             "--profile", profile], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(folder)})
        port_file = profile / "MarionetteActivePort"
        port = wait_until(lambda: port_file.exists() and port_file.read_text(), "Firefox")
        self.link = socket.create_connection(("127.0.0.1", int(port)), PATIENCE_S).makefile("rwb")
        self.receive()
        self.command("NewSession")

    def receive(self):
        size = b"".join(iter(lambda: self.link.read(1) or b":", b":"))
        return json.loads(self.link.read(int(size)))

    def command(self, name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self.link.write(b"%d:%s" % (len(message), message))
        self.link.flush()
        _, _, error, result = self.receive()
        assert not error, error["message"]
        return result["value"] if isinstance(result, dict) and "value" in result else result

    def resize(self, width, height):
        self.command("SetWindowRect", width=width, height=height)

    def faults(self):
        return []

    def quit(self):
        self.process.terminate()
        self.process.wait(PATIENCE_S)
        self.no_proxy.close()


IS_FIREFOX = os.environ.get("NARX_BROWSER") == "firefox"


def start_browser(folder):
    return (Firefox if IS_FIREFOX else Chromium)(folder)


chromium_only = pytest.mark.skipif(IS_FIREFOX, reason="needs Chromium's emulation")


@pytest.fixture(scope="module", name="running_browser")
def running_browser_fixture(tmp_path_factory):
    started = start_browser(tmp_path_factory.mktemp("browser"))
    yield started
    started.quit()


@pytest.fixture(name="browser")
def browser_fixture(running_browser):
    """A test that uses it fails on any error in the page's scripts."""
    running_browser.resize(1280, 900)
    yield running_browser
    running_browser.visit("about:blank")
    assert running_browser.faults() == []
