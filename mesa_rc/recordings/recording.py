"""A recorded swarm or body, with the input that drove it, and targets for it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mesa_rc import tasks
from mesa_rc.checks import unknown
from mesa_rc.tasks.trial import N_TEST, N_TRAIN

RECALLED = range(1, 11)
TASKS = ["recall", *(name for name in tasks.TASKS if tasks.family(name) in ("stm", "pc", "narma"))]


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Frames in the order of time. `recording[:1000]` takes some of them.

    `inputs` and `targets` have a row for each frame, indexed by its time. `steps` counts time in
    frames, and skips those that were dropped. A frame is a dict of arrays with a value for each
    agent or, if there are `sensors`, an array of their readings.
    """

    frames: Any
    inputs: pd.DataFrame
    targets: pd.DataFrame
    steps: NDArray[np.int64]
    sensors: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: slice) -> Self:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise ValueError("take a stretch, as in recording[:1000]; one frame is frames[t]")
        inputs, targets = self.inputs.iloc[rows], self.targets.iloc[rows]
        return type(self)(self.frames[rows], inputs, targets, self.steps[rows], self.sensors)

    def __repr__(self) -> str:
        what = f"{len(self.sensors)} sensors"
        if len(self) and not self.sensors:
            counts = [len(next(iter(frame.values()))) for frame in self.frames]
            span = " to ".join(f"{n:,}" for n in sorted({min(counts), max(counts)}))
            what = f"{span} agents ({', '.join(self.frames[0])})"
        return f"{len(self):,} frames of {what}, driven by {', '.join(self.inputs)}"

    @property
    def elapsed(self) -> list[int]:
        """The steps from the frame before to each frame."""
        return np.diff(self.steps, prepend=self.steps[:1] - 1).tolist()

    def ahead(self, n_steps: int) -> Self:
        """Aim at the targets, or else the inputs, as they are `n_steps` later."""
        source = self.targets if self.targets.shape[1] else self.inputs
        return replace(self, targets=self._shifted(source, n_steps))

    def with_task(self, task: str = "recall") -> Self:
        """Aim at targets that follow from the input.

        `recall` is the input of 1 to 10 steps ago. `stm`, `pc`, `narma` and their subtasks are
        the benchmark's.
        """
        if (task := task.lower()) not in TASKS:
            raise unknown("task", task, TASKS)
        if task == "recall":
            past = [self._shifted(self.inputs, -k) for k in RECALLED]
            return replace(self, targets=pd.concat(past, axis=1))
        u, bits = self.inputs.to_numpy(), tasks.family(task) != "narma"
        if u.shape[1] > 1 or not (np.isin(u, (0, 1)) if bits else (u >= 0) & (u <= 1)).all():
            values = "0 or 1" if bits else "from 0 to 1"
            raise ValueError(f"task {task!r} needs one input column, whose values are {values}")
        if max(self.elapsed) > 1:
            gap = self.inputs.index[np.argmax(self.elapsed)]
            raise ValueError(f"task {task!r} needs every frame, and some are missing before {gap}")
        (signal,) = tasks.signals(task)
        assert signal.from_inputs
        # A trial has a least length, and later inputs change no earlier target.
        trial = tasks.narrow(signal.from_inputs(np.r_[u, np.zeros((N_TRAIN + N_TEST, 1))]), task)
        targets = {name: target[: len(u)] for name, target in trial.targets.items()}
        return replace(self, targets=pd.DataFrame(targets, self.inputs.index))

    def _shifted(self, table: pd.DataFrame, n_steps: int) -> pd.DataFrame:
        """NaN where the recording has no such frame."""
        later = table.set_axis(self.steps).reindex(self.steps + n_steps).set_axis(table.index)
        return later.add_suffix(f"(t{n_steps:+})")
