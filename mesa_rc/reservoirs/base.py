"""The reservoir protocol: `run` and `reset`."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc import parameters
from mesa_rc.checks import Array, Seed, Snapshot, as_seed, as_signal, require_memory
from mesa_rc.compiled import Bound
from mesa_rc.tasks.trial import Trial


def allocate_features(n_rows: int, n_features: int) -> Array:
    require_memory(8 * n_rows * n_features, "the features of so many rows at once")
    return np.empty((n_rows, n_features))


class Reservoir:
    """A driven system that turns each row of a signal into a row of features.

    Its parameters and one integer seed determine it. A subclass declares `Parameters`, and
    supplies `start` and `advance`. `make_reservoir` makes the built-in ones.

    Parameters
    ----------
    rng : int or Generator, optional
        The seed.
    **values
        Values for the reservoir's parameters.

    Examples
    --------
    >>> class Squares(Reservoir):
    ...     name = "squares"
    ...     def advance(self, inputs):  # (T, D) to (T, F)
    ...         return inputs**2
    >>> Squares().run([2, 3]).tolist()
    [[4.0], [9.0]]
    """

    name: ClassVar[str]
    Parameters: ClassVar[type[parameters.Parameters]] = parameters.Parameters
    #: The task that `bench` runs unless it is given one.
    task: ClassVar[str] = "suite"
    #: Whether it runs without the GIL, so that threads can run several at once.
    compiled: ClassVar[bool] = True

    def __init__(self, *, rng: Seed = None, **values: object) -> None:
        self.parameters: Any = self.Parameters.check(values)
        self.settings = {name: getattr(self.parameters, name) for name in values}
        self.seed = as_seed(rng)
        self.reset()

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, object]:
        """Give the values that suit a trial. They apply where the user has set none."""
        return {}

    @classmethod
    def model_parameters(cls) -> set[str]:
        """Name the parameters that go to a Mesa model, and that an edited one thus fixes."""
        return set()

    def run(self, inputs: ArrayLike) -> Array:
        """Map inputs (T,) or (T, D) to features (T, F), going on from where the last run stopped.

        Row t is read after input t has been applied. Bad input raises before anything changes.
        """
        signal = as_signal(inputs)
        self.accept(signal.shape[1])
        features = self.advance(signal)
        self.n_inputs: int | None = signal.shape[1]
        return features

    def reset(self) -> None:
        """Go back to the state after construction, random stream included."""
        self.n_inputs = None
        self.start()

    def accept(self, n_inputs: int) -> None:
        """Check the number of input columns, which the first run fixes."""
        if self.n_inputs is None:
            self.connect(n_inputs)
        elif n_inputs != self.n_inputs:
            raise ValueError(
                f"the input has {n_inputs} columns, but this reservoir has been running on "
                f"{self.n_inputs}; keep to that shape, or call reset() first"
            )

    def start(self) -> None:
        """Set up the initial state from `self.parameters` and `self.seed`."""

    def connect(self, n_inputs: int) -> None:
        """Prepare for inputs with this many columns, or refuse them with a ValueError."""

    def advance(self, inputs: Array) -> Array:
        """Do the work of `run`, on (T, D) inputs that are known to be valid."""
        raise NotImplementedError

    @contextmanager
    def compiled_form(self, n_inputs: int) -> Iterator[Bound | None]:
        """Connect to so many columns, and lend a closed loop what `row_kernel` gives."""
        self.accept(n_inputs)
        self.n_inputs = n_inputs
        yield self.row_kernel()

    def row_kernel(self) -> Bound | None:
        """Give a kernel that, like `advance`, maps (1, D) inputs into (1, F) features, if any."""
        return None

    def snapshot(self) -> Snapshot:
        """Copy all that has been drawn from the seed or has changed since, as plain arrays."""
        return {"n_inputs": np.array(self.n_inputs or 0)}

    def restore(self, snapshot: Snapshot) -> None:
        """Take over the snapshot of a reservoir with the same parameters."""
        self.n_inputs = int(snapshot["n_inputs"]) or None

    def fresh(self) -> Self:
        """Make a private copy, at its start."""
        twin = copy.deepcopy(self)
        twin.reset()
        return twin

    def copies(self) -> Iterator[Self]:
        """Give a copy in the present state again and again. Each may overwrite the one before."""
        while True:
            yield copy.deepcopy(self)

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        return f"make_reservoir({self.name!r}{settings}, rng={self.seed})"


class NoReservoir(Reservoir):
    """No features, so that a readout sees only [1, u]: the baseline."""

    name = "none"

    def advance(self, inputs: Array) -> Array:
        return np.empty((len(inputs), 0))
