"""All diagnostics of one reservoir."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mesa_rc.checks import Seed
from mesa_rc.evaluation.capacity import (
    MAX_DEGREE,
    MAX_DELAY,
    N_ROWS,
    Capacity,
    processing_capacity,
)
from mesa_rc.evaluation.probe import INPUT_RANGE, Probe
from mesa_rc.evaluation.response import EchoState, StepResponse, echo_state, step_response


class Diagnosis(NamedTuple):
    capacity: Capacity
    step: StepResponse
    echo: EchoState


def diagnose(
    reservoir: Any,
    *,
    rng: Seed = None,
    n_rows: int = N_ROWS,
    max_delay: int = MAX_DELAY,
    max_degree: int = MAX_DEGREE,
    input_range: tuple[float, float] = INPUT_RANGE,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Diagnosis:
    """Run `processing_capacity`, `step_response` and `echo_state` on one and the same system."""
    system = Probe.of(reservoir, rng, input_range).reservoir
    progress(0, 3)
    capacity = processing_capacity(
        system, n_rows=n_rows, max_delay=max_delay, max_degree=max_degree, input_range=input_range
    )
    progress(1, 3)
    step = step_response(system, input_range=input_range)
    progress(2, 3)
    echo = echo_state(system, input_range=input_range)
    progress(3, 3)
    return Diagnosis(capacity, step, echo)
