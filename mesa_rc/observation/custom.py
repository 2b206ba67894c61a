"""A user's own observation, and the checks that keep its scores honest."""

import warnings
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, Snapshot, as_signal
from mesa_rc.copying import duplicate
from mesa_rc.observation.base import AbsentAgents, Observation
from mesa_rc.source import users_code
from mesa_rc.swarms.track import Track

type Function = Callable[[Track], ArrayLike]


class Custom(Observation):
    """A private copy of a function or a callable object, with any state that it keeps."""

    def __init__(self, function: Function) -> None:
        super().__init__(self.Parameters())
        self.function = duplicate(function)
        self.needs_fit = hasattr(function, "fit")
        self.name = f"the observation {getattr(function, '__name__', type(function).__name__)}"
        self.n_features = self.n_agents = 0  # in the first track
        self.n_rows_checked = 0  # the longest track in which it was seen to read no later row

    def fit(self, track: Track, rng: np.random.Generator) -> Self:
        if self.needs_fit:
            with users_code(self.name):
                self.function.fit(track, rng)  # type: ignore[attr-defined]
        return self

    def __call__(self, track: Track) -> Array:
        n_rows, n_agents = track.vx.shape
        if self.n_features and not n_rows:
            return np.empty((0, self.n_features))
        self.n_agents = self.n_agents or n_agents
        if n_rows < max(2 * self.n_rows_checked, 2):
            return self._features(self.function, track)
        return self._features_of_the_past(track)

    def _features_of_the_past(self, track: Track) -> Array:
        """Refuse features that change when the rows after theirs are replaced by other rows.

        That is a stricter test than a shorter track, whose rounding may differ.
        """
        rows = np.arange(len(track.vx))
        cut = len(rows) // 2 | 1  # odd, so as to fall within any blocks of rows
        same, altered, before = track.take(rows), track.take(rows % cut), duplicate(self.function)
        features = self._features(self.function, track).copy()

        def agrees(other: Track) -> bool:
            again = self._features(duplicate(before), other)
            rounding = 1e-9 * np.abs(np.nan_to_num(features)).max(axis=0)
            return np.allclose(again[:cut], features[:cut], 0, rounding, equal_nan=True)

        if not agrees(altered):
            if agrees(same):
                raise ValueError(
                    f"{self.name} reads later rows, so its features would know the future: compute "
                    "each row from that row and earlier ones, with no mean or shift over axis 0"
                )
            warnings.warn(
                f"{self.name} gives other features each time, so a seed will not repeat, and it "
                "cannot be checked for reading later rows; keep any state in a closure or an "
                "object, and take random numbers from the generator that fit(track, rng) is given",
                stacklevel=2,
            )
        self.n_rows_checked = len(rows)
        return features

    def _features(self, function: Function, track: Track) -> Array:
        try:
            with users_code(self.name):
                result = function(track)
            features = self._as_features(result)
            expected = len(track.x), self.n_features or features.shape[1]
            if features.shape != expected:
                raise ValueError(
                    f"{self.name} gave shape {features.shape}, not {expected}: it must give a row "
                    "for each row of the track, and equally many features every time"
                )
        except ValueError as error:
            if track.vx.shape[1] == self.n_agents and not np.isnan(track.vx).any():
                raise
            raise AbsentAgents(
                f"{error}. Agents have come, gone or been missed: a track then has NaN for the "
                "absent ones (use np.nansum and the like), and its width may change"
            ) from error
        self.n_features = features.shape[1]
        return features

    def _as_features(self, result: ArrayLike) -> Array:
        return as_signal(result, f"the result of {self.name}")

    def snapshot(self) -> Snapshot:
        """It may have a state. This serves within the process, but cannot be saved."""
        return {"custom": np.array({"custom": duplicate(vars(self))})}

    def restore(self, snapshot: Snapshot) -> None:
        vars(self).update(duplicate(snapshot["custom"].item()["custom"]))
