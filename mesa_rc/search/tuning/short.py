"""Short runs, which rank settings at a third of the cost, and also measure their memory."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from mesa_rc.evaluation.benchmark import predict
from mesa_rc.evaluation.controls import count_features
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search.runs.scorer import Row, Scorer
from mesa_rc.tasks import Task
from mesa_rc.tasks.trial import Trial, delayed

# A short run keeps one row in so many, but enough of them for each feature and in all.
SHORTENING, ROWS_PER_FEATURE, FEWEST_TRAINING_ROWS, FEWEST_TEST_ROWS = 3, 3, 300, 150
#: The column for the mean R² with which a run's features recall its input after these delays.
RECALL, DELAYS = "input_recall", range(1, 25, 2)
MOST_RECALLED = 3  # columns of the input


@dataclass(frozen=True)
class ShortScorer(Scorer):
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

    def predict(self, definition: Definition, seed: int) -> dict[str, Prediction]:
        return predict(definition, self.short_task, seed, self.readout)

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
