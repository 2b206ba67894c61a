"""Diagnostics of systems whose answers follow from algebra."""

import numpy as np
import pytest
from scipy.signal import lfilter

from mesa_rc import define, make_reservoir
from mesa_rc.evaluation.capacity import memory_capacity, processing_capacity
from mesa_rc.evaluation.diagnosis import diagnose
from mesa_rc.evaluation.ranks import effective_ranks
from mesa_rc.evaluation.response import echo_state, step_response

QUICK = {"n_rows": 2000, "max_delay": 12}


class System:
    """Features that are a function of the whole input since the start."""

    def __init__(self, function):
        self.function = function

    def run(self, inputs):
        return self.function(inputs[:, 0])

    def reset(self):
        pass


def taps(u, delays=range(5)):
    return np.column_stack([np.r_[np.zeros(k), u][: len(u)] for k in delays])


def leaky(rate):
    return System(lambda u: lfilter([1 - rate], [1, -rate], u))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("units", [1, [1e-9, 1, 1e9, 1, 1]])
def test_a_delay_line_of_five_taps_has_capacity_five(first, units):
    line = System(lambda u: taps(u, range(first, first + 5)) * units)
    capacity = processing_capacity(line, max_degree=3, **QUICK)
    assert capacity.memory_curve[first : first + 5] == pytest.approx(1, abs=1e-6)
    assert capacity.memory == pytest.approx(5, abs=0.03)
    assert capacity.total == pytest.approx(5, abs=0.08)
    assert capacity.cut_short == []


@pytest.mark.parametrize("seed", range(3))
def test_noise_has_no_capacity_however_many_features(seed):
    noise = System(lambda u: np.random.default_rng(seed).normal(size=(len(u), 150)))
    assert processing_capacity(noise, rng=seed, max_degree=3, **QUICK).total < 0.1


def test_products_are_found_at_their_degree_and_delays():
    def features(u):
        a, b, c = taps(u, [1, 2, 4]).T
        return np.column_stack([a * c, 3 * b**2 - 1, a * b * c, a * c, np.ones(len(u))])

    capacity = processing_capacity(System(features), max_degree=3, input_range=(-1, 1), **QUICK)
    found = capacity.products.query("capacity > 0.5")["delays"].tolist()
    assert found == [(1, 4), (2, 2), (1, 2, 4)]
    assert capacity.by_degree.tolist() == pytest.approx([0, 2, 1], abs=0.1)


def test_a_leaky_integrator_has_a_geometric_memory_curve():
    curve = memory_capacity(leaky(0.8), max_delay=5).memory_curve
    assert curve == pytest.approx(0.36 * 0.64 ** np.arange(6), abs=0.04)


def test_memory_beyond_the_longest_delay_is_flagged():
    assert memory_capacity(System(taps), n_rows=400, max_delay=3).cut_short == [1]


@pytest.mark.slow
def test_a_linear_network_has_as_much_capacity_as_units():
    linear = define("esn", n_units=10, leak_rate=1, spectral_radius=0.8, input_scaling=1e-4)
    assert memory_capacity(linear, max_delay=40).memory == pytest.approx(10, abs=0.3)


def test_step_responses():
    line = step_response(System(taps))
    assert (line.delays.tolist(), line.settling_time) == ([0, 1, 2, 3, 4], 4)
    smooth = step_response(leaky(0.8), input_range=(1, 3))
    assert smooth.change[:, 0] == pytest.approx(2 * (1 - 0.8 ** np.arange(1, 101)))
    assert smooth.settling_time == 10  # 0.8 ** 11 is the first power under 0.1
    assert step_response(System(np.cumsum)).settling_time is None


def test_echo_state_of_known_systems():
    assert echo_state(System(taps)).forgetting_time == 5
    distance = echo_state(leaky(0.8)).distance
    assert distance[1:20] / distance[:19] == pytest.approx(0.8)
    assert not echo_state(System(np.cumsum)).converges
    deaf = echo_state(System(lambda u: np.sin(np.arange(len(u)))))
    assert not deaf.converges and np.isnan(deaf.residual)


def test_a_calm_network_converges_and_a_chaotic_one_does_not():
    assert echo_state(define("esn", leak_rate=1, spectral_radius=0.5)).forgetting_time < 12
    assert echo_state(define("esn", leak_rate=1, spectral_radius=4)).residual > 0.5


@pytest.mark.parametrize("n_taps", [1, 3, 5, 30])
def test_a_delay_line_has_a_rank_for_each_tap_and_loses_three_to_the_common_inputs(n_taps):
    units = 10.0 ** np.linspace(-9, 9, n_taps)
    ranks = effective_ranks(System(lambda u: (5 + taps(u, range(n_taps))) * units))
    assert (ranks.kernel, ranks.generalisation) == (n_taps, max(n_taps - 3, 0))


def test_ranks_count_products_and_noise_but_no_copies_or_constants():
    def features(u):
        a, b, c = taps(u, [0, 1, 6]).T
        return np.column_stack([a, 2 * a, a - b, b, a * b, c, a * c, np.ones(len(u))])

    ranks = effective_ranks(System(features))
    assert (ranks.kernel, ranks.generalisation) == (5, 1)  # with a fixed, a c is a copy of c
    noise = System(lambda u: np.random.default_rng(0).normal(size=(len(u), 50)))
    assert effective_ranks(noise).generalisation == 50
    assert effective_ranks(noise, n_streams=20).kernel == 19
    assert effective_ranks(System(np.ones_like)).kernel == 0


@pytest.mark.slow
def test_intervals_are_students_over_the_diagnoses_of_single_seeds(cli):
    network, extent = define("esn", n_units=8), {"n_rows": 400, "max_delay": 9, "max_degree": 1}
    alone = [diagnose(network, rng=seed, **extent) for seed in (2, 3, 4)]
    memories = [one.capacity.memory for one in alone]
    options = "esn --set n_units=8 --seed 2 --seeds 3 --rows 400 --max-delay 9 --max-degree 1"
    result = cli("diagnose", *options.split(), "--json").json
    assert result["by_seed"]["kernel_rank"] == [one.ranks.kernel for one in alone]
    assert result["intervals"]["memory_capacity"] == pytest.approx(
        {"mean": np.mean(memories), "margin": 4.3027 * np.std(memories, ddof=1) / 3**0.5, "n": 3},
        1e-4,
    )
    assert f"{np.mean(memories):.3g}" in cli("diagnose", *options.split()).out


def test_a_reservoir_keeps_its_seed_and_its_state():
    reservoir = make_reservoir("esn", n_units=5, rng=3)
    reservoir.run([1.0])
    before = reservoir.state.copy()
    expected = echo_state(define("esn", n_units=5), rng=3).distance
    np.testing.assert_array_equal(echo_state(reservoir).distance, expected)
    np.testing.assert_array_equal(reservoir.state, before)


@pytest.mark.slow
def test_the_command_reports_what_the_functions_measure(cli, tmp_path):
    options = "--set n_units=8 --seed 2 --rows 400 --max-delay 9 --max-degree 2"
    arguments = ["diagnose", "esn", *options.split()]
    result = cli(*arguments, "--json", "--plot", tmp_path / "d.png").json
    expected = memory_capacity(define("esn", n_units=8), rng=2, n_rows=400, max_delay=9)
    assert result["memory_curve"] == pytest.approx(expected.memory_curve)
    assert (tmp_path / "d.png").stat().st_size > 10_000
    assert f"{expected.memory:.2f}" in cli(*arguments).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none", "no features"),
        ("esn --input-range 1 0", "range must be finite and ascend"),
        ("esn --max-degree 0", "max_degree must be a whole number from 1"),
        ("esn --plot d.txt", "image extension"),
    ],
)
def test_mistakes_are_named(cli, arguments, message):
    result = cli("diagnose", *arguments.split())
    assert result.status and message in result.err


class Taps:
    """A recording, in trials, of three taps and the product of the first two."""

    def __init__(self, *trials):
        self.trials = trials

    def responses(self, rng):
        lagged = [
            np.column_stack([np.r_[np.zeros(k), u][: len(u)] for k in range(3)])
            for u in self.trials
        ]
        return [(x[:, :1], np.c_[x, x[:, 0] * x[:, 1]]) for x in lagged]


@pytest.mark.parametrize("draw", ["random", "standard_normal", "bits"])
def test_a_recording_has_the_capacity_of_its_features_whatever_its_inputs(draw):
    rng = np.random.default_rng(0)
    u = rng.integers(0, 2, (10, 300)) if draw == "bits" else getattr(rng, draw)((10, 300))
    found = diagnose(Taps(*(40 + 7.0 * u)), max_delay=5, max_degree=3)
    np.testing.assert_allclose(found.capacity.by_degree, [3, 1, 0], atol=0.06)
    assert found.step is found.echo is found.ranks is None


def test_a_recording_that_cannot_show_a_capacity_is_refused():
    noise = np.random.default_rng(0).normal(size=2000)
    with pytest.raises(ValueError, match="too smooth"):
        memory_capacity(Taps(lfilter([1], [1, -0.5], noise)))
    with pytest.raises(ValueError, match="need 200 successive values"):
        memory_capacity(Taps(noise[:100]))
    with pytest.raises(ValueError, match="cannot be given new inputs"):
        step_response(Taps(noise))
    with pytest.raises(ValueError, match="one experiment"):
        diagnose(Taps(noise), seeds=2)


@pytest.mark.slow
def test_the_command_takes_a_recording_whose_inputs_are_held(cli, tmp_path):
    u = np.random.default_rng(0).random(600)
    table = np.repeat(np.c_[u, u, np.roll(u, 1)], 3, axis=0)
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header="drive,a,b", comments="")
    options = "--input drive --max-degree 1 --max-delay 4 --json"
    result = cli("diagnose", tmp_path / "a.csv", *options.split(), "--plot", tmp_path / "a.png")
    assert result.json["memory_curve"] == pytest.approx([1, 1, 0, 0, 0], abs=1e-6)
    assert result.json["step"] is None and (tmp_path / "a.png").exists()
