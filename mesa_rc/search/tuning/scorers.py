"""The runs of a search, which measure two things that a score hides.

All runs measure how much of the washout a reservoir needs. Short ones, which rank settings at a
third of the cost, also measure its memory.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.evaluation.benchmark import by_subtask, run_trial, train
from mesa_rc.evaluation.controls import count_features
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search.runs.scorer import Row, Scorer
from mesa_rc.tasks import Task
from mesa_rc.tasks.trial import Trial, delayed

# A short run keeps one row in so many, but enough of them for each feature and in all.
SHORTENING, ROWS_PER_FEATURE, FEWEST_TRAINING_ROWS, FEWEST_TEST_ROWS = 3, 3, 300, 150
#: The column for the mean R² with which a run's features recall its input after these delays.
RECALL, DELAYS = "input_recall", range(1, 25, 2)
MOST_RECALLED = 3  # columns of the input
#: The column for the share of the washout that passed before a run's output was of any use.
WASHOUT_USED = "washout_used"


@dataclass(frozen=True)
class SearchScorer(Scorer):
    """Scores a definition as `benchmark` does, and adds the column `WASHOUT_USED`."""

    def trials(self, seed: int) -> list[Trial]:
        return self.task.trials(seed)

    def predict(self, definition: Definition, seed: int) -> dict[str, Prediction]:
        parts = (self._run(definition.build(seed, trial), trial) for trial in self.trials(seed))
        return {name: prediction for part in parts for name, prediction in part.items()}

    def row(self, predictions: dict[str, Prediction]) -> Row:
        used = [p.measures[WASHOUT_USED] for p in predictions.values() if p.measures]
        return super().row(predictions) | ({WASHOUT_USED: sum(used) / len(used)} if used else {})

    def _run(self, reservoir: Reservoir, trial: Trial) -> dict[str, Prediction]:
        # A closed loop has no outputs before its test, and another readout's may be costly.
        if trial.n_feedback or self.readout is not None or not trial.washout:
            return run_trial(reservoir, trial, self.readout)
        features = reservoir.run(trial.inputs)
        outputs = train(trial, features).predict(trial.inputs, features)
        predictions, column = by_subtask(trial, outputs[trial.test_start :]), 0
        for name, target in trial.targets.items():
            own = outputs[:, column : (column := column + target[0].size)]
            used = _washout_used(trial, target.reshape(own.shape), own)
            predictions[name] = replace(predictions[name], measures={WASHOUT_USED: used})
        return predictions


def _washout_used(trial: Trial, target: Array, output: Array) -> float:
    """The share of the washout up to its last row whose error is far above any in training.

    The readout was not trained on these rows. While the reservoir is still on its way from its
    start, the output is wild. Far above is by the target's standard deviation.
    """
    errors = np.linalg.norm(output - target, axis=1)
    training = slice(trial.washout, trial.test_start)
    limit = errors[training].max() + np.linalg.norm(target[training].std(axis=0))
    wild = np.flatnonzero(errors[: trial.washout] > limit)
    return float(wild[-1] + 1) / trial.washout if wild.size else 0.0


@dataclass(frozen=True)
class ShortScorer(SearchScorer):
    """Scores a definition on the first rows of its task, and adds the column `RECALL`."""

    short_task: Task = field(kw_only=True)

    @classmethod
    def like(cls, scorer: Scorer, seed: int, other_seed: int) -> Self:
        """Signals that both seeds share stay whole, as the first rows of data may be untypical."""
        task, n_features = scorer.task, 0
        with suppress(Exception):  # the start may fail where other settings work
            n_features = count_features(scorer.definition, task)
        signals = [
            signal
            if signal.is_fixed(seed, other_seed)
            else signal._replace(trial=partial(_shortened, signal.trial, n_features))
            for signal in task.signals
        ]
        # Ridge fits further targets at little cost, and each apart from the rest. Others may not.
        if scorer.readout is None:
            signals[0] = signals[0]._replace(trial=partial(_with_recall, signals[0].trial))
        short = replace(task, signals=tuple(signals), subtasks=(*task.subtasks, RECALL))
        return cls(scorer.definition, scorer.readout, short_task=short)

    def trials(self, seed: int) -> list[Trial]:
        return self.short_task.trials(seed)

    def row(self, predictions: dict[str, Prediction]) -> Row:
        recall = predictions.pop(RECALL, None)
        return super().row(predictions) | ({RECALL: recall.score} if recall else {})


def _shortened(make: Callable[[int], Trial], n_features: int, seed: int) -> Trial:
    """The first rows of a trial. A closed loop stays whole, as its length is its difficulty."""
    trial = make(seed)
    if trial.n_feedback:
        return trial
    n_test = len(trial.inputs) - trial.test_start
    fewest = max(ROWS_PER_FEATURE * n_features, FEWEST_TRAINING_ROWS)
    n_train = min(max(trial.n_train // SHORTENING, fewest), trial.n_train)
    end = trial.washout + n_train + min(max(n_test // SHORTENING, FEWEST_TEST_ROWS), n_test)
    targets = {name: target[:end] for name, target in trial.targets.items()}
    return replace(trial, inputs=trial.inputs[:end], targets=targets, n_train=n_train)


def _with_recall(make: Callable[[int], Trial], seed: int) -> Trial:
    """Add past inputs as a subtask, unless the outputs are fed back or bounded."""
    trial = make(seed)
    if trial.n_feedback or trial.tanh_output:
        return trial
    past = np.column_stack([delayed(u, k) for u in trial.inputs.T[:MOST_RECALLED] for k in DELAYS])
    targets, scorings = {**trial.targets, RECALL: past}, {**trial.scoring_of}
    scorings[RECALL] = "r2"
    return replace(trial, targets=targets, scoring_of=scorings)
