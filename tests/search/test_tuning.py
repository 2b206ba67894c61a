import re
from dataclasses import replace
from functools import partial

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.samplers import RandomSampler
from pandas.testing import assert_frame_equal
from scipy.optimize import approx_fprime

from mesa_rc import (
    Reservoir,
    SwarmModel,
    __version__,
    benchmark,
    define,
    parameter,
    read_definition,
)
from mesa_rc.evaluation.benchmark import run_trial
from mesa_rc.parameters import Parameters
from mesa_rc.plots.tuning import importances
from mesa_rc.reservoirs.delay import DelayLine
from mesa_rc.search.ranges import tunable
from mesa_rc.search.runs.journal import read_runs
from mesa_rc.search.runs.scorer import Run, Scorer
from mesa_rc.search.tuning.final import is_solution, late_share
from mesa_rc.search.tuning.scorers import SearchScorer, ShortScorer
from mesa_rc.search.tuning.surrogate import Surrogate
from mesa_rc.search.tuning.tune import tune
from mesa_rc.tasks import trials
from mesa_rc.tasks.trial import delayed, past


class Mixer(Reservoir):
    """Its feature is u(t - 1) plus a disturbance, which vanishes at a pitch of 0.1."""

    name = "mixer"

    class Parameters(Parameters):
        pitch: float = parameter(3.0, "", 0, 1e6, (1e-3, 100), log=True)
        idle: float = 2.0
        switched_off: float = parameter(0.0, "", 0, 1)
        copies: int = parameter(1, "", 1, 9)
        sensor_noise: float = parameter(0.0, "", 0, 1)

    def advance(self, inputs):
        p = self.parameters
        if p.pitch > 30:
            raise ValueError("too high")
        feature = np.roll(inputs, 1) + np.log10(p.pitch / 0.1) * np.roll(inputs, 2)
        return np.tile(feature * (np.nan if p.pitch < 0.003 else 1), p.copies)


def echo(rng):
    u = rng.uniform(-1, 1, 200)
    return u, np.roll(u, 1)


def long_echo(rng):
    u = rng.uniform(-1, 1, 2000)
    return u, np.roll(u, 1)


BUDGET = 140  # three searches, their pool, and some trials on all rows


@pytest.fixture(scope="module")
def tuned():
    return tune(Mixer, echo, budget=BUDGET, workers=1)


@pytest.mark.slow
def test_it_finds_the_optimum_past_settings_that_fail(tuned):
    assert tuned.best.settings["pitch"] == pytest.approx(0.1, rel=0.3)
    failed = tuned.trials.error.notna()
    assert failed.any() and failed.equals(~tuned.trials.pitch.between(0.003, 30))
    assert tuned.trials.pitch[0] == 3
    assert importances(tuned)["pitch"] > 0.8


@pytest.mark.slow
def test_the_score_is_the_benchmarks_on_seeds_that_the_search_never_saw(tuned):
    assert tuned.score == pytest.approx(benchmark(tuned.best, workers=1).score.mean())
    assert not set(tuned.scores.seed) & set(tuned.trials.seed)


def stop_at(count):
    def stop(done, total):
        if done == count:
            raise KeyboardInterrupt

    return stop


@pytest.mark.slow
def test_workers_interruptions_and_a_raised_budget_change_nothing(tuned, tmp_path):
    tune(Mixer, echo, budget=25, folder=tmp_path, workers=2)
    with pytest.raises(KeyboardInterrupt):
        tune(Mixer, echo, budget=BUDGET, folder=tmp_path, workers=2, progress=stop_at(90))
    assert 90 <= (read_runs(tmp_path).stage == "trial").sum() < 100
    counts = []
    resumed = tune(
        Mixer, echo, budget=BUDGET, folder=tmp_path, workers=9, progress=lambda *n: counts.append(n)
    )
    assert [done for done, _ in counts] == sorted(done for done, _ in counts)
    assert counts[-1][0] == counts[-1][1]
    assert_frame_equal(resumed.trials, tuned.trials)
    assert resumed.best.settings == tuned.best.settings


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("name", ["TPESampler", "QMCSampler", "CmaEsSampler", "NSGAIISampler"])
def test_a_sampler_gets_the_seed_and_resumes_as_if_unbroken(name, tmp_path):
    if name == "CmaEsSampler":
        pytest.importorskip("cmaes")
    sampler = getattr(optuna.samplers, name)
    if name == "NSGAIISampler":
        sampler = partial(sampler, population_size=6)
    run = partial(tune, Mixer, echo, budget=26, sampler=sampler, workers=1)
    with pytest.raises(KeyboardInterrupt):
        run(folder=tmp_path, progress=stop_at(19))
    assert_frame_equal(run(folder=tmp_path).trials, run().trials)


def test_a_sampler_that_ignores_its_seed_cannot_resume(tmp_path):
    run = partial(tune, Mixer, echo, folder=tmp_path, sampler=lambda _: RandomSampler(), workers=1)
    run(budget=3)
    with pytest.raises(ValueError, match="from the seed that it is given"):
        run(budget=4)


class Landscape(Reservoir):
    """Scores about `quality(x, y)` on `echo`, as its feature is the target among noise."""

    name = "landscape"

    class Parameters(Parameters):
        x: float = parameter(0.5, "", -9, 9, (0.01, 1.01))
        y: float = parameter(0.5, "", 0, 1, (0, 1))

    def advance(self, inputs):
        rng = np.random.default_rng(self.seed)
        share = self.quality(self.parameters.x, self.parameters.y, rng)
        noise = rng.uniform(-1, 1, inputs.shape)
        return share**0.5 * np.roll(inputs, 1) + (1 - share) ** 0.5 * noise


class Cliff(Landscape):
    def quality(self, x, y, rng):
        """Past x = 0.6 it is perfect on three seeds in four, and a steady 0.85 before."""
        return float(rng.random() > 0.25) if x > 0.6 else 0.85


@pytest.mark.slow
def test_a_steady_setting_beats_a_lucky_one():
    result = tune(Cliff, long_echo, budget=200, workers=1)
    assert result.trials.score.max() > 0.99
    assert result.best.settings["x"] <= 0.6 and result.failure_rate == 0
    assert not any("fails" in note for note in result.notes)


def test_a_winner_that_fails_on_some_seeds_says_on_which():
    result = tune(Cliff, echo, budget=4, vary={"x": (0.7, 0.9)}, workers=1)
    expected = [seed for seed in range(10) if np.random.default_rng(seed).random() <= 0.25]
    assert result.failed_seeds == expected and result.failure_rate == len(expected) / 10 > 0
    assert f"fails on {len(expected)} of 10 fresh seeds" in repr(result)


class Settler(Landscape):
    """Its feature is wild for some rows, and from then on scores 0.995, or 1 past x = 0.6."""

    def advance(self, inputs):
        features = super().advance(inputs)
        features[: self.wild_rows(self.parameters.x, np.random.default_rng(self.seed))] += 1000
        return features

    def quality(self, x, y, rng):
        return 1 if x > 0.6 else 0.995

    def wild_rows(self, x, rng):
        """Past x = 0.6 they outlast a washout of 200 on one seed in 50."""
        return int(28 * (1 + rng.pareto(2))) if x > 0.6 else 10


class Slow(Settler):
    def quality(self, x, y, rng):
        return 1 if x > 0.6 else 0.95

    def wild_rows(self, x, rng):
        return 150 if x > 0.6 else 10


def test_a_run_of_a_search_measures_the_washout_that_it_needs_and_scores_as_any_other():
    definition = define(Slow).for_task(long_echo)
    for x, rows in (0.5, 10), (0.7, 150):
        run = Run(0, {"x": x}, 3)
        expected = Scorer(definition)(run) | {"washout_used": rows / 200}
        assert SearchScorer(definition)(run) == pytest.approx(expected)


def test_the_share_of_seeds_that_settle_too_late_is_estimated_from_those_that_do_not():
    def rows(shares):
        return [{"score": 1.0, "washout_used": used} for used in shares]

    drawn = 0.2 * (1 + np.random.default_rng(0).pareto(3, 20_000))
    assert late_share(rows(drawn[drawn < 1])) == pytest.approx(0.2**3, rel=0.35)
    assert late_share(rows([0.9] * 3)) == late_share([{"error": "diverged"}]) == 0
    assert is_solution(rows([0.9] * 3)) and not is_solution(rows(drawn[drawn < 1][:32]))


@pytest.mark.slow
def test_a_setting_that_seldom_settles_too_late_loses_but_an_evenly_slow_one_does_not():
    steady = tune(Settler, long_echo, budget=160, workers=1)
    assert steady.best.settings["x"] <= 0.6 and not any("settle" in n for n in steady.notes)
    assert tune(Slow, long_echo, budget=160, workers=1).best.settings["x"] > 0.6


@pytest.mark.slow
def test_a_winner_that_does_not_hold_ends_no_tuning_early_and_its_note_says_why(tmp_path):
    run = partial(tune, Settler, long_echo, vary={"x": (0.7, 0.9)}, folder=tmp_path, workers=1)
    with pytest.raises(KeyboardInterrupt):
        run(progress=stop_at(190))  # in the first of its finals
    counts = []
    result = run(progress=lambda *n: counts.append(n))
    assert len(result.trials) == 416 and "longer washout" in repr(result)
    assert all(done <= total for done, total in counts) and counts[-1][0] == counts[-1][1]
    assert_frame_equal(result.final, run(folder=None).final)


class Slope(Landscape):
    def quality(self, x, y, rng):
        return np.clip(0.02 + 0.7 * x + 0.25 * y, 0, 1)


@pytest.mark.slow
def test_a_winner_at_an_edge_that_could_be_moved_comes_with_a_wider_range():
    result = tune(Slope, long_echo, budget=32, workers=1)
    assert result.best.settings["y"] > 0.98  # but y can be no higher
    assert [(r.name, r.low, r.high) for r in result.wider_ranges.values()] == [("x", 0.01, 9)]
    assert "--vary x=0.01:9:log" in repr(result)
    further = tune(result.best, budget=16, vary=result.wider_ranges.values(), workers=1)
    assert further.score > result.score + 0.01


@pytest.mark.slow
def test_searches_that_disagree_are_reported_and_others_are_not(tuned):
    def notes(*scores):
        return " ".join(replace(tuned, searches=pd.Series(scores, dtype=float)).notes)

    own = tuned.trials.groupby("search_number").score.max()
    assert tuned.searches.to_dict() == own[[1, 2, 3]].to_dict()
    assert "disagree: they reached 0.95, 0.90, 0.40" in notes(0.9, 0.4, 0.95)
    assert "disagree" not in notes(0.9, 0.88, 0.95) + notes(0.01, 0.03) + notes(0.5) + notes()


class Reach(Reservoir):
    """Remembers so many inputs, which is 20 or more in a thousandth of the ranges."""

    name = "reach"

    class Parameters(Parameters):
        a: float = parameter(0.1, "", 0, 1)
        b: float = parameter(0.1, "", 0, 1)
        c: float = parameter(0.1, "", 0, 1)
        d: float = parameter(0.1, "", 0, 1)

    def advance(self, inputs):
        reach = 24 * (1 - np.linalg.norm(np.array([*vars(self.parameters).values()]) - 0.7) / 0.7)
        return past(inputs[:, 0], 24) * (np.arange(25) <= reach)


@pytest.mark.slow
def test_memory_leads_to_a_regime_to_which_the_score_gives_no_lead():
    def far(rng):
        u = rng.uniform(-1, 1, 400)
        return u, delayed(u, 20)

    ranges = dict.fromkeys("abcd", (0, 1))
    result = tune(Reach, far, vary=ranges, workers=1)
    assert result.score > 0.99
    assert len(result.trials) == 160  # with nothing left to gain, it ends early


def test_a_short_run_scores_the_first_rows_as_a_benchmark_would():
    def draw(n_rows, rng):
        u = rng.uniform(-1, 1, 4000)[:n_rows]
        return u, delayed(u, 3) * u

    scorer = Scorer(define("esn", n_units=20).for_task(partial(draw, 4000)))
    short, run = ShortScorer.like(scorer, 0, 1), Run(0, {}, 5)
    [trial] = short.short_task.trials(5)
    assert (trial.washout, trial.n_train, len(trial.inputs)) == (200, 2800 // 3, 200 + 933 + 333)
    alone = replace(trial, targets={"target": trial.targets["target"]})
    expected = run_trial(scorer.definition.build(5), alone)["target"]
    assert short(run)["nrmse"] == pytest.approx(expected.nrmse)
    delays = Scorer(define(DelayLine, n_features=12).for_task(scorer.task))
    assert ShortScorer.like(delays, 0, 1)(run)["input_recall"] == pytest.approx(0.5, abs=0.01)


def test_the_surrogate_finds_what_matters_and_its_gradient_is_exact():
    points, unseen = np.random.default_rng(0).random((2, 60, 3))
    values = np.sin(6 * points[:, 0])
    surrogate = Surrogate(points, values)
    guess = surrogate.predict(unseen)[0] * values.std() + values.mean()
    assert guess == pytest.approx(np.sin(6 * unseen[:, 0]), abs=0.1)
    assert surrogate.lengths[1:].min() > 5 * surrogate.lengths[0]
    logs = np.log([0.3, 1, 2, 0.05])
    slope = approx_fprime(logs, lambda at: surrogate._misfit(at)[0], 1e-6)
    assert surrogate._misfit(logs)[1] == pytest.approx(slope, rel=1e-3)


def test_the_test_rows_of_fixed_data_have_no_part_in_the_choice():
    u, target = echo(np.random.default_rng(0))
    spoilt = np.r_[target[:150], -target[150:]]
    a, b = (tune(Mixer, (u, y), budget=8, workers=1) for y in (target, spoilt))
    assert_frame_equal(a.trials, b.trials)
    assert a.score > 0.3 and b.score == 0


@pytest.mark.slow
def test_for_the_controls_an_esn_gets_as_many_features_and_trials():
    result = tune(Mixer, echo, budget=4, controls=True, copies=3, workers=1)
    assert (result.rival.best.settings["n_units"], len(result.rival.trials)) == (3, 4)
    means = result.controls.groupby("reservoir").score.mean()
    assert [means["mixer"], means["ESN"]] == pytest.approx([result.score, result.rival.score])


@pytest.mark.slow
def test_the_blind_swarm_is_tuned_too_from_the_winners_values(tmp_path):
    sizes = {"n_agents": 6, "n_kernels": 4}
    vary = {"friction": (0.1, 4), "n_kernels": (2, 6)}
    run = partial(tune, "predator", echo, vary=vary, controls=True, folder=tmp_path, workers=1)
    result = run(budget=4, **sizes)
    blind, best = result.blind, result.best.settings
    assert len(blind.trials) == 4 and blind.trials.friction[0] == best["friction"]
    assert blind.best.settings["interact"] is False
    assert blind.best.settings["n_kernels"] == best["n_kernels"]
    means = result.controls.groupby("reservoir").score.mean()
    assert means["no interaction"] == pytest.approx(blind.score)


@pytest.mark.slow
def test_sizes_noise_and_settings_are_not_varied(tuned):
    assert list(tuned.ranges) == ["pitch", "idle"]
    assert (tuned.ranges["idle"].low, tuned.ranges["idle"].high) == (0.2, 20)
    esn = tunable(define("esn", leak_rate=1), trials("stm1", 0))
    assert esn == ["connectivity", "spectral_radius", "input_scaling", "bias_scaling"]


def test_depth_is_left_alone_only_where_it_is_the_arenas():
    class Flat(SwarmModel):
        depth = 2.0

    class Solid(Flat):
        dimensions = 3

    both = define({"flat": Flat, "solid": Solid}, **{"flat.hold": 1, "solid.hold": 1})
    varied = tunable(both, trials("stm1", 0))
    assert [name for name in varied if name.endswith("depth")] == ["flat.depth"]
    assert "depth" not in tunable(define(Solid, hold=1), trials("stm1", 0))


def test_choices_and_ranges_can_be_named():
    result = tune("esn", "stm1", budget=6, vary=["input_weights"], n_units=3, metric="nrmse")
    assert set(result.trials.input_weights) == {"uniform", "binary"}
    result = tune(Mixer, echo, budget=6, vary={"pitch": (1, 2)}, workers=1)
    assert result.trials.pitch.between(1, 2).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "budget must be"),
        ({"metric": "r2"}, "unknown metric"),
        ({"vary": ["pich"]}, "did you mean 'pitch'"),
        ({"vary": {"pitch": [1, 2, 3]}}, r"takes \(low, high\)"),
        ({"pitch": 1, "idle": 1}, "no parameter left"),
        ({"pitch": 50}, "all 48 trials failed; the first with ValueError: too high"),
        ({"sampler": RandomSampler()}, "give its class"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tune(Mixer, echo, workers=1, **options)


@pytest.mark.slow
def test_the_command_writes_a_definition_that_bench_scores_alike(cli, tmp_path):
    command = "tune", "esn", "--task", "narma2", "--set", "n_units=4", "--budget", 5
    command += "--vary", "leak_rate"
    result = cli(*command, "--out", tmp_path, "--json").json
    assert cli("bench", result["definition"], "--json").json["score"] == pytest.approx(
        result["score"]
    )
    [interval] = re.findall(r"score +(\S+ ± \S+)", cli(*command, "--out", tmp_path).out)
    assert interval in cli("bench", result["definition"]).out
    assert result["version"] == __version__ and result["failure_rate"] == 0
    assert result["parameters"] == read_definition(result["definition"]).values
    assert (tmp_path / "tuning.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "best.toml").write_text("mine")
    assert "was edited" in cli(*command, "--out", tmp_path).err
