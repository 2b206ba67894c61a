"""What every task is made of."""

import string
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mesa_rc.checks import Array

N_TRAIN = 1000
N_TEST = 500
PENALTY = 1e-4  # Eq. 3.10

#: How an output is scored: see `Prediction.scores`.
type Scoring = Literal["r2", "correlation", "capacity", "thesis"]


@dataclass(frozen=True)
class Trial:
    """One signal and its targets: `washout` rows, then `n_train` rows, then the test rows.

    With `n_feedback`, that many last columns of the inputs hold the targets of the row before.
    The test then runs in closed loop, on the readout's own outputs, clipped to `bounds`.
    """

    inputs: Array  # (T, D)
    targets: Mapping[str, Array]  # for each subtask, (T,) or (T, K)
    washout: int
    n_train: int = N_TRAIN
    #: The fixed ridge penalty of a published protocol. With None, the readout standardises the
    #: features and chooses a penalty by validation on the training rows.
    penalty: float | None = None
    n_feedback: int = 0
    #: False where copying the last output would fit the training rows, and fail in the test.
    readout_sees_feedback: bool = True
    bounds: tuple[float, float] = (-np.inf, np.inf)
    tanh_output: bool = False
    #: Ticks for which a flock holds each input of this signal, unless the user says otherwise.
    hold: int | None = None
    #: The settings of the echo state network that was published with this task.
    network: Mapping[str, float | str] = field(default_factory=dict)
    scoring: Scoring = "r2"
    #: The subtasks that are scored in another way than the rest.
    scoring_of: Mapping[str, Scoring] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.washout < 0 or self.n_train < 1 or self.test_start + 2 > len(self.inputs):
            raise ValueError(
                f"washout ({self.washout}, from 0) and n_train ({self.n_train}, from 1) "
                f"must leave at least 2 of the {len(self.inputs)} rows to test on"
            )

    @property
    def test_start(self) -> int:
        return self.washout + self.n_train

    @property
    def given(self) -> Array:
        """The inputs that are known beforehand: all, or in closed loop those before the test."""
        return self.inputs[: self.test_start] if self.n_feedback else self.inputs

    def before_test(self) -> Self:
        """Drop the test rows, and hold out the last of the training rows in their place."""
        end = self.test_start
        held_out = min(max(self.n_train // 4, 2), len(self.inputs) - end)
        targets = {name: target[:end] for name, target in self.targets.items()}
        return replace(
            self, inputs=self.inputs[:end], targets=targets, n_train=self.n_train - held_out
        )


#: A trial under the thesis's protocol.
thesis_trial = partial(Trial, penalty=PENALTY, scoring="thesis")
#: The lengths of the general tasks: washout, training rows, and all rows with 1,000 to test.
LONG_WASHOUT, LONG_TRAIN, LONG_ROWS = 600, 3000, 4600
long_trial = partial(Trial, washout=LONG_WASHOUT, n_train=LONG_TRAIN)


class Signal(NamedTuple):
    """A kind of trial, with the subtasks that share its input."""

    subtasks: tuple[str, ...]
    trial: Callable[[int], Trial]  # from a seed
    #: Finds the targets for inputs that were recorded; None where they do not determine them.
    from_inputs: Callable[[Array], Trial] | None = None
    #: The name under which its subtasks are asked for and averaged together. By default a
    #: subtask's family is its name without the closing digits.
    family: str | None = None

    def family_of(self, subtask: str) -> str:
        return self.family or subtask.rstrip(string.digits)

    def is_fixed(self, seed: int, other_seed: int) -> bool:
        """Whether two seeds give the same inputs, as with a user's data."""
        return np.array_equal(self.trial(seed).inputs, self.trial(other_seed).inputs)


def signal_rng(seed: int, name: str) -> np.random.Generator:
    """Make a signal's random stream, independent of the reservoir that has the same seed."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def delayed(values: Array, k: int) -> Array:
    """Shift a series k rows later, with zeros before its start."""
    return np.concatenate([np.zeros(k), values])[: len(values)]


def past(values: Array, longest: int) -> Array:
    """Return a read-only (T, longest + 1) view whose column k is `delayed(values, k)`."""
    return sliding_window_view(np.concatenate([np.zeros(longest), values]), longest + 1)[:, ::-1]
