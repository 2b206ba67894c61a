"""A server and a browser that cannot leave this machine, for the tests and the benchmark."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

ROOT = Path(__file__).parents[2]
SERVE = ("mesa_rc", "serve", "--port", "0", "--no-open")

# Runs a module, but stops and reports any look-up of another machine before it is made.
WATCHED = """
import runpy, sys

def watch(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", "localhost"):
        print("OUTSIDE", arguments[0], file=sys.stderr, flush=True)
        raise OSError("outside")

sys.addaudithook(watch)
sys.argv.pop(0)
runpy.run_module(sys.argv[0], run_name="__main__")
"""


def launch(playwright, path):
    nowhere = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=path, args=[nowhere])


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def enter(tab, name, text):
    box = tab.get_by_role("textbox", name=name, exact=True)
    box.fill(str(text))
    box.press("Enter")


def address(**fields):
    """The query of a link. Whatever is not one of the page's own fields is a parameter."""
    own = "swarm", "task", "seed", "view", "target", "score_on"
    return "?" + urlencode({k if k in own else f"set.{k}": v for k, v in fields.items()})


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


class Server:
    """A module that serves on loopback, as on a machine where Solara has never run."""

    def __init__(self, *command, **env):
        self.env = env
        self.command = [sys.executable, "-u", "-c", WATCHED, *map(str, command)]

    @classmethod
    def of_app(cls, path, **env):
        options = "--no-check-version", "--no-open", "--host", "127.0.0.1", "--port", "0"
        return cls("solara", "run", path, *options, **env)

    def __enter__(self):
        self.home = tempfile.TemporaryDirectory()
        self.log = Path(self.home.name, "log")
        own = {"SOLARA_HOME": self.home.name, "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false"}
        env = os.environ | own | self.env
        env.pop("PYTEST_CURRENT_TEST", None)  # which would make Solara hold back its frames
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=env)
        try:
            self.url = wait_until(lambda: re.search(r"http://\S+", self._output()))[0] + "/"
            wait_until(self._ready)
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
        with self.home:
            output = self.log.read_text()
        assert "OUTSIDE" not in output and "Traceback" not in output, output

    def get(self, path, **headers):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(self.url + path, headers=headers)) as response:
            return response.read()

    def count_tabs(self):
        return json.loads(self.get("resourcez"))["kernels"]["total"]

    def _output(self):
        output = self.log.read_text()
        assert self.process.poll() is None, output
        return output

    def _ready(self):
        self._output()
        try:
            return self.get("readyz")
        except OSError:
            return False
