"""A user's own inputs and targets, as arrays or as a function that draws them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, as_signal, require_count
from mesa_rc.source import users_code
from mesa_rc.tasks.task import Task
from mesa_rc.tasks.trial import Signal, Trial, signal_rng

type Pair = tuple[ArrayLike | None, ArrayLike | Mapping[str, ArrayLike]]
type Draw = Callable[[np.random.Generator], Pair]

FEWEST_ROWS = 40
LONGEST_WASHOUT = 200
# Reservoirs are made for inputs of about ±1. Beyond these bounds they saturate or barely stir.
LARGEST_INPUT, LEAST_RANGE = 10, 0.1


@dataclass(frozen=True)
class Protocol:
    """How a pair of inputs and targets becomes a trial. `as_task` describes the fields."""

    closed_loop: bool = False
    washout: int | None = None
    hold: int | None = None
    rescale: bool = True

    def __post_init__(self) -> None:
        if self.washout is not None:
            require_count("washout", self.washout, 0, 10**9)
        if self.hold is not None:
            require_count("hold", self.hold, 1, 100_000)

    def read(self, pair: Pair) -> tuple[Trial, str]:
        """Make the trial, and say in words what it holds."""
        inputs, targets, n_missing = _checked(pair, self.closed_loop)
        n_rows, n_inputs = inputs.shape
        end = n_rows - n_rows // 4
        washout = min(n_rows // 10, LONGEST_WASHOUT) if self.washout is None else self.washout
        washout = max(washout, n_missing + self.closed_loop)
        if washout >= end:
            raise ValueError(f"a washout of {washout} rows leaves none of {end} to train on")
        about = (
            f"{n_rows:,} rows: {washout:,} wash out, {end - washout:,} train "
            f"and the last {n_rows - end:,} test{', in closed loop' * self.closed_loop}."
        )
        if self.rescale:
            given, inputs = inputs, _in_range(inputs, slice(end))
            if changed := [str(k + 1) for k in np.flatnonzero((given != inputs).any(axis=0))]:
                about += f" Scaled to ±1 over the training rows: input {', '.join(changed)}."
        if self.closed_loop:
            if self.rescale:  # they are inputs too
                targets = {k: _in_range(y, slice(washout, end)) for k, y in targets.items()}
            outputs = np.column_stack(list(targets.values()))
            fed_back = np.vstack([np.zeros_like(outputs[0]), outputs[:-1]])
            inputs = np.hstack([inputs, fed_back])
        trial = Trial(
            inputs,
            targets,
            washout,
            end - washout,
            n_feedback=inputs.shape[1] - n_inputs,
            bounds=_bounds(inputs[1:end, n_inputs:]),
            hold=self.hold,
        )
        return trial, about


def from_pair(pair: Pair, protocol: Protocol, name: str) -> Task:
    """Every seed gets the same signal, and changes only the reservoir."""
    trial, about = protocol.read(pair)
    return _task(name, partial(_same, trial), [trial], about)


def from_function(draw: Draw, protocol: Protocol, name: str) -> Task:
    """Every seed gets a signal of its own."""
    trial = partial(_drawn, joblib.wrap_non_picklable_objects(draw), protocol, name)
    first, about = protocol.read(_draw(draw, name, 0))
    if _digest([first]) != _digest([trial(0)]):
        raise ValueError(
            f"the task {name!r} gave two signals for one seed: "
            "draw every random number from the generator that it is given"
        )
    second = trial(1)
    if list(second.targets) != list(first.targets):
        raise ValueError(f"the task {name!r} must give the same targets for every seed")
    return _task(name, trial, [first, second], about)


def _task(name: str, trial: Callable[[int], Trial], samples: list[Trial], about: str) -> Task:
    """The identity comes from the data, so it follows closures, globals and imported files."""
    subtasks = tuple(samples[0].targets)
    family = "own" if name == "mean" else name  # a summary has a row "mean"
    signal = Signal(subtasks, trial, family=family)
    return Task(name, _digest(samples), subtasks, (signal,), description=about)


def _digest(trials: list[Trial]) -> str:
    parts = [
        [repr((t.washout, t.n_feedback, t.hold, list(t.targets))), t.inputs, *t.targets.values()]
        for t in trials
    ]
    return str(joblib.hash(parts))[:16]


def _same(trial: Trial, seed: int) -> Trial:
    return trial


def _draw(draw: Draw, name: str, seed: int) -> Pair:
    with users_code(name):
        return draw(signal_rng(seed, "own"))


def _drawn(draw: Draw, protocol: Protocol, name: str, seed: int) -> Trial:
    return protocol.read(_draw(draw, name, seed))[0]


def _checked(pair: Pair, closed_loop: bool) -> tuple[Array, dict[str, Array], int]:
    """Return copies of the inputs and targets, and how many first rows lack a target."""
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise ValueError(f"a task must give a pair (inputs, targets), not a {type(pair).__name__}")
    targets, n_missing = {}, 0
    for name, values in _named(pair[1]).items():
        missing = np.logical_and.accumulate(pd.isna(np.atleast_1d(np.asarray(values))), axis=0)
        target = as_signal(np.where(missing, 0, values), f"the target {name!r}")
        targets[name] = target[:, 0] if target.shape[1] == 1 else target
        n_missing = max(n_missing, int(missing.sum(axis=0).max()))
    if not targets:
        raise ValueError("a task needs at least one target")
    if pair[0] is not None:
        inputs = as_signal(pair[0], "the task's input").copy()
    elif closed_loop:
        inputs = np.empty((len(target), 0))
    else:
        raise ValueError("a task with no inputs needs as_task(..., closed_loop=True)")
    for name, target in targets.items():
        if len(target) != len(inputs):
            raise ValueError(
                f"the task has {len(inputs):,} rows of inputs but {len(target):,} of {name!r}"
            )
    if len(inputs) < FEWEST_ROWS:
        raise ValueError(f"a task needs at least {FEWEST_ROWS} rows, not {len(inputs)}")
    return inputs, targets, n_missing


def _named(targets: ArrayLike | Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
    """Each entry of a dict is a subtask, and so is each column of a frame or an array."""
    if isinstance(targets, Mapping | pd.DataFrame):
        named = {str(name): values for name, values in targets.items()}
        if len(named) < len(targets.keys()):
            raise ValueError("two of the task's targets have the same name; rename one")
        return named
    values = np.asarray(targets)
    if values.ndim == 2 and len(values) > values.shape[1] > 1:
        return {f"target{k}": column for k, column in enumerate(values.T, 1)}
    return {"target": values}


def _in_range(values: Array, known: slice) -> Array:
    """Map the columns whose size would not suit a reservoir to ±1, judging by some rows."""
    low, high = values[known].min(axis=0), values[known].max(axis=0)
    unsuited = (np.maximum(-low, high) > LARGEST_INPUT) | (high - low < LEAST_RANGE)
    scaled = (2 * values - low - high) / np.where(high > low, high - low, 1)
    return np.where(unsuited, scaled, values)


def _bounds(fed_back: Array) -> tuple[float, float]:
    """Keep a closed loop that runs away within ten times the range of its training targets."""
    if not fed_back.size:
        return -np.inf, np.inf
    margin = 10 * np.ptp(fed_back)
    return float(fed_back.min() - margin), float(fed_back.max() + margin)
