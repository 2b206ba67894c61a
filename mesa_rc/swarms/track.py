"""What an observer can see of a swarm."""

from collections.abc import Mapping
from typing import NamedTuple

from mesa_rc.checks import Array


class Track(NamedTuple):
    """The agents of one species, sampled once for each input. Every field is (T, agents)."""

    x: Array
    y: Array
    vx: Array
    vy: Array
    heading: Array


type Tracks = Mapping[str, Track]  # by species
