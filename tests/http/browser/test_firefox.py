"""Debian's Firefox, which Playwright cannot drive, through its own Marionette protocol."""

import base64
import json
import socket
import subprocess
from contextlib import ExitStack

import pytest

from .tab import difference

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"


class Marionette:
    """WebDriver's commands, each as `length:JSON` on a socket."""

    def __init__(self, stream):
        self._stream = stream
        self._read()
        self.send("NewSession")

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert error is None, error
        return result.get("value") if result else None

    def find(self, selector):
        return self.send("FindElement", using="css selector", value=selector)

    def read(self, selector, member):
        return self.send(
            "ExecuteScript", script=f"return document.querySelector('{selector}').{member}"
        )

    def _read(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@pytest.fixture
def firefox(program, tmp_path, wait_until):
    """Its downloads go to `tmp_path`."""
    profile = tmp_path / "profile"
    profile.mkdir()
    preferences = {
        "marionette.port": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        # Firefox calls its makers as it starts, and this keeps it from finding them.
        "network.dns.disabled": True,
        "network.proxy.type": 0,
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program("firefox-esr", "firefox"), "--headless", "--marionette", "--no-remote"]
    with ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen([*command, "--profile", profile]))
        stack.callback(process.terminate)
        port_file = profile / "MarionetteActivePort"
        port = wait_until(lambda: port_file.exists() and port_file.read_text())
        connection = stack.enter_context(socket.create_connection(("127.0.0.1", int(port)), 120))
        yield Marionette(stack.enter_context(connection.makefile("rwb")))


def test_upload_drag_and_download(firefox, client, post, hopper_jpeg, tmp_path, wait_until):
    def shows(word):
        wait_until(lambda: word in firefox.read("#curl", "textContent"))
        wait_until(lambda: firefox.read("#result", "ariaBusy") == "false")

    (photo := tmp_path / "mine.jpg").write_bytes(hopper_jpeg)
    firefox.send("Navigate", url=str(client.base_url))
    firefox.send("ElementSendKeys", id=firefox.find("#source input")[ELEMENT], text=str(photo))
    shows("source=@mine.jpg")

    stage, across = firefox.find("#stage"), firefox.read("#stage", "clientWidth") // 6
    steps = [
        {"type": "pointerMove", "origin": stage, "x": 0, "y": 0},
        {"type": "pointerDown", "button": 0},
        {"type": "pointerMove", "origin": stage, "x": across, "y": 0, "duration": 100},
        {"type": "pointerUp", "button": 0},
    ]
    firefox.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])
    yaw = int(firefox.read("#yaw", "value"))
    assert yaw == pytest.approx(20, abs=3)
    shows(f"yaw={yaw}")

    wanted = post("/reenact", hopper_jpeg, yaw=yaw, size=512).content
    drawn = base64.b64decode(firefox.read("#picture", "toDataURL()").split(",")[1])
    assert difference(drawn, wanted) < 1
    firefox.send("ElementClick", id=firefox.find("#download")[ELEMENT])
    wait_until(lambda: [path.read_bytes() for path in tmp_path.glob("reenact-*.jpg")] == [wanted])
