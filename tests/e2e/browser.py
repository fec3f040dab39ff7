"""Drives headless Chromium. The page's benchmark uses it too."""

import contextlib
import json
import os

import pytest

from harness import PATIENCE, need, wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--window-size=1400,1200",
         # A new process for each page would double the cost of opening one.
         "--disable-site-isolation-trials",
         "--disable-features=SpareRendererForSitePerProcess,BackForwardCache,RenderDocument,"
         "WebUIOmniboxPopup,WebUIOmniboxAimPopup"]

IS_DRAWN = """
    requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(() =>
        arguments[0](!document.querySelector("[aria-busy=true]")))));
"""


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def visit(self, url):
        """Forgets what earlier pages logged."""
        if "#" in url:  # which alone would load nothing
            self.driver.get("about:blank")
        self.problems()
        self.requests()
        self.driver.get(url)

    def open_report(self, path):
        self.visit(path.as_uri())
        self.settle()

    def settle(self):
        """Until the page shows the latest change, lanes included."""
        wait_until(lambda: self.driver.execute_async_script(IS_DRAWN), "the page is drawn")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def find_all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)",
            selector)

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.driver, duration=0)

    def problems(self):
        """Errors and warnings on the console, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] in ("SEVERE", "WARNING")]

    def requests(self):
        """What pages asked for since the last call, apart from data that they hold themselves."""
        events = (json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance"))
        urls = (event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent")
        return [url for url in urls if not url.startswith("data:")]


@contextlib.contextmanager
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    from selenium.webdriver.chrome.service import Service
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    # Chromium refuses to start its sandbox as root.
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(need("chromedriver")), options=options) as driver:
        driver.set_script_timeout(PATIENCE)
        yield Browser(driver)
