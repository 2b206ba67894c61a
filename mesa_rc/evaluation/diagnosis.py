"""All diagnostics of one reservoir."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from mesa_rc.checks import Seed, require_count
from mesa_rc.evaluation.capacity import MAX_DEGREE, MAX_DELAY, N_ROWS, Capacity, processing_capacity
from mesa_rc.evaluation.measures import over_seeds
from mesa_rc.evaluation.ranks import MOST_STREAMS, Ranks, effective_ranks
from mesa_rc.evaluation.response import EchoState, StepResponse, echo_state, step_response
from mesa_rc.evaluation.stimulus import INPUT_RANGE, Recorded
from mesa_rc.reservoirs.definition import private_copy

MOST_SEEDS = 1000
ROWS_PER_STREAM = 10  # of the ranks, which thus take about as many rows as the capacities


@dataclass(frozen=True)
class Diagnosis:
    """What `diagnose` returns.

    Attributes
    ----------
    capacity : Capacity
    step : StepResponse or None
    echo : EchoState or None
    ranks : Ranks or None
        Those of the first seed. A recording cannot be given other inputs, and has only the first.
    repeats : tuple of Diagnosis
        Those of any further seeds.
    """

    capacity: Capacity
    step: StepResponse | None = None
    echo: EchoState | None = None
    ranks: Ranks | None = None
    repeats: tuple["Diagnosis", ...] = ()

    @property
    def by_seed(self) -> pd.DataFrame:
        """The main figures, with a row for each seed. A time is NaN where it was never reached."""
        return pd.DataFrame([one._figures() for one in (self, *self.repeats)], dtype=float)

    @property
    def intervals(self) -> pd.DataFrame:
        """Each figure's `mean` over the `n` seeds that have it, and the `margin` at 95%."""
        return over_seeds(self.by_seed)

    def _figures(self) -> dict[str, float | None]:
        figures: dict[str, float | None] = {
            "memory_capacity": self.capacity.memory,
            **{f"degree_{d}": value for d, value in self.capacity.by_degree.iloc[1:].items()},
            "processing_capacity": self.capacity.total,
        }
        if self.step and self.echo and self.ranks:
            figures["kernel_rank"] = self.ranks.kernel
            figures["generalisation_rank"] = self.ranks.generalisation
            figures["settling_time"] = self.step.settling_time
            figures["forgetting_time"] = self.echo.forgetting_time
            figures["echo_residual"] = self.echo.residual
        return figures


def diagnose(
    reservoir: object,
    *,
    rng: Seed = None,
    seeds: int = 1,
    input_range: tuple[float, float] = INPUT_RANGE,
    n_rows: int = N_ROWS,
    max_delay: int = MAX_DELAY,
    max_degree: int = MAX_DEGREE,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Diagnosis:
    """Run `processing_capacity`, `step_response`, `echo_state` and `effective_ranks` on a system.

    Parameters
    ----------
    reservoir : anything that `define` takes, or a recording
        Of a recording, only the capacity is measured.
    rng, input_range, n_rows, max_delay, max_degree
        As for `processing_capacity`. The first two apply to all the diagnostics.
    seeds : int
        Repeat them on so many seeds, which count up from `rng`.
    progress : callable, optional
        Called with (done, total) as they finish.

    Returns
    -------
    Diagnosis
        The first seed's `capacity`, `step`, `echo` and `ranks`; and `by_seed` and `intervals`.

    Examples
    --------
    >>> from mesa_rc import define
    >>> network = define("esn", n_units=5, spectral_radius=0.5)
    >>> diagnose(network, n_rows=400, max_delay=5, max_degree=2).echo.converges
    True
    """
    require_count("seeds", seeds, 1, MOST_SEEDS)
    extent: dict[str, Any] = {"n_rows": n_rows, "max_delay": max_delay, "max_degree": max_degree}
    if isinstance(reservoir, Recorded):
        if seeds > 1:
            raise ValueError("a recording is one experiment, which other seeds cannot repeat")
        return Diagnosis(processing_capacity(reservoir, rng=rng, input_range=input_range, **extent))
    first = private_copy(reservoir, rng)
    n_streams = min(n_rows // ROWS_PER_STREAM, MOST_STREAMS)
    diagnostics: list[Callable[..., Any]] = [
        partial(processing_capacity, **extent),
        step_response,
        echo_state,
        partial(effective_ranks, n_streams=n_streams),
    ]
    found, n_parts = [], len(diagnostics)
    for k in range(seeds):
        system, parts = private_copy(reservoir, first.seed + k) if k else first, list[Any]()
        for diagnostic in diagnostics:
            progress(k * n_parts + len(parts), seeds * n_parts)
            parts.append(diagnostic(system, input_range=input_range))
        found.append(Diagnosis(*parts))
    progress(seeds * n_parts, seeds * n_parts)
    return replace(found[0], repeats=tuple(found[1:]))
