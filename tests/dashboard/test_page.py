"""The page in a real browser. `open_tab` also fails a test whose page requests anything outside."""

import re
import shlex
import socket
from urllib.error import HTTPError

import pandas as pd
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mesa_rc.dashboard.setting import swarms
from mesa_rc.files.definitions import read_definition
from tests.dashboard.harness import ROOT, Server, enter, press, wait_until
from tests.dashboard.page import (
    MINE,
    assert_fits,
    box,
    cell,
    changes,
    difference,
    download,
    drawn,
    fill,
    listed,
    outcome,
    paused,
    pixels,
    repeated,
    runs,
    shown,
)

pytestmark = pytest.mark.slow


def test_live_plays_and_has_no_running_score_until_the_target_varies(visit):
    tab = paused(visit(task="stm3"))
    at_rest = pixels(tab)
    for rows in "123":  # whose targets are all the same
        press(tab, "Step")
        expect(shown(tab, "rows")).to_have_text(rows)
        expect(shown(tab, "running")).to_have_text("–")
    press(tab, "Play")
    assert changes(tab) and changes(tab)
    expect(shown(tab, "running")).to_have_text("1.000")
    press(tab, "Pause")
    press(tab, "Reset")
    wait_until(lambda: pixels(tab) == at_rest)


#: Press Pause just as a frame has been asked for, and wait until that one has been drawn.
PAUSE_IN_FLIGHT = """async () => {
    const player = document.querySelector(".rc-live").__vue__;
    const frame = () => new Promise(requestAnimationFrame);
    player.speed = 6;
    player.playing = true;
    while (!player.waiting) await frame();
    player.playing = false;
    while (player.waiting || player.fresh) await frame();
}"""


def test_a_step_after_a_pause_takes_one_input(visit):
    tab = paused(visit("predator", n_agents=20, n_kernels=20))
    for _ in range(3):
        tab.evaluate(PAUSE_IN_FLIGHT)
        rows = int(shown(tab, "rows").inner_text())
        press(tab, "Step")
        expect(shown(tab, "rows")).not_to_have_text(str(rows))
        assert shown(tab, "rows").inner_text() == str(rows + 1)
    assert_fits(tab)


def test_the_hand_steers_within_the_chart_and_a_missing_target_is_explained(visit):
    tab = paused(visit("boids", task="pc3"))
    tab.get_by_role("slider", name="Input by hand").fill("-0.5")
    for _ in range(5):
        press(tab, "Step")
    expect(tab.get_by_text("No target: parity needs inputs of 0 or 1")).to_be_visible()
    outputs, (low, high) = tab.evaluate(
        """() => { const player = document.querySelector(".rc-live").__vue__;
            player.draw(player.latest);
            const range = player.canvases.readout.dataset.range.split(",");
            return [[...player.latest.output], range.map(Number)] }"""
    )
    assert high - low < 5  # the targets, 0 and 1, stay apart
    beyond = [output for output in outputs if not low <= output <= high]
    expect(tab.get_by_text("off the chart")).to_have_count(int(bool(beyond)))
    assert min(outputs) < -0.3 or max(outputs) > 1.3
    assert_fits(tab)
    tab.get_by_role("checkbox", name="Steer by hand").uncheck()
    expect(shown(tab, "rows")).to_have_text("0")


def test_every_swarm_is_drawn(visit):
    tab = paused(visit())
    legends = {"boids": "input bird", "ants": "shared trail", "combined": "input bird"}
    legends |= {"wave": "leader", "predator": "prey", "shoal": "magnified", "starlings": "starling"}
    for name in swarms():
        before = pixels(tab)
        fill(tab, {"Swarm": name})
        wait_until(lambda before=before: pixels(tab) != before)
        expect(tab.locator(".rc-caption").first).to_contain_text(legends[name])
        press(tab, "Step")
        expect(shown(tab, "rows")).to_have_text("1")
        assert_fits(tab)


def test_a_flock_in_three_dimensions_is_turned_by_hand_while_paused(server, open_tab, mine):
    mine.write_text(MINE + "    dimensions = 3\n")
    tab = paused(open_tab(server.url))
    mine.write_text(MINE)
    handle, first = tab.get_by_text("Drag to turn"), pixels(tab)
    handle.press("ArrowLeft")
    wait_until(lambda: pixels(tab) != first)
    handle.press("ArrowRight")
    wait_until(lambda: pixels(tab) == first)
    handle.drag_to(handle, source_position={"x": 90, "y": 90}, target_position={"x": 190, "y": 60})
    wait_until(lambda: pixels(tab) != first)
    expect(shown(tab, "rows")).to_have_text("0")
    fill(tab, {"Swarm": "wave"})
    expect(handle).to_have_count(0)


def test_a_setting_is_its_tabs_own_and_lives_in_the_address(visit, open_tab, server, cli):
    other, tab = paused(visit("boids")), paused(visit("boids"))
    untouched = shown(other, "score").inner_text()
    fill(tab, {"Seed": 42, "Observation": "raw"})
    tab.get_by_role("slider", name="n_agents").fill("3")
    options = "--task", "stm2", "--set", "n_agents=3", "--set", "observe=raw", "--seed", 42
    score = f"{cli('bench', 'boids', *options, '--seeds', 1, '--json').json['score']:.3f}"
    expect(shown(tab, "score")).to_have_text(score)
    expect(box(tab, "n_channels")).to_have_count(0)
    press(other, "Step")
    expect(shown(other, "rows")).to_have_text("1")
    assert shown(other, "score").inner_text() == untouched != score

    other.goto(tab.url)
    expect(shown(other, "score")).to_have_text(score)
    before = server.count_tabs()
    other.goto("about:blank")
    assert wait_until(lambda: server.count_tabs() < before)


def test_clicks_on_two_sliders_in_a_row_change_both(visit):
    tab = visit("boids", view="Benchmark")
    for name in ("n_agents", "separation_factor", "separation_radius"):
        slider = tab.get_by_role("slider", name=name)
        before, size = box(tab, name).input_value(), slider.bounding_box()
        slider.click(position={"x": 0.8 * size["width"], "y": size["height"] / 2}, delay=150)
        expect(tab).to_have_url(re.compile(f"set.{name}="))
        assert f"set.{name}={box(tab, name).input_value()}" in tab.url
        assert float(box(tab, name).input_value()) > 2 * float(before)


#: As on a busy machine, the question whether the server still knows the page takes a second.
SLOW_SERVER = """() => {
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (data) {
        const text = data.byteLength ? new TextDecoder().decode(data) : data;
        if (text.includes("app-status")) setTimeout(() => send.call(this, data), 1000);
        else send.call(this, data);
    };
}"""


def test_results_outlast_a_cut_connection_while_live_plays(visit):
    tab = visit(view="Benchmark", n_agents=9)
    fill(tab, {"Score on": "stm2", "Seeds": 1, "Beside": "baselines"})
    press(tab, "Run benchmark")
    expect(runs(tab)).to_have_text(["1. wave, n_agents=9"])
    press(tab, "Live")
    press(paused(tab), "Play")
    tab.evaluate("window.neverReloaded = true")
    tab.route("**/readyz", lambda route: route.abort())
    # As after a long outage, the kernel has used up its own attempts.
    tab.evaluate("solara.debug.kernel()._reconnectAttempt = 99; solara.debug.dropConnection()")
    expect(tab.get_by_text("Server disconnected")).to_be_visible()
    tab.evaluate(SLOW_SERVER)
    tab.unroute("**/readyz")
    expect(tab.get_by_text("Server disconnected")).to_be_hidden()
    tab.wait_for_timeout(2000)
    assert changes(tab) and changes(tab)
    press(tab, "Benchmark")
    expect(runs(tab)).to_have_text(["1. wave, n_agents=9"])
    assert tab.evaluate("window.neverReloaded")

    tab.reload()
    expect(runs(tab)).to_have_text(["1. wave, n_agents=9"])
    drawn(tab)


def test_an_impossible_setting_gives_a_message_and_the_page_goes_on(visit, mine):
    tab = paused(visit(task=str(mine), n_agents=9))
    expect(tab.get_by_role("alert")).to_contain_text("Not applied: unknown subtask")
    enter(tab, "n_agents", "<b>-3</b>")
    expect(tab.get_by_role("alert")).to_contain_text("from 1 to 1,000,000, not '<b>-3</b>'")
    expect(box(tab, "n_agents")).to_have_value("9")
    enter(tab, "n_agents", 20_000)  # valid, but refused once training starts
    expect(tab.get_by_role("alert")).to_contain_text(["up to 10,000 agents"])
    press(tab, "Play")
    assert changes(tab)
    press(tab, "Defaults")
    expect(tab.get_by_role("alert")).to_have_count(0)
    tab.keyboard.press("Tab")
    expect(tab.locator(":focus")).to_have_css("outline-style", "solid")


def test_your_file_is_shown_reloaded_and_its_errors_reported(
    server, open_tab, mine, cli, monkeypatch, tmp_path
):
    mine.write_text(MINE + "oops(\n")
    tab = open_tab(server.url)
    expect(tab.get_by_role("alert")).to_contain_text("mine.py, line 14")
    mine.write_text(MINE + "import sys; sys.exit()\n")
    press(tab, "Reload mine.py")
    expect(tab.get_by_role("alert")).to_contain_text("mine.py, line 14: SystemExit")
    mine.write_text(MINE)
    press(tab, "Reload mine.py")
    expect(tab.locator("canvas").first).to_have_attribute("data-agents", "4")
    expect(tab.get_by_text("Arrows that pass the input along.")).to_be_visible()
    enter(tab, "inertia", 0.4)

    mine.write_text(MINE.replace("n_agents = 4", "n_agents = 6\n    extra = 1.5"))
    press(tab, "Reload mine.py")
    expect(tab.locator("canvas").first).to_have_attribute("data-agents", "6")
    expect(box(tab, "extra")).to_have_value("1.5")
    expect(box(tab, "inertia")).to_have_value("0.4")
    score = shown(tab, "score").inner_text()
    press(tab, "Benchmark")
    fill(tab, {"Score on": "stm2", "Seeds": 1, "Beside": "baselines"})
    press(tab, "Run benchmark")
    assert f"{repeated(tab, 'Download TOML', cli, monkeypatch, tmp_path)['score']:.3f}" == score

    press(tab, "Live")
    mine.write_text(MINE.replace("self.input", "self.inptu"))
    press(tab, "Reload mine.py")
    expect(tab.get_by_role("alert")).to_contain_text("inptu")
    expect(tab.get_by_role("alert")).to_contain_text("Still on show: Mine, inertia=0.4 on stm2")
    press(tab, "Benchmark")
    expect(difference(tab)).to_contain_text("its file has been edited")
    mine.write_text(MINE)


def test_the_benchmark_shows_the_commands_scores_and_controls(visit, cli, monkeypatch, tmp_path):
    tab = visit("boids", view="Benchmark", seed=42, n_channels=8)
    fill(tab, {"Score on": "stm2", "Seeds": 2})
    press(tab, "Run benchmark")
    expect(tab.locator("tbody tr")).to_contain_text("42 to 43")
    enter(tab, "Seeds", 3)
    press(tab, "Run benchmark")
    expect(tab.locator("tbody tr").first).to_contain_text("42 to 44")
    expected = repeated(tab, "Download TOML", cli, monkeypatch, tmp_path)
    assert expected["seeds"] == [42, 43, 44]
    rows = [expected, *expected["controls"].values()]
    cells = [f"{row['score']:.3f} ± {row['margin']:.3f}" for row in rows]
    expect(tab.locator(":is(.rc-chosen, tfoot tr) > :nth-child(5)")).to_have_text(cells)
    assert cell(tab, "Collective") == {True: "yes", False: "not shown"}[expected["collective"]]
    expect(outcome(tab)).to_have_text(expected["verdict"])

    fill(tab, {"Seed": 44, "Seeds": 2, "Beside": "baselines"})
    press(tab, "Run benchmark")
    expect(runs(tab)).to_have_count(3)
    scores = pd.read_csv(download(tab, "Download CSV", tmp_path), index_col=0)
    own = scores.loc["boids, n_channels=8"].sort_values("seed")
    assert own["seed"].tolist() == [42, 43, 44, 45]
    assert own["score"][:3].tolist() == pytest.approx(expected["by_seed"])
    runs(tab).nth(1).click()  # its controls are still there
    expect(outcome(tab)).to_have_text(expected["verdict"])
    expect(difference(tab)).to_have_text("The sidebar differs from this result: seed 44 (was 42).")


def test_a_memory_has_one_unit_and_one_interval_in_page_and_terminal(visit, cli):
    tab = visit(view="Benchmark", score_on="memory", n_agents=6, observe="raw", heading_noise=0.1)
    fill(tab, {"Seeds": 3, "Beside": "baselines"})
    press(tab, "Run benchmark")
    expect(line := tab.locator(".rc-view .rc-command")).to_contain_text("--seeds 3")
    capacity = cell(tab, "Capacity ± 95%")
    assert float(capacity.split(" ± ")[0]) > 1
    assert capacity in cli(*shlex.split(line.inner_text())[1:]).out
    assert_fits(tab)


#: The moment that a run is listed, while its job still renders, change the setting and run again.
HURRY = """() => {
    const field = document.querySelector("input[type=text][aria-label=n_slopes]");
    let started = 1;
    new MutationObserver(() => {
        if (document.querySelectorAll("tbody tr").length < started || started > 5) return;
        field.value = ++started;
        field.dispatchEvent(new Event("change", { bubbles: true }));
        document.querySelector(".rc-view .rc-primary").click();
    }).observe(document.body, { childList: true, subtree: true });
}"""


def test_many_benchmarks_can_be_told_apart_and_stay_in_reach(visit):
    tab = visit(view="Benchmark", n_agents=8, input_gain=0.9, n_slopes=1)
    fill(tab, {"Score on": "stm1", "Seeds": 1, "Beside": "baselines"})
    rows = tab.locator("tbody td:first-child")
    tab.evaluate(HURRY)
    press(tab, "Run benchmark")
    expect(rows).to_contain_text(
        [f"{k}. wave, n_agents=8, input_gain=0.9, n_slopes={k}" for k in range(6, 0, -1)]
    )
    fill(tab, {"Swarm": "predator", "Score on": "stm2", "n_agents": 5})
    press(tab, "Run benchmark")
    expect(rows).to_have_count(7)
    expect(tab.locator("tfoot tr").last).to_be_in_viewport(ratio=0.9)
    rows.nth(1).click()
    expect(tab.locator(".rc-view .rc-command")).to_contain_text("n_slopes=6 --task stm1")
    press(tab, "Remove run 7")
    expect(rows).to_have_count(6)
    assert_fits(tab)


def test_the_diagnosis_is_the_commands(visit, cli):
    tab = visit(view="Diagnose", n_agents=4, observe="raw", seed=3)
    fill(tab, {"Rows": 400, "Seeds": 2})
    press(tab, "Run diagnosis")
    expect(line := tab.locator(".rc-view .rc-command")).to_contain_text(
        "--seed 3 --seeds 2 --rows 400"
    )
    found = cli(*shlex.split(line.inner_text())[1:], "--json").json
    memory, rank = (found["intervals"][name] for name in ("memory_capacity", "kernel_rank"))
    expect(outcome(tab)).to_contain_text(f"capacity {memory['mean']:.2f} ± {memory['margin']:.2f};")
    assert cell(tab, "Kernel rank") == f"{rank['mean']:.0f} ± {rank['margin']:.0f}"
    assert_fits(tab)
    expect(difference(tab)).to_have_count(0)
    fill(tab, {"Swarm": "boids"})
    expect(difference(tab)).to_have_text(
        "This result is of wave. The sidebar differs: it has boids."
    )
    expect(runs(tab)).to_have_text(["1. wave, n_agents=4, observe=raw"])


def test_a_sweep_runs_what_it_shows_and_hands_on_its_best_point(visit, cli, tmp_path):
    tab = visit(view="Sweep")
    fill(tab, {"Score on": "stm5", "Seeds": 1, "Vary": "steering", "against": "vision"})
    for swarm, pair in {"boids": ("n_agents", "nothing"), "wave": ("steering", "vision")}.items():
        fill(tab, {"Swarm": swarm})
        expect(listed(tab, "Vary")).to_have_value(pair[0])
        expect(listed(tab, "against")).to_have_value(pair[1])
    fill(tab, {"Beside": "polarization"})
    for k in (0, 1):
        box(tab, "values").nth(k).fill("2")
    press(tab, "Run sweep")
    expect(outcome(tab)).to_contain_text("4 runs done")
    columns = {*pd.read_csv(download(tab, "Download CSV", tmp_path))}
    assert {"steering", "vision", "polarization", "spacing"} < columns
    assert_fits(tab)
    picture = tab.locator(".rc-view img")
    first = picture.screenshot()
    fill(tab, {"Beside": "spacing"})  # needs no new run
    wait_until(lambda: picture.screenshot() != first)
    expect(runs(tab)).to_have_count(1)

    fill(tab, {"Vary": "n_agents", "against": "nothing"})
    expect(box(tab, "first")).to_have_count(1)
    fill(tab, {"first": "x", "last": 12, "values": 2})
    press(tab, "Run sweep")
    expect(tab.get_by_role("alert")).to_have_text(
        "The first n_agents must be a whole number from 1 to 1,000,000, not 'x'"
    )
    enter(tab, "first", 12)
    press(tab, "Run sweep")
    expect(tab.get_by_role("alert")).to_contain_text("both 12, so nothing would vary")
    expect(outcome(tab)).to_contain_text("4 runs done")
    enter(tab, "first", 2)
    press(tab, "Run sweep")
    best = cli("bench", "wave", "--task", "stm5", "--set", "n_agents=12", "--seeds", 1, "--json")
    expect(outcome(tab)).to_contain_text(f"is {best.json['score']:.3f}, with n_agents=12")
    press(tab, "Use this setting")
    expect(tab).to_have_url(re.compile("task=stm5.*set.n_agents=12"))


def test_a_sweep_goes_on_behind_other_views_until_it_is_cancelled(visit, tmp_path):
    tab = visit(view="Sweep")
    fill(tab, {"Score on": "stm3", "Seeds": 1000, "Vary": "input_gain"})
    press(tab, "Run sweep")
    expect(outcome(tab)).to_contain_text("of 6000 runs done")
    for _ in range(4):  # between previews, and across them
        assert "input_gain" in pd.read_csv(download(tab, "Download CSV", tmp_path))
        tab.wait_for_timeout(300)
    expect(tab.locator(".rc-view .rc-picture img")).to_be_visible()
    press(tab, "Run sweep")
    expect(tab.get_by_role("alert")).to_contain_text("Not started, as another run was under way")
    press(tab, "Live")
    paused(tab)
    press(tab, "Sweep")
    press(tab, "Cancel")
    expect(tab.get_by_text("Cancelled")).to_be_visible()
    expect(tab.get_by_role("button", name="Use this setting")).to_have_count(0)


def test_tuning_finds_the_commands_winner(visit, cli, tmp_path):
    tab = visit(view="Tune", n_agents=5, observe="raw")
    fill(tab, {"Score on": "narma2", "Vary": "input_gain", "Trials": 3})
    press(tab, "Start tuning")
    expect(line := tab.locator(".rc-view .rc-command")).to_contain_text("--vary input_gain")
    found = cli(*shlex.split(line.inner_text())[1:], "--out", tmp_path, "--json").json
    expect(outcome(tab)).to_contain_text(f"scores {found['score']:.3f} on fresh seeds")
    assert_fits(tab)
    enter(tab, "Trials", 0)
    press(tab, "Start tuning")  # a refused start erases nothing
    expect(tab.get_by_role("alert")).to_contain_text("Trials must be a whole number")
    expect(outcome(tab)).to_contain_text(f"scores {found['score']:.3f} on fresh seeds")
    drawn(tab)
    press(tab, "Use this setting")
    expect(tab).to_have_url(re.compile("set.input_gain"))
    wait_until(lambda: float(box(tab, "input_gain").input_value()) == found["best"]["input_gain"])
    press(tab, "Benchmark")
    expect(listed(tab, "Score on")).to_have_value("narma2")


def test_the_worm_finds_the_commands_winner(visit, cli, tmp_path):
    tab = visit(view="Worm")
    fill(tab, {"over n_agents and": "steering", "Swarm": "boids"})
    expect(listed(tab, "over n_agents and")).to_have_value("n_channels")
    fill(tab, {"Swarm": "wave"})
    expect(listed(tab, "over n_agents and")).to_have_value("steering")
    fill(tab, {"over n_agents and": "nothing", "Score on": "stm6", "Target": 2})
    press(tab, "Start search")
    expect(tab.get_by_role("alert")).to_have_text("Target must be a number from 0 to 1, not '2'")
    enter(tab, "Target", 0.9)
    press(tab, "Start search")
    options = "--task", "stm6", "--metric", "score", "--target", 0.9, "--seeds", 2, "--budget", 60
    cli("worm", "wave", *options, "--out", tmp_path)
    size = read_definition(tmp_path / "best.toml").settings["n_agents"]
    expect(outcome(tab)).to_contain_text(
        f"wave on stm6. Finished. The target (score at least 0.9) is met by n_agents={size},"
    )
    assert read_definition(download(tab, "Download winner", tmp_path)).settings["n_agents"] == size
    enter(tab, "Budget", "many")
    press(tab, "Start search")  # a refused start erases nothing
    expect(tab.get_by_role("alert")).to_contain_text("Budget must be a whole number")
    assert_fits(tab)
    press(tab, "Use this setting")
    expect(box(tab, "n_agents")).to_have_value(str(size))

    # This search's first point meets its target, and confirming that would take very long.
    fill(tab, {"Score on": "stm1", "Seeds": 100, "Budget": 1000, "over n_agents and": "steering"})
    press(tab, "Start search")
    expect(outcome(tab)).to_contain_text("wave on stm1")
    press(tab, "Cancel")
    expect(tab.get_by_text("Cancelled")).to_be_visible()
    expect(outcome(tab)).to_contain_text("Unconfirmed")
    expect(tab.get_by_role("button", name="Download winner")).to_have_count(0)
    runs(tab).last.click()
    expect(outcome(tab)).to_contain_text("wave on stm6. Finished.")


def test_the_worms_error_is_that_of_bench_on_its_winner(visit, cli, monkeypatch, tmp_path):
    tab = visit(view="Worm", score_on="stm", observe="raw", heading_noise=0.05, n_agents=8)
    fill(tab, {"over n_agents and": "nothing", "for": "mse", "Budget": 2})
    press(tab, "Start search")
    found = repeated(tab, "Download winner", cli, monkeypatch, tmp_path)
    expect(outcome(tab)).to_contain_text(f"with {found['mse']:#.3g} on fresh seeds")


def test_the_worm_ends_with_a_result(visit):
    tab = visit(view="Worm")
    fill(tab, {"over n_agents and": "nothing", "Score on": "mg", "Seeds": 1, "Budget": 2})
    press(tab, "Start search")
    expect(outcome(tab)).to_contain_text(re.compile(r"budget of 2 ran out.*is met by n_agents=\d"))
    fill(tab, {"Score on": "lorenz", "Target": 0.01, "Budget": 20})  # fewer than 3 are refused
    press(tab, "Start search")
    expect(outcome(tab)).to_contain_text(re.compile("on lorenz.*is met by n_agents=3,"))


def assert_refuses_other_sites(server):
    assert server.url.startswith("http://127.0.0.1:")
    rebound = {"Host": "other.test", "Origin": "http://other.test"}
    for headers in (
        {"Origin": "http://other.test"},
        {"Host": "other.test"},
        {"Host": "["},
        rebound,
    ):
        with pytest.raises(HTTPError, match="403"):
            server.get("", **headers)
    url = server.url.replace("http", "ws") + "jupyter/api/kernels/1/channels?session_id=1"
    with pytest.raises(InvalidStatus, match="403"), connect(url, origin="null", proxy=None):
        pass


def test_serve_answers_only_its_own_page(server):
    assert_refuses_other_sites(server)


def test_serve_refuses_at_once(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        causes = {"boids": "choose another --port", "no.py": "no file", "esn": "unknown swarm"}
        for swarm, cause in causes.items():
            result = cli("serve", swarm, "--port", port, "--no-open")
            assert result.status == 1 and cause in result.err


def test_solara_run_is_as_safe_and_opens_on_a_flock_whose_size_matters(open_tab):
    with Server.of_app(ROOT / "server" / "app.py") as server:
        assert_refuses_other_sites(server)
        tab = paused(open_tab(server.url))
        expect(listed(tab, "Swarm")).to_have_value("boids")
        score = shown(tab, "score").inner_text()
        enter(tab, "n_agents", 3)
        expect(shown(tab, "score")).not_to_have_text(score)
        assert float(shown(tab, "score").inner_text()) < float(score) - 0.25
        tab.goto("about:blank")
