import numpy as np
import pytest

from mesa_rc import benchmark
from mesa_rc.evaluation.benchmark import closed_loop, open_loop
from mesa_rc.evaluation.comparison import intervals
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.definition import define
from mesa_rc.reservoirs.delay import DelayLine
from mesa_rc.tasks import trials
from tests.evaluation import known_swarms as known

U = np.random.default_rng(0).uniform(-1, 1, 600)
TARGETS = {"now": U, "late": np.roll(U, 3), "product": U * np.roll(U, 1)}


def test_a_delay_line_shares_its_features_among_the_columns_and_goes_on():
    line = DelayLine(n_features=3)
    parts = [line.run(rows) for rows in np.split(np.arange(1.0, 9).reshape(4, 2), [1, 1])]
    assert np.vstack(parts).tolist() == [[0, 0, 0], [1, 2, 0], [3, 4, 1], [5, 6, 3]]


@pytest.mark.parametrize(("n", "expected"), [(7, [7, 7]), (130, [100, 130])])
def test_a_delay_lines_memory_capacity_is_its_length(n, expected):
    found = benchmark(DelayLine, "memory+long_memory", seeds=1, n_features=n)["capacity"]
    assert found.tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_each_control_solves_what_it_should():
    frame = benchmark(DelayLine, (U, TARGETS), seeds=2, controls=True, n_features=30)
    solved = frame.groupby(["reservoir", "subtask"], sort=False)["score"].mean().round()
    assert solved["input only"].tolist() == [1, 0, 0]
    assert solved["delay line"].tolist() == [1, 1, 0]
    assert solved["ESN"].tolist() == [1, 1, 1]
    assert frame.attrs["rival"]["n_units"] == 30
    assert "is behind an ESN" in frame.attrs["verdict"]
    assert "All seeds share one signal" in frame.attrs["verdict"]


@pytest.mark.slow
def test_the_esn_is_chosen_without_the_test_rows():
    spoilt = {name: np.r_[y[:450], U[:150]] for name, y in TARGETS.items()}
    first, second = (
        benchmark(DelayLine, (U, y), seeds=1, controls=True, n_features=8).attrs["rival"]
        for y in (TARGETS, spoilt)
    )
    assert first == second


def test_a_rival_takes_the_esns_place_and_must_be_as_large():
    def run(rival):
        return benchmark(DelayLine, "stm3", seeds=2, controls=True, rival=rival, n_features=5)

    expected = benchmark("esn", "stm3", seeds=2, n_units=5, leak_rate=0.5)["score"].tolist()
    assert run(define("esn", leak_rate=0.5)).query("reservoir == 'ESN'").score.tolist() == expected
    with pytest.raises(ValueError, match="n_units=5"):
        run(define("esn", n_units=2))


class Chain(DelayLine):
    """Each agent takes its neighbour's value, if it can see it."""

    class Parameters(DelayLine.Parameters):
        interact: bool = parameter(True, "Whether agents see each other.")

    def advance(self, inputs):
        return super().advance(inputs) * self.parameters.interact


@pytest.mark.parametrize("reservoir", [Chain, [Chain, Chain]])
def test_interaction_is_switched_off_in_every_part(reservoir):
    rival = define("esn")
    frame = benchmark(reservoir, (U, TARGETS["late"]), seeds=2, controls=True, rival=rival)
    assert intervals(frame)["mean"]["no interaction"] < 0.05
    assert frame.attrs["collective"] is None  # undriven neighbours take a SwarmModel


def judged(swarm, task=known.recall, **options):
    return benchmark(swarm, task, seeds=3, controls=True, rival="esn", workers=1, **options)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::mesa_rc.NotCompiledWarning")
@pytest.mark.parametrize(("swarm", "truth"), known.TRUTHS.items())
def test_a_swarm_of_known_truth_gets_its_verdict(swarm, truth):
    frame = judged(swarm)
    assert intervals(frame)["mean"].iloc[0] > 0.5  # so that there is something to explain
    assert frame.attrs["collective"] is truth


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parts", "truth"),
    [
        ([known.Chain, known.Chain], True),
        ([define("esn", n_units=1), known.Chain], True),
        ([known.Sociable, known.Anchored], False),
    ],
)
def test_the_controls_reach_every_swarm_side_by_side(parts, truth):
    assert judged(parts).attrs["collective"] is truth


@pytest.mark.slow
def test_a_blind_swarm_that_was_tuned_takes_the_plain_ones_place():
    deaf = define(known.Sociable)
    assert intervals(judged(deaf))["mean"]["no interaction"] < 0.1
    lone = type("Sociable", (known.Row,), {})
    frame = judged(deaf, blind=define(lone, hold=1))
    assert intervals(frame)["mean"]["no interaction"] > 0.9
    assert frame.attrs["blind"] == {"hold": 1}
    with pytest.raises(ValueError, match="must be Sociable with 8 features, not Sociable with 3"):
        judged(deaf, blind=deaf.updated(n_agents=3))


@pytest.mark.slow
def test_a_control_that_cannot_be_run_is_left_out_with_its_cause():
    frame = judged(known.Needy)
    assert "distance" in frame.attrs["not_run"]["no interaction"]
    assert frame.attrs["not_run"]["a tenth lost"] == "its observation needs every agent"
    assert not set(frame["reservoir"]) & set(frame.attrs["not_run"])


@pytest.mark.slow
@pytest.mark.parametrize("task", ["narma2", "mg17"])
def test_the_stress_tests_are_what_a_user_would_do_by_hand(task):
    swarm = define("boids", n_agents=10)
    found = judged(swarm, task).groupby("reservoir")["mse"].agg(list)
    noisy = benchmark(swarm, task, seeds=3, tracking_error=0.01)
    assert found["1% tracking error"] == noisy["mse"].tolist() != found["boids"]

    (trial,) = trials(task, 0)
    reservoir, end = swarm.build(0, trial), trial.test_start
    features = reservoir.run(trial.inputs[:end])
    reservoir.lose_agents(0.1)
    if trial.n_feedback:
        expected = closed_loop(trial, features, reservoir)
    else:
        expected = open_loop(trial, np.r_[features, reservoir.run(trial.inputs[end:])])
    assert found["a tenth lost"][0] == pytest.approx(expected[task].mse)
    assert len(reservoir.model.agents) == 9
