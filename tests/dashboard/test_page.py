"""The page in a real browser. `open_tab` also fails a test whose page requests anything outside."""

import re
import socket
from urllib.error import HTTPError

import pandas as pd
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mesa_rc.dashboard.setting import swarms
from mesa_rc.files.definitions import read_definition
from tests.dashboard.harness import wait_until


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def enter(tab, name, text):
    box = tab.get_by_role("textbox", name=name, exact=True)
    box.fill(str(text))
    box.press("Enter")


def choose(tab, name, value):
    tab.get_by_role("combobox", name=name, exact=True).select_option(value)


def shown(tab, what):
    return tab.locator(f"[data-is='{what}']")


def pixels(tab):
    return tab.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")


def changes(tab):
    before = pixels(tab)
    return wait_until(lambda: pixels(tab) != before)


def download(tab, name, path):
    with tab.expect_download() as coming:
        press(tab, name)
    coming.value.save_as(path)
    return path


def overflows(tab):
    """List what reaches out of the window, apart from the scrolling list of parameters."""
    return tab.evaluate(
        """() => [document.body, ...document.querySelectorAll('.rc-header *, .rc-main *')]
            .filter((e) => e.getBoundingClientRect().right > innerWidth + 0.5
                        || e.getBoundingClientRect().bottom > innerHeight + 0.5)
            .map((e) => e.tagName + '.' + e.className)"""
    )


def paused(tab):
    """Wait for the first frame, and stop at the end of training."""
    expect(tab.locator("canvas").first).to_have_attribute("data-frames", re.compile("."))
    press(tab, "Pause")
    press(tab, "Step")
    expect(shown(tab, "rows")).not_to_have_text("0")
    press(tab, "Reset")
    expect(shown(tab, "rows")).to_have_text("0")
    return tab


@pytest.fixture
def tab(server, open_tab):
    return paused(open_tab(server.url))


def test_the_canvas_moves_only_while_playing(tab):
    at_rest = pixels(tab)
    press(tab, "Play")
    assert changes(tab) and changes(tab)
    press(tab, "Pause")
    tab.evaluate("new Promise(requestAnimationFrame)")
    still = pixels(tab)
    tab.wait_for_timeout(1000)
    assert pixels(tab) == still

    press(tab, "Reset")
    wait_until(lambda: pixels(tab) == at_rest)
    for rows in ("1", "2"):
        press(tab, "Step")
        expect(shown(tab, "rows")).to_have_text(rows)
    assert pixels(tab) != at_rest


def test_a_slider_changes_the_run_of_its_own_tab_only(tab, server, open_tab):
    other = paused(open_tab(server.url))
    untouched = pixels(other)
    assert pixels(tab) == untouched
    expect(shown(tab, "score")).to_have_text("1.000")
    tab.get_by_role("slider", name="n_agents").fill("2")  # too short a file to hold three inputs
    expect(shown(tab, "score")).to_have_text(re.compile(r"0\.0"))
    wait_until(lambda: pixels(tab) != untouched)

    press(other, "Step")
    expect(shown(other, "rows")).to_have_text("1")
    expect(shown(other, "score")).to_have_text("1.000")
    expect(other.get_by_role("textbox", name="n_agents")).not_to_have_value("2")
    expect(shown(tab, "rows")).to_have_text("0")


def test_a_closed_tab_is_freed(tab, server):
    before = server.count_tabs()
    tab.goto("about:blank")
    assert wait_until(lambda: server.count_tabs() < before)


def test_a_typed_seed_gives_the_scores_of_the_command_line(tab, cli, tmp_path):
    choose(tab, "Swarm", "boids")
    expect(tab.get_by_role("textbox", name="input_ratio")).to_be_visible()
    enter(tab, "Seed", 42)
    expected = cli("bench", "boids", "--seed", 42, "--seeds", 1, "--json").json
    expect(shown(tab, "score")).to_have_text(f"{expected['subtasks']['stm3']:.3f}")

    press(tab, "Benchmark")
    enter(tab, "Seeds", 1)
    press(tab, "Run benchmark")
    expect(tab.get_by_role("row").nth(1)).to_contain_text(f"boids42{expected['score']:.3f}")
    enter(tab, "n_agents", 7)
    press(tab, "Run benchmark")
    labels = ["boids, n_agents=7", "boids", "input only", "tuned ESN 80"]
    expect(tab.locator("tbody td:first-child")).to_have_text(labels)
    assert overflows(tab) == []

    scores = pd.read_csv(download(tab, "Download CSV", tmp_path / "scores.csv"), index_col=0)
    assert dict(scores.loc["boids", ["subtask", "score"]].values) == pytest.approx(
        expected["subtasks"]
    )
    definition = read_definition(download(tab, "Download TOML", tmp_path / "setting.toml"))
    assert (definition.name, definition.settings) == ("boids", {"n_agents": 7})


def test_an_impossible_setting_gives_a_message_and_the_page_goes_on(tab):
    box = tab.get_by_role("textbox", name="n_agents")
    before = box.input_value()
    enter(tab, "n_agents", "<b>-3</b>")
    expect(tab.get_by_role("alert")).to_contain_text("from 1 to 1,000,000, not '<b>-3</b>'")
    expect(box).to_have_value(before)
    enter(tab, "n_agents", 20_000)  # valid, but refused once training starts
    expect(tab.get_by_role("alert")).to_contain_text(["up to 10,000 agents"])
    assert overflows(tab) == []
    press(tab, "Play")
    assert changes(tab)
    press(tab, "Defaults")
    expect(tab.get_by_role("alert")).to_have_count(0)


def test_the_hand_steers(tab):
    pictures = []
    for value in ("-0.5", "1.5"):
        tab.get_by_role("slider", name="Input by hand").fill(value)
        press(tab, "Step")
        expect(tab.get_by_text("Steered by hand")).to_be_visible()
        pictures.append(pixels(tab))
        tab.get_by_role("checkbox", name="Steer by hand").uncheck()
        expect(shown(tab, "rows")).to_have_text("0")
    assert pictures[0] != pictures[1]


def test_every_swarm_is_drawn(tab):
    legends = {"boids": "input bird", "ants": "shared trail", "combined": "input bird"}
    for name in swarms():
        before = pixels(tab)
        choose(tab, "Swarm", name)
        wait_until(lambda before=before: pixels(tab) != before)
        expect(tab.locator(".rc-caption").first).to_contain_text(legends.get(name, "Swarm"))
        press(tab, "Step")
        expect(shown(tab, "rows")).to_have_text("1")
        assert overflows(tab) == []


def test_a_sweep_fills_in_and_can_be_cancelled(tab, cli, tmp_path):
    press(tab, "Sweep")
    choose(tab, "Score on", "stm5")
    for name, text in {"first": 2, "last": 12, "values": 3, "Seeds": 1}.items():
        enter(tab, name, text)
    press(tab, "Run sweep")
    expect(tab.get_by_text("3 runs done")).to_be_visible()
    rows = pd.read_csv(download(tab, "Download CSV", tmp_path / "sweep.csv"))
    short = cli("bench", "wave", "--task", "stm5", "--set", "n_agents=2", "--seeds", 1, "--json")
    assert rows["n_agents"].tolist() == [2, 7, 12]
    assert rows["score"][0] == pytest.approx(short.json["score"])

    image = tab.locator(".rc-view img")
    choose(tab, "against", "input_gain")
    enter(tab, "Seeds", 1000)
    for act in (lambda: press(tab, "Run sweep"), lambda: None):  # two partial pictures
        before = image.get_attribute("src")
        act()
        expect(image).not_to_have_attribute("src", before)
    assert overflows(tab) == []
    press(tab, "Live")
    press(tab, "Step")
    expect(shown(tab, "rows")).to_have_text("1")
    press(tab, "Sweep")
    press(tab, "Cancel")
    expect(tab.get_by_text("Cancelled")).to_be_visible()


def test_the_worm_finds_a_file_just_long_enough(tab, tmp_path):
    press(tab, "Worm")
    choose(tab, "over n_agents and", "nothing")
    choose(tab, "Score on", "stm6")
    enter(tab, "target", 2)
    press(tab, "Start search")
    expect(tab.get_by_role("alert")).to_contain_text("from 0 to 1")
    enter(tab, "target", 0.9)
    press(tab, "Start search")
    expect(tab.get_by_text("score at least 0.9 was met")).to_be_visible()
    expect(tab.locator(".rc-view img")).to_be_visible()
    assert overflows(tab) == []
    winner = read_definition(download(tab, "Download winner", tmp_path / "winner.toml"))
    assert 6 <= winner.settings["n_agents"] <= 9  # a goose for each input back to the sixth


def test_serve_answers_only_its_own_page(server):
    assert server.url.startswith("http://127.0.0.1:")
    for headers in ({"Origin": "http://other.test"}, {"Host": "other.test"}):
        with pytest.raises(HTTPError, match="403"):
            server.get("", **headers)
    url = server.url.replace("http", "ws") + "jupyter/api/kernels/1/channels?session_id=1"
    with pytest.raises(InvalidStatus, match="403"), connect(url, origin="null", proxy=None):
        pass


def test_serve_names_a_port_that_is_taken(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1], "--no-open")
    assert result.status == 1
    assert "choose another --port" in result.err


def test_solara_run_shows_the_same_page(solara_run, open_tab):
    with solara_run("app.py") as server:
        tab = paused(open_tab(server.url))
        expect(shown(tab, "score")).to_have_text("1.000")
        assert overflows(tab) == []
        tab.close()


def test_every_swarm_steps_and_resets_in_stock_solaraviz(solara_run, open_tab):
    with solara_run("stock.py") as server:
        tab = open_tab(server.url)
        for name in swarms():
            tab.get_by_role("tab", name=name).click()
            expect(tab.locator(".v-toolbar__title")).to_have_text(name)
            image = tab.locator("img").first
            first = image.get_attribute("src")
            press(tab, "Step")
            expect(tab.get_by_text("Time: 1")).to_be_visible()
            expect(image).not_to_have_attribute("src", first)
            press(tab, "Reset")
            expect(tab.get_by_text("Time: 0")).to_be_visible()
        tab.close()
