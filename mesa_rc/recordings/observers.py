"""From frames to features: fitted to a recording, and then applied in a batch or live."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mesa_rc.checks import LARGEST_VALUE, Array, State
from mesa_rc.observation.registry import Observe
from mesa_rc.recordings.agents import Agents, Rows
from mesa_rc.recordings.parts import OWN, HeadingDensity, KernelShares, Part, fit_parts

if TYPE_CHECKING:
    from mesa_rc.recordings.recording import Recording

#: A value for each agent under each measure and "id"; or the sensors' readings.
type Frame = Mapping[str, ArrayLike] | pd.DataFrame | Sequence[float] | Array
type Observer = AgentObserver | SensorObserver

N_SAMPLED = 500  # frames, on which channels and kernels are placed
CHUNK = 2**19  # detections that are observed at once


def fit_observer(recording: "Recording", observe: Observe, seed: int) -> Observer:
    if isinstance(recording.frames, Agents):
        return AgentObserver.fit(recording.frames, recording.elapsed, observe, seed)
    return SensorObserver.fit(recording.sensors, recording.frames)


@dataclass(eq=False)
class SensorObserver:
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

    def scaled(self, readings: Array) -> Array:
        return (readings - self.mean) / self.deviation

    def columns(self, names: Sequence[str], what: str) -> list[int]:
        """Find the columns of training among `names`, whatever their letter case."""
        place = {name.casefold(): k for k, name in enumerate(names)}
        if missing := [name for name in self.names if name.casefold() not in place]:
            raise ValueError(f"the recording lacks the {what} {', '.join(missing)}")
        exact = {name: k for k, name in enumerate(names)}
        return [exact.get(name, place[name.casefold()]) for name in self.names]

    def observe(self, recording: "Recording") -> dict[str, Array]:
        columns = self.columns(recording.sensors, "sensors")
        features = self.scaled(np.asarray(recording.frames)[:, columns])
        starts = recording.starts
        features[starts] = np.nan_to_num(features[starts])
        return {"sensors": pd.DataFrame(features).ffill().to_numpy()}

    def step(self, frame: Frame, elapsed: float) -> dict[str, Array]:
        """A frame gives its readings by name, or in the order of `names`."""
        named = hasattr(frame, "keys")
        row = _numbers([_take(frame, n) for n in self.names] if named else frame, "readings")
        if len(row) != len(self.names):
            raise ValueError(f"expected readings of {', '.join(self.names)}; got {len(row)}")
        self.last = np.where(np.isnan(row), self.last * (elapsed < math.inf), self.scaled(row))
        return {"sensors": self.last[None]}

    def reset(self) -> None:
        self.last = np.zeros(len(self.names))

    def to_state(self) -> State:
        return dict(vars(self))


@dataclass(eq=False)
class AgentObserver:
    """Observations of the `Track` that the agents' measures give."""

    measures: list[str]
    follows: bool  # whether velocities come from following identities
    origin: tuple[float, ...]
    parts: dict[str, Part]
    last: dict[str, Any] = field(default_factory=dict)  # the live frame before

    @classmethod
    def fit(cls, agents: Agents, elapsed: Array, observe: Observe, seed: int) -> Self:
        moving = "vx" not in agents.measures and agents.measures.keys() != {"heading"}
        follows = moving and agents.identity is not None
        rows = np.arange(0, len(agents), len(agents) // N_SAMPLED + 1)
        parts = fit_parts(observe, agents.track(rows, elapsed[rows]), np.random.default_rng(seed))
        return cls(list(agents.measures), follows, agents.origin, parts)

    def observe(self, recording: "Recording") -> dict[str, Array]:
        agents, elapsed = recording.frames, recording.elapsed
        if not isinstance(agents, Agents):
            raise ValueError("the readout was trained on agents, and the recording is of sensors")
        lacking = [name for name in self.measures if name not in agents.measures]
        if lacking := lacking + ["id"] * (self.follows and agents.identity is None):
            raise ValueError(
                f"the recording has no {lacking[0]!r}, which the readout was trained on"
            )
        measures = {name: agents.measures[name] for name in self.measures}
        agents = Agents(measures, agents.identity if self.follows else None)
        # A user's function may look back in its track, so it gets each trial whole.
        size = CHUNK // agents.width + 1
        cuts = recording.starts[1:] if OWN in self.parts else range(size, len(agents), size)
        chunks = np.split(np.arange(len(agents)), cuts)
        found = [self._features(agents, rows, elapsed[rows]) for rows in chunks]
        return {name: np.vstack([chunk[name] for chunk in found]) for name in self.parts}

    def step(self, frame: Frame, elapsed: float) -> dict[str, Array]:
        now = {name: _numbers(_take(frame, name), name) for name in self.measures}
        ids = np.array(_take(frame, "id"), object).ravel().tolist() if self.follows else []
        if len({len(values) for values in [*now.values(), *[ids] * self.follows]}) > 1:
            names = ", ".join([*["id"] * self.follows, *self.measures])
            raise ValueError(f"a frame needs equally many values of {names}")
        # Two frames, of which the first has each agent where it last was.
        known = {name: k for k, name in enumerate(self.last.get("id", [])) if name is not None}
        before = [known.get(name, -1) for name in ids]
        width = len(now[self.measures[0]])
        pair = {name: np.full((2, max(width, 1)), np.nan) for name in now}
        for name, values in pair.items():
            if known:
                values[0, :width] = np.append(self.last[name], np.nan)[before]
            values[1, :width] = now[name]
        agents = Agents.in_columns(pair) if self.follows else Agents(pair)
        features = self._features(agents, np.array([1]), np.array([elapsed]))
        self.last = now | {"id": ids} if self.follows else {}
        return features

    def reset(self) -> None:
        self.last = {}

    def to_state(self) -> State:
        parts = {name: asdict(part) for name, part in self.parts.items() if is_dataclass(part)}
        return vars(self) | {"parts": parts}

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts = {
            name: (HeadingDensity if name == "kde" else KernelShares)(**part)
            for name, part in state["parts"].items()
        }
        return cls(**{**state, "parts": parts})

    def _features(self, agents: Agents, rows: Rows, elapsed: Array) -> dict[str, Array]:
        track = agents.track(rows, elapsed, self.origin)
        return {name: part(track) for name, part in self.parts.items()}


def _take(frame: Any, name: str) -> ArrayLike:
    try:
        return frame[name]
    except (KeyError, IndexError, TypeError, ValueError):
        raise ValueError(f"the frame has no {name!r}, which the readout was trained on") from None


def _numbers(values: object, name: str) -> Array:
    """NaN stands for a missing value."""
    try:
        array = np.array(values, float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    if array.ndim > 1 or (np.abs(array) > LARGEST_VALUE).any():
        raise ValueError(f"{name} must be a flat list of finite numbers, with NaN where missing")
    return array
