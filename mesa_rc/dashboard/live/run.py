"""A trained swarm that goes through a trial's held-out rows, or follows the user's hand."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from mesa_rc import tasks
from mesa_rc.checks import Array, require_memory
from mesa_rc.evaluation.benchmark import run_trial, train
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.plots.frame import is_smooth
from mesa_rc.plots.scene import around
from mesa_rc.plots.stage import Stage, require_few
from mesa_rc.readout.ridge import design_matrix
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.reservoirs.swarm import SwarmReservoir

MOST_AGENTS = 10_000
CHUNK_AGENT_TICKS = 2**17  # between two reports of progress
FRAME_BUDGET = 0.03  # seconds of simulation, after which a frame is sent as it stands
#: Families whose target follows from any input, and so also from one given by hand.
STEERABLE = ("stm", "pc", "narma")


class Row(NamedTuple):
    input: Array
    features: Array
    target: float
    output: float


class LiveRun:
    """Trains a readout as the benchmark does, then replays the test rows tick by tick.

    `score` is the benchmark's, and `running_score` reaches it at the last test row. After that
    row the replay starts again. `history` holds the latest rows, and `row` counts them all.
    Of a subtask with several targets, all this is about the one in `column`.
    """

    def __init__(
        self,
        definition: Definition,
        task: str,
        seed: int,
        progress: Callable[[int, int], None] = lambda done, total: None,
        column: int = 0,
    ) -> None:
        require_few(definition.values["n_agents"], MOST_AGENTS, "the live view")
        self.task, self.column = task, column
        (self.trial,) = tasks.trials(task, seed)
        trial, split = self.trial, self.trial.test_start
        self.reservoir = cast(SwarmReservoir, definition.build(seed, trial))
        self._features = np.vstack([*self._pieces(0, split, progress)])
        self._trained = self.reservoir.snapshot()
        self.readout = train(trial, self._features)
        given = np.vstack([self._features, *self._pieces(split, len(trial.given), progress)])
        whole = run_trial(self.reservoir, trial, features=given)[task]
        self.targets = trial.targets[task].reshape(len(trial.inputs), -1)[:, column]
        outputs = whole.output.reshape(len(whole.output), -1)[:, column]
        self._scoring, self._tested = whole.scoring, outputs
        self.score = Prediction(self.targets[split:], outputs, self._scoring).score
        self.reservoir.restore(self._trained)
        self.stage = Stage(self.reservoir, trial.inputs[split:], around(trial.inputs, 0))
        self.feature_range = np.quantile(self._features[trial.washout :], [0.01, 0.99], axis=0)
        self.smooth = is_smooth(trial.inputs)  # and so needs more rows to be seen
        self.window = 200 if self.smooth else 50
        self._features = self._features[-self.window :].copy()
        self.reset()

    def reset(self) -> None:
        """Go back to the end of training."""
        trial, self.row = self.trial, self.trial.test_start
        self.reservoir.restore(self._trained)
        self.stage.reset()
        self.ticker = self.stage.ticker
        last = slice(self.row - self.window, self.row)
        outputs = self.readout.predict(trial.inputs[last], self._features)[:, self.column]
        rows = map(Row, trial.inputs[last], self._features, self.targets[last], outputs)
        self.history = deque(rows, self.window)
        self.input = trial.inputs[self.row - 1]
        self.steered, self.why_no_target = False, ""
        self._inputs = deque(trial.inputs[: self.row], len(trial.inputs))
        self._outputs: list[float] = []

    @property
    def running_score(self) -> float | None:
        """The score of the test rows so far, once their target has varied, and unless steered."""
        target = self.targets[self.trial.test_start : self.row]
        if self.steered or len(target) < 3 or not np.ptp(target):
            return None
        return Prediction(target, np.array(self._outputs), self._scoring).score

    def play(self, n_inputs: float, hand: Sequence[float] | None = None) -> None:
        """Move on by a number of inputs, which need not be whole, or as far as time allows."""
        deadline = time.monotonic() + FRAME_BUDGET
        while n_inputs > 1e-9 and time.monotonic() < deadline:
            n_inputs -= self._move(n_inputs, hand)

    def step(self, hand: Sequence[float] | None = None) -> None:
        """Finish the present input or, if it is finished, take the whole of the next."""
        self._move(1.0, hand)

    def _move(self, most: float, hand: Sequence[float] | None) -> float:
        if self.ticker.phase == 1:
            self._begin(hand)
        start = self.ticker.phase
        self.ticker.move_to(min(start + most, 1.0), self.input)
        if self.ticker.phase == 1:
            self._read_out()
        return self.ticker.phase - start

    def _begin(self, hand: Sequence[float] | None) -> None:
        trial = self.trial
        if hand is not None:
            self.input, self.steered = np.resize(np.array(hand, float), self.input.shape), True
        else:
            if self.steered or self.row == len(trial.inputs):
                self.reset()
            self.input = trial.inputs[self.row]
            # The benchmark's own output, since chaos would amplify a difference in the last bit.
            if trial.n_feedback and (done := self.row - trial.test_start):
                self.input = self._tested[done - 1 : done]
        self.stage.begin()

    def _read_out(self) -> None:
        features = self.reservoir.observe(self.ticker.tracks)
        output = self.readout.output(design_matrix(self.input[None], features))
        clipped = float(np.clip(output, *self.trial.bounds).flat[self.column])
        self._inputs.append(self.input)
        if self.steered:
            target = self._steered_target()
        else:
            target = self.targets[self.row]
            self._outputs.append(clipped)
        self.history.append(Row(self.input, features[0], target, clipped))
        self.row += 1

    def _steered_target(self) -> float:
        (signal,) = tasks.as_task(self.task).signals
        family, self.why_no_target = tasks.family(self.task), ""
        # The targets need a whole trial's length, and depend only on the latest inputs.
        inputs = np.vstack([self.trial.inputs[: self.trial.washout], self._inputs])
        if family == "pc" and not np.isin(inputs[-1 - int(self.task[2:]) :], (0, 1)).all():
            self.why_no_target = "parity needs inputs of 0 or 1"
        elif family not in STEERABLE or not signal.from_inputs:
            self.why_no_target = f"{self.task} has one only for its own signal"
        else:
            try:
                given = inputs.round() if family == "pc" else inputs
                return signal.from_inputs(given).targets[self.task][-1]
            except ValueError:
                self.why_no_target = "NARMA diverges under this input"
        return np.nan

    def _pieces(
        self, start: int, stop: int, progress: Callable[[int, int], None]
    ) -> Iterator[Array]:
        """Run some of the trial's rows, and give their features between reports of progress."""
        inputs = self.trial.inputs
        rows = CHUNK_AGENT_TICKS // max(self.reservoir.model.agent_ticks, 1) + 1
        for t in range(start, stop, rows):
            progress(t, len(inputs))
            yield (features := self.reservoir.run(inputs[t : min(t + rows, stop)]))
            require_memory(24 * len(inputs) * features.shape[1], "the features of this trial")
