"""Chromium and Firefox, each driven through its WebDriver on the loopback address."""

import base64
import json
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

TAB, ENTER, DOWN, SPACE, CONTROL = "\ue004", "\ue007", "\ue015", "\ue00d", "\ue009"
SELECT = "getSelection().selectAllChildren(document.querySelector(arguments[0]))"
NEW_BOX = "document.body.appendChild(document.createElement('textarea')).focus()"
TAKE_BOX = "const box = document.activeElement; box.remove(); return box.value"


class Browser:
    """No name resolves in either, so their own services stay silent too."""

    def __init__(self, port, downloads):
        self.port, self.session = port, "/session"
        started = self.call("", capabilities={"alwaysMatch": self.capabilities(str(downloads))})
        self.session += f"/{started['sessionId']}"
        self.version = started["capabilities"]["browserVersion"]

    def call(self, path, method="POST", **body):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=180)
        connection.request(method, self.session + path, json.dumps(body))
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        if response.status != 200:
            raise RuntimeError(value["message"])
        return value

    def open(self, path):
        self.call("/url", url=path.resolve().as_uri())

    def evaluate(self, script, *arguments):
        return self.call("/execute/sync", script=script, args=arguments)

    def focus(self, element_id):
        """With its text selected, so that what is typed replaces it."""
        script = "const own = document.getElementById(arguments[0]); own.focus(); own.select?.()"
        self.evaluate(script, element_id)

    def _keys(self, strokes):
        actions = [{"type": kind, "value": key} for kind, key in strokes]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def press(self, keys):
        self._keys((kind, key) for key in keys for kind in ("keyDown", "keyUp"))

    def press_with_control(self, key):
        self._keys([("keyDown", CONTROL), ("keyDown", key), ("keyUp", key), ("keyUp", CONTROL)])

    def copied(self, selector):
        """The cells of a table that is selected, copied and pasted as text, by row."""
        self.evaluate(f"document.activeElement.blur(); {SELECT}", selector)
        self.press_with_control("c")
        self.evaluate(NEW_BOX)
        self.press_with_control("v")
        rows = filter(str.strip, self.evaluate(TAKE_BOX).splitlines())
        return [[" ".join(cell.split()) for cell in row.strip().split("\t")] for row in rows]

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("/screenshot", "GET")))

    def print(self, path, width=21.0, height=29.7):
        """As a PDF, on paper of this size in centimetres."""
        page = {"width": width, "height": height}
        path.write_bytes(base64.b64decode(self.call("/print", page=page, shrinkToFit=False)))


class Chromium(Browser):
    command, listening = ("chromedriver", "--port=0"), r"successfully on port (\d+)"

    def capabilities(self, downloads):
        arguments = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"]
        return {
            "goog:chromeOptions": {
                "args": [*arguments, "--host-resolver-rules=MAP * ~NOTFOUND"],
                "prefs": {"download.default_directory": downloads},
            },
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }

    def devtools(self, command, **params):
        return self.call("/goog/cdp/execute", cmd=command, params=params)

    def resize(self, width, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)

    def insert(self, text):
        """All at once, as pasting does."""
        self.devtools("Input.insertText", text=text)

    def complaints(self):
        """Since the last call: script errors, and whatever the page's policy blocked."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def requests(self):
        """The addresses asked for since the last call."""
        log = self.call("/se/log", type="performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]


class Firefox(Browser):
    command = ("geckodriver", "--port=0", "--websocket-port=0")
    listening = r"Listening on [\d.]+:(\d+)"

    def capabilities(self, downloads):
        preferences = {"network.dns.disabled": True, "network.proxy.type": 0}
        preferences |= {"browser.download.dir": downloads, "browser.download.folderList": 2}
        preferences |= {"browser.download.alwaysOpenPanel": False}
        return {"moz:firefoxOptions": {"args": ["-headless"], "prefs": preferences}}

    def resize(self, width, height=800):
        """Its window is never narrower than about 500 pixels."""
        self.call("/window/rect", width=width, height=height)

    def insert(self, text):
        self.evaluate("document.execCommand('insertText', false, arguments[0])", text)


@contextmanager
def running(kind, downloads):
    with tempfile.NamedTemporaryFile("w+") as log:
        driver = subprocess.Popen(kind.command, stdout=log, stderr=log)
        try:
            while not (found := re.search(kind.listening, Path(log.name).read_text())):
                if driver.poll() is not None:
                    raise RuntimeError(Path(log.name).read_text())
                time.sleep(0.1)
            browser = kind(int(found[1]), downloads)
            try:
                yield browser
            finally:
                browser.call("", method="DELETE")
        finally:
            driver.terminate()
            driver.wait()
