"""The reservoirs that `auto` tries in the estimators, and in what order."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.estimators.choice import Candidate, ranked
from mesa_rc.estimators.driver import FEWEST_ROWS_HELD
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.nvar import count_terms

SMALL, LARGE = 100, 300  # features
FEWEST_ROWS = 30  # with a target; fewer would choose by chance
EXACT = 1e-9  # an error, as a share of the targets' variance, that ends the search
# Few sequences validate with much noise, and a large network is seldom truly worse than a small.
DOUBT = 1.2

#: Maps a number of features to a reservoir of about that size, or to None if there is none.
type Family = Callable[[int], Definition | None]
type Error = Callable[[Definition], float]


class Attempt(NamedTuple):
    definition: Definition
    error: float
    family: Family


class Regime(NamedTuple):
    """An ESN of any size. The input scaling is that for one column, in a range of width 1."""

    leak_rate: float
    spectral_radius: float
    input_scaling: float
    bias_scaling: float
    in_degree: int = 10

    def sized(self, widths: Array, n_units: int) -> Definition:
        """`widths` (D,) are the ranges of the scaled input columns."""
        gain = min(self.input_scaling / (np.linalg.norm(widths) or 1), 1e6)
        return define(
            "esn",
            n_units=n_units,
            connectivity=round(100 * min(self.in_degree / n_units, 1), 1),
            leak_rate=self.leak_rate,
            spectral_radius=self.spectral_radius,
            input_scaling=float(f"{gain:.2g}"),
            bias_scaling=self.bias_scaling,
        )


ROW_REGIMES = [
    Regime(1.0, 0.9, 0.1, 0.5),  # nearly linear, with a long memory
    Regime(0.8, 0.9, 6.0, 0.5),  # strongly driven
    Regime(1.0, 0.5, 5.0, 4.0),  # sharp functions of the last few rows
    Regime(0.3, 1.0, 2.0, 2.0),  # for smooth signals
    Regime(0.05, 0.9, 1.0, 1.0),  # slow
]
SEQUENCE_REGIMES = [
    Regime(0.5, 0.95, 2.0, 0.5, 4),  # stable, so that faint and strong sequences are heard alike
    Regime(0.3, 1.3, 2.0, 0.2, 4),
    Regime(0.1, 1.3, 2.0, 0.2, 4),
    Regime(0.5, 1.1, 0.3, 0.01),  # it oscillates by itself, and locks on to faint tones
]


def for_rows(widths: Array, n_rows: int, error: Error) -> list[Candidate]:
    """Try each family at a small size, the best beside a delay line, and the best enlarged."""
    n_inputs = len(widths)
    small, large = np.clip([n_rows // 3, n_rows // 5], 10, [SMALL, LARGE]).tolist()
    if n_rows < FEWEST_ROWS:
        network = Regime(1.0, 0.7, 2.0, 2.0).sized(widths, SMALL)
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

    families: list[Family] = [delay, lambda _: _wave(n_inputs), partial(nvar, 2), partial(nvar, 3)]
    for family in families + [partial(regime.sized, widths) for regime in ROW_REGIMES]:
        attempt(family, small)
    if best := next((one.family for one in ranked(tried) if one.family is not delay), None):
        attempt(lambda size: define([best(size), delay(small)]), small)
    if large >= 1.5 * small:
        scalable = (one.family for one in ranked(tried) if "wave" not in one.definition.name)
        attempt(next(scalable), large)
    return ranked(Candidate(one.definition, one.error) for one in tried)


def for_sequences(widths: Array, error: Error) -> list[Candidate]:
    """Try each regime at a small size and the swarm, and then the best regime enlarged."""
    networks = [regime.sized(widths, SMALL // 2) for regime in SEQUENCE_REGIMES]
    tried = ranked(Candidate(one, error(one)) for one in [*networks, _wave(len(widths))] if one)
    best = next(networks.index(one.definition) for one in tried if one.definition in networks)
    enlarged = SEQUENCE_REGIMES[best].sized(widths, 2 * SMALL)
    large = Candidate(enlarged, error(enlarged))
    return [large, *tried] if large.error <= DOUBT * tried[0].error else ranked([*tried, large])


def _wave(n_inputs: int) -> Definition | None:
    wave = define("wave")
    return wave if wave.values["n_slopes"] >= FEWEST_ROWS_HELD * n_inputs else None
