import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.harness import SERVE, Server, address, launch
from tests.dashboard.page import MINE

PATIENCE = 120_000  # ms; the first page may wait for the compiler
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def context():
    """One browser, whose tabs share a cache of scripts."""
    if not (path := shutil.which("chromium")):
        if os.environ.get("CI"):
            pytest.fail("CI must run the browser tests, but chromium is not on PATH")
        pytest.skip("no browser: install chromium to test the page")
    with sync_playwright() as playwright, launch(playwright, path) as browser:
        context = browser.new_context(viewport={"width": 1000, "height": 600})  # the least
        context.set_default_timeout(PATIENCE)
        yield context


@pytest.fixture
def open_tab(context):
    """Open tabs. None may ask for anything outside, or raise in a script."""
    faults = []

    def open_(url):
        own = (url.rsplit("/", 1)[0] + "/", "data:", "blob:")
        tab = context.new_page()
        tab.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.goto(url)
        return tab

    yield open_
    for tab in context.pages:
        tab.goto("about:blank")  # as a closing tab does, this ends its work on the server
        tab.close()
    assert faults == []


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    (path := tmp_path_factory.mktemp("swarm") / "mine.py").write_text(MINE)
    return path


@pytest.fixture(scope="module")
def server(context, mine):
    with Server(*SERVE, mine) as running:
        yield running


@pytest.fixture
def visit(server, open_tab):
    return lambda swarm="wave", **fields: open_tab(server.url + address(swarm=swarm, **fields))
