"""All diagnostics of one reservoir."""

from collections.abc import Callable
from typing import NamedTuple

from mesa_rc.checks import Seed
from mesa_rc.evaluation.capacity import MAX_DEGREE, MAX_DELAY, N_ROWS, Capacity, processing_capacity
from mesa_rc.evaluation.probe import INPUT_RANGE
from mesa_rc.evaluation.response import EchoState, StepResponse, echo_state, step_response
from mesa_rc.evaluation.stimulus import Recorded
from mesa_rc.reservoirs.definition import private_copy


class Diagnosis(NamedTuple):
    """What `diagnose` returns."""

    capacity: Capacity
    step: StepResponse | None  # None for a recording, which cannot be given other inputs
    echo: EchoState | None


def diagnose(
    reservoir: object,
    *,
    rng: Seed = None,
    input_range: tuple[float, float] = INPUT_RANGE,
    n_rows: int = N_ROWS,
    max_delay: int = MAX_DELAY,
    max_degree: int = MAX_DEGREE,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Diagnosis:
    """Run `processing_capacity`, `step_response` and `echo_state` on one and the same system.

    Parameters
    ----------
    reservoir : anything that `define` takes, or a recording
        Of a recording, only the capacity is measured.
    rng, input_range, n_rows, max_delay, max_degree
        As for `processing_capacity`. The first two apply to all three diagnostics.
    progress : callable, optional
        Called with (done, total) as they finish.

    Returns
    -------
    Diagnosis
        The three results, as `capacity`, `step` and `echo`.

    Examples
    --------
    >>> from mesa_rc import define
    >>> network = define("esn", n_units=5, spectral_radius=0.5)
    >>> diagnose(network, n_rows=400, max_delay=5, max_degree=2).echo.converges
    True
    """
    extent = {"n_rows": n_rows, "max_delay": max_delay, "max_degree": max_degree}
    if isinstance(reservoir, Recorded):
        capacity = processing_capacity(reservoir, rng=rng, input_range=input_range, **extent)
        return Diagnosis(capacity, None, None)
    system = private_copy(reservoir, rng)
    progress(0, 3)
    capacity = processing_capacity(system, input_range=input_range, **extent)
    progress(1, 3)
    step = step_response(system, input_range=input_range)
    progress(2, 3)
    echo = echo_state(system, input_range=input_range)
    progress(3, 3)
    return Diagnosis(capacity, step, echo)
