"""The observations of recorded agents. Each maps a `Track` to features (T, F).

The named ones adapt the swarms' observations to a tracker: they take their scale from the
recording, and give shares, not counts, so that an agent that goes unseen changes little.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mesa_rc.checks import Array, Snapshot
from mesa_rc.observation.base import Observation
from mesa_rc.observation.registry import Observe, make_observation
from mesa_rc.swarms.track import Arena, Track

type Part = HeadingDensity | KernelShares | Observation

OWN = "own"  # the name of a user's observation
CANDIDATES = ("sensors", "kde", "spatial", "relative", "kde+spatial", "kde+relative")
N_CHANNELS, N_KERNELS = 40, 50
KERNEL_SCALE = 8.0  # narrower than a simulated swarm's kernels, since the penalty is validated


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

    def __post_init__(self) -> None:
        self.spatial = _spatial()
        self.spatial.restore(self.kernels)

    @classmethod
    def fit(cls, track: Track, follow: bool, rng: np.random.Generator) -> Self:
        # Kernels are placed on random agents, and the order of a file's agents must not matter.
        order = track.x.argsort(axis=1)
        arrays = (a if a is None else np.take_along_axis(a, order, axis=1) for a in track[:-1])
        ordered = Track(*arrays, arena=Arena(travels=follow))  # type: ignore[misc, arg-type]
        squares = np.square(track.velocity).sum(axis=1)[~np.isnan(track.x)]
        return cls(math.sqrt(squares.mean()) or 1.0, _spatial().fit(ordered, rng).snapshot())

    def __call__(self, track: Track) -> Array:
        sums = self.spatial(track)
        sums[:, N_KERNELS:] /= self.speed
        return sums / np.maximum(np.count_nonzero(~np.isnan(track.x), axis=1), 1)[:, None]


def fit_parts(observe: Observe, track: Track, rng: np.random.Generator) -> dict[str, Part]:
    """Fit the parts that `observe` asks for, to some frames of training."""
    if not isinstance(observe, str):
        return {OWN: make_observation(observe).fit(track, rng)}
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


def _turned(headings: Array, mean: float) -> Array:
    return (headings - mean + math.pi) % math.tau - math.pi
