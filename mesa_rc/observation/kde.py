"""The thesis's observation layer: the density of headings, read at fixed channels (3.2.2)."""

import math
from typing import Self

import numpy as np
from pydantic import model_validator

from mesa_rc.checks import LARGEST_VALUE, Array, require_memory
from mesa_rc.compiled import Bound, clear, exp, kernel, summing_kernel
from mesa_rc.observation.base import Observation
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.swarms.track import Track

#: The first channel, their spacing, the factor of the bandwidth and its floor.
type Layout = tuple[float, float, float, float]

REACH = 8.0  # bandwidths; a Gaussian beyond is under 1e-13 of its peak


class KDEParameters(Parameters):
    n_channels: int = parameter(
        40, "Number of headings at which the KDE is read.", 2, 10_000, (5, 80)
    )
    first_channel: float = parameter(-0.5, "The lowest of them (rad).", -1e6, 1e6, (-3.2, 0))
    last_channel: float = parameter(1.5, "The highest of them (rad).", -1e6, 1e6, (1, 3.2))
    bandwidth_factor: float = parameter(
        0.5, "Multiplies Silverman's bandwidth.", 0, 100, (0.1, 3), log=True
    )
    min_bandwidth: float = parameter(
        0.025,
        "Floor of the bandwidth, for when all headings agree (rad).",
        1e-9,
        100,
        (0.005, 0.3),
        log=True,
    )

    @model_validator(mode="after")
    def _channels_ascend(self) -> Self:
        if self.last_channel - self.first_channel < 1e-12:
            raise ValueError("first_channel must be less than last_channel")
        return self

    @property
    def channels(self) -> Array:
        return np.linspace(self.first_channel, self.last_channel, self.n_channels)

    @property
    def layout(self) -> Layout:
        spacing = (self.last_channel - self.first_channel) / (self.n_channels - 1)
        return self.first_channel, spacing, self.bandwidth_factor, self.min_bandwidth


class KDE(Observation):
    """The density of the headings at each channel."""

    Parameters = KDEParameters
    parameters: KDEParameters
    needs_positions = False

    def __call__(self, track: Track) -> Array:
        return kde(track.heading, self.parameters)

    def row_kernel(self) -> Bound:
        return Bound(_row, (self.parameters.layout,))


def kde(headings: Array, p: KDEParameters) -> Array:
    """Map (T, agents) headings to (T, channels) densities. NaN marks an absent agent."""
    require_memory(8 * len(headings) * p.n_channels, "that many rows and n_channels")
    out = np.empty((len(headings), p.n_channels))
    _densities(headings, p.layout, out)
    return out


@kernel
def _row(layout: Layout, sample: Array, headings: Array, out: Array) -> None:
    _densities(headings, layout, out)


@summing_kernel
def silverman(sample: Array) -> float:
    """Eq. 3.8, with the sample standard deviation."""
    n, total, squares = len(sample), 0.0, 0.0
    for a in range(n):
        total += sample[a]
    for a in range(n):
        squares += (sample[a] - total / n) ** 2
    return math.sqrt(squares / max(n - 1, 1)) * (4 / (3 * n)) ** 0.2


@kernel
def _densities(headings: Array, layout: Layout, out: Array) -> None:
    """Sum each agent's Gaussian outwards from its nearest channel.

    If that channel is z bandwidths above the heading and channels are d apart, the Gaussian k
    channels on is g r^k q(k), with g = exp(-z²/2), r = exp(-zd) and q(k) = exp(-k²d²/2). All
    agents share q, so each needs two exponentials, not one for every channel.
    """
    (first, spacing, factor, floor), n_channels = layout, out.shape[1]
    n_agents = headings.shape[1]
    sample, peak, ratio = np.empty(n_agents), np.empty(n_agents), np.empty(n_agents)
    nearest = np.empty(n_agents, np.int32)
    shared, total = np.empty(n_channels), np.empty(3 * n_channels)
    for t in range(len(headings)):
        n = 0
        for heading in headings[t]:
            if abs(heading) > LARGEST_VALUE:  # it would make the bandwidth NaN, and so an index
                raise ValueError("headings must be finite, with NaN for an absent agent")
            sample[n] = heading
            n += not math.isnan(heading)
        if n == 0:
            clear(out[t])
            continue
        h = max(factor * silverman(sample[:n]), floor)
        d = spacing / h
        span = int(min(REACH / d + 1.5, n_channels))
        for k in range(span):
            shared[k] = exp(-0.5 * (k * d) ** 2)
        for a in range(n):
            place = (sample[a] - first) / spacing
            channel = min(max(np.floor(place + 0.5), 0.0), n_channels - 1.0)
            z = (channel - place) * d
            near = abs(z) < REACH
            nearest[a] = np.int32(channel)
            peak[a], ratio[a] = exp(-0.5 * z * z) if near else 0.0, exp(-z * d) if near else 1.0
        clear(total)  # padded on both sides, so that the loop needs no bounds
        for a in range(n):
            middle = np.uint64(n_channels + nearest[a])
            up = down = peak[a]
            rise, fall = ratio[a], 1 / ratio[a]
            total[middle] += up
            for k in range(np.uint64(1), np.uint64(span)):
                up, down = up * rise, down * fall
                total[middle + k] += up * shared[k]
                total[middle - k] += down * shared[k]
        for c in range(n_channels):
            out[t, c] = total[n_channels + c] / (n * h * math.sqrt(2 * math.pi))
