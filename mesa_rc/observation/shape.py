"""The shape of a flock that flies along x, read from one snapshot of its positions.

The flock's outline gives its sideways position at each place: a whole distance behind the front.
Every feature is a function of the sideways offset d between two places, either d itself or
w sin(q d + phase), as two slits at those places would interfere at wavenumber q.
"""

import math
import warnings
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from mesa_rc.checks import LARGEST_VALUE, Array
from mesa_rc.compiled import Bound, inlined, kernel
from mesa_rc.engine.runtime.trigonometry import sin
from mesa_rc.observation.base import Observation
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.swarms.track import Track

GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples, modulo 1, spread evenly and never repeat
OCCUPIED = 0.5  # a place with less weight than this leans on the place before it


class FringeParameters(Parameters):
    n_fringes: int = parameter(
        23, "Short-wave features of a place's offset from the front.", 0, 10_000, (0, 60)
    )
    fringe_places: int = parameter(11, "The last place that has fringes.", 2, 10_000, (2, 20))
    min_wavenumber: float = parameter(1.4, "Lowest wavenumber of a fringe.", 0, 1000, (0, 3))
    max_wavenumber: float = parameter(4.6, "Highest wavenumber of a fringe.", 0, 1000, (3, 8))
    fringe_weight: float = parameter(
        0.05,
        "Amplitude of the fringes; ridge prefers the larger features.",
        0,
        1000,
        (0.005, 1),
        log=True,
    )

    @model_validator(mode="after")
    def _wavenumbers_in_order(self) -> Self:
        if self.min_wavenumber > self.max_wavenumber:
            raise ValueError(
                f"min_wavenumber must be from 0 to max_wavenumber ({self.max_wavenumber:g}), "
                f"not {self.min_wavenumber:g}"
            )
        return self


class ShapeParameters(FringeParameters):
    n_slopes: int = parameter(
        25, "Places whose offset from the place before is a feature.", 0, 10_000, (0, 60)
    )
    pair_places: int = parameter(
        7, "Every pair of places up to this one gives a long-wave feature.", 0, 100, (0, 10)
    )
    pair_wavenumber: float = parameter(0.4, "Wavenumber of the pairs.", 0, 1000, (0.1, 1.5))
    n_bends: int = parameter(
        4, "Features of short stretches, from the pairs to the last slope.", 0, 10_000, (0, 20)
    )
    bend_span: int = parameter(2, "Length of a bend's stretch, in places.", 1, 1000, (1, 8))
    bend_wavenumber: float = parameter(1.3, "Wavenumber of the bends.", 0, 1000, (0.2, 3))


class Probes(NamedTuple):
    """The first features are slopes. Each of the others has an entry in every array."""

    n_places: int
    n_slopes: int
    near: NDArray[np.int64]
    far: NDArray[np.int64]
    wavenumber: Array
    phase: Array
    weight: Array


type Interference = tuple[int, int, float, float, float]  # near, far, wavenumber, phase, weight


def pairs(p: ShapeParameters) -> list[Interference]:
    """Long cosines, nearly 1 - (q d)² / 2. Together they span all products of the first slopes."""
    places = range(p.pair_places + 1)
    return [(a, b, p.pair_wavenumber, math.pi / 2, 1.0) for b in places for a in range(b)]


def bends(p: ShapeParameters) -> list[Interference]:
    """Stretches that are evenly spread behind the pairs, each at a phase of its own."""
    first = p.pair_places + p.bend_span
    ends = np.linspace(first, max(p.n_slopes, first), p.n_bends).round().astype(int)
    return [
        (end - p.bend_span, end, p.bend_wavenumber, math.tau * GOLDEN * j, 1.0)
        for j, end in enumerate(ends)
    ]


def fringes(p: FringeParameters) -> list[Interference]:
    """Wavenumbers from all over a wide band, so that none is matched to one size of input.

    The spread of the offset at place k grows as √k, and so does the number of its fringes.
    """
    band = p.max_wavenumber - p.min_wavenumber
    probes = []
    for j in range(p.n_fringes):
        place = 2 + int((p.fringe_places - 1) * ((j + 0.5) / p.n_fringes) ** (2 / 3))
        wavenumber = p.min_wavenumber + band * (GOLDEN * j % 1)
        probes.append((0, place, wavenumber, j * math.pi / 2, p.fringe_weight))
    return probes


def place_probes(p: ShapeParameters) -> Probes:
    """Lay the features out, from the parameters alone. Saved readouts depend on this layout."""
    table = np.reshape([*pairs(p), *bends(p), *fringes(p)], (-1, 5)).T.copy()
    near, far = table[:2].astype(np.int64)
    return Probes(int(far.max(initial=p.n_slopes)) + 1, p.n_slopes, near, far, *table[2:])


class Shape(Observation):
    """The slopes of the outline, then its pairs, bends and fringes."""

    Parameters = ShapeParameters
    parameters: ShapeParameters
    needs_headings = False

    def __init__(self, values: ShapeParameters) -> None:
        super().__init__(values)
        self.probes = place_probes(values)

    def check_width(self, n_columns: int) -> None:
        """Columns pass down a file one after another, and the first must still be in view."""
        if n_columns > max(self.probes.n_slopes, 1):
            raise ValueError(
                f"the input has {n_columns} columns, and each takes a place in the file; "
                f"raise n_slopes to {n_columns} or more, or use the reservoir esn"
            )
        if n_columns > 1 and (n_slopes := self.probes.n_slopes) < 3 * n_columns:
            warnings.warn(
                f"the shape shows at most {n_slopes} input values, which is under 3 rows of "
                f"{n_columns} columns; raise n_slopes and n_agents",
                stacklevel=2,
            )

    def __call__(self, track: Track) -> Array:
        if track.x.shape != track.y.shape:
            raise ValueError(f"x has shape {track.x.shape}, but y has {track.y.shape}")
        out = np.empty((len(track.x), self.probes.n_slopes + len(self.probes.far)))
        _read_shape(track.x, track.y, self.probes, out)
        return out

    def row_kernel(self) -> Bound:
        return Bound(_row, (self.probes,))


@kernel
def _row(probes: Probes, sample: Array, headings: Array, out: Array) -> None:
    _read_shape(sample[0], sample[1], probes, out)


@inlined
def trace_outline(x: Array, y: Array, outline: Array, weight: Array) -> None:
    """Find the mean y of the agents around each place.

    An agent shares itself between the places either side of it, by a kernel that is flat on top
    so that a little jitter changes nothing.
    """
    front = -np.inf
    for agent in range(len(x)):
        if abs(x[agent]) > LARGEST_VALUE or abs(y[agent]) > LARGEST_VALUE:
            raise ValueError("positions must be finite, with NaN for an absent agent")
        if x[agent] > front and not math.isnan(y[agent]):
            front = x[agent]
    outline[:] = 0.0
    weight[:] = 0.0
    for agent in range(len(x)):
        behind = front - x[agent]
        if 0 <= behind < len(outline) - 1 and not math.isnan(y[agent]):
            place = int(behind)
            part = behind - place
            share = part * part * (3 - 2 * part)
            weight[place] += 1 - share
            weight[place + 1] += share
            outline[place] += (1 - share) * y[agent]
            outline[place + 1] += share * y[agent]
    before = 0.0
    for place in range(len(outline)):
        lack = max(OCCUPIED - weight[place], 0.0)
        before = outline[place] = (outline[place] + lack * before) / (weight[place] + lack)


@kernel
def _read_shape(x: Array, y: Array, probes: Probes, out: Array) -> None:
    outline, weight = np.empty(probes.n_places + 1), np.empty(probes.n_places + 1)
    for t in range(len(out)):
        trace_outline(x[t], y[t], outline, weight)
        for place in range(probes.n_slopes):
            out[t, place] = outline[place] - outline[place + 1]
        for j in range(len(probes.far)):
            offset = outline[probes.near[j]] - outline[probes.far[j]]
            angle = probes.wavenumber[j] * offset + probes.phase[j]
            out[t, probes.n_slopes + j] = probes.weight[j] * sin(angle)
