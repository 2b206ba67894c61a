"""The colony, its parameters and its Mesa model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.parameters import parameter
from mesa_rc.swarms.ants.agents import CAP, CELL, RESOLUTION, Ant
from mesa_rc.swarms.declaring import ticks_held
from mesa_rc.swarms.fields import Field
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.thesis import ThesisModel, require_within_arena

LEAST_FACTOR = 0.05  # Table 4.2


class Colony(Population):
    """Ants that start around a nest at the centre, and are observed early in the hold."""

    def start(self, n: int) -> dict[str, ArrayLike]:
        p = self.model.parameters
        distance, angle = self.rng.uniform(0, [p.food_distance, 2 * np.pi], (n, 2)).T
        position = self.center + distance[:, None] * np.c_[np.cos(angle), np.sin(angle)]
        food, nest = self.rng.uniform(LEAST_FACTOR, p.max_factor, (n, 2)).T
        return {"position": position, "food_factor": food, "nest_factor": nest}

    @property
    def sample_tick(self) -> int:
        return min(int(self.model.parameters.sample_tick), self.hold)

    def check_width(self, n_columns: int) -> None:
        if n_columns > max(self.n, 1):
            raise ValueError(
                f"the input has {n_columns} columns and each needs an ant, but there are only "
                f"{self.n}; raise n_agents"
            )


class AntsModel(ThesisModel):
    """A colony whose food lies in the direction of the input.

    Examples
    --------
    >>> model = AntsModel(n_agents=10, inputs=[0.5], rng=0)
    >>> model.run_model()
    >>> model.pheromone.data.shape
    (240, 160)
    """

    name = "ants"
    Agent = Ant
    edges, travels = "walls", False
    used_to_build = ("max_factor",)
    #: The forage pheromone, which all ants share.
    pheromone = Field(CELL, "forage_evaporation", CAP, RESOLUTION)

    hold = ticks_held(300, (100, 1000))
    # Table 4.2
    max_factor = parameter(
        7.0, "Upper bound of the ants' food and nest factors.", LEAST_FACTOR, 1000, (0.1, 10)
    )
    exploration_factor = parameter(1.0, "Weight of an ant's own trail.", 0, 1000, (0, 5))
    forage_factor = parameter(1.0, "Weight of the shared trail.", 0, 1000, (0, 5))
    # Left open by the thesis
    sample_tick = parameter(
        40,
        "Tick of the hold at which ants are observed; the last, if past it.",
        1,
        100_000,
        (1, 300),
    )
    walking_speed = parameter(1.45, "An ant's speed, per tick.", 0.001, 24, (0.5, 6))
    food_distance = parameter(250.0, "From the nest to the food.", 0, 1e6, (50, 400))
    exploration_deposit = parameter(100.0, "Laid per tick when exploring.", 0, CAP)
    forage_deposit = parameter(24.0, "Laid per tick when carrying.", 0, CAP)
    exploration_evaporation = parameter(
        0.2, "Lost per tick from each cell of an ant's own trail.", 0, CAP, (0, 2)
    )
    forage_evaporation = parameter(
        1.5, "Lost per tick from each cell of the shared trail.", 0, CAP, (0, 10)
    )

    @classmethod
    def check_parameters(cls, p: Any) -> None:
        super().check_parameters(p)
        require_within_arena(p, "food_distance")

    def populate(self) -> None:
        Colony(self, self.Agent, self.n_agents)
