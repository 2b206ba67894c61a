"""From frames to features: fitted to a recording, and then applied in a batch or live.

The named observations adapt the swarms' to a tracker: they take their scale from the recording,
and give shares, not counts, so that an agent that goes unseen changes little.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mesa_rc.checks import LARGEST_VALUE, Array, Snapshot, State
from mesa_rc.observation.base import Observation
from mesa_rc.observation.custom import Custom
from mesa_rc.observation.registry import Observe, make_observation
from mesa_rc.recordings.agents import Agents, Rows
from mesa_rc.swarms.track import Arena, Track

if TYPE_CHECKING:
    from mesa_rc.recordings.recording import Recording

type Part = HeadingDensity | KernelShares | Observation

OWN = "own"  # the name of a user's observation
CANDIDATES = ("sensors", "kde", "spatial", "relative", "kde+spatial", "kde+relative")
N_CHANNELS, N_KERNELS = 40, 50
KERNEL_SCALE = 8.0  # narrower than a simulated swarm's kernels, since the penalty is validated

#: A value for each agent under each measure and "id"; or the sensors' readings.
type Frame = Mapping[str, ArrayLike] | pd.DataFrame | Sequence[float] | Array
type Observer = AgentObserver | SensorObserver

N_SAMPLED = 500  # frames, on which channels and kernels are placed
CHUNK = 2**19  # detections that are observed at once


@dataclass(eq=False)
class HeadingDensity:
    """The KDE of headings. The circle is cut opposite the mean heading, where fewest point."""

    mean_heading: float
    channels: dict[str, float]  # the KDE's parameters

    def __post_init__(self) -> None:
        self.kde = make_observation("kde", **self.channels)

    @classmethod
    def fit(cls, track: Track) -> Self:
        headings = track.heading[~np.isnan(track.heading)]
        mean = float(np.angle(np.exp(1j * headings).sum()))
        low, high = np.quantile(_turned(headings, mean), [0.002, 0.998]).tolist()
        low, high = low - 1e-6, high + 1e-6
        channels = {"n_channels": N_CHANNELS, "first_channel": low, "last_channel": high}
        return cls(mean, channels | {"min_bandwidth": (high - low) / N_CHANNELS})

    def __call__(self, track: Track) -> Array:
        width = self.channels["last_channel"] - self.channels["first_channel"]
        turned = track._replace(heading=_turned(track.heading, self.mean_heading))
        return width / 4 * self.kde(turned)  # free of units


@dataclass(eq=False)
class KernelShares:
    """The share of agents under each spatial kernel, and their flow in units of a usual speed."""

    speed: float
    kernels: Snapshot  # the spatial observation's
    #: Whether flows are means over the agents whose velocity is known. Readouts that were saved in
    #: formats 1 and 2 learnt from means over all that were seen.
    of_known_velocities: bool = False

    def __post_init__(self) -> None:
        self.spatial = _spatial()
        self.spatial.restore(self.kernels)

    @classmethod
    def fit(cls, track: Track, follow: bool, rng: np.random.Generator) -> Self:
        # Kernels are placed on random agents, and the order of a file's agents must not matter.
        order = track.x.argsort(axis=1)
        arrays = {n: a for n, a in track._asdict().items() if isinstance(a, np.ndarray)}
        in_order = {name: np.take_along_axis(a, order, axis=1) for name, a in arrays.items()}
        ordered = Track(**in_order, arena=Arena(travels=follow))  # type: ignore[arg-type]
        squares = np.square(track.velocity).sum(axis=1)[_moving(track)]
        speed = math.sqrt(squares.mean()) if squares.any() else 1.0
        return cls(speed, _spatial().fit(ordered, rng).snapshot(), of_known_velocities=True)

    def __call__(self, track: Track) -> Array:
        sums, seen = self.spatial(track), ~np.isnan(track.x)
        moving = _moving(track) if self.of_known_velocities else seen
        sums[:, :N_KERNELS] /= seen.sum(axis=1, keepdims=True).clip(min=1)
        sums[:, N_KERNELS:] /= self.speed * moving.sum(axis=1, keepdims=True).clip(min=1)
        return sums


class OwnObservation(Custom):
    """A user's. It may give NaN for a frame, as for the first, in which no velocity is known."""

    def __call__(self, track: Track) -> Array:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Mean of empty|All-NaN|Degrees of freedom")
            return super().__call__(track)

    def _as_features(self, result: ArrayLike) -> Array:
        unknown = pd.isna(np.asarray(result))
        features = super()._as_features(np.where(unknown, 0, result))
        return np.where(unknown.reshape(features.shape), np.nan, features)


def fit_parts(observe: Observe, track: Track, rng: np.random.Generator) -> dict[str, Part]:
    """Fit the parts that `observe` asks for, to some frames of training."""
    if not isinstance(observe, str):
        return {OWN: OwnObservation(observe).fit(track, rng)}
    parts: dict[str, Part] = {}
    if not np.isnan(track.heading).all():
        parts["kde"] = HeadingDensity.fit(track)
    if not np.isnan(track.x).all():
        parts["spatial"] = KernelShares.fit(track, False, rng)
        parts["relative"] = KernelShares.fit(track, True, rng)
    if not parts:
        raise ValueError(
            "no agent has a position or a heading in the training frames; for a pose tracker's "
            "file, try a lower --min-likelihood"
        )
    return {name: parts[name] for names in candidates_for(observe, list(parts)) for name in names}


def candidates_for(observe: Observe, available: list[str]) -> list[list[str]]:
    """The lists of parts that validation chooses between."""
    if not isinstance(observe, str):
        if OWN not in available:
            raise ValueError("your own observation takes agents, and the recording is of sensors")
        return [[OWN]]
    wanted = observe.lower().replace(" ", "")
    if wanted == "auto":
        return [parts for name in CANDIDATES if set(parts := name.split("+")) <= set(available)]
    if wanted != "none" and not set(wanted.split("+")) <= set(available):
        valid = ", ".join(["auto", "none", *available])
        raise ValueError(f"observe must be among {valid} for this recording, not {wanted!r}")
    return [[] if wanted == "none" else list(dict.fromkeys(wanted.split("+")))]


def _spatial() -> Observation:
    return make_observation("spatial", n_kernels=N_KERNELS, kernel_scale=KERNEL_SCALE)


def _moving(track: Track) -> NDArray[np.bool_]:
    """Where an agent has a position and a velocity."""
    return ~np.isnan(track.x + track.vx)


def _turned(headings: Array, mean: float) -> Array:
    return (headings - mean + math.pi) % math.tau - math.pi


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
    y_is_up: bool = False

    @classmethod
    def fit(cls, agents: Agents, elapsed: Array, observe: Observe, seed: int) -> Self:
        agents = agents.well_known()
        follows = agents.has_speeds and "vx" not in agents.measures
        rows = np.arange(0, len(agents), len(agents) // N_SAMPLED + 1)
        track = agents.track(rows, elapsed[rows], y_is_up=(y_is_up := agents.y_is_up))
        parts = fit_parts(observe, track, np.random.default_rng(seed))
        return cls(list(agents.measures), follows, agents.origin, parts, y_is_up=y_is_up)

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
        track = agents.track(rows, elapsed, self.origin, self.y_is_up)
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
