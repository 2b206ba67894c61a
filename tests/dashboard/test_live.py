import numpy as np
import pytest

from mesa_rc import Column, Field, SwarmAgent, SwarmModel, parameter
from mesa_rc.dashboard.live.run import LiveRun
from mesa_rc.dashboard.live.view import Camera, pack
from mesa_rc.dashboard.setting import swarms
from mesa_rc.evaluation.benchmark import predict
from mesa_rc.plots.stage import Ticker
from mesa_rc.reservoirs.definition import define, make_reservoir

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("n_columns", [1, 2])
@pytest.mark.parametrize("name", swarms())
def test_an_input_in_pieces_equals_a_whole_one(name, n_columns):
    holds = {key: 13 for key in define(name).declared if key.endswith("hold")}
    settings = holds | {"n_agents": 30, "heading_noise": 0.01, "observe": "raw"}
    whole, pieces = (make_reservoir(name, rng=3, **settings) for _ in range(2))
    rng, ticker = np.random.default_rng(0), Ticker(pieces.model)
    for u in rng.random((6, n_columns)):
        ticker.begin()
        for phase in [*np.sort(rng.random(4)), 1.0]:
            ticker.move_to(phase, u)
        np.testing.assert_allclose(pieces.observe(ticker.tracks), whole.run([u]), atol=1e-9)


def test_agents_glide_through_a_tick():
    model = make_reservoir("wave", rng=0).model
    ticker, start = Ticker(model), model.space.agent_positions.copy()
    ticker.begin()
    ticker.move_to(0.25, np.ones(1))
    expected = start + 0.25 * model.space.rows("velocity")
    np.testing.assert_allclose(ticker.positions("goose"), expected)


@pytest.mark.parametrize(
    ("name", "task"), [("combined", "stm2"), ("boids", "narma5"), ("wave", "mg17")]
)
def test_the_running_score_ends_at_the_benchmarks(name, task):
    expected = predict(define(name), task, 42)[task]
    run = LiveRun(define(name), task, 42)
    assert run.score == pytest.approx(expected.score)
    for _ in expected.target:
        run.play(0.3)
        run.step()
    assert run.running_score == pytest.approx(expected.score, abs=1e-6)
    assert run.history[-1].output == pytest.approx(expected.output[-1], abs=1e-6)

    run.step()  # the replay starts again
    assert run.row == run.trial.test_start + 1
    assert run.history[-1].output == pytest.approx(expected.output[0])


def test_the_readout_recalls_the_hand():
    run, hand = LiveRun(define("wave"), "stm3", 0), [1, 1, 0, 1, 0, 0, 0, 1]
    for value in hand:
        run.step([value])
    latest = list(run.history)[-5:]
    assert [row.target for row in latest] == hand[:5]
    assert [row.output for row in latest] == pytest.approx(hand[:5], abs=0.05)
    assert run.running_score is None


def test_a_hand_that_makes_narma_diverge_leaves_no_target():
    run = LiveRun(define("wave"), "narma20", 0)
    for _ in range(200):
        run.step([1.5])
    assert np.isnan(run.history[-1].target)


def test_trails_are_drawn_under_the_ants_in_an_arena_that_is_not_square():
    run = LiveRun(define("ants", n_agents=5, width=1600, height=700), "narma2", 0)
    run.step()
    layers = {layer.get("label"): layer for layer in Camera(run).frame()["layers"]}
    colony = run.reservoir.model.space
    own = np.max([ant.trail for ant in colony.agents], axis=0)
    for label, expected in {"own trails": own, "shared trail": colony.model.pheromone.data}.items():
        (left, bottom), (_, top) = layers[label]["corners"].astype(int) // 5
        rows, columns = np.nonzero(levels := layers[label]["levels"])
        assert len(rows) == (expected >= 1).sum() > 0
        found = expected[left + columns, top - 1 - rows]
        np.testing.assert_array_equal(levels[rows, columns], found.astype(int))
        assert top - bottom == len(levels)


def test_a_frame_marks_the_birds_that_sense_the_input():
    run = LiveRun(define("boids", n_agents=10, input_ratio=0.3), "stm1", 0)
    buffers = []
    layers = pack(Camera(run).frame(), buffers)["layers"]
    (marked,) = [layer for layer in layers if layer.get("label") == "input bird"]
    expected = [bird.position[0] for bird in run.reservoir.model.agents if bird.senses_input]
    assert len(expected) == 3
    assert np.frombuffer(buffers[marked["x"]["buffer"]], "<f4") == pytest.approx(expected)


class Bead(SwarmAgent):
    def step(self):
        self.vx, self.vy = self.model.swing * (2 * self.input - 1), 0.0


class Beads(SwarmModel):
    Agent = Bead
    n_agents, compiled = 5, False
    swing = parameter(1e-4, "A bead's speed.", 0, 100)


class Breeding(Beads):
    def step(self):
        if self.steps % 400 == 0 or self.steps == 1023:
            Bead(self)
        self.agents[0].x = 50 * self.input
        super().step()


def test_a_model_with_its_own_step_and_births_plays_as_it_is_scored():
    definition = define(Breeding, swing=1, n_channels=5)
    expected, run = predict(definition, "stm1", 0)["stm1"], LiveRun(definition, "stm1", 0)
    camera, counts = Camera(run), set()
    for output in expected.output[:6]:
        run.play(0.5)
        counts.add(len(camera.frame()["layers"][1]["x"]))
        run.step()
        assert run.history[-1].output == pytest.approx(output)
    assert counts == {7, 8}


@pytest.mark.parametrize(("swing", "calm"), [(1e-4, True), (1e-7, True), (10, False)])
def test_only_a_calm_swarm_is_magnified(swing, calm):
    run = LiveRun(define(Beads, swing=swing), "stm1", 0)
    camera, shown = Camera(run), []
    for _ in range(50):
        run.step()
        layers = {layer["kind"]: layer for layer in camera.frame()["layers"]}
        shown.append(layers["agents"]["x"][0])
    assert ("lines" in layers) == calm
    assert np.ptp(shown) > 2  # in an arena of 100
    if calm:
        stems, gain = layers["lines"], run.stage.magnifiers[Bead.species].gain
        true = run.reservoir.model.space.agent_positions[:, 0] - stems["from_x"]
        assert stems["x"] - stems["from_x"] == pytest.approx(gain * true)
        assert f"{gain[0]:,.0f} times" in stems["label"]


def test_one_of_many_targets_has_the_score_that_the_benchmark_gives_it():
    definition = define("wave", n_agents=6, observe="raw")
    scores = predict(definition, "memory", 0)["memory"].scores
    assert scores[2] > 0.5 > scores[9]
    for column in (2, 9):
        assert LiveRun(definition, "memory", 0, column=column).score == pytest.approx(
            scores[column]
        )


def test_parity_follows_a_hand_that_gives_bits():
    run = LiveRun(define("wave"), "pc2", 0)
    for value in (0.5, 1, 1, 0, 0):
        run.step([value])
    targets = [row.target for row in run.history][-5:]
    np.testing.assert_array_equal(targets, [np.nan, np.nan, np.nan, 0, 1])


class Snail(SwarmAgent):
    def step(self):
        self.x, self.y, self.vx, self.vy = 12.0, 93.0, 0.0, 0.0
        self.model.slime.add(1.0)


class Garden(SwarmModel):
    Agent = Snail
    n_agents, compiled = 1, False
    slime = Field(cell=10.0, evaporation=0.5)


def test_your_own_field_is_drawn_where_it_lies():
    layers = Camera(LiveRun(define(Garden), "stm1", 0)).frame()["layers"]
    (slime,) = [layer for layer in layers if layer.get("label") == "slime"]
    assert np.argwhere(slime["levels"]).tolist() == [[0, 1]]  # rows run from the top
    assert slime["corners"].tolist() == [[0, 0], [100, 100]]


class Mayfly(SwarmAgent):
    """It breeds and dies at random, and all die at the model's `doom`, which is in ticks."""

    age = Column(0.0)  # of its line

    def step(self):
        self.age += 1
        self.heading = 0.5 * self.heading + self.input
        crowd, luck = len(self.neighbors(1000.0)), self.random.random()
        if self.age > self.model.doom or (luck < 0.05 and crowd > 3):
            self.remove()
        elif luck > 0.9 and crowd < 12:
            self.spawn()


class Mayflies(SwarmModel):
    Agent, n_agents, hold, edges = Mayfly, 6, 3, "open"
    doom = 1e9


class Cloud(Mayflies):
    dimensions, edges = 3, "torus"


@pytest.mark.parametrize("Model", [Mayflies, Cloud])
def test_a_swarm_with_births_and_deaths_plays_as_it_is_scored_and_again_after_a_reset(Model):
    expected, run = predict(define(Model), "stm1", 0)["stm1"], LiveRun(define(Model), "stm1", 0)
    camera, counts = Camera(run), set()
    for output in 2 * [*expected.output[:15]]:
        if run.row == run.trial.test_start + 15:
            run.reset()
        run.play(0.5)
        frame = camera.frame()
        (flies,) = [layer for layer in frame["layers"] if "mayfly" in layer.get("label", "")]
        assert len(flies["x"]) == len(run.reservoir.model.agents)
        counts.add(frame["count"])
        run.step()
        assert run.history[-1].output == pytest.approx(output)
    assert len(counts) > 1 and frame["inPerspective"] == (Model is Cloud)


@pytest.mark.parametrize("Model", [Mayflies, Cloud])
@pytest.mark.parametrize("doom", [3 * 1021, 900])  # just after training, and within it
def test_a_swarm_that_dies_out_plays_on_and_comes_back_with_a_reset(Model, doom):
    run = LiveRun(define(Model, doom=doom), "stm1", 0)
    camera = Camera(run)
    first = camera.frame()["count"]
    assert (first > 0) == (doom > 900)
    for _ in range(4):
        run.step()
    frame = camera.frame()
    assert (frame["count"], frame["layers"][-1]["text"]) == (0, "the swarm has died out")
    assert np.isfinite(frame["corners"]).all() and np.isfinite(frame["output"]).all()
    run.reset()
    assert camera.frame()["count"] == first
