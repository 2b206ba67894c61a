import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from mesa_rc import Reservoir, benchmark, define, parameter
from mesa_rc.parameters import Parameters
from mesa_rc.plots.tuning import importances
from mesa_rc.search.ranges import tunable
from mesa_rc.search.runs.journal import read_runs
from mesa_rc.search.tuning.tune import tune
from mesa_rc.tasks import trials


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


@pytest.fixture(scope="module")
def tuned():
    return tune(Mixer, echo, budget=50, workers=1)


def test_it_finds_the_optimum_past_settings_that_fail(tuned):
    assert tuned.best.settings["pitch"] == pytest.approx(0.1, rel=0.3)
    failed = tuned.trials.error.notna()
    assert failed.any() and failed.equals(~tuned.trials.pitch.between(0.003, 30))
    assert tuned.trials.pitch[0] == 3
    assert importances(tuned)["pitch"] > 0.8


def test_the_score_is_the_benchmarks_on_seeds_that_the_search_never_saw(tuned):
    assert tuned.score == pytest.approx(benchmark(tuned.best, workers=1).score.mean())
    assert not set(tuned.scores.seed) & set(tuned.trials.seed)


def test_workers_interruptions_and_a_raised_budget_change_nothing(tuned, tmp_path):
    def stop(done, total):
        if done == 33:
            raise KeyboardInterrupt

    tune(Mixer, echo, budget=25, folder=tmp_path, workers=2)
    with pytest.raises(KeyboardInterrupt):
        tune(Mixer, echo, budget=50, folder=tmp_path, workers=2, progress=stop)
    assert (read_runs(tmp_path).stage == "trial").sum() == 33
    counts = []
    resumed = tune(
        Mixer, echo, budget=50, folder=tmp_path, workers=3, progress=lambda n, _: counts.append(n)
    )
    assert counts[:2] == [33, 34] and counts == sorted(counts)
    assert_frame_equal(resumed.trials, tuned.trials)
    assert resumed.best.settings == tuned.best.settings


def test_the_test_rows_of_fixed_data_have_no_part_in_the_choice():
    u, target = echo(np.random.default_rng(0))
    spoilt = np.r_[target[:150], -target[150:]]
    a, b = (tune(Mixer, (u, y), budget=8, workers=1) for y in (target, spoilt))
    assert_frame_equal(a.trials, b.trials)
    assert a.score > 0.3 and b.score == 0


def test_for_the_controls_an_esn_gets_as_many_features_and_trials():
    result = tune(Mixer, echo, budget=4, controls=True, copies=3, workers=1)
    assert (result.rival.best.settings["n_units"], len(result.rival.trials)) == (3, 4)
    means = result.controls.groupby("reservoir").score.mean()
    assert [means["mixer"], means["ESN"]] == pytest.approx([result.score, result.rival.score])


def test_sizes_noise_and_settings_are_not_varied(tuned):
    assert list(tuned.ranges) == ["pitch", "idle"]
    assert (tuned.ranges["idle"].low, tuned.ranges["idle"].high) == (0.2, 20)
    esn = tunable(define("esn", leak_rate=1), trials("stm1", 0))
    assert esn == ["connectivity", "spectral_radius", "input_scaling", "bias_scaling"]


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
        ({"pitch": 50}, "all 30 trials failed; the first with ValueError: too high"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tune(Mixer, echo, workers=1, **options)


def test_the_command_writes_a_definition_that_bench_scores_alike(cli, tmp_path):
    command = "tune", "esn", "--task", "narma2", "--set", "n_units=4", "--budget", 5
    command += "--vary", "leak_rate"
    result = cli(*command, "--out", tmp_path, "--json").json
    assert cli("bench", result["definition"], "--json").json["score"] == pytest.approx(
        result["score"]
    )
    assert (tmp_path / "tuning.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "best.toml").write_text("mine")
    assert "was edited" in cli(*command, "--out", tmp_path).err
