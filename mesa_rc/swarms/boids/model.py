"""The flock, its parameters and its Mesa model."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from mesa_rc.checks import Array
from mesa_rc.parameters import parameter
from mesa_rc.swarms.boids import rules
from mesa_rc.swarms.boids.agents import Bird
from mesa_rc.swarms.model import (
    BROAD_KERNELS,
    ArenaParameters,
    SwarmModel,
    SwarmParameters,
    ticks_held,
)
from mesa_rc.swarms.population import Population
from mesa_rc.tasks.trial import Trial

THREADS_FROM = 5000  # birds


class FlockParameters(ArenaParameters):
    """Table 4.1, then the values that the thesis leaves open."""

    separation_factor: float = parameter(0.05, "Weight of separation.", 0, 10, (0, 0.25))
    separation_radius: float = parameter(20.0, "Range of separation.", 0, 1e6, (0, 100))
    alignment_factor: float = parameter(0.05, "Weight of alignment.", 0, 10, (0, 0.25))
    alignment_radius: float = parameter(60.0, "Range of alignment.", 0, 1e6, (0, 200))
    cohesion_factor: float = parameter(0.015, "Weight of cohesion.", 0, 10, (0, 0.05))
    cohesion_radius: float = parameter(300.0, "Range of cohesion.", 0, 1e6, (0, 400))
    input_ratio: float = parameter(0.5, "Share of the birds that sense the input.", 0, 1)
    max_speed: float = parameter(12.0, "A bird's top speed, per tick.", 0.001, 1000, (1, 40))
    start_spread: float = parameter(
        200.0, "Side of the square in which the birds start.", 0, 1e6, (10, 800)
    )

    @model_validator(mode="after")
    def _radii_fit(self) -> Self:
        half = min(self.width, self.height) / 2
        for name in ("separation_radius", "alignment_radius", "cohesion_radius"):
            if getattr(self, name) > half:  # a bird would see a neighbour twice
                raise ValueError(
                    f"{name} must be from 0 to {half:g}, half the arena's shorter side, "
                    f"not {getattr(self, name):g}; raise width and height for more"
                )
        return self


class Flock(Population):
    """Birds in a sky whose left and right edges join with a flip (Fig. 3.3)."""

    agent_class = Bird
    edges = "flipped"
    threads: int = min(numba.config.NUMBA_NUM_THREADS, 8)  # type: ignore[attr-defined]

    def __init__(self, model: SwarmModel, *, n_agents: int, hold: int) -> None:
        p = model.parameters
        arena = [[0, p.width], [0, p.height]]
        super().__init__(model, arena, n_agents=n_agents, hold=hold, torus=True)
        self.constants = FlockParameters.constants(p)
        spread = np.minimum(p.start_spread, self.size)
        self.agent_positions[:] = self.center + spread * (self.rng.random((n_agents, 2)) - 0.5)
        n_sensing = np.ceil(round(p.input_ratio * n_agents, 9))
        self.rows("senses_input")[:] = self.rng.permutation(n_agents) < n_sensing

    def check_width(self, n_columns: int) -> None:
        if n_columns > 1 and n_columns > (n_sensing := self.rows("senses_input").sum()):
            raise ValueError(
                f"the input has {n_columns} columns and each needs a bird, but only {n_sensing} "
                "sense it; raise n_agents or input_ratio"
            )

    def rule(self, inputs: Array, ticks: int, sample: int, noise: Array, out: Array) -> None:
        birds = rules.Birds(self.agent_positions, self.rows("velocity"), self.rows("senses_input"))
        large = len(self.active_agents) >= THREADS_FROM
        fly, threads = (rules.fly, self.threads) if large else (rules.fly_alone, 1)
        fly(birds, self.constants, threads, inputs, ticks, sample, noise, out)

    def torus_correct(self, point: ArrayLike) -> Array:
        x, y = np.asarray(point, float)
        if not np.isfinite([x, y]).all():
            raise ValueError(f"position must be finite, not {point!r}")
        return np.array(rules.wrap(x, y, self.width, self.height))

    def calculate_difference_vector(
        self, point: ArrayLike, agents: Iterable[Bird] | None = None
    ) -> Array:
        """The shortest way from a point to each bird, directly (Eq. 3.4) or by an edge (3.5)."""
        rows: Any = slice(None) if agents is None else [bird._mesa_index for bird in agents]
        positions, origin = self.agent_positions[rows], self.torus_correct(point)
        flipped = positions * [1, -1] + [0, self.height]
        step = np.array([self.width, 0])
        ways = np.stack([positions, flipped + step, flipped - step]) - origin
        ways[..., 1] -= self.height * np.round(ways[..., 1] / self.height)
        return ways[np.linalg.norm(ways, axis=2).argmin(axis=0), np.arange(len(positions))]

    def calculate_distances(
        self, point: ArrayLike, agents: Iterable[Bird] | None = None, **_: Any
    ) -> tuple[Array, list[Bird]]:
        birds = list(self.active_agents if agents is None else agents)
        return np.linalg.norm(self.calculate_difference_vector(point, birds), axis=1), birds


class BoidsParameters(FlockParameters, SwarmParameters):
    hold: int = ticks_held(16, (1, 20))


class BoidsModel(SwarmModel):
    """A flock in which some birds are pushed in the direction of the input."""

    name = "boids"
    Parameters = BoidsParameters
    observation = BROAD_KERNELS

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, Any]:
        return {"hold": trial.hold} if trial.hold else {}

    def populate(self) -> list[Population]:
        return [Flock(self, n_agents=self.parameters.n_agents, hold=self.parameters.hold)]
