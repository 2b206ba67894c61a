"""Where a worm may go: the dimensions, the forbidden region and the cost of a point."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from mesa_rc.checks import Array, unknown

type Point = dict[str, float]
type Cost = Callable[..., float | Sequence[float]]

MAX_DIMENSIONS = 50
SIZE_NAMES = ("size", "n_units", "n_agents")


@dataclass(frozen=True)
class Dimension:
    """One parameter of a search, with its range.

    Parameters
    ----------
    name : str
    low, high : float
        The ends of the range, both included.
    start : float, optional
        Where the first worm starts. By default the middle.
    integer : bool
        Whether it takes whole numbers only.
    log : bool
        Whether steps are ratios, not differences. The range must then be above 0.

    Examples
    --------
    >>> Dimension("n_units", 1, 500, integer=True, log=True).nearest(20.4)
    20
    """

    name: str
    low: float
    high: float
    _: KW_ONLY
    start: float | None = None
    integer: bool = False
    log: bool = False

    def __post_init__(self) -> None:
        given = f"got {self.low} to {self.high}"
        if not (math.isfinite(self.high - self.low) and self.low < self.high):
            raise ValueError(f"{self.name} needs a finite range from low to high, {given}")
        if self.log and self.low <= 0:
            raise ValueError(f"{self.name} is logarithmic, so its range must be above 0, {given}")
        if self.integer and (self.low % 1 or self.high % 1):
            raise ValueError(f"{self.name} is an integer, so its bounds must be whole, {given}")

    def nearest(self, value: float) -> float:
        """The value that the dimension can take which is closest to this one."""
        value = min(max(value, self.low), self.high)
        return round(value) if self.integer else float(value)

    def to_unit(self, values: Array) -> Array:
        """Map values in the range onto [0, 1]."""
        if self.log:
            return np.log(values / self.low) / math.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def from_unit(self, units: Array) -> Array:
        """The nearest values that the dimension can take; real ones lie on a fine grid."""
        units = np.clip(units, 0, 1)
        if self.log:
            values = self.low * (self.high / self.low) ** units
            digits = 3 - np.floor(np.log10(np.minimum(values, self.high - self.low)))
        else:
            values = self.low + (self.high - self.low) * units
            digits = 4 - np.floor(np.log10(self.high - self.low))
        scale = 1.0 if self.integer else 10.0**digits
        return np.clip(np.round(values * scale) / scale, self.low, self.high)


SIZE = Dimension("size", 1, 1000, start=10, integer=True, log=True)
CONNECTIVITY = Dimension("connectivity", 1, 100, start=5, integer=True)


class Space:
    """The dimensions of a search, with its forbidden region and its cost.

    Arrays of values and of unit coordinates have one column for each dimension.
    """

    def __init__(
        self,
        dimensions: Sequence[Dimension],
        forbidden: Callable[..., bool] | None = None,
        cost: Cost | None = None,
    ) -> None:
        self.dimensions = tuple(dimensions)
        self.names = [dimension.name for dimension in self.dimensions]
        if not 1 <= len(self.names) <= MAX_DIMENSIONS:
            raise ValueError(f"a search has 1 to {MAX_DIMENSIONS} dimensions, got {len(self)}")
        if len(set(self.names)) < len(self):
            raise ValueError(f"a dimension is named twice in {', '.join(self.names)}")
        sizes = named(SIZE_NAMES, self.names)
        self._costs = [sizes or self.names[:1], named(["connectivity"], self.names)]
        #: The column of the size, or the first if no dimension is named like one.
        self.size_axis = self.names.index(self._costs[0][0])
        self._pairs = sizes_with_connectivity(self.names)
        self._forbidden, self._cost = forbidden, cost
        self._types = [int if dimension.integer else float for dimension in self.dimensions]

    def __len__(self) -> int:
        return len(self.names)

    def _point(self, values: Sequence[float]) -> Point:
        """Name one row of values."""
        return {n: kind(v) for n, kind, v in zip(self.names, self._types, values, strict=True)}

    def to_unit(self, points: Sequence[Point]) -> Array:
        """Points to coordinates in the unit cube, (points, dimensions)."""
        return np.column_stack(
            [d.to_unit(np.array([point[d.name] for point in points])) for d in self.dimensions]
        )

    def from_unit(self, units: Array) -> list[Point]:
        """Coordinates, (points, dimensions), to the nearest points within the bounds."""
        columns = [d.from_unit(column) for d, column in zip(self.dimensions, units.T, strict=True)]
        return [self._point(row) for row in np.column_stack(columns).tolist()]

    def forbids(self, point: Point) -> bool:
        """Whether the point is in the forbidden region: by default, connectivity above size."""
        if self._forbidden is None:
            return any(point[connectivity] > point[size] for size, connectivity in self._pairs)
        return bool(self._forbidden(**point))

    def cost(self, point: Point) -> tuple[float, ...]:
        """What the point costs, most important first: by default size, then connectivity."""
        if self._cost is None:
            return tuple(sum(map(point.__getitem__, names)) for names in self._costs if names)
        cost = tuple(np.atleast_1d(self._cost(**point)).tolist())
        if not all(map(math.isfinite, cost)):
            raise ValueError(f"the cost must be finite, but is {cost} at {describe(point)}")
        return cost

    def start(self, given: Mapping[str, float] | Sequence[float] | None = None) -> Point:
        """The first point: the values given by name or in order, or else the dimensions' own."""
        if given is None:
            given = {}
        elif not isinstance(given, Mapping):
            if len(given) != len(self):
                raise ValueError(f"the start needs a value for each of {', '.join(self.names)}")
            given = dict(zip(self.names, given, strict=True))
        if stray := [name for name in given if name not in self.names]:
            raise unknown("dimension in the start", stray[0], self.names)
        middle = self.from_unit(np.full((1, len(self)), 0.5))[0]
        values = []
        for d in self.dimensions:
            value = given.get(d.name, middle[d.name] if d.start is None else d.start)
            if not d.low <= value <= d.high or (d.integer and value % 1):
                kind = "a whole number" if d.integer else "a number"
                raise ValueError(
                    f"the start's {d.name} must be {kind} from {d.low} to {d.high}, got {value}"
                )
            values.append(value)
        return self._point(values)


def named(endings: Sequence[str], names: Iterable[str]) -> list[str]:
    """The names that are one of the endings, alone or after a part's label (`ants.n_agents`)."""
    return [name for name in names if name.rpartition(".")[2] in endings]


def sizes_with_connectivity(names: Sequence[str]) -> list[tuple[str, str]]:
    """Pair each size with the connectivity of the same part."""
    return [
        (size, connectivity)
        for size in named(SIZE_NAMES, names)
        for connectivity in named(["connectivity"], names)
        if size.rpartition(".")[0] == connectivity.rpartition(".")[0]
    ]


def describe(point: Mapping[str, object]) -> str:
    """A point as text, such as `size=71, connectivity=66`."""
    return ", ".join(f"{name}={value}" for name, value in point.items())
