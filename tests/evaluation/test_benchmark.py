from dataclasses import replace

import mesa
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

import mesa_rc
from mesa_rc import BoidsModel, CombinedModel, benchmark, make_reservoir, score_collected, tasks
from mesa_rc.evaluation.benchmark import run_trial, summarise, train
from mesa_rc.evaluation.metrics import Prediction


@pytest.mark.parametrize(
    ("name", "settings", "reference"),
    [
        ("none", {}, [0.00, 0.00, 0.37, 0.02, 0.071]),
        ("esn", {"n_units": 6}, [0.30, 0.03, 0.61, 0.20, 0.249]),
        ("esn", {"n_units": 16}, [0.37, 0.06, 0.69, 0.47, 0.321]),
        ("esn", {"n_units": 80}, [0.43, 0.11, 0.74, 0.90, 0.404]),
        (
            "esn",
            {"n_units": 80, "leak_rate": 1, "spectral_radius": 0.9},
            [0.98, 0.21, 0.75, 0.56, 0.621],
        ),
    ],
)
@pytest.mark.slow
def test_matches_an_independent_implementation(name, settings, reference):
    seeds = {"stm+pc+narma": 25, "mg": 100}  # a closed loop varies far more
    scores = pd.concat(benchmark(name, task, seeds=n, **settings) for task, n in seeds.items())
    found = summarise(scores)["score"]
    found["mean"] = scores.groupby("subtask")["score"].mean().mean()
    assert (np.abs(found - reference) <= [0.03, 0.03, 0.03, 0.1, 0.015]).all(), found


@pytest.mark.parametrize("name", ["boids", "ants"])
@pytest.mark.slow
def test_large_swarms_compute_and_the_kde_helps(name):
    kde, raw = (benchmark(name, seeds=1, n_agents=60, observe=how) for how in ("kde", "raw"))
    assert kde["score"].mean() > max(raw["score"].mean(), 2 * 0.071)


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing():
    assert benchmark("boids", seeds=2, workers=1).equals(benchmark("boids", seeds=2, workers=2))


class DelayLine:
    def reset(self):
        self.past = np.zeros(3)

    def run(self, u):
        series = np.r_[self.past, u[:, 0]]
        self.past = series[-3:]
        return np.lib.stride_tricks.sliding_window_view(series[:-1], 3)


def test_any_object_with_run_and_reset_can_be_scored():
    scores = benchmark(DelayLine(), "stm", seeds=1)["score"]
    assert scores.round(1).tolist() == [1] * 3 + [0] * 7


@pytest.mark.parametrize("task", ["narma10", "mg17"])
def test_test_targets_do_not_reach_the_readout(task):
    (trial,) = tasks.trials(task, 0)
    target, inputs = trial.targets[task].copy(), trial.inputs.copy()
    target[trial.test_start :] = 0
    if trial.n_feedback:  # nor do the true values that a closed loop has to make itself
        inputs[trial.test_start + 1 :] = 0
    blind = replace(trial, inputs=inputs, targets={task: target})
    first, second = (run_trial(make_reservoir("esn", rng=0), t)[task] for t in (trial, blind))
    np.testing.assert_array_equal(first.output, second.output)


def test_measures_by_hand():
    target = np.array([0.0, 1, 0, 1])
    assert Prediction(target, 3 - 2 * target, "thesis").score == pytest.approx(1)
    assert Prediction(target, 3 - 2 * target).score == 0
    assert Prediction(target, target + 0.25, "r2").score == pytest.approx(0.75)
    assert Prediction(target, np.array([0.0, 1, 1, 1])).score == pytest.approx(1 / 3)
    assert Prediction(target, np.full(4, 0.5)).score == 0
    assert Prediction(target, np.full(4, 0.5)).nrmse == 1


@pytest.mark.slow
def test_a_collected_frame_scores_like_the_benchmark():
    model = CombinedModel(n_agents=5, task="stm", rng=3)
    model.run_model()
    result = score_collected(model.datacollector.get_agent_vars_dataframe())
    expected = benchmark("combined", n_agents=5, seeds=[3]).head(20)
    assert result.scores["score"].tolist() == pytest.approx(expected["score"].tolist())
    features = make_reservoir("combined", n_agents=5, rng=3).run(model.inputs)
    np.testing.assert_array_equal(result.features[0], features)


@pytest.mark.slow
def test_a_collected_frame_goes_through_spatial_kernels():
    model = BoidsModel(n_agents=4, task="narma2", rng=0)
    model.run_model()
    settings = {"observe": "spatial", "n_kernels": 3, "n_agents": 4, "hold": 4}
    result = score_collected(model.datacollector.get_agent_vars_dataframe(), **settings)
    expected = make_reservoir("boids", rng=0, **settings).run(model.inputs)
    np.testing.assert_array_equal(result.features[0], expected)
    with pytest.raises(ValueError, match="swarm= takes a swarm"):
        score_collected(model.datacollector.get_agent_vars_dataframe(), swarm="esn")


class Midge(mesa_rc.SwarmAgent):
    energy = mesa_rc.Column(1.0)

    def step(self):
        self.vz = self.input - 0.1 * self.z
        self.energy = 0.5 * self.energy + self.input


class Cloud(mesa_rc.SwarmModel):
    Agent, dimensions, tracked = Midge, 3, ("energy",)


def height_and_energy(track):
    return np.c_[track.z, track.vz, track.columns["energy"]]


@pytest.mark.slow
@pytest.mark.parametrize("observe", ["spatial", height_and_energy])
def test_a_collected_frame_keeps_the_third_dimension_and_tracked_columns(observe):
    model = Cloud(n_agents=3, task="narma2", hold=1, rng=0)
    model.run_model()
    frame = model.datacollector.get_agent_vars_dataframe()
    settings = {"observe": observe, "n_agents": 3, "hold": 1}
    result = score_collected(frame, swarm=Cloud, **settings)
    expected = make_reservoir(Cloud, rng=0, **settings).run(model.inputs)
    np.testing.assert_allclose(result.features[0], expected)
    assert {"z", "energy"}.isdisjoint(result.scores)
    with pytest.raises(ValueError, match="the rows have no energy"):
        score_collected(frame.drop(columns="energy"), swarm=Cloud, **settings)


def batch(**options):
    parameters = {"n_agents": [2, 3], "task": "narma10"}
    return mesa.batch_run(BoidsModel, parameters, rng=[1], display_progress=False, **options)


@pytest.mark.slow
def test_batch_run_rows_are_scored_run_by_run():
    scores = score_collected(batch(data_collection_period=1, max_steps=2000), observe="raw").scores
    assert scores["n_agents"].tolist() == [2, 3]
    expected = benchmark("boids", "narma10", seeds=[1], n_agents=3, observe="raw")
    assert scores["score"][1] == pytest.approx(expected["score"][0])


@pytest.mark.parametrize("options", [{}, {"data_collection_period": 1}])
def test_too_few_rows_say_what_to_pass(options):
    with pytest.raises(ValueError, match="data_collection_period=1 and max_steps"):
        score_collected(batch(**options))


class Contrary(LinearRegression):
    def predict(self, X):
        return -super().predict(X)


def square(rng):
    u = rng.uniform(-1, 1, 400)
    return u, {"square": u**2, "same": u}


def test_any_regressor_is_a_readout():
    assert benchmark("none", square, seeds=1)["score"].round(1).tolist() == [0, 1]
    assert benchmark("none", square, seeds=1, readout=SVR(epsilon=0.01))["score"].min() > 0.99
    with pytest.raises(ValueError, match="regressor"):
        benchmark("none", square, readout="lasso")


@pytest.mark.parametrize("task", [square, "stm1", "memory"])
def test_the_wrong_sign_scores_nothing(task):
    assert benchmark(DelayLine(), task, seeds=1, readout=Contrary())["score"].max() < 0.05


def test_the_features_units_do_not_matter():
    class Faint(DelayLine):
        def run(self, u):
            return 5 + 1e-7 * super().run(u)

    assert benchmark(Faint(), "memory", seeds=1)["capacity"].item() == pytest.approx(3)


@pytest.mark.parametrize("readout", [None, LinearRegression()])
def test_a_closed_loop_continues_a_sine(readout):
    task = tasks.as_task((None, 300 + 50 * np.sin(0.3 * np.arange(200))), closed_loop=True)
    assert benchmark(DelayLine(), task, seeds=1, readout=readout)["nrmse"].item() < 1e-4


def test_a_regressor_is_not_shown_the_feedback_that_a_protocol_hides():
    (trial,) = tasks.trials("switch", 0)
    features, fed_back = trial.targets["switch"], trial.inputs.copy()
    readout = train(trial, features, KNeighborsRegressor(1))
    fed_back[:, 20:] = 1e3 * fed_back[::-1, 20:]
    np.testing.assert_allclose(
        readout.predict(fed_back[50:900], features[50:900]), features[50:900]
    )
