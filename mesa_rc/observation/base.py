"""The observation protocol: a callable from a track to (T, F) features."""

import copy
from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc import parameters
from mesa_rc.checks import Array, Snapshot, as_signal
from mesa_rc.compiled import Bound, kernel
from mesa_rc.source import users_code
from mesa_rc.swarms.track import Track


class AbsentAgents(ValueError):
    """An observation cannot do without the agents that are gone, or that went unseen."""


class Observation:
    """An observation that has a name. A subclass supplies `__call__`, and may declare more."""

    Parameters: ClassVar[type[parameters.Parameters]] = parameters.Parameters
    #: Whether `fit` must come first. A swarm then pays for a warm-up run.
    needs_fit = False
    #: False where the headings are all that it reads.
    needs_positions = True
    #: False where it reads no heading, so that none need be worked out.
    needs_headings = True
    #: Whether each agent has features of its own, which an absent one would leave empty.
    needs_every_agent = False

    def __init__(self, values: parameters.Parameters) -> None:
        self.parameters = values

    def fit(self, track: Track, rng: np.random.Generator) -> Self:
        """Adapt to a track that shows where the agents usually are."""
        return self

    def check_width(self, n_columns: int) -> None:
        """Refuse an input with more columns than the features could show."""

    def __call__(self, track: Track) -> Array:
        raise NotImplementedError

    def row_kernel(self) -> Bound | None:
        """Give a kernel for closed loops, if there is one.

        It maps x, y, vx and vy, as (4, 1, agents), and the (1, agents) headings into (1, F).
        """
        return None

    def snapshot(self) -> Snapshot:
        """Copy what `fit` has found, as plain arrays."""
        return {}

    def restore(self, snapshot: Snapshot) -> None:
        """Take over a snapshot, in place of `fit`."""


class Raw(Observation):
    """Each agent's heading."""

    needs_positions, needs_every_agent = False, True
    n_agents: int | None = None  # in the first track

    def __call__(self, track: Track) -> Array:
        n_agents = track.heading.shape[1]
        if self.n_agents not in (None, n_agents) or np.isnan(track.heading).any():
            raise AbsentAgents(
                'observe="raw" has a feature for each agent, so agents cannot come and go; '
                'use observe="kde" or "spatial", which take any number'
            )
        self.n_agents = n_agents
        return track.heading

    def row_kernel(self) -> Bound:
        return Bound(_copy_headings, ())


@kernel
def _copy_headings(sample: Array, headings: Array, out: Array) -> None:
    for agent in range(out.shape[1]):
        out[0, agent] = headings[0, agent]


class Custom(Observation):
    """A user's function, or a private copy of a callable object, whose results are checked."""

    def __init__(self, function: Callable[[Track], ArrayLike]) -> None:
        super().__init__(self.Parameters())
        self.function = copy.deepcopy(function)
        self.needs_fit = hasattr(function, "fit")
        self.name = f"the observation {getattr(function, '__name__', type(function).__name__)}"
        self.n_features = self.n_agents = 0  # in the first track

    def fit(self, track: Track, rng: np.random.Generator) -> Self:
        if self.needs_fit:
            with users_code(self.name):
                self.function.fit(track, rng)  # type: ignore[attr-defined]
        return self

    def __call__(self, track: Track) -> Array:
        if self.n_features and not len(track.x):
            return np.empty((0, self.n_features))
        self.n_agents = self.n_agents or track.vx.shape[1]
        try:
            features = self._checked(self.function, track)
        except ValueError as error:
            if track.vx.shape[1] == self.n_agents and not np.isnan(track.vx).any():
                raise
            raise AbsentAgents(
                f"{error}. Agents have come, gone or been missed: a track then has NaN for the "
                "absent ones (use np.nanmean and the like), and its width may change"
            ) from error
        self.n_features = features.shape[1]
        return features

    def _checked(self, function: Callable[[Track], ArrayLike], track: Track) -> Array:
        with users_code(self.name):
            result = function(track)
        features = self._as_features(result)
        expected = len(track.x), self.n_features or features.shape[1]
        if features.shape != expected:
            raise ValueError(
                f"{self.name} gave shape {features.shape}, not {expected}: it must give a row "
                "for each row of the track, and equally many features every time"
            )
        return features

    def _as_features(self, result: ArrayLike) -> Array:
        return as_signal(result, f"the result of {self.name}")

    def snapshot(self) -> Snapshot:
        """An object may have a state. This serves within the process, but cannot be saved."""
        return {"custom": np.array({"function": copy.deepcopy(self.function)})}

    def restore(self, snapshot: Snapshot) -> None:
        self.function = copy.deepcopy(snapshot["custom"].item()["function"])
