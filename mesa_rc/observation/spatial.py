"""Gaussian kernels over the arena (Eqs. 2.4 to 2.7, after Lymburn et al. 2021)."""

import math
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numba.extending import overload
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from mesa_rc.checks import LARGEST_VALUE, Array, Snapshot, require_memory
from mesa_rc.compiled import Bound, clear, inlined, kernel, summing_kernel
from mesa_rc.observation.base import Observation
from mesa_rc.observation.geometry import centre, seams
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.swarms.track import Track

type Axes = tuple[Array, Array, Array]  # each (T, agents); in the plane, the third is not read

NEIGHBOUR = 5
#: Single precision is twice as fast, but would round away the motion of a calm swarm: one whose
#: velocities deviate by less than this many kernel widths. Such rows get double precision.
CALM = 3e-3
FAINTEST = -58  # a Gaussian under 2 to this power is 0
LANES, GROUP, BLOCK = 16, 8, 256  # kernels in a vector; agents in a pass; agents in a subtotal


class SpatialParameters(Parameters):
    n_kernels: int = parameter(200, "Number of spatial kernels.", 1, 10_000, (10, 400), log=True)
    kernel_scale: float = parameter(
        1.0, "Multiplies each kernel's variance.", 1e-6, 1e6, (0.03, 500), log=True
    )
    kernel_unit: Literal["spacing", "absolute"] = parameter(
        "spacing", "A variance is a kernel's width times the median width, or times 1 (Eq. 2.4)."
    )


class Frame(NamedTuple):
    """How a position becomes an offset from the kernels."""

    follows: bool  # whether it is first taken from the group's middle
    seams: Array
    origin: tuple[float, ...]  # a tuple, so that the number of axes is compiled in
    unit: float


class Spatial(Observation):
    """Maps a track to the kernels' counts of agents, then their sums of each velocity and column.

    If the group travels, the kernels follow its middle, also across the arena's edges.
    """

    Parameters = SpatialParameters
    parameters: SpatialParameters
    needs_fit, needs_headings = True, False

    def fit(self, track: Track, rng: np.random.Generator) -> Self:
        """Centre each kernel on a random agent at a random time.

        Its width is the distance from there to the fifth nearest neighbour.
        """
        p, arena, position = self.parameters, track.arena, track.position.astype(float)
        if not len(present := np.argwhere(~np.isnan(position).any(axis=1))):
            raise ValueError("spatial kernels are placed on agents' positions, and there are none")
        edges = seams(arena)
        centre(position, arena.travels, edges)
        t, agent = present[rng.integers(len(present), size=p.n_kernels)].T
        widths = _widths(position, t, agent)
        lone = widths.max() or np.nanstd(position, axis=(0, 2)).max() or 1.0
        widths[widths == 0] = lone
        unit = np.median(widths) if p.kernel_unit == "spacing" else 1.0
        follow = np.full(p.n_kernels, arena.travels)
        kernels = np.vstack([position[t, :, agent].T, widths * (p.kernel_scale * unit), follow])
        self.restore({"kernels": kernels, "edges": edges})
        return self

    def __call__(self, track: Track) -> Array:
        (n_rows, n_agents), n_axes = track.x.shape, len(self._frame.origin)
        arrays = [np.require(array, float, ["C", "W"]) for array in track.arrays]
        x, y, vx, vy, _, *rest = arrays
        third, columns = rest[: 2 * (n_axes == 3)], rest[2 * (n_axes == 3) :]
        same_shape = all(array.shape == x.shape for array in arrays)
        if not (same_shape and (track.z is None) == (track.vz is None) == (n_axes == 2)):
            raise ValueError(f"the kernels need positions and velocities in {n_axes} dimensions")
        z, vz = third or (y, vy)
        stacked = np.reshape(columns, (len(columns), n_rows, n_agents))
        if (np.abs(stacked) > LARGEST_VALUE).any():
            raise ValueError("tracked columns must be finite, with NaN for an absent agent")
        shape = n_rows, 1 + n_axes + len(columns), self.kernels.shape[1]
        require_memory(8 * math.prod(shape), "the features of so many rows at once")
        out = np.zeros(shape)
        for kernels in self._scaled:  # most swarms never need, and so never compile, the second
            if not _observe(self._frame, kernels, (x, y, z), (vx, vy, vz), stacked, out):
                break
        return out.reshape(n_rows, shape[1] * shape[2])

    def row_kernel(self) -> Bound:
        return Bound(_row, (self._frame, *self._scaled))

    def snapshot(self) -> Snapshot:
        return {"kernels": self.kernels.copy(), "edges": self.edges.copy()}

    def restore(self, snapshot: Snapshot) -> None:
        #: Rows of the centres' x, y and any z; of the variances; and of 1 if they follow the group.
        self.kernels = kernels = np.array(snapshot["kernels"], float, order="C")
        #: The arena's `seams`. Files of format 1 have none of them, and of format 2 no depth.
        edges = np.array(snapshot.get("edges", np.zeros(4)), float)
        self.edges = np.append(edges, 0.0) if edges.shape == (3,) else edges
        n = self.parameters.n_kernels
        shaped = kernels.shape in ((4, n), (5, n)) and self.edges.shape == (4,)
        if not (shaped and np.isfinite(kernels.sum() + self.edges.sum()) and kernels[-2].min() > 0):
            raise ValueError(f"expected {n} spatial kernels, finite and with variances above 0")
        # Lengths are taken from amid the kernels and in their own unit, which singles can hold.
        centres, variance = kernels[:-2], kernels[-2]
        origin, unit = centres.mean(axis=1), math.sqrt(variance.mean())
        self._frame = Frame(bool(kernels[-1, 0]), self.edges, tuple(origin.tolist()), unit)
        scaled = np.zeros((4, -(-len(variance) // LANES) * LANES))
        scaled[0, : len(variance)] = -0.5 / math.log(2) * unit**2 / variance
        scaled[1 : 1 + len(centres), : len(variance)] = (centres.T - origin).T / unit
        self._scaled = scaled.astype(np.float32), scaled


@kernel
def _row(
    frame: Frame,
    singles: NDArray[np.float32],
    doubles: Array,
    sample: Array,
    headings: Array,
    out: Array,
) -> None:
    n_axes = len(frame.origin)
    position = sample[0], sample[1], sample[n_axes - 1]
    velocity = sample[n_axes], sample[n_axes + 1], sample[2 * n_axes - 1]
    columns, sums = sample[2 * n_axes :], out.reshape(1, 1 + len(sample) - n_axes, -1)
    sums[:] = 0
    if _observe(frame, singles, position, velocity, columns, sums):
        _observe(frame, doubles, position, velocity, columns, sums)


def _widths(position: Array, t: NDArray[np.int64], agent: NDArray[np.int64]) -> Array:
    widths = np.empty(len(t))
    for time in np.unique(t):
        frame, chosen = position[time], t == time
        seen = frame[:, ~np.isnan(frame).any(axis=0)]
        squares = ((seen[:, None] - frame[:, agent[chosen], None]) ** 2).sum(axis=0)
        rank = min(NEIGHBOUR, seen.shape[1] - 1)
        widths[chosen] = np.sqrt(np.partition(squares, rank)[:, rank])
    return widths


def _gaussian(power: float) -> float:
    """2 ** power, for a power up to 0; and 0 if it is faint or NaN."""
    return 2.0**power if power > FAINTEST else 0.0


@overload(_gaussian, jit_options={"fastmath": {"contract"}, "forceinline": True})
def _compiled_gaussian(power: Any) -> Any:
    """A form that vectorises: a polynomial in the fraction, and the whole part as exponent bits."""
    single = power.bitwidth == 32
    types: Any = (np.float32, np.int32, 4) if single else (np.float64, np.int64, 9)
    real, bits, degree = types
    series = Chebyshev.interpolate(lambda r: np.expm1(r * math.log(2)) / r, degree | 1, (-0.5, 0.5))
    first, *rest = map(real, [*series.truncate(degree + 1).convert(kind=Polynomial).coef[::-1], 1])
    coefficients, shift, faintest = tuple(rest), np.finfo(real).nmant, real(FAINTEST)
    rounder = real(1.5 * 2.0**shift)  # adding it leaves the nearest whole number in the low bits

    def gaussian(power: Any) -> Any:
        whole = real(power + rounder)
        fraction, value = power - (whole - rounder), first
        for coefficient in coefficients:
            value = value * fraction + coefficient
        scaled = bits(real(value).view(bits) + bits(whole.view(bits) << shift)).view(real)
        return scaled if power > faintest else real(0)

    return gaussian


@summing_kernel
def _is_calm(velocity: Axes, t: int, n_axes: int, unit: float) -> bool:
    """Whether the velocities of a row hardly differ, or are beyond the range of singles."""
    variance, all_squares = 0.0, 0.0
    for axis in range(n_axes):
        values, n, total, squares, n_too_large = velocity[axis][t], 0, 0.0, 0.0, 0
        for a in range(len(values)):
            known = not math.isnan(values[a])
            v = values[a] if known else 0.0
            n, total, squares = n + known, total + v, squares + v * v
            n_too_large += abs(v) > LARGEST_VALUE
        if n_too_large:
            raise ValueError("velocities must be finite, with NaN for an absent agent")
        variance += squares / n - (total / n) ** 2
        all_squares += squares
    return not (variance > (CALM * unit) ** 2 and 1e-30 < all_squares < 1e30)


@inlined
def _psi(
    kernels: NDArray[np.floating],
    m: int,
    place: NDArray[np.floating],
    agent: np.uint64,
    n_axes: int,
) -> float:
    """The value of kernel m at an agent's place."""
    dx, dy = place[0, agent] - kernels[1, m], place[1, agent] - kernels[2, m]
    square = dx * dx + dy * dy
    if n_axes == 3:
        dz = place[2, agent] - kernels[3, m]
        square += dz * dz
    return _gaussian(kernels[0, m] * square)


@kernel
def _observe(
    frame: Frame,
    kernels: NDArray[np.floating],
    position: Axes,
    velocity: Axes,
    columns: Array,
    out: Array,
) -> int:
    """Eqs. 2.4 to 2.7, for the rows that suit the precision of `kernels`. Count the others.

    The loops over kernels are vectorised, but LLVM gives that up if one of them writes any more.
    """
    n_axes, n_agents, n_left = len(frame.origin), position[0].shape[1], 0
    offset = np.empty((1, n_axes, n_agents))
    place, speed = np.empty((3, BLOCK), kernels.dtype), np.empty((3, BLOCK), kernels.dtype)
    sums, weights = np.empty((4, kernels.shape[1]), kernels.dtype), np.empty_like(kernels[0])
    for t in range(len(out)):
        if _is_calm(velocity, t, n_axes, frame.unit) != (kernels.itemsize == 8):
            n_left += 1
            continue
        for axis in range(n_axes):
            values = position[axis][t]
            for a in range(n_agents):
                offset[0, axis, a] = values[a]
        centre(offset, frame.follows, frame.seams)
        for start in range(0, n_agents, BLOCK):
            n = min(BLOCK, n_agents - start)
            for axis in range(n_axes):
                values, v = offset[0, axis, start:], velocity[axis][t, start:]
                for a in range(n):
                    place[axis, a] = (values[a] - frame.origin[axis]) / frame.unit
                    speed[axis, a] = 0.0 if math.isnan(v[a]) else v[a]
                for a in range(n, -(-n // GROUP) * GROUP):  # absent agents fill the last group
                    place[axis, a], speed[axis, a] = np.nan, 0.0
            for row in range(4):
                clear(sums[row])
            for first in range(0, n, GROUP):
                for m in range(kernels.shape[1]):
                    count, flow_x, flow_y, flow_z = sums[0, m], sums[1, m], sums[2, m], sums[3, m]
                    for k in range(GROUP):
                        agent = np.uint64(first + k)
                        psi = _psi(kernels, m, place, agent, n_axes)
                        count += psi
                        flow_x += psi * speed[0, agent]
                        flow_y += psi * speed[1, agent]
                        if n_axes == 3:
                            flow_z += psi * speed[2, agent]
                    sums[0, m], sums[1, m], sums[2, m] = count, flow_x, flow_y
                    if n_axes == 3:
                        sums[3, m] = flow_z
            # A column may have any size and offset, so its sums are always doubles.
            for a in range(n if len(columns) else 0):
                for m in range(len(weights)):
                    weights[m] = _psi(kernels, m, place, np.uint64(a), n_axes)
                for column in range(len(columns)):
                    value = columns[column, t, start + a]
                    for m in range(0 if math.isnan(value) else out.shape[2]):
                        out[t, 1 + n_axes + column, m] += value * weights[m]
            for row in range(1 + n_axes):
                for m in range(out.shape[2]):
                    out[t, row, m] += sums[row, m]
    return n_left
