"""Real headless Chromium, driven over its debugging pipe."""

import base64
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

_FLAGS = (
    "--headless",
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
)


class Browser:
    def __init__(self, process):
        self._process, self._unread, self._calls, self._tab = process, b"", 0, {}
        self._events = []
        target = self._call("Target.createTarget", url="about:blank")
        self._tab = self._call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self._call(f"{domain}.enable")

    def _next(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        self._events.append(json.loads(message))
        return self._events[-1]

    def _call(self, method, **params):
        self._calls += 1
        call = {"id": self._calls, "method": method, "params": params, **self._tab}
        self._process.stdin.write(json.dumps(call).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._next()).get("id") != self._calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _seen(self, method):
        return [event["params"] for event in self._events if event.get("method") == method]

    def open(self, file, *, scheme="light", width=1200):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **size)
        media = [{"name": "prefers-color-scheme", "value": scheme}]
        self._call("Emulation.setEmulatedMedia", features=media)
        self._events.clear()
        self._call("Page.navigate", url=file.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._next()

    def ask(self, expression):
        """The value of some JavaScript, in which `all(selector)` lists elements."""
        script = f"{{ const all = s => [...document.querySelectorAll(s)]; {expression} }}"
        answer = self._call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        found = self.ask(f"all({json.dumps(selector)}).map(each => each.textContent)")
        return [" ".join(text.split()) for text in found]

    @property
    def requests(self):
        return [each["request"]["url"] for each in self._seen("Network.requestWillBeSent")]

    @property
    def complaints(self):
        return [each["entry"]["text"] for each in self._seen("Log.entryAdded")]

    def screenshot(self, file, *, height):
        page = self._call("Page.getLayoutMetrics")["cssContentSize"]
        clip = page | {"height": min(height, page["height"]), "scale": 1}
        shot = self._call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        file.write_bytes(base64.b64decode(shot["data"]))
        return file.read_bytes()


@contextmanager
def chromium(folder):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on PATH")
    flags = [*_FLAGS, f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    # It takes orders on descriptor 3, answers on 4, and ends when they close.
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with subprocess.Popen(
        piped, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    ) as process:
        yield Browser(process)
