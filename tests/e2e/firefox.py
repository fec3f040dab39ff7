"""Drives headless Firefox. Debian has no geckodriver, so Selenium speaks to its Marionette port."""

import contextlib
import json
import os
import socket

import pytest

from browser import Browser
from harness import PATIENCE, Process, need, scratch_folder, wait_until

PREFERENCES = {
    "marionette.port": 0,
    # It must call no other host.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # One content process starts sooner.
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}

# Marionette's name for each of Selenium's commands.
COMMANDS = {
    "newSession": "NewSession", "setTimeouts": "SetTimeouts", "get": "Navigate", "goBack": "Back",
    "goForward": "Forward", "refresh": "Refresh", "getCurrentUrl": "GetCurrentURL",
    "w3cExecuteScript": "ExecuteScript", "w3cExecuteScriptAsync": "ExecuteAsyncScript",
    "findElement": "FindElement", "findElements": "FindElements", "clickElement": "ElementClick",
    "clearElement": "ElementClear", "sendKeysToElement": "ElementSendKeys",
    "getElementText": "GetElementText", "getElementProperty": "GetElementProperty",
    "getElementRect": "GetElementRect", "actions": "PerformActions"}


class Marionette:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has ended"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def execute(self, command, parameters):
        fields = {} if command == "newSession" else {
            name: value for name, value in parameters.items() if name != "sessionId"}
        message = json.dumps([0, 1, f"WebDriver:{COMMANDS[command]}", fields]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result if isinstance(result, dict) and "value" in result else {"value": result}


class Firefox(Browser):
    """Marionette has no logs. A script that fails leaves the page busy, which settle() reports."""

    def problems(self):
        return []

    def requests(self):
        return []


@contextlib.contextmanager
def firefox():
    webdriver = pytest.importorskip("selenium.webdriver")
    home = scratch_folder()
    (home / "user.js").write_text("".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
                                          for name, value in PREFERENCES.items()))
    announced = home / "MarionetteActivePort"
    with (home / "log").open("w") as log, Process(
            need("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", home,
            "--window-size=1400,1200", ready=False, stdout=log, stderr=log,
            env={**os.environ, "HOME": str(home), "MOZ_HEADLESS_WIDTH": "1400",
                 "MOZ_HEADLESS_HEIGHT": "1200"}):
        port = wait_until(lambda: announced.exists() and announced.read_text(), "Firefox listens")
        with socket.create_connection(("127.0.0.1", int(port)), PATIENCE) as connection:
            driver = webdriver.Remote(Marionette(connection.makefile("rwb")),
                                      options=webdriver.FirefoxOptions())
            driver.set_script_timeout(PATIENCE)
            yield Firefox(driver)
