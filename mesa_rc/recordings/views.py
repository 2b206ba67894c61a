"""Observations of a real swarm or body: fitted to a recording, then applied frame by frame."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mesa_rc.checks import LARGEST_VALUE, Array
from mesa_rc.observation.kde import KDEParameters, kde
from mesa_rc.observation.spatial import place_kernels, spatial
from mesa_rc.swarms.track import Track

#: A value for each agent under some of FIELDS, or a reading under the name of each sensor.
type Frame = Mapping[str, Any]

FIELDS = ("id", "x", "y", "vx", "vy", "heading")
N_CHANNELS, N_KERNELS = 40, 50
BREADTH = 8.0  # narrower than a simulated swarm's kernels, since the penalty is validated
N_SAMPLED = 500  # frames, on which channels and kernels are placed
CHUNK_AGENTS = 2**16


def _take(frame: Frame, name: str) -> Any:
    try:
        return frame[name]
    except (KeyError, IndexError, TypeError, ValueError):
        raise ValueError(f"the frame has no {name!r}, which the readout was trained on") from None


def _numbers(values: Any, name: str) -> Array:
    """NaN stands for a missing value."""
    try:
        array = np.array(values, float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    if array.ndim > 1 or (np.abs(array) > LARGEST_VALUE).any():
        raise ValueError(f"{name} must be a flat list of finite numbers, with NaN where missing")
    return array


@dataclass(eq=False)
class SensorView:
    """Standardised readings. A missing one keeps its last value, at first the training mean."""

    names: list[str]
    mean: Array
    deviation: Array
    last: Array

    @classmethod
    def fit(cls, names: Sequence[str], readings: Array) -> Self:
        known = np.ma.masked_invalid(readings)
        mean, deviation = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        deviation[deviation <= 1e-12 * np.abs(mean)] = np.inf  # a dead sensor stays out
        return cls(list(names), mean, deviation, np.zeros(len(mean)))

    def reset(self) -> None:
        self.last = np.zeros(len(self.names))

    def observe(self, frames: Sequence[Any], elapsed: Sequence[int]) -> dict[str, Array]:
        """A frame gives its readings by name, or in the order of `names`."""
        features = np.empty((len(frames), len(self.names)))
        for t, frame in enumerate(frames):
            named = hasattr(frame, "keys")
            row = _numbers([_take(frame, n) for n in self.names] if named else frame, "readings")
            if len(row) != len(self.names):
                raise ValueError(f"expected readings of {', '.join(self.names)}; got {len(row)}")
            features[t] = self.last = np.where(
                np.isnan(row), self.last, (row - self.mean) / self.deviation
            )
        return {"sensors": features}


@dataclass(eq=False)
class AgentView:
    """Anonymous features of any number of agents.

    Its parts are `kde` (of headings), `spatial` (kernels that are fixed in the arena) and
    `relative` (kernels that follow the swarm). Identities serve only to get velocities from
    positions, by the difference from the frame before.
    """

    fields: list[str]
    parts: list[str] = field(default_factory=list)
    mean_heading: float = 0.0
    channels: KDEParameters | None = None
    kernels: dict[str, Array] = field(default_factory=dict)
    speed: float = 1.0
    last_ids: list[Any] = field(default_factory=list)
    last_positions: Array = field(default_factory=lambda: np.empty((2, 0)))

    @classmethod
    def fit(cls, frames: Sequence[Frame], elapsed: Sequence[int], rng: np.random.Generator) -> Self:
        """Place the channels and kernels where these frames have agents."""
        given = [name for name in FIELDS if name in frames[0]]
        tracked = "x" in given and "vx" not in given
        view = cls([name for name in given if name != "id" or tracked])
        states = [view._state(*pair) for pair in zip(frames, elapsed, strict=True)]
        track = _padded(states[:: len(states) // N_SAMPLED + 1])
        view.reset()
        if len(headings := track.heading[~np.isnan(track.heading)]):
            # The circle is cut opposite the mean heading, where fewest agents point.
            view.mean_heading = float(np.angle(np.exp(1j * headings).sum()))
            low, high = np.quantile(view._turned(headings), [0.002, 0.998]) + np.array(
                [-1e-6, 1e-6]
            )
            view.channels = KDEParameters(
                n_channels=N_CHANNELS,
                first_channel=low,
                last_channel=high,
                min_bandwidth=(high - low) / N_CHANNELS,
            )
            view.parts.append("kde")
        if not np.isnan(track.x).all():
            view.speed = float(np.sqrt(np.nanmean(track.vx**2 + track.vy**2))) or 1.0
            for part, follow in (("spatial", False), ("relative", True)):
                view.kernels[part] = place_kernels(
                    track, N_KERNELS, rng, breadth=BREADTH, follow=follow
                )
                view.parts.append(part)
        if not view.parts:
            raise ValueError("no agent has a position or a heading in the training frames")
        return view

    def reset(self) -> None:
        self.last_ids, self.last_positions = [], np.empty((2, 0))

    def observe(self, frames: Sequence[Frame], elapsed: Sequence[int]) -> dict[str, Array]:
        """Map frames, each `elapsed` steps after the one before, to each part's features."""
        states = [self._state(*pair) for pair in zip(frames, elapsed, strict=True)]
        size = CHUNK_AGENTS // max(state.shape[1] + 1 for state in states) + 1
        tracks = [_padded(chunk) for chunk in itertools.batched(states, size)]
        return {p: np.vstack([self._features(p, track) for track in tracks]) for p in self.parts}

    def _features(self, part: str, track: Track) -> Array:
        if part == "kde":
            assert self.channels
            width = self.channels.last_channel - self.channels.first_channel
            return width / 4 * kde(self._turned(track.heading), self.channels)  # free of units
        sums = spatial(track, self.kernels[part]).reshape(len(track.x), 3, -1)
        sums[:, 1:] /= self.speed
        # Shares, not counts, so that agents that the tracker misses change little.
        present = np.count_nonzero(~np.isnan(track.x), axis=1)
        return sums.reshape(len(sums), -1) / np.maximum(present, 1)[:, None]

    def _turned(self, headings: Array) -> Array:
        return (headings - self.mean_heading + math.pi) % math.tau - math.pi

    def _state(self, frame: Frame, elapsed: int) -> Array:
        """Complete a frame to the (5, agents) fields of a `Track`."""
        given = {n: _numbers(_take(frame, n), n) for n in self.fields if n != "id"}
        ids = np.array(_take(frame, "id"), object).ravel().tolist() if "id" in self.fields else None
        lengths = {len(values) for values in [*given.values(), *([] if ids is None else [ids])]}
        if len(lengths) > 1:
            raise ValueError(f"a frame needs equally many values of {', '.join(self.fields)}")
        state = np.full((5, lengths.pop()), np.nan)
        for name, values in given.items():
            state[Track._fields.index(name)] = values
        position, velocity, heading = state[:2], state[2:4], state[4]
        position[:, np.isnan(position).any(axis=0)] = np.nan
        if ids is not None:
            velocity[:] = self._moves(ids, position) / elapsed
        elif "vx" not in given:
            velocity[:] = np.cos(heading), np.sin(heading)
        if "heading" not in given:
            heading[:] = np.where(velocity.any(axis=0), np.arctan2(*velocity[::-1]), np.nan)
        velocity[np.isnan(velocity)] = 0
        return state

    def _moves(self, ids: list[Any], position: Array) -> Array:
        """How far each agent has moved since the frame before; NaN for one that was not in it."""
        known = {name: column for column, name in enumerate(self.last_ids) if name is not None}
        before = np.c_[self.last_positions, [np.nan, np.nan]][:, [known.get(n, -1) for n in ids]]
        self.last_ids, self.last_positions = ids, position.copy()
        return position - before


def _padded(states: Sequence[Array]) -> Track:
    fields = np.full((5, len(states), max(1, *(state.shape[1] for state in states))), np.nan)
    for t, state in enumerate(states):
        fields[:, t, : state.shape[1]] = state
    return Track(*fields)
