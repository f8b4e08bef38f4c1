"""Chromium, driven through chromedriver on the loopback address."""

import base64
import json
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from http.client import HTTPConnection

TAB, ENTER, DOWN, SPACE = "\ue004", "\ue007", "\ue015", "\ue00d"
# No name resolves, so the browser's own services stay silent too.
ARGUMENTS = ["--headless", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser:
    def __init__(self, port):
        self.port, self.session = port, "/session"
        wanted = {
            "goog:chromeOptions": {"args": [*ARGUMENTS, "--disable-dev-shm-usage"]},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }
        started = self.call("", capabilities={"alwaysMatch": wanted})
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

    def devtools(self, command, **params):
        return self.call("/goog/cdp/execute", cmd=command, params=params)

    def open(self, path):
        self.call("/url", url=path.resolve().as_uri())

    def resize(self, width, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)

    def evaluate(self, script, *arguments):
        return self.call("/execute/sync", script=script, args=arguments)

    def focus(self, element_id):
        """With its text selected, so that what is typed replaces it."""
        script = "const own = document.getElementById(arguments[0]); own.focus(); own.select?.()"
        self.evaluate(script, element_id)

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def insert(self, text):
        """All at once, as pasting does."""
        self.devtools("Input.insertText", text=text)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.devtools("Page.captureScreenshot")["data"]))

    def complaints(self):
        """Since the last call: script errors, and whatever the page's policy blocked."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def requests(self):
        """The addresses asked for since the last call."""
        log = self.call("/se/log", type="performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]


@contextmanager
def chromium():
    if not shutil.which("chromedriver"):
        raise SystemExit("This check needs Chromium: install chromium and chromium-driver.")
    command = ["chromedriver", "--port=0"]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as driver,
    ):
        try:
            lines = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(int(next(filter(None, lines))[1]))
            try:
                yield browser
            finally:
                browser.call("", method="DELETE")
        finally:
            driver.terminate()
