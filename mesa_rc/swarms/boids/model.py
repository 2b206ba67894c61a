"""The flock, its parameters and its Mesa model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mesa_rc.parameters import parameter
from mesa_rc.swarms.boids.agents import Bird
from mesa_rc.swarms.declaring import ticks_held
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.thesis import ThesisModel, require_within_arena
from mesa_rc.tasks.trial import Trial


class Flock(Population):
    """Birds that start at rest around the centre. The input birds take its columns in turn."""

    def start(self, n: int) -> dict[str, ArrayLike]:
        p = self.model.parameters
        spread = np.minimum(p.start_spread, self.size)
        position = self.center + spread * (self.rng.random((n, 2)) - 0.5)
        n_sensing = np.ceil(round(p.input_ratio * n, 9))
        return {"position": position, "senses_input": self.rng.permutation(n) < n_sensing}

    def channels(self) -> NDArray[np.integer]:
        return self.rows("senses_input").cumsum().astype(int) - 1

    def check_width(self, n_columns: int) -> None:
        if n_columns > 1 and n_columns > (n_sensing := int(self.rows("senses_input").sum())):
            raise ValueError(
                f"the input has {n_columns} columns and each needs a bird, but only {n_sensing} "
                "sense it; raise n_agents or input_ratio"
            )


class BoidsModel(ThesisModel):
    """A flock in which some birds are pushed in the direction of the input.

    Examples
    --------
    >>> model = BoidsModel(n_agents=10, inputs=[0.5] * 5, rng=0)
    >>> model.run_model()
    >>> round(model.agents[0].heading, 1)
    0.5
    """

    name = "boids"
    Agent = Bird
    edges = "flipped"  # Fig. 3.3
    single_precision_sums = True
    used_to_build = ("input_ratio", "start_spread")

    hold = ticks_held(16, (1, 20))
    # Table 4.1
    separation_factor = parameter(0.05, "Weight of separation.", 0, 10, (0, 0.25))
    separation_radius = parameter(20.0, "Range of separation.", 0, 1e6, (0, 100))
    alignment_factor = parameter(0.05, "Weight of alignment.", 0, 10, (0, 0.25))
    alignment_radius = parameter(60.0, "Range of alignment.", 0, 1e6, (0, 200))
    cohesion_factor = parameter(0.015, "Weight of cohesion.", 0, 10, (0, 0.05))
    cohesion_radius = parameter(300.0, "Range of cohesion.", 0, 1e6, (0, 400))
    input_ratio = parameter(0.5, "Share of the birds that sense the input.", 0, 1)
    # Left open by the thesis
    max_speed = parameter(12.0, "A bird's top speed, per tick.", 0.001, 1000, (1, 40))
    start_spread = parameter(
        200.0, "Side of the square in which the birds start.", 0, 1e6, (10, 800)
    )

    @classmethod
    def check_parameters(cls, p: Any) -> None:
        super().check_parameters(p)
        require_within_arena(p, "separation_radius", "alignment_radius", "cohesion_radius")

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, object]:
        return {"hold": trial.hold} if trial.hold else {}

    def populate(self) -> None:
        Flock(self, self.Agent, self.n_agents)
