"""An agent's `self.random`.

A draw is a hash of the seed, the tick, the stage, the agent and the number of its earlier draws.
So it is the same compiled and plain, in any order of the agents, and on any number of threads.
"""

import math
import random
from collections.abc import Iterable
from typing import Any

_GOLDEN, _A, _B = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_WORD = 2**64 - 1


def _mix(state: Any, count: Any) -> Any:
    """The output of SplitMix64 (Steele, Lea and Flood 2014), `count` steps on from a state."""
    z = (state + (count + 1) * _GOLDEN) & _WORD
    z = (z ^ (z >> 30)) * _A & _WORD
    z = (z ^ (z >> 27)) * _B & _WORD
    return z ^ (z >> 31)


def random_bits(key: Any, clock: Any, stage: int, agent: Any, n_before: Any) -> Any:
    """Give 53 random bits. The arguments are integers or, in a kernel, vectors of 64 bits."""
    return _mix(_mix(_mix(key, clock * 3 + stage), agent), n_before) >> 11


class Distributions:
    """The methods of `random.Random` that compile. They build on `random` alone."""

    def random(self) -> float:
        raise NotImplementedError

    def uniform(self, a: float = 0.0, b: float = 1.0) -> float:
        return a + (b - a) * self.random()

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        radius = math.sqrt(-2 * math.log(1 - self.random()))  # Box and Muller
        return mu + sigma * radius * math.cos(math.tau * self.random())

    normalvariate = gauss

    def expovariate(self, lambd: float = 1.0) -> float:
        return -math.log(1 - self.random()) / lambd

    def randint(self, a: int, b: int) -> int:
        if b < a:
            raise ValueError("randint needs a <= b")
        return a + int((b - a + 1) * self.random())

    def choice[T](self, seq: Iterable[T]) -> T:
        items = list(seq)
        return items[self.randint(0, len(items) - 1)]


class Draws(Distributions, random.Random):  # type: ignore[misc]
    """The draws of one agent in one stage, in plain Python."""

    def __init__(self, place: tuple[int, int, int, int]) -> None:
        self._place, self._n_drawn = place, 0

    def random(self) -> float:
        self._n_drawn += 1
        return random_bits(*self._place, self._n_drawn - 1) * 2.0**-53
