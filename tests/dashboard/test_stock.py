"""The swarms in Mesa's own SolaraViz, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.harness import ROOT, Server, enter, press, wait_until
from tests.dashboard.page import MINE, fill

pytestmark = pytest.mark.slow


#: The bytes of the first image, or null while it is being replaced.
IMAGE = """async () => {
    const answer = await fetch(document.querySelector("img")?.src ?? "data:").catch(() => null);
    return answer && new Uint8Array(await answer.arrayBuffer()).join();
}"""


#: Added to a swarm's file, this makes the machine busy. A drawing takes longer than SolaraViz's
#: interval of 0.1 s, and so does the answer to Play once it has started the thread that steps.
SLOW_TO_DRAW = """
import time
from threading import Thread
from matplotlib.figure import Figure

save, start = Figure.savefig, Thread.start
Figure.savefig = lambda *arguments, **keywords: save(*arguments, **keywords) or time.sleep(0.2)
Thread.start = lambda thread: start(thread) or thread.daemon or time.sleep(0.3)
"""
#: Three agents or fewer cannot live.
MORTAL = MINE.replace(
    "        angle =",
    "        if self.model.n_agents < 4:\n            self.remove()\n        angle =",
)


@pytest.fixture(scope="module")
def stock(context, tmp_path_factory):
    (path := tmp_path_factory.mktemp("stock") / "slow.py").write_text(MORTAL + SLOW_TO_DRAW)
    with Server.of_app(ROOT / "server" / "stock.py", MESA_RC_SWARM=str(path)) as running:
        yield running


def test_solaraviz_plays_slowly_when_drawing_takes_longer_than_its_interval(stock, open_tab):
    tab = open_tab(stock.url + "Mine")
    clock, seen = tab.get_by_text("Time: "), set()
    press(tab, "Step")  # which compiles the rule
    expect(clock).to_have_text("Time: 1.0")
    press(tab, "▶")
    wait_until(lambda: seen.add(float(clock.inner_text().split()[1])) or len(seen) > 4)
    assert max(seen) < 50  # it has not run on unseen
    press(tab, "❚❚")
    expect(tab.get_by_role("button", name="Step")).to_be_enabled()


def test_swarms_and_yours_run_in_mesas_solaraviz(stock, open_tab):
    tab = open_tab(stock.url)

    def image_other_than(old):
        return wait_until(lambda: (now := tab.evaluate(IMAGE)) != old and now)

    def first_step():
        first = image_other_than(None)
        press(tab, "Step")
        expect(tab.get_by_text("Time: 1")).to_be_visible()
        stepped = image_other_than(first)
        press(tab, "Reset")
        expect(tab.get_by_text("Time: 0")).to_be_visible()
        wait_until(lambda: tab.evaluate(IMAGE) == first)
        return stepped

    for name in ("combined", "wave", "Mine"):  # two species; an open plane; a user's file
        before = tab.evaluate(IMAGE)
        tab.get_by_role("tab", name=name).click()
        expect(tab.locator(".v-toolbar__title")).to_have_text(name)
        expect(tab.get_by_text("Time: 0")).to_be_visible()
        image_other_than(before)
        stepped = first_step()
        if name == "wave":  # the next tab is then chosen while this one plays
            assert first_step() == stepped
            press(tab, "▶")
            expect(tab.get_by_text("Time: 0")).to_be_hidden()
    before = tab.evaluate(IMAGE)
    enter(tab, "Seed", 1)
    press(tab, "Reset")
    image_other_than(before)
    enter(tab, "Seed", "")
    press(tab, "Reset")
    expect(tab.get_by_text("the seed is empty")).to_be_visible()
    fill(tab, {"Seed": 0, "Agents": 3})
    press(tab, "Reset")
    expect(tab.get_by_text("the seed is empty")).to_be_hidden()
    press(tab, "Step")
    expect(tab.get_by_text("The swarm has died out.")).to_be_visible()
