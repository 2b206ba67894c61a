"""The colony, its parameters and its Mesa model."""

import math
from typing import Self

import numpy as np
from mesa.discrete_space import PropertyLayer
from pydantic import model_validator

from mesa_rc.checks import Array, free_spent_models, require_memory
from mesa_rc.parameters import parameter
from mesa_rc.swarms.ants import rules
from mesa_rc.swarms.ants.agents import Ant
from mesa_rc.swarms.model import (
    BROAD_KERNELS,
    ArenaParameters,
    SwarmModel,
    SwarmParameters,
    ticks_held,
)
from mesa_rc.swarms.population import Population

LEAST_FACTOR = 0.05  # Table 4.2


class ColonyParameters(ArenaParameters):
    """Table 4.2, then the values that the thesis leaves open."""

    max_factor: float = parameter(
        7.0, "Upper bound of the ants' food and nest factors.", LEAST_FACTOR, 1000, (0.1, 10)
    )
    exploration_factor: float = parameter(1.0, "Weight of an ant's own trail.", 0, 1000, (0, 5))
    forage_factor: float = parameter(1.0, "Weight of the shared trail.", 0, 1000, (0, 5))
    sample_tick: int = parameter(
        40,
        "Tick of the hold at which ants are observed; the last, if past it.",
        1,
        100_000,
        (1, 300),
    )
    walking_speed: float = parameter(1.45, "An ant's speed, per tick.", 0.001, 24, (0.5, 6))
    food_distance: float = parameter(250.0, "From the nest to the food.", 0, 1e6, (50, 400))
    exploration_deposit: float = parameter(100.0, "Laid per tick when exploring.", 0, rules.CAP)
    forage_deposit: float = parameter(24.0, "Laid per tick when carrying.", 0, rules.CAP)
    exploration_evaporation: float = parameter(
        0.2, "Lost per tick from each cell of an ant's own trail.", 0, rules.CAP, (0, 2)
    )
    forage_evaporation: float = parameter(
        1.5, "Lost per tick from each cell of the shared trail.", 0, rules.CAP, (0, 10)
    )

    @model_validator(mode="after")
    def _food_fits(self) -> Self:
        half = min(self.width, self.height) / 2
        if self.food_distance > half:
            raise ValueError(
                f"food_distance must be from 0 to {half:g}, half the arena's shorter side, "
                f"not {self.food_distance:g}; raise width and height for more"
            )
        return self


class Pheromone(PropertyLayer):
    """A layer that evaporates lazily (see `rules`), and catches up when Python looks at it."""

    def __init__(self, name: str, dimensions: tuple[int, int]) -> None:
        super().__init__(name, dimensions)
        self.ground = np.zeros(1)

    @property
    def levels(self) -> Array:
        return self._data

    @property
    def data(self) -> Array:
        """The present concentration by cell (x, y). Fetch it anew after each step."""
        np.maximum(self._data - self.ground, 0, out=self._data)
        self.ground[:] = 0
        return self._data

    @data.setter
    def data(self, value: Array) -> None:
        self.data[:] = value


class Colony(Population):
    """Ants in a walled arena, around a nest at its centre."""

    agent_class = Ant
    travels = False
    edges = "walls"

    def __init__(self, model: SwarmModel, *, n_agents: int, hold: int) -> None:
        p = model.parameters
        nx, ny = math.ceil(p.width / rules.CELL), math.ceil(p.height / rules.CELL)
        what = f"the trails of {n_agents:,} ants (n_agents) at this width and height"
        require_memory(8 * (n_agents + 1) * nx * ny, what)
        free_spent_models()
        super().__init__(model, [[0, p.width], [0, p.height]], n_agents=n_agents, hold=hold)
        self.sample_tick = min(p.sample_tick, hold)
        self.constants = ColonyParameters.constants(p)
        self.pheromone = Pheromone("forage_pheromone", (nx, ny))
        self.shared = {"forage": self.pheromone.levels, "forage_ground": self.pheromone.ground}
        self.columns |= {"trail": np.zeros((n_agents, nx, ny)), "ground": np.zeros(n_agents)}
        distance, angle = self.rng.uniform(0, [p.food_distance, 2 * np.pi], (n_agents, 2)).T
        self.agent_positions += distance[:, None] * np.c_[np.cos(angle), np.sin(angle)]
        factors = self.rng.uniform(LEAST_FACTOR, p.max_factor, (n_agents, 2))
        self.rows("food_factor")[:], self.rows("nest_factor")[:] = factors.T

    def check_width(self, n_columns: int) -> None:
        if n_columns > max(len(self.active_agents), 1):
            raise ValueError(
                f"the input has {n_columns} columns and each needs an ant, but there are only "
                f"{len(self.active_agents)}; raise n_agents"
            )

    def rule(self, inputs: Array, ticks: int, sample: int, noise: Array, out: Array) -> None:
        forage = self.shared["forage"].reshape(-1)
        ants = rules.Ants(
            self.agent_positions,
            self.rows("velocity"),
            self.rows("carrying"),
            self.rows("food_factor"),
            self.rows("nest_factor"),
            self.rows("trail").reshape(-1, len(forage)),
            self.rows("ground"),
            forage,
            self.shared["forage_ground"],
        )
        rules.forage(ants, self.constants, inputs, ticks, sample, noise, out)


class AntsParameters(ColonyParameters, SwarmParameters):
    hold: int = ticks_held(300, (100, 1000))


class AntsModel(SwarmModel):
    """A colony whose food lies in the direction of the input."""

    name = "ants"
    Parameters = AntsParameters
    observation = BROAD_KERNELS

    def populate(self) -> list[Population]:
        return [Colony(self, n_agents=self.parameters.n_agents, hold=self.parameters.hold)]

    @property
    def pheromone(self) -> Pheromone:
        """The shared forage pheromone."""
        return self.space.pheromone
