"""Chromium with real key presses and downloads, driven through its DevTools pipe."""

import json
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

KEY_CODES = {"Tab": 9, "Enter": 13, " ": 32}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the browser did not do it within a minute"
        time.sleep(0.05)


class Browser:
    def __init__(self, process, downloads):
        self.process, self.downloads, self.session = process, downloads, {}
        self.send("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))
        tab = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **tab, flatten=True)

    def send(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:  # events come between the replies
            text = b"".join(iter(self._byte, b"\0"))
            if "id" in (reply := json.loads(text)):
                assert "result" in reply, reply
                return reply["result"]

    def _byte(self):
        byte = self.process.stdout.read(1)
        assert byte, "the browser has ended"
        return byte

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, userGesture=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, expression):
        eventually(lambda: self.evaluate(expression))

    def open(self, address):
        self.send("Page.navigate", url=address)
        self.wait_for(f"location.href == {address!r} && document.readyState == 'complete'")

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            code = KEY_CODES[key]
            self.send("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code)

    def saved(self, name):
        path = self.downloads / name
        eventually(lambda: path.exists() and not list(self.downloads.glob("*.crdownload")))
        return path.read_bytes()


@contextmanager
def browsing(folder):
    options = ["--headless", "--no-sandbox", "--disable-background-networking"]
    options += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    options += [f"--user-data-dir={folder / 'profile'}", "--window-size=1280,800"]
    # It reads requests from file descriptor 3, and replies on 4.
    command = ["sh", "-c", 'exec chromium --remote-debugging-pipe "$@" 3<&0 4>&1 >&2', "sh"]
    with subprocess.Popen(command + options, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        try:
            yield Browser(run, folder / "downloads")
        finally:
            run.kill()


@contextmanager
def serving(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
