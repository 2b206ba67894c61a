"""What a user does and sees in the page."""

import re
import shlex

from playwright.sync_api import expect

from tests.dashboard.harness import enter, press, wait_until

MINE = '''"""Arrows that pass the input along."""
import math
import mesa_rc

class Arrow(mesa_rc.SwarmAgent):
    def step(self):
        angle = self.input + self.model.inertia * math.atan2(self.vy, self.vx)
        self.vx, self.vy = math.cos(angle), math.sin(angle)

class Mine(mesa_rc.SwarmModel):
    Agent = Arrow
    n_agents = 4
    inertia = mesa_rc.parameter(0.5, "Share of the heading that is kept.", 0, 1)
'''


def listed(tab, name):
    return tab.get_by_role("combobox", name=name, exact=True)


def box(tab, name):
    return tab.get_by_role("textbox", name=name, exact=True)


def fill(tab, fields):
    for name, text in fields.items():
        if listed(tab, name).or_(box(tab, name)).evaluate("control => 'options' in control"):
            listed(tab, name).select_option(text)
        else:
            enter(tab, name, text)


def shown(tab, what):
    return tab.locator(f"[data-is='{what}']")


def outcome(tab):
    return tab.locator(".rc-view .rc-outcome")


def pixels(tab):
    return tab.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")


def changes(tab):
    before = pixels(tab)
    return wait_until(lambda: pixels(tab) != before)


def download(tab, name, folder):
    with tab.expect_download() as coming:
        press(tab, name)
    coming.value.save_as(path := folder / coming.value.suggested_filename)
    return path


def repeated(tab, name, cli, monkeypatch, folder):
    """Download a definition, and run the command at its top."""
    path = download(tab, name, folder)
    monkeypatch.chdir(folder)
    return cli(*shlex.split(path.read_text().splitlines()[0])[2:], "--json").json


def assert_fits(tab):
    """Nothing is cut off at the side, and each plot is high enough to be read."""
    if tab.locator(".rc-view .rc-picture").count():
        drawn(tab)
    assert (
        tab.evaluate(
            """() => [document.body, ...document.querySelectorAll('.rc-header *, .rc-view *')]
            .filter((e) => e.getBoundingClientRect().right > innerWidth + 0.5
                        || (e.matches('canvas, img') && e.clientHeight < 75)
                        || (e.matches('canvas') && e.getBoundingClientRect().bottom > innerHeight))
            .map((e) => e.tagName + '.' + e.className)"""
        )
        == []
    )


def paused(tab):
    """Wait for the first frame, and stop at the end of training."""
    expect(tab.locator("canvas").first).to_have_attribute("data-frames", re.compile("."))
    press(tab, "Step")
    expect(shown(tab, "rows")).not_to_have_text("0")
    press(tab, "Reset")
    expect(shown(tab, "rows")).to_have_text("0")
    return tab


def runs(tab):
    """The label of each run in the table of the view on show."""
    return tab.locator(".rc-view tbody td:first-child")


def cell(tab, heading):
    """The text in a column of the chosen run."""
    headings = tab.locator(".rc-view th").all_inner_texts()
    return tab.locator(".rc-view .rc-chosen td").nth(headings.index(heading)).inner_text()


def difference(tab):
    return tab.locator(".rc-view .rc-differs")


def drawn(tab):
    expect(tab.locator(".rc-view .rc-drawn img")).to_be_visible()
