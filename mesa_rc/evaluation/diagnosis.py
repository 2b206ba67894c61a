"""All diagnostics of one reservoir."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mesa_rc.checks import Seed
from mesa_rc.evaluation.capacity import Capacity, processing_capacity
from mesa_rc.evaluation.probe import INPUT_RANGE, Probe
from mesa_rc.evaluation.response import EchoState, StepResponse, echo_state, step_response
from mesa_rc.evaluation.stimulus import Recorded


class Diagnosis(NamedTuple):
    capacity: Capacity
    step: StepResponse | None  # None for a recording, which cannot be given other inputs
    echo: EchoState | None


def diagnose(
    reservoir: Any,
    *,
    rng: Seed = None,
    input_range: tuple[float, float] = INPUT_RANGE,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **extent: int,
) -> Diagnosis:
    """Run `processing_capacity`, `step_response` and `echo_state` on one and the same system.

    `n_rows`, `max_delay` and `max_degree` go to the first, which is all that a recording gets.
    """
    if isinstance(reservoir, Recorded):
        capacity = processing_capacity(reservoir, rng=rng, input_range=input_range, **extent)
        return Diagnosis(capacity, None, None)
    system = Probe.of(reservoir, rng, input_range).reservoir
    progress(0, 3)
    capacity = processing_capacity(system, input_range=input_range, **extent)
    progress(1, 3)
    step = step_response(system, input_range=input_range)
    progress(2, 3)
    echo = echo_state(system, input_range=input_range)
    progress(3, 3)
    return Diagnosis(capacity, step, echo)
