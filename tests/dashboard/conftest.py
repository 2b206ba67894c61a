import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.harness import ROOT, SERVE, Server, launch

PATIENCE = 120_000  # ms; the first page may wait for the compiler
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        if os.environ.get("CI"):
            pytest.fail("CI must run the browser tests, but chromium is not on PATH")
        pytest.skip("no browser: install chromium to test the page")
    with sync_playwright() as playwright, launch(playwright, path) as launched:
        yield launched


@pytest.fixture(scope="module")
def server(browser):
    with Server(*SERVE) as running:
        yield running


@pytest.fixture
def solara_run(browser):
    return lambda name: Server.of_app(ROOT / "server" / name)


@pytest.fixture
def open_tab(browser):
    """Open tabs of one browser. None may ask for anything outside, or raise in a script."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(PATIENCE)

        def open_(url):
            own = (url.rsplit("/", 1)[0] + "/", "data:", "blob:")
            tab = context.new_page()
            tab.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
            tab.on("pageerror", lambda error: faults.append(error.stack))
            tab.goto(url)
            return tab

        yield open_
    assert faults == []
