"""What an observer can see of a swarm."""

from collections.abc import Mapping
from typing import NamedTuple

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined


class Track(NamedTuple):
    """The agents of one species, sampled once for each input. Every field is (T, agents)."""

    x: Array
    y: Array
    vx: Array
    vy: Array
    heading: Array


type Tracks = Mapping[str, Track]  # by species


@inlined
def record(position: Array, velocity: Array, out: Array, t: int) -> None:
    """Write (n, 2) positions and velocities to row t of a rule's `out`."""
    for a in range(len(position)):
        out[0, t, a], out[1, t, a] = position[a, 0], position[a, 1]
        out[2, t, a], out[3, t, a] = velocity[a, 0], velocity[a, 1]
