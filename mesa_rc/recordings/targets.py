"""Targets that follow from a recorded input."""

import numpy as np

from mesa_rc import tasks
from mesa_rc.checks import Array, unknown
from mesa_rc.recordings.agents import Rows
from mesa_rc.tasks.bits import from_inputs
from mesa_rc.tasks.narma import ORDERS, narma
from mesa_rc.tasks.trial import N_TEST, N_TRAIN

TASKS = [name for name in tasks.TASKS if tasks.family(name) in ("stm", "pc", "narma")]
EVERY_DELAY = 10  # Up to here every delay is tried, and then at most MOST_LONG ones.
MOST_LONG = 20
LEAST_RATIO = 1.25  # of one long delay to the one before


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


def of_task(task: str, u: Array, starts: Rows) -> dict[str, Array]:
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
            found = from_inputs(np.r_[u[rows], np.zeros((N_TRAIN + N_TEST, 1))]).targets
        else:
            found = {name: narma(u[rows, 0], ORDERS[name]) for name in wanted}
        for name, target in wanted.items():
            if not np.isfinite(found[name]).all():
                raise ValueError(f"{name} diverges on these inputs; choose a lower order")
            target[rows] = found[name][: len(rows)]
    return wanted
