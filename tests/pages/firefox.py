"""Debian's Firefox, which Playwright cannot drive, by its own protocol: Marionette."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

# Port 0 takes a free one. Without DNS, the browser's own traffic reaches no host.
_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}
_PATIENCE = 120


def wait_for(condition):
    deadline = time.monotonic() + _PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "Firefox took too long"
        time.sleep(0.1)
    return found


class Firefox:
    def __init__(self, stream, downloads):
        self._stream, self.downloads = stream, downloads
        self._receive()
        self.send("NewSession")

    def _receive(self):
        size = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(size)))

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert error is None, error
        return result.get("value", result) if isinstance(result, dict) else result

    def each(self, selector, expression="node.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((node) => {expression})"
        return self.send("ExecuteScript", script=script, args=[selector])

    def _find(self, xpath):
        (reference,) = self.send("FindElement", using="xpath", value=xpath).values()
        return reference

    def click(self, xpath):
        self.send("ElementClick", id=self._find(xpath))

    def type(self, xpath, keys):
        self.send("ElementSendKeys", id=self._find(xpath), text=keys)

    def downloaded(self, name):
        path = self.downloads / name
        wait_for(lambda: path.exists() and path.stat().st_size)
        return path


@contextmanager
def running(program, profile):
    preferences = _PREFERENCES | {
        "browser.download.folderList": 2,
        "browser.download.dir": str(profile),
        "browser.download.alwaysOpenPanel": False,
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(wait_for(lambda: announced.exists() and announced.read_text()))
            with socket.create_connection(("127.0.0.1", port), _PATIENCE) as connection:
                yield Firefox(connection.makefile("rwb"), profile)
        finally:
            process.terminate()
