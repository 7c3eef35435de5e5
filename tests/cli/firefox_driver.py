"""Lets Selenium drive Debian's Firefox, which comes without geckodriver.

Firefox itself serves WebDriver's commands over its Marionette protocol: each message is a length,
a colon and JSON, on a loopback socket.
"""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

# Selenium's names of commands, and Marionette's.
COMMANDS = {
    "newSession": "NewSession", "get": "Navigate", "goBack": "Back", "refresh": "Refresh",
    "getTitle": "GetTitle", "w3cExecuteScript": "ExecuteScript",
    "w3cExecuteScriptAsync": "ExecuteAsyncScript", "clickElement": "ElementClick",
    "clearElement": "ElementClear", "sendKeysToElement": "ElementSendKeys",
    "w3cGetActiveElement": "GetActiveElement", "actions": "PerformActions",
    "setWindowRect": "SetWindowRect", "screenshot": "TakeScreenshot",
}  # fmt: skip
# Firefox chooses a free port, and asks the network for nothing.
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Marionette:
    """What Selenium calls a command executor."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()  # the greeting

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has gone"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def execute(self, command, parameters):
        parameters = {} if command == "newSession" else parameters
        message = json.dumps([0, 0, f"WebDriver:{COMMANDS[command]}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result if result and "value" in result else {"value": result}


@contextmanager
def firefox_executor(program, folder, timeout_s):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (folder / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with subprocess.Popen(command, env={"HOME": str(folder)}, **quiet) as process:
        try:
            port, deadline = folder / "MarionetteActivePort", time.monotonic() + timeout_s
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), timeout_s) as connection:
                yield Marionette(connection.makefile("rwb"))
        finally:
            process.terminate()
