"""A tab of Chromium or of Firefox, with the few things that the tests do in one.

Playwright drives only its own build of Firefox, so the system's is driven over WebDriver BiDi.
"""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress

from tests.conftest import need

_PATIENCE = 120
_KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Space": " ", "End": "\ue010"}
_KEYS |= {"ArrowLeft": "\ue012", "ArrowRight": "\ue014"}
_QUIET = {
    "app.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "toolkit.telemetry.enabled": False,
}


class ScriptError(Exception):
    pass


class Tab:
    @contextmanager
    def _leaving(self):
        """Waits until what is done inside has led to another page."""
        self.run("window.left = true")
        yield
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            with suppress(self.interrupted):
                if self.run("!window.left && document.readyState === 'complete'"):
                    return
            time.sleep(0.05)
        raise TimeoutError(f"still on the page {self.run('document.body.innerText')!r}")

    def go(self, *keys):
        """Keys, of which the last leads to another page."""
        with self._leaving():
            self.press(*keys)

    def go_by(self, script):
        """A script that leads to another page. The old one can be gone before it has replied."""
        with self._leaving(), suppress(self.interrupted):
            self.run(script)

    def each(self, selector, function="e => e.innerText"):
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map({function})")


class Chromium(Tab):
    def __init__(self, page):
        from playwright.sync_api import Error

        page.set_default_timeout(_PATIENCE * 1000)
        self._page, self.interrupted = page, Error
        self.open, self.run, self.click = page.goto, page.evaluate, page.mouse.click

    def press(self, *keys):
        for key in keys:
            self._page.keyboard.press(key)

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})


class Firefox(Tab):
    interrupted = ScriptError

    def __init__(self, connection):
        self._connection = connection
        self.send("session.new", capabilities={})
        self._context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **parameters):
        self._connection.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self._connection.recv(_PATIENCE))
        if reply["type"] != "success" or reply["result"].get("type") == "exception":
            raise ScriptError(reply)
        return reply["result"]

    def open(self, url):
        self.send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def run(self, script):
        expression, target = f"JSON.stringify(({script}) ?? null)", {"context": self._context}
        found = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        return json.loads(found["result"]["value"])

    def press(self, *keys):
        kinds = ("keyDown", "keyUp")
        self._act("key", [{"type": t, "value": _KEYS.get(key, key)} for key in keys for t in kinds])

    def click(self, x, y):
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *presses])

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.send("browsingContext.setViewport", context=self._context, viewport=size)

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self._context, actions=[source])


@contextmanager
def firefox(profile):
    from websockets.sync.client import connect

    path = shutil.which("firefox-esr") or shutil.which("firefox")
    need(path, "firefox is not on PATH")
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _QUIET.items())
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    log = profile / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + _PATIENCE
            while "ws://" not in (said := log.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, said
                time.sleep(0.1)
            address = next(word for word in said.split() if word.startswith("ws://"))
            options = {"proxy": None, "ping_interval": None, "open_timeout": _PATIENCE}
            with connect(f"{address}/session", **options) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
