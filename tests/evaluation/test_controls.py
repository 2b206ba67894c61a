import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mesa_rc import benchmark
from mesa_rc.evaluation.controls import intervals, verdict
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.definition import define
from mesa_rc.reservoirs.delay import DelayLine

U = np.random.default_rng(0).uniform(-1, 1, 600)
TARGETS = {"now": U, "late": np.roll(U, 3), "product": U * np.roll(U, 1)}


def scores(**means):
    means = {
        "swarm": 0.6,
        "input only": 0,
        "delay line": 0.2,
        "no interaction": 0.1,
        "ESN": 0.3,
    } | {name.replace("_", " "): mean for name, mean in means.items()}
    return pd.DataFrame(
        {"reservoir": name, "seed": seed, "score": mean + 0.02 * (seed - 1)}
        for name, mean in means.items()
        for seed in range(3)
    )


def test_a_delay_line_shares_its_features_among_the_columns_and_goes_on():
    line = DelayLine(n_features=3)
    parts = [line.run(rows) for rows in np.split(np.arange(1.0, 9).reshape(4, 2), [1, 1])]
    assert np.vstack(parts).tolist() == [[0, 0, 0], [1, 2, 0], [3, 4, 1], [5, 6, 3]]


@pytest.mark.parametrize(("n", "expected"), [(7, [7, 7]), (130, [100, 130])])
def test_a_delay_lines_memory_capacity_is_its_length(n, expected):
    found = benchmark(DelayLine, "memory+long_memory", seeds=1, n_features=n)["capacity"]
    assert found.tolist() == pytest.approx(expected)


def test_intervals_are_students():
    _, high = stats.ttest_1samp([0.58, 0.6, 0.62], 0).confidence_interval()
    assert intervals(scores()).loc["swarm"].tolist() == pytest.approx([0.6, high - 0.6])


@pytest.mark.parametrize(
    ("means", "phrases"),
    [
        ({}, ["add 0.500", "no control matches it"]),
        ({"ESN": 0.52}, ["cannot be told from an ESN (0.520)", "does not beat every control"]),
        ({"delay_line": 0.9}, ["is behind a delay line (0.900)", "does not beat every control"]),
        ({"no_interaction": 0.55}, ["Nothing here shows"]),
        ({"no_interaction": 0.8}, ["cost 0.200"]),
    ],
)
def test_the_verdict_claims_only_what_the_intervals_show(means, phrases):
    assert all(phrase in verdict(scores(**means)) for phrase in phrases)


def test_one_seed_gives_no_verdict():
    assert "One seed" in verdict(scores().query("seed == 0"))


def test_each_control_solves_what_it_should():
    frame = benchmark(DelayLine, (U, TARGETS), seeds=2, controls=True, n_features=30)
    solved = frame.groupby(["reservoir", "subtask"], sort=False)["score"].mean().round()
    assert solved["input only"].tolist() == [1, 0, 0]
    assert solved["delay line"].tolist() == [1, 1, 0]
    assert solved["ESN"].tolist() == [1, 1, 1]
    assert frame.attrs["rival"]["n_units"] == 30
    assert "is behind an ESN" in frame.attrs["verdict"]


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
    assert "Its interactions add" in frame.attrs["verdict"]
