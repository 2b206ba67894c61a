"""A recorded swarm or body, with the input that drove it, and the targets that follow from that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from mesa_rc import tasks
from mesa_rc.checks import Array, Seed, as_seed, unknown
from mesa_rc.recordings.agents import Agents, Rows
from mesa_rc.recordings.observers import fit_observer
from mesa_rc.swarms.track import Track
from mesa_rc.tasks.suite import NARMA_ORDERS, from_bits, narma
from mesa_rc.tasks.trial import N_TEST, N_TRAIN

TASKS = [name for name in tasks.TASKS if tasks.family(name) in ("stm", "pc", "narma")]
EVERY_DELAY = 10  # Up to here every delay is tried, and then at most MOST_LONG ones.
MOST_LONG = 20
LEAST_RATIO = 1.25  # of one long delay to the one before


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Frames in the order of time, one trial after another. `recording[:1000]` takes some.

    Attributes
    ----------
    frames : Agents, or ndarray of shape (frames, sensors)
    inputs, targets : DataFrame
        A row for each frame, indexed by its time.
    steps : ndarray of shape (frames,)
        Time within the trial, counted in frames. It skips those that were dropped.
    sensors : tuple of str
    trials : ndarray of shape (frames,)
        The number of each frame's trial.
    frame_rate : float or None
        Steps a second, if the source says.
    delays : tuple of int
        Where the targets are past inputs, how many frames ago each was.
    summary : str
        What was read of a table, and what was left out.
    """

    frames: Agents | Array
    inputs: pd.DataFrame
    targets: pd.DataFrame
    steps: Rows
    sensors: tuple[str, ...] = ()
    trials: Rows = field(kw_only=True)
    frame_rate: float | None = None
    delays: tuple[int, ...] = ()
    summary: str = ""

    @classmethod
    def of_trials(cls, runs: Sequence[Self]) -> Self:
        """Join recordings of the same kind as repeated trials."""

        def kind(run: Self) -> list[str]:
            measured = run.frames.measures if isinstance(run.frames, Agents) else run.sensors
            return [*measured, *run.inputs, *run.targets]

        first, rate = runs[0], runs[0].frame_rate or 0
        for k, run in enumerate(runs):
            if kind(run) != kind(first) or abs((run.frame_rate or 0) - rate) > 0.02 * rate:
                raise ValueError(
                    f"trials must have the same columns and frame rate, but the first is {first}, "
                    f"and number {k + 1} is {run}; sensors can be named (--sensor)"
                )
        join: Callable[..., Agents | Array] = np.vstack if first.sensors else Agents.in_turn
        starts = np.concatenate([run.elapsed == np.inf for run in runs])
        return replace(
            first,
            frames=join([run.frames for run in runs]),
            inputs=pd.concat([run.inputs for run in runs]),
            targets=pd.concat([run.targets for run in runs]),
            steps=np.concatenate([run.steps for run in runs]),
            trials=starts.cumsum() - 1,
            summary="\n".join(filter(None, [run.summary for run in runs])),
        )

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: slice) -> Self:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise ValueError("take a stretch, as in recording[:1000]; one frame is frames[t]")
        return replace(
            self,
            frames=self.frames[rows],
            inputs=self.inputs.iloc[rows],
            targets=self.targets.iloc[rows],
            steps=self.steps[rows],
            trials=self.trials[rows],
        )

    def __repr__(self) -> str:
        if not len(self):
            return "no frames"
        what = f"{n:,} sensor{'s' * (n > 1)}" if (n := len(self.sensors)) else self.frames
        trials = f" in {n} trials" if (n := len(self.starts)) > 1 else ""
        rate = f", at {self.frame_rate:.4g} a second" if self.frame_rate else ""
        driven = f"driven by {', '.join(self.inputs)}" if self.inputs.shape[1] else "with no input"
        return f"{len(self):,} frames of {what}{trials}{rate}, {driven}"

    @property
    def starts(self) -> Rows:
        """The first frame of each trial."""
        return np.flatnonzero(np.diff(self.trials, prepend=-1))

    @property
    def elapsed(self) -> Array:
        """The steps from the frame before to each frame; infinite where a trial starts."""
        elapsed = np.diff(self.steps, prepend=0).astype(float)
        elapsed[self.starts] = np.inf
        return elapsed

    def track(self) -> Track:
        """All frames of the agents, with velocities in lengths for each frame unless measured."""
        if not isinstance(self.frames, Agents):
            raise ValueError(f"the recording is {self}: it has no agents")
        agents = self.frames.well_known()
        return agents.track(np.arange(len(self)), self.elapsed, y_is_up=agents.y_is_up)

    def ahead(self, n_steps: int) -> Self:
        """Aim at the targets, or else the inputs, as they are `n_steps` later in their trial."""
        source = self.targets if self.targets.shape[1] else self.checked_inputs()
        return replace(self, targets=self._shifted(source, [n_steps]), delays=())

    def recall(self, delays: Sequence[int] | None = None) -> Self:
        """Aim at the input of so many frames ago. By default delays reach as far as they can."""
        inputs = self.checked_inputs()
        if delays is None:
            delays = supported_delays(self.trials, self.steps)
        elif not len(delays) or not all(k == int(k) and k >= 1 for k in delays):
            raise ValueError(f"delays must be whole numbers of frames from 1 up, not {delays}")
        delays = sorted(set(map(int, delays)))
        past = self._shifted(inputs, [-k for k in delays])
        return replace(self, targets=past, delays=tuple(k for k in delays for _ in inputs))

    def with_task(self, task: str = "recall") -> Self:
        """Aim at targets that follow from the input: `recall`, or the benchmark's.

        In `stm`, `pc`, `narma` and their subtasks, a step is one held value of the input.
        """
        if task.lower() == "recall":
            return self.recall()
        if (gaps := np.isfinite(self.elapsed) & (self.elapsed > 1)).any():
            gap = self.inputs.index[gaps.argmax()]
            raise ValueError(f"task {task!r} needs every frame, and some are missing before {gap}")
        wanted = task_targets(task.lower(), self.checked_inputs().to_numpy(), self.starts)
        return replace(self, targets=pd.DataFrame(wanted, self.inputs.index), delays=())

    def responses(self, rng: Seed = 0) -> list[tuple[Array, Array]]:
        """For the capacities: inputs (T, D) and features (T, F) of each unbroken stretch.

        There is a row for each held value of the input, from the last frame that holds it.
        """
        u, stretches = self.checked_inputs().to_numpy(), np.flatnonzero(self.elapsed > 1)
        parts = fit_observer(self, "auto", as_seed(rng)).observe(self)
        features = np.hstack(list(parts.values()))
        return [(u[rows], features[rows]) for rows in ends_of_holds(u, stretches)]

    def checked_inputs(self) -> pd.DataFrame:
        """The inputs, where there must be some."""
        if not self.inputs.shape[1]:
            raise ValueError(
                f"the recording is {self}: say which column is the input (--input), or give a log "
                f"of it (--log). {self.summary}".strip()
            )
        return self.inputs

    def _shifted(self, table: pd.DataFrame, shifts: list[int]) -> pd.DataFrame:
        """NaN where the trial has no such frame."""
        padded = np.vstack([table.to_numpy(float), np.full(table.shape[1], np.nan)])
        values = [padded[later(self.trials, self.steps, k)] for k in shifts]
        names = [f"{name}(t{k:+})" for k in shifts for name in table]
        return pd.DataFrame(np.hstack(values), table.index, names)


def later(trials: Rows, steps: Rows, n_steps: int) -> Rows:
    """The frame that comes `n_steps` after each in its trial, or -1."""
    keys = steps + trials * (steps.max(initial=0) + abs(n_steps) + 1)
    found = keys.searchsorted(keys + n_steps).clip(max=len(keys) - 1)
    return np.where(keys[found] == keys + n_steps, found, -1)


def supported_delays(trials: Rows, steps: Rows) -> list[int]:
    """Delays up to a tenth of the recording and a quarter of its usual trial.

    A frame is scored only if all its delays are known, so dropped frames allow fewer of them.
    """
    lengths = np.unique_counts(trials).counts
    longest = max(1, min(max(EVERY_DELAY, len(steps) // 10), int(np.median(lengths)) // 4))
    short = min(EVERY_DELAY, longest)
    n_long = min(MOST_LONG, int(np.ceil(np.log(longest / short) / np.log(LEAST_RATIO))))
    delays = np.union1d(np.arange(1, short), np.geomspace(short, longest, n_long + 1).round())
    known = np.array([later(trials, steps, -int(k)) >= 0 for k in delays])
    while len(delays) > 1 and known.all(axis=0).mean() < 1 / 3:
        delays, known = delays[::2], known[::2]
    return delays.astype(int).tolist()


def ends_of_holds(u: Array, starts: Rows) -> list[Rows]:
    """For each stretch, the last frame of each value that the input (T, D) holds.

    The hold is the length of the shortest runs of one value. It need not be a whole number of
    frames, and a longer run is a value that was repeated.
    """
    changes = np.flatnonzero(np.diff(u, axis=0).any(axis=1)) + 1
    bounds = np.union1d(changes, np.r_[starts, len(u)])
    lengths = np.diff(bounds)
    whole = lengths[np.isin(bounds[:-1], changes) & np.isin(bounds[1:], changes)]
    shortest = whole.min() if len(whole) else 1
    hold = 1.0 if shortest == 1 else whole[whole <= max(1.25 * shortest, shortest + 1)].mean()
    counts = np.maximum(np.round(lengths / hold), 1).astype(int)
    run = np.repeat(np.arange(len(counts)), counts)
    left = counts.cumsum()[run] - 1 - np.arange(len(run))
    rows = bounds[1:][run] - 1 - np.round(left * lengths[run] / counts[run]).astype(int)
    return np.split(rows, rows.searchsorted(starts[1:]))


def task_targets(task: str, u: Array, starts: Rows) -> dict[str, Array]:
    """A benchmark task's targets. Each trial starts from rest, and reaches into no other."""
    if task not in TASKS:
        raise unknown("task", task, ["recall", *TASKS])
    bits = tasks.family(task) != "narma"
    if u.shape[1] > 1 or not (np.isin(u, (0, 1)) if bits else (u >= 0) & (u <= 1)).all():
        values = "0 or 1" if bits else "from 0 to 1"
        raise ValueError(f"task {task!r} needs one input column, whose values are {values}")
    wanted = {name: np.full(len(u), np.nan) for name in tasks.subtasks(task)}
    for rows in ends_of_holds(u, starts):
        if bits:
            # A trial has a least length, and later inputs change no earlier target.
            found = from_bits(np.r_[u[rows], np.zeros((N_TRAIN + N_TEST, 1))]).targets
        else:
            found = {name: narma(u[rows, 0], NARMA_ORDERS[name]) for name in wanted}
        for name, target in wanted.items():
            if not np.isfinite(found[name]).all():
                raise ValueError(f"{name} diverges on these inputs; choose a lower order")
            target[rows] = found[name][: len(rows)]
    return wanted
