"""Frames a second in the live view, beside Mesa's stock SolaraViz.

    python -m benchmarks.dashboard [--seconds 10]

Run it from the checkout's root. It needs `chromium` on PATH. The server and a headless browser
share this machine's cores. Both pages run as they open (SolaraViz waits 100 ms between steps),
in a window of 1280 x 720. A frame of the live view counts when new data from the server has
been drawn, and a frame of SolaraViz when its image has changed.
"""

import argparse
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.dashboard.harness import ROOT, SERVE, Server, address, enter, launch

#: Swarm, agents, and the frames a second that the live view has to reach.
CASES = [(name, 100, 55) for name in ("ants", "combined", "boids", "shoal", "Vicsek")]
CASES += [("boids", 1000, 20)]
OWN = str(ROOT / "models" / "vicsek.py")  # a user's swarm
PATIENCE = 600_000  # ms

COUNT_CHANGES = """async ([selector, attribute, seconds]) => {
    const read = () => document.querySelector(selector)?.getAttribute(attribute);
    const start = performance.now();
    let [last, count] = [read(), 0];
    while (performance.now() - start < 1000 * seconds) {
        await new Promise(requestAnimationFrame);
        const now = read();
        if (now && now !== last) [last, count] = [now, count + 1];
    }
    return 1000 * count / (performance.now() - start);
}"""


def live(tab, url, swarm, n_agents, seconds):
    tab.goto(url + address(swarm=swarm, n_agents=n_agents))
    expect(tab.locator("canvas").first).to_have_attribute("data-agents", str(n_agents))
    return tab.evaluate(COUNT_CHANGES, ["canvas", "data-frames", seconds])


def stock(tab, url, swarm, n_agents, seconds):
    tab.goto(url + swarm)
    image = tab.locator("img").first
    before = image.get_attribute("src")
    if tab.get_by_role("textbox", name="Agents", exact=True).input_value() != str(n_agents):
        enter(tab, "Agents", n_agents)
        tab.get_by_role("button", name="Reset").click()
        expect(image).not_to_have_attribute("src", before)
    tab.get_by_role("button", name="▶").click()
    rate = tab.evaluate(COUNT_CHANGES, ["img", "src", seconds])
    tab.get_by_role("button", name="❚❚").click()
    return rate


def rates(browser, server, measure, seconds):
    with server, browser.new_page(viewport={"width": 1280, "height": 720}) as tab:
        tab.set_default_timeout(PATIENCE)
        return [measure(tab, server.url, swarm, n, seconds) for swarm, n, _ in CASES]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=10, help="for each case")
    seconds = parser.parse_args().seconds
    if not (path := shutil.which("chromium")):
        parser.error("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, launch(playwright, path) as browser:
        ours = rates(browser, Server(*SERVE, OWN), live, seconds)
        server = Server.of_app(ROOT / "server" / "stock.py", MESA_RC_SWARM=OWN)
        theirs = rates(browser, server, stock, seconds)
    print("| Swarm | Agents | Live view | Target | Stock SolaraViz |\n|---|---|---|---|---|")
    for (swarm, n_agents, target), own, other in zip(CASES, ours, theirs, strict=True):
        print(f"| {swarm} | {n_agents:,} | {own:.0f} | {target} | {other:.1f} |")


if __name__ == "__main__":
    main()
