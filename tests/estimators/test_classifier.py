import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

from mesa_rc import ReservoirClassifier, define
from mesa_rc.estimators.classifier import summary_of
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.scaling import Scale

ESN = define("esn", n_units=30)


def tones(seed, n_each, lengths=(40, 90)):
    """Noisy sines, sorted by pitch. Their mean, deviation and last value say nothing."""
    rng = np.random.default_rng(seed)
    pitches = {"high": 0.9, "low": 0.3, "middle": 0.6}
    labels = np.repeat(list(pitches), n_each)
    times = [np.arange(rng.integers(*lengths)) for _ in labels]
    waves = [np.sin(pitches[k] * t + rng.uniform(0, 7)) for k, t in zip(labels, times, strict=True)]
    return [500 + 20 * (wave + 0.2 * rng.normal(size=len(wave))) for wave in waves], labels


@pytest.mark.parametrize("reservoir", ["auto", "wave"])
def test_pitch_is_told_from_sequences_of_any_length(reservoir):
    model = ReservoirClassifier(reservoir).fit(*tones(0, 15))
    assert model.score(*tones(1, 15)) > 0.9


@pytest.mark.parametrize("length", [1, 2, 50, 5000])
def test_summaries_are_what_their_names_say(length):
    rows = 1e6 + np.random.default_rng(0).integers(0, 9, (length, 2)) / 4
    scale = Scale.fit(rows, None, 0)
    driver = Driver.settle(define("delay", n_features=1).build(0), scale, [rows], stream=False)
    x = np.column_stack([rows, np.r_[rows[:, 0].mean(), rows[:-1, 0]]])
    steps = np.diff(x, axis=0, prepend=x[:1])
    bends = np.diff(steps, axis=0, prepend=0)
    sizes = np.log(np.abs([steps, bends]).mean(axis=1) + 1e-9)
    shares = [steps > 0, bends > 0, steps * (steps - bends) < 0]
    expected = [x.mean(0), x.std(0), x[-1], x.max(0), x.min(0), *sizes, *np.mean(shares, axis=1)]
    np.testing.assert_allclose(summary_of(driver, rows), expected, rtol=1e-12, atol=1e-9)


def test_every_layout_of_the_same_sequences_gives_the_same_scores():
    sequences, labels = tones(0, 4, (30, 31))
    table = np.array(sequences)
    layouts = [sequences, table, table[:, :, None], table.tolist(), pd.Series(sequences)]
    layouts.append([pd.DataFrame(s) for s in sequences])
    expected = ReservoirClassifier(ESN).fit(table, labels).decision_function(table)
    for training in layouts:
        model = ReservoirClassifier(ESN).fit(training, labels)
        for test in layouts:
            np.testing.assert_array_equal(model.decision_function(test), expected)
        np.testing.assert_array_equal(
            model.decision_function([table[5], table[0, :9]])[0], expected[5]
        )
        with pytest.raises(ValueError, match="sequence 0"):
            model.predict([np.ones((30, 2))])


def test_a_search_over_sequences_of_several_columns():
    sequences, labels = tones(0, 12)
    rng = np.random.default_rng(2)
    wide = [np.column_stack([rng.random(len(s)), s]) for s in sequences]
    grid = {"reservoir": ["none", ESN]}
    search = GridSearchCV(ReservoirClassifier(), grid, cv=3).fit(wide, labels)
    assert search.best_params_["reservoir"] is ESN and search.best_score_ > 0.85


def test_mistakes_are_named():
    sequences, labels = tones(0, 2)
    for x, y, message in [
        (sequences, labels[1:], "6 sequences, but y has 5 labels"),
        (sequences[:2], labels[:2], "only one class"),
        ([*sequences[:5], np.array([1, np.nan])], labels, "sequence 5.*NaN"),
        ([*sequences[:5], np.array([])], labels, "sequence 5.*0 sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            ReservoirClassifier(ESN).fit(x, y)


def test_each_time_step_can_get_a_label():
    bits = np.random.default_rng(3).integers(0, 2, (900, 1))
    labels = np.array(["none", "one", "both"])[(np.roll(bits, 1) + np.roll(bits, 3)).ravel()]
    model = ReservoirClassifier(per_step=True).fit(bits[:600], labels[:600])
    assert model.predict(bits[600:]).tolist() == labels[600:].tolist()
    assert model.decision_function(bits[600:]).shape == (300, 3)
    pieces, answers = np.split(bits, [200, 500, 750]), np.split(labels, [200, 500, 750])
    model.fit(pieces[:2], answers[:2])
    assert [len(found) for found in model.predict(pieces[2:])] == [250, 150]
    assert model.score(pieces[2:], answers[2:]) > 0.98
    for method in model.score, model.fit:
        with pytest.raises(ValueError, match="a label for each row"):
            method(pieces[:2], answers[1::-1])
    with pytest.raises(ValueError, match="set per_step=True"):
        ReservoirClassifier().fit(pieces, answers)


def test_one_outlier_does_not_switch_the_reservoir_off():
    sequences, labels = tones(0, 15)
    sequences[3][20] = 1e7
    assert ReservoirClassifier().fit(sequences, labels).score(*tones(1, 15)) > 0.9
