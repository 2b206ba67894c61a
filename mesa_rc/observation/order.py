"""The state of a swarm, as the physics of collective motion describes it."""

import math
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.compiled import kernel
from mesa_rc.observation.geometry import centre, distances, focal_agents, seams
from mesa_rc.swarms.track import Track

ORDER_PARAMETERS = (
    "polarization",
    "rotation",
    "speed",
    "spacing",
    "correlation_length",
    "susceptibility",
)
N_NEAREST = 6  # neighbours whose turnover is counted
MOST_BINS = 4096  # of distance
ROUNDING = 1e-12  # a fluctuation under this share of the speed is none


@runtime_checkable
class Tracked(Protocol):
    """A recording."""

    inputs: pd.DataFrame
    frames: Any

    def track(self) -> Track: ...


def order_parameters(track: Track | Tracked) -> pd.DataFrame:
    """Measure the state of a swarm in each row of its track, or in each frame of a recording.

    Absent agents are left out, and distances are taken across the arena's edges. What a row leaves
    undefined, such as the polarization of agents at rest, is NaN.

    Parameters
    ----------
    track : Track or Recording
        Of one species, in two or three dimensions.

    Returns
    -------
    DataFrame
        The columns `polarization`, `rotation`, `speed`, `spacing`, `correlation_length` and
        `susceptibility`. That of a recording has the frames' times as its index.

    Examples
    --------
    >>> angle = np.linspace(0, 2 * np.pi, 12, endpoint=False)[None]
    >>> mill = Track(np.cos(angle), np.sin(angle), -np.sin(angle), np.cos(angle), angle + np.pi / 2)
    >>> order_parameters(mill)[["polarization", "rotation"]].round(6).to_numpy()
    array([[0., 1.]])
    """
    if isinstance(track, Tracked):
        found = order_parameters(track.track()).set_axis(track.inputs.index)
        return found if track.frames.has_speeds else found.assign(speed=np.nan)  # headings only
    if not isinstance(track, Track):
        raise ValueError(
            f"order_parameters takes a Track or a recording, not a {type(track).__name__}; a "
            'swarm has a track for each species, as in model.advance(inputs)["bird"]'
        )
    position, velocity = track.position.astype(float), track.velocity.astype(float)
    if position.shape != velocity.shape or np.isinf(velocity).any():
        raise ValueError("velocities must be finite or NaN, and have the shape of the positions")
    offset, joins = position.copy(), seams(track.arena)
    centre(offset, True, joins)
    speed = np.linalg.norm(velocity, axis=1)
    direction, rows = _unit(velocity), zip(position, velocity, strict=True)
    columns = [
        np.linalg.norm(_mean(direction), axis=1),
        np.linalg.norm(_mean(_cross(_unit(offset), direction)), axis=1),
        _mean(speed),
        *np.reshape([_of_pairs(x, v, joins) for x, v in rows], (-1, 3)).T,
    ]
    return pd.DataFrame(dict(zip(ORDER_PARAMETERS, columns, strict=True)))


def turnover(pair: Track) -> float:
    """The share of an agent's six nearest in a track's first row that are others in its second.

    It is the mean over the agents that are in both.
    """
    position = pair.position
    present = ~np.isnan(position).any(axis=1)
    ids = np.indices(present.shape)[1] if pair.ids is None else pair.ids
    both, *places = np.intersect1d(ids[0, present[0]], ids[1, present[1]], return_indices=True)
    k = min(N_NEAREST, int(present.sum(axis=1).min()) - 1)
    if k < 1 or not len(both):
        return math.nan

    def nearest(t: int) -> Array:
        focal = places[t][focal_agents(len(both))]
        apart = distances(
            np.ascontiguousarray(position[t][:, present[t]]), focal, seams(pair.arena)
        )
        # On a lattice, rounding must not choose among neighbours that are equally near.
        return ids[t, present[t]][apart.astype(np.float32).argpartition(k - 1)[:, :k]]

    return 1 - float((nearest(0)[:, :, None] == nearest(1)[:, None]).any(axis=2).mean())


def _unit(vectors: Array) -> Array:
    """Scale (T, axes, agents) vectors to length 1. One of length 0 has no direction: NaN."""
    length = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(length > 0, length, np.nan)


def _cross(a: Array, b: Array) -> Array:
    if a.shape[1] == 3:
        return np.cross(a, b, axis=1)
    return a[:, :1] * b[:, 1:] - a[:, 1:] * b[:, :1]


def _mean(values: Array) -> Array:
    """The mean over the agents that have a value. Unlike `np.nanmean`, it does not warn of none."""
    count = np.count_nonzero(~np.isnan(values), axis=-1)
    return np.nansum(values, axis=-1) / np.where(count, count, np.nan)


def _of_pairs(position: Array, velocity: Array, joins: Array) -> tuple[float, float, float]:
    """Give the spacing, correlation length and susceptibility of one row."""
    placed = ~np.isnan(position.sum(axis=0))
    if placed.sum() < 2:
        return math.nan, math.nan, math.nan
    position, velocity = np.ascontiguousarray(position[:, placed]), velocity[:, placed]
    focal = focal_agents(position.shape[1])
    apart = distances(position, focal, joins)
    spacing = float(np.median(apart.min(axis=1)))
    mean = _mean(velocity)
    fluctuation = velocity - mean[:, None]
    variance = _mean(np.square(fluctuation).sum(axis=0))
    if not variance > ROUNDING**2 * (mean @ mean):
        return spacing, math.nan, math.nan
    overlap = fluctuation[:, focal].T @ (fluctuation / variance)  # NaN if a velocity is unknown
    length = _first_zero(apart.ravel(), overlap.ravel(), spacing)
    if math.isnan(length):
        return spacing, length, length
    n_known = np.count_nonzero(~np.isnan(fluctuation[0, focal]))
    return spacing, length, np.nansum(overlap[apart < length]) / n_known


@kernel
def _first_zero(apart: Array, overlap: Array, spacing: float) -> float:
    """Find the distance at which the mean overlap first falls to 0 (Cavagna et al. 2010).

    Pairs are binned by the whole number of spacings, from 1 up, that is nearest to their distance.
    The curve starts from 1 at distance 0, and is straight to each bin's mean distance and value.
    """
    farthest = 0.0
    for distance in apart:
        farthest = max(farthest, distance if distance < np.inf else 0.0)
    if not farthest:
        return np.nan
    per_width = 1 / max(spacing, farthest / MOST_BINS)
    sums = np.zeros((int(farthest * per_width) + 1, 3))
    for pair in range(len(apart)):
        if apart[pair] < np.inf and not math.isnan(overlap[pair]):
            ring = int(max(apart[pair] * per_width - 0.5, 0.0))
            sums[ring, 0] += 1
            sums[ring, 1] += apart[pair]
            sums[ring, 2] += overlap[pair]
    last_r, last_c = 0.0, 1.0
    for ring in range(len(sums)):
        if sums[ring, 0]:
            r, c = sums[ring, 1] / sums[ring, 0], sums[ring, 2] / sums[ring, 0]
            if c <= 0:
                return last_r + (r - last_r) * last_c / (last_c - c)
            last_r, last_c = r, c
    return np.nan
