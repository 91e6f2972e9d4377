"""Headless Chromium, driven through ChromeDriver."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from harness import wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"]


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.resize(1440, 900)

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def prefer(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        """Of the visible elements that match."""
        return self.run("""return [...document.querySelectorAll(arguments[0])]
            .filter((found) => found.checkVisibility()).map((found) => found.textContent)""",
                        selector)

    def wait_for(self, selector, text=""):
        wait_until(lambda: any(text in found for found in self.texts(selector)),
                   f"{text!r} in {selector}")

    def click(self, selector, text=""):
        """Finds and clicks in one step, since a live page may replace the element meanwhile."""
        wait_until(lambda: self.run("""
            const found = [...document.querySelectorAll(arguments[0])].find((each) =>
                each.checkVisibility() && each.textContent.includes(arguments[1]));
            found?.click();
            return Boolean(found)""", selector, text), f"{text!r} in {selector}")

    def points(self, selector):
        """How many points the first path that matches is drawn through."""
        outline = self.run("return document.querySelector(arguments[0])?.getAttribute('d')",
                           selector)
        return (len(outline.split()) + 1) // 2 if outline else 0

    def faults(self):
        """Script errors and refused loads since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]
