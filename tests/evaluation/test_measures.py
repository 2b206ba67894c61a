"""The measures of the run that is scored."""

import math
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mesa_rc
from mesa_rc import Track, benchmark, define, sweep
from mesa_rc.evaluation.measures import MEASURES, Watcher, consistency
from mesa_rc.tasks.trial import Signal, Trial

pytestmark = pytest.mark.slow
VICSEK = Path(__file__).parents[2] / "models" / "vicsek.py"
U = np.random.default_rng(0).random(400)


def task(**protocol):
    trial = Trial(U[:, None], {"echo": np.roll(U, 1)}, washout=100, n_train=200, **protocol)
    return mesa_rc.Task("echo", "echo", ("echo",), (Signal(("echo",), lambda seed: trial),))


echo = task()


class Marcher(mesa_rc.SwarmAgent):
    def step(self):
        self.vx, self.vy = 0.0, self.model.speed * (1 + self.input)


class March(mesa_rc.SwarmModel):
    Agent, edges, n_agents, speed = Marcher, "open", 9, 2.0
    observation = {"observe": lambda track: track.vy}  # noqa: RUF012

    def place(self):
        for k, agent in enumerate(self.agents):
            agent.position = 3.0 * k, 0.0


def pace(track):
    return track.vy[:, 0]


def test_a_benchmark_measures_the_true_motion_after_the_washout_and_scores_as_before():
    plain, found = (
        benchmark(March, echo, seeds=1, workers=1, tracking_error=0.1, measures=measures)
        for measures in (False, [*MEASURES, pace])
    )
    assert found[plain.columns].equals(plain)
    row = found.iloc[0]
    assert row.pace == pytest.approx(2 * (1 + U[100:].mean()))
    assert row.speed == pytest.approx(row.pace, rel=0.05)  # from a sample of the rows
    assert_allclose(row[["polarization", "rotation", "spacing", "turnover"]].tolist(), [1, 0, 3, 0])
    # A signal of variance 4/12, under an error of a tenth of the root mean square speed.
    assert row.consistency == pytest.approx(1 / (1 + 0.01 * 28), abs=0.04)


def test_a_closed_loop_is_measured_on_its_training_rows():
    found = benchmark(March, task(n_feedback=1), seeds=1, workers=1, measures=pace)
    assert found["pace"].item() == pytest.approx(2 * (1 + U[100:300].mean()))


def test_agents_are_known_by_their_ids_as_their_places_and_their_number_change():
    def piece(ids, n_rows):
        x = np.tile(np.array(ids, float) ** 1.5, (n_rows, 1))
        return {"agents": Track(x, 0 * x, x, x, x, ids=np.tile(ids, (n_rows, 1)))}

    def alive(track):
        assert_allclose(track.x, track.ids**1.5)
        return np.isfinite(track.x).sum(axis=1)

    watcher = Watcher(range(150), 0, keeps_all=True)
    watcher(piece([*range(20), 500], 70))
    watcher(piece([900, 901, *range(20)][::-1], 80))
    (found,) = watcher.results({"turnover": None, "alive": alive})
    assert found == {"turnover": 0, "alive": pytest.approx(21 + 80 / 150)}


def test_consistency_is_1_where_the_start_is_forgotten_and_0_in_chaos():
    trial = mesa_rc.as_task("narma2").trials(0)[0]
    network = define("esn", n_units=100, leak_rate=1, connectivity=100, input_scaling=0.01)
    assert consistency(network.updated(spectral_radius=0.5).build(0), trial) == pytest.approx(1)
    assert abs(consistency(network.updated(spectral_radius=4).build(0), trial)) < 0.15
    assert math.isnan(consistency(define("none").build(0), trial))


def test_side_by_side_gives_the_mean_of_the_swarms_and_a_network_only_its_consistency():
    parts = {"slow": define(March, speed=1), "fast": define(March, speed=3), "esn": "esn"}
    found = benchmark(parts, echo, seeds=1, workers=1, measures=[pace])
    assert found["pace"].item() == pytest.approx(2 * (1 + U[100:].mean()))
    network = benchmark("esn", echo, seeds=1, measures=True)
    assert MEASURES.keys() & set(network) == {"consistency"}


@pytest.mark.parametrize(
    ("reservoir", "measures", "message"),
    [
        (March, ["polarisation"], "did you mean 'polarization'"),
        (March, 3, "unknown measure 3"),
        ("esn", ["speed"], "speed is measured on a SwarmModel, and esn is none"),
        (March, [lambda t: 1, lambda t: 2], "two columns would be named '<lambda>'"),
        (March, [lambda t: t.x], r"gave shape \(300, 9\): it must give one number"),
        (March, [lambda t: t.sped], r"test_measures.py, line \d+: AttributeError"),
    ],
)
def test_mistakes_are_named(reservoir, measures, message):
    with pytest.raises(ValueError, match=message):
        benchmark(reservoir, echo, seeds=1, workers=1, measures=measures)


def test_a_sweep_keeps_a_measure_apart_from_its_namesake_and_draws_it_beside_the_score(tmp_path):
    grid, given = {"speed": [1, 2]}, {"task": echo, "seeds": 1, "workers": 1, "folder": tmp_path}
    frame = sweep(March, grid, measures=["speed", "spacing", pace], **given)
    alone = benchmark(March, echo, seeds=1, workers=1, measures="speed")["speed"].item()
    assert_allclose(frame[["speed", "measured_speed"]], [[1, alone / 2], [2, alone]])
    panels = mesa_rc.plot_sweep(frame, grid).axes
    assert [axes.get_ylabel() for axes in panels] == ["score", "measured_speed", "spacing"]
    assert_allclose(
        mesa_rc.plot_sweep(frame, grid, "pace").axes[0].lines[0].get_ydata(), frame.pace
    )
    with pytest.raises(ValueError, match="other settings: measures was"):
        sweep(March, grid, **given)


def test_vicseks_transition_from_order_to_disorder(cli, tmp_path):
    """Noise of width 2 alone, on particles that all agree, would leave sin(1) / 1."""
    settings = ["gain=0", "n_agents=100", "width=5", "height=5"]
    options = [f"--set={setting}" for setting in settings] + ["--task=narma2", "--seeds=1"]
    options += ["--out", tmp_path, "--workers=1"]
    result = cli("sweep", VICSEK, "--vary=eta=0.1,2,6.28", *options, "--measures", "--json")
    ordered, between, disordered = result.json["points"]
    assert ordered["polarization"] > 0.99 and 0.6 < between["polarization"] < np.sinc(1 / np.pi)
    # The mean of n random unit vectors has the length √(π / 4n).
    assert disordered["polarization"] == pytest.approx(math.sqrt(math.pi / 400), rel=0.15)
