"""What the thesis's three swarms share."""

from typing import Any

from mesa_rc.parameters import parameter
from mesa_rc.swarms.model import BROAD_KERNELS, SwarmModel


class ThesisModel(SwarmModel):
    observation = BROAD_KERNELS

    width = parameter(1200.0, "Width of the arena.", 10, 1e6, (800, 2400))
    height = parameter(800.0, "Height of the arena.", 10, 1e6, (800, 2400))


def require_within_arena(p: Any, *lengths: str) -> None:
    half = min(p.width, p.height) / 2
    for name in lengths:
        if getattr(p, name) > half:
            raise ValueError(
                f"{name} must be from 0 to {half:g}, half the arena's shorter side, "
                f"not {getattr(p, name):g}; raise width and height for more"
            )
