import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mesa_rc import define, read_definition
from mesa_rc.evaluation.benchmark import benchmark, predict
from mesa_rc.experiments.thesis import page, runs, subtasks
from mesa_rc.experiments.thesis.claims import Claim, Estimate, at_least, at_most, estimate
from mesa_rc.experiments.thesis.design import FULL, QUICK, RETESTS, Axis, Line, RunSize
from mesa_rc.experiments.thesis.reproduce import EXPERIMENTS, figure_numbers, reproduce
from mesa_rc.experiments.thesis.sizes import like_a_network
from mesa_rc.experiments.thesis.steps import delays
from mesa_rc.plots.thesis import save_small
from mesa_rc.swarms.ants.model import Colony

FAST = '"max_speed": 30'
ONE_SEED = RunSize(1, 1, quick=True)


def line(reservoir, parameter, *values, **fixed):
    return Line(reservoir, Axis(parameter, values, values), fixed)


def scaled(lines, scale):
    return {label: (own, scale) for label, own in lines.items()}


@pytest.mark.slow
def test_shared_simulations_score_exactly_as_the_benchmark_does(tmp_path, monkeypatch):
    lines = {
        "raw": line("ants", "observe", "raw", n_agents=2, hold=20, sample_tick=7),
        "ticks": line("ants", "sample_tick", 1, 300, n_agents=2, hold=20),
        "mix": line("combined", "ant_share", 0.5, n_agents=4, ant_hold=20, sample_tick=7),
        "boids": line("boids", "hold", 16, n_agents=3),
        "suggested": line("boids", "n_agents", 3),
        "esn": line("esn", "n_units", 3),
    }
    tracks, lengths = runs._tracks, []

    def counted(population, inputs, ticks):
        if isinstance(population, Colony):
            lengths.append(len(inputs))
        return tracks(population, inputs, ticks)

    monkeypatch.setattr(runs, "_tracks", counted)
    tables = runs.score_lines(scaled(lines, ONE_SEED), tmp_path, workers=1)
    assert lengths == [1520, 1550, 1000, 1000]  # once for each signal
    for label, own in lines.items():
        for x, definition in own.definitions(ONE_SEED).items():
            row, expected = tables[label].set_index("x").loc[x], benchmark(definition, seeds=1)
            assert row[expected.subtask].tolist() == expected.score.tolist()
            assert row.score == pytest.approx(expected.score.mean())


def test_an_interrupted_run_resumes(tmp_path):
    lines, totals = scaled({"esn": line("esn", "n_units", 2)}, RunSize(1, 3, quick=True)), []

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runs.score_lines(lines, tmp_path, 1, stop)
    tables = runs.score_lines(lines, tmp_path, 1, lambda _, total: totals.append(total))
    assert (totals, tables["esn"].seed.tolist()) == ([2, 2], [0, 1, 2])


@pytest.mark.slow
def test_the_full_design_has_the_thesis_scale_and_contains_the_quick_one():
    lines = [own for experiment in EXPERIMENTS.values() for own in experiment.lines.values()]
    for own in lines:
        assert set(own.axis.quick) <= set(own.axis.full)
        assert len(own.seeds(FULL)) == (500 if own.reservoir == "esn" else 20)
        assert len(own.axis.full) >= 6 or own.axis.full == [70]
    jobs = runs.plan([(own, RunSize(2, 2, quick=False)) for own in lines], set())
    keys = [key for _, definitions in jobs for key in definitions]
    assert len(keys) == len(set(keys))


def test_an_interval_is_students():
    values = pd.Series([0.1, 0.4, 0.2, 0.25])
    assert estimate(values)[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    apart = estimate(values, minus=values - 1)
    assert apart.high - 1 == pytest.approx(math.sqrt(2) * (estimate(values).high - values.mean()))


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.1, 0.9, "holds"),
        (-1, 0.5, "undecided"),
        (-1, 2, "undecided"),
        (1, 2, "fails"),
        (0, 0, "fails"),
    ],
)
def test_a_verdict_needs_the_whole_interval(low, high, verdict):
    assert Claim("", "", Estimate((low + high) / 2, low, high), 0, 1).verdict == verdict


def test_a_near_tie_is_best_and_a_better_score_is_no_failure():
    spread = pd.Series([-1e-4, 0, 1e-4])
    assert [at_least("", "", spread + x).verdict for x in (-0.019, -0.021)] == ["holds", "fails"]
    assert [at_most("", "", spread + x, 0.1).verdict for x in (0.11, 0.2)] == ["holds", "exceeded"]


def test_a_retest_counts_if_the_settings_alone_change_the_verdict():
    def claim(low, high):
        return Claim("", "", Estimate((low + high) / 2, low, high), 0)

    retests = {"clear": claim(2, 3), "by chance": claim(0.5, 2), "undecided": claim(-9, 9)}
    assert list(claim(-2, -1).retested(claim(-3, 1), retests).changed_by) == ["clear"]
    assert not claim(-2, -1).retested(claim(0.1, 0.2), retests).changed_by  # the fewer points did


@pytest.mark.slow
def test_the_retested_ants_are_the_definition_that_recalls_a_continuous_input():
    tuned = read_definition("models/ants-memory.toml")
    assert tuned.settings == RETESTS["ants tuned for memory"]
    assert benchmark(tuned, seeds=1).set_index("subtask").score["lag1"] > 0.8


def test_delays_and_the_ladder_on_known_values():
    assert delays(np.array([[0, 1, 0], [0.8, 0, 0], [1, 0, 0.5]])).tolist() == [1, 0, 3]
    ladder = pd.Series({2: 0.1, 10: 0.3})
    found = [like_a_network(score, ladder) for score in (0.05, 0.2, 0.4)]
    assert found == ["below ESN 2", "like ESN 6", "above ESN 10"]


#: The curves that the thesis describes, as corners.
STATED = {
    "input_ratio": {0: 0.04, 0.5: 0.155, 0.9: 0.155, 1: 0.14},
    "separation_radius": {40: 0.15, 100: 0.08},
    "separation_factor": {0.05: 0.15, 0.25: 0.08},
    "cohesion_radius": {0: 0.17, 100: 0.09, 200: 0.15},
    "cohesion_factor": {0: 0.17, 0.005: 0.13},
    "alignment_radius": {0: 0.1, 200: 0.18},
    "alignment_factor": {0: 0.1, 0.05: 0.15},
    "max_factor": {0.1: 0.1, 2: 0.19},
    "ant_share": {0: 0.16, 0.5: 0.21, 0.8: 0.22, 1: 0.19},
}


@pytest.mark.parametrize(
    "number", ["4.7", "4.8", "4.9", "4.10", "4.11", "A.1", "A.2", "A.3", "A.4"]
)
def test_the_rules_accept_the_thesis_curve_and_reject_it_upside_down(number):
    def verdicts(change):
        scores = {}
        for label, own in EXPERIMENTS[number].lines.items():
            x, corners = np.array(own.axis.full), STATED[own.axis.parameter]
            score = change(np.interp(x, list(corners), list(corners.values())))
            rows = [pd.DataFrame({"x": x, "seed": k, "score": score + k / 1e4}) for k in range(3)]
            scores[label] = pd.concat(rows, ignore_index=True)
        _, claims = EXPERIMENTS[number].report(scores, FULL)
        return {c.verdict for c in claims if "steady" not in c.statement or change is np.abs}

    assert verdicts(np.abs) == {"holds"}
    assert verdicts(np.negative) == {"fails"}


@pytest.mark.slow
def test_the_page_reports_whatever_the_scores_are(tmp_path, monkeypatch):
    def made_up(job):
        seed, definitions = job
        return {key: [0.01 + seed / 1e4 + (FAST in key) / 2] * 27 for key in definitions}

    example = predict(define("esn", n_units=3), "suite", 0)
    monkeypatch.setattr(subtasks, "_example", lambda: example)
    monkeypatch.setattr(runs, "score_together", made_up)
    # Every figure is drawn, but rendering is slow, and one of each kind is enough.
    rendered = [tmp_path / page.image_path(n) for n in ("3.4", "3.8", "4.1", "4.5", "4.7", "A.2")]
    monkeypatch.setattr(
        "mesa_rc.experiments.thesis.reproduce.save_small",
        lambda figure, path: path in rendered and save_small(figure, path),
    )
    findings = reproduce([], QUICK, out=tmp_path, runs=tmp_path / "runs", workers=1)
    text = (tmp_path / page.NAME).read_text()
    assert text.count("| fails (calibrated) |") == 3 == text.count("(calibrated)")
    assert "| the score at 70 is above 0.17 | 0.010 (0.010 to 0.010) | fails" in text
    claims = {c.statement: c for finding in findings.values() for c in finding.claims}
    assert claims["Ants beat boids"].verdict == "fails"  # a tie
    assert not claims["Ants with KDE reach 0.19"].changed_by
    assert "| fails (calibrated) | holds with fast birds: 0.510 (0.510 to 0.510) |" in text
    assert "mesa-rc reproduce --quick --out docs" in text
    assert len(findings) == 19
    for number in findings:
        assert f"]({page.image_path(number)})" in text
    assert all(path.stat().st_size < 100_000 for path in rendered)


def test_figures_are_named_as_people_type_them():
    assert figure_numbers(["a.1", "Fig.4.10", "3.5", "4.1", "4.1"]) == [
        "3.5b",
        "4.1",
        "4.10",
        "A.1",
    ]
