"""`auto`: a ranking of reservoirs by validation, and which of them the estimators try."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from mesa_rc.checks import Array, Seed
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition, define, private_copy
from mesa_rc.reservoirs.nvar import count_terms
from mesa_rc.reservoirs.regimes import REGIMES, Regime

SMALL, LARGE = 100, 300  # features
FEWEST_ROWS = 30  # with a target; fewer would choose by chance
EXACT = 1e-9  # an error, as a share of the targets' variance, that ends the search
# Few sequences validate with much noise, and a large network is seldom truly worse than a small
# one. So it is taken unless its error is more than this many times as high.
LARGE_MAY_ERR = 1.2
UNVALIDATED = Regime(2, 2, 0.7, 1, links=10)  # taken where there are no targets to choose by

#: Maps a number of features to a reservoir of about that size, or to None if there is none.
type Family = Callable[[int], Definition | None]
type Error = Callable[[Definition], float]


class Candidate(NamedTuple):
    """A reservoir that `auto` tried, and its validation error."""

    definition: Definition
    error: float


class Validated(Protocol):
    @property
    def error(self) -> float: ...


def ranked[T: Validated](tried: Iterable[T]) -> list[T]:
    """From the least error to the largest. A tie goes to the earlier, and NaN is last."""
    return sorted(tried, key=lambda one: math.inf if math.isnan(one.error) else one.error)


def is_auto(reservoir: object) -> bool:
    return isinstance(reservoir, str) and reservoir.lower() == "auto"


def named_reservoir(
    reservoir: object, settings: Mapping[str, object] | None, rng: Seed
) -> Reservoir | None:
    """A private copy of the reservoir that the user gave, or None if it is to be chosen."""
    if not isinstance(settings, Mapping | None):
        raise ValueError(f"reservoir_params must be a dict or None, not {settings!r}")
    if not is_auto(reservoir):
        return private_copy(reservoir, rng, **(settings or {}))
    if settings:
        raise ValueError(
            f"'auto' chooses the reservoir and its parameters; to set {settings!r}, name the "
            "reservoir, as in reservoir='esn'"
        )
    return None


class Attempt(NamedTuple):
    definition: Definition
    error: float
    family: Family


def _network(regime: Regime, widths: Array, n_units: int) -> Definition:
    """`widths` (D,) are the ranges of the scaled input columns."""
    return regime.sized(n_units, 1 / (float(np.linalg.norm(widths)) or 1))


def for_rows(widths: Array, n_rows: int, error: Error) -> list[Candidate]:
    """Try each family at a small size, the best beside a delay line, and the best enlarged."""
    n_inputs = len(widths)
    small, large = np.clip([n_rows // 3, n_rows // 5], 10, [SMALL, LARGE]).tolist()
    if n_rows < FEWEST_ROWS:
        network = _network(UNVALIDATED, widths, SMALL)
        memory = define("delay", n_features=max(50, 5 * n_inputs))
        return [Candidate(define([network, memory]), math.nan)]

    def delay(size: int) -> Definition:
        length = min(max(size, 10 * n_inputs), LARGE, n_rows // 3)
        return define("delay", n_features=max(length, n_inputs))

    def nvar(degree: int, size: int) -> Definition | None:
        # Products of two rows are worth a large size from the start.
        most = {n: 1.3 * (large if n <= 2 == degree else size) for n in range(1, 30)}
        lags = [n for n in most if count_terms(n_inputs, n, degree) <= most[n]]
        return define("nvar", n_lags=lags[-1], degree=degree) if lags else None

    tried: list[Attempt] = []

    def attempt(family: Family, size: int) -> None:
        new = family(size)
        if new and not any(old.definition == new or old.error < EXACT for old in tried):
            tried.append(Attempt(new, error(new), family))

    families: list[Family] = [delay, partial(nvar, 2), partial(nvar, 3)]
    for family in families + [partial(_network, regime, widths) for regime in REGIMES["rows"]]:
        attempt(family, small)
    if best := next((one.family for one in ranked(tried) if one.family is not delay), None):
        attempt(lambda size: define([best(size), delay(small)]), small)
    if large >= 1.5 * small:
        attempt(ranked(tried)[0].family, large)
    return ranked(Candidate(one.definition, one.error) for one in tried)


def for_sequences(widths: Array, error: Error) -> list[Candidate]:
    """Try each regime at a small size, and then the best one enlarged."""
    regimes = REGIMES["sequences"]
    networks = [_network(regime, widths, SMALL // 2) for regime in regimes]
    tried = ranked(Candidate(one, error(one)) for one in networks)
    enlarged = _network(regimes[networks.index(tried[0].definition)], widths, 2 * SMALL)
    large = Candidate(enlarged, error(enlarged))
    good_enough = large.error <= LARGE_MAY_ERR * tried[0].error
    return [large, *tried] if good_enough else ranked([*tried, large])
