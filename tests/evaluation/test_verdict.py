import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mesa_rc.evaluation.comparison import intervals, paired_lead, with_interval
from mesa_rc.evaluation.verdict import Verdict

USUAL = {"swarm": 0.6, "input only": 0, "delay line": 0.2, "no interaction": 0.1}
USUAL |= {"undriven neighbours": 0.15, "ESN": 0.3}


def scores(changes=(), n_seeds=3):
    """A number stands for scores about it, which share each seed's luck. None leaves one out."""
    luck = np.linspace(-0.02, 0.02, n_seeds)
    return pd.DataFrame(
        {"reservoir": name, "seed": seed, "score": score}
        for name, given in (USUAL | dict(changes)).items()
        if given is not None
        for seed, score in enumerate(given if np.ndim(given) else given + luck)
    )


def test_intervals_are_students():
    _, high = stats.ttest_1samp([0.58, 0.6, 0.62], 0).confidence_interval()
    assert intervals(scores()).loc["swarm"].tolist() == pytest.approx([0.6, high - 0.6])
    assert with_interval(scores().query("reservoir == 'swarm'")) == f"0.600 ± {high - 0.6:.3f}"


def test_a_lead_is_what_scipys_paired_tests_find():
    rng, sides = np.random.default_rng(0), set()
    for _ in range(150):
        d = rng.uniform(-0.3, 0.3) + 0.1 * rng.standard_t(2, rng.integers(2, 13))
        t_test = stats.ttest_1samp(d, 0).pvalue / 2
        sign_test = stats.binomtest(int((d * d.mean() > 0).sum()), len(d), alternative="greater")
        is_lead = min(t_test, sign_test.pvalue) < 0.025 and abs(d.mean()) > 0.005
        sides.add(side := paired_lead(pd.Series(d)).side)
        assert side == np.sign(d.mean()) * is_lead
    assert sides == {-1, 0, 1}


@pytest.mark.parametrize(
    ("changes", "collective", "phrases"),
    [
        ({}, True, ["swarm is collective: its interactions add 0.450 ± 0.000 to its score."]),
        ({"ESN": 0.59}, True, ["undriven neighbours (0.150) and an ESN (0.590)."]),
        ({"ESN": 0.597}, True, ["cannot be told from an ESN (0.597)"]),
        ({"delay line": 0.9}, True, ["is behind a delay line (0.900)"]),
        ({"undriven neighbours": 0.6}, False, ["not collective", "neighbours does at least as"]),
        ({"no interaction": 0.8}, False, ["not collective", "interaction does at least as well"]),
        ({"no interaction": [0.1, 0.7, 0.3]}, False, ["not shown to be collective"]),
        ({"input only": 0.6}, False, ["the input alone does at least as well"]),
        ({"undriven neighbours": None}, None, ['"undriven neighbours" could not be run']),
        ({"undriven neighbours": None, "no interaction": 0.6}, False, ["not collective"]),
        ({"undriven neighbours": None, "no interaction": None}, None, ["it is not a swarm"]),
        (
            {"1% tracking error": 0.29, "a tenth lost": 0.31},
            True,
            ["destroyed by a tracking error of 1% (leaving 0.290)", "survives the loss of a tenth"],
        ),
    ],
)
def test_the_verdict_claims_only_what_the_seeds_show(changes, collective, phrases):
    verdict = Verdict(scores(changes))
    assert verdict.collective is collective
    assert [phrase for phrase in phrases if phrase not in str(verdict)] == []
    assert verdict.failed_seeds == []


@pytest.mark.parametrize("undriven", [0.15, 0.6])
def test_a_control_that_could_not_be_run_is_named_once(undriven):
    frame = scores({"no interaction": None, "undriven neighbours": undriven})
    verdict = Verdict(frame, {"no interaction": "it explodes"})
    assert str(verdict).count('"no interaction" could not be run (it explodes)') == 1


def test_a_back_door_leaves_a_lead_standing_but_not_its_absence():
    assert Verdict(scores(), has_back_door=True).collective is True
    assert Verdict(scores({"no interaction": 0.6}), has_back_door=True).collective is None


def test_seeds_that_fail_are_named_and_do_not_hide_a_rival_that_wins_them_all():
    own = np.where(np.isin(range(10), [3, 7]), 0, 0.9425)
    verdict = Verdict(scores({"swarm": own, "ESN": np.ones(10)}, n_seeds=10))
    assert verdict.failed_seeds == [3, 7]
    assert "0.754" in str(verdict) and "is behind an ESN (1.000)" in str(verdict)
    assert str(verdict).endswith("It fails on seeds 3 and 7.")


def test_one_seed_gives_no_verdict():
    verdict = Verdict(scores(n_seeds=1))
    assert verdict.collective is None
    assert "one seed" in str(verdict) and "ahead" not in str(verdict)


def test_a_memory_is_told_as_a_capacity():
    frame = scores().assign(capacity=lambda frame: 100 * frame["score"])
    assert "add 45.0 ± 0.0 to its memory capacity" in str(Verdict(frame))
    assert "60.0 ± 5.0" in str(Verdict(frame))
