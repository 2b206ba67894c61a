"""The prey's parameters, their population and its Mesa model."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.parameters import parameter
from mesa_rc.swarms.model import SwarmModel, SwarmParameters, agent_count, ticks_held
from mesa_rc.swarms.population import OpenPlane, Population
from mesa_rc.swarms.predator import rules
from mesa_rc.swarms.predator.agents import Prey
from mesa_rc.swarms.track import Tracks
from mesa_rc.tasks import lorenz
from mesa_rc.tasks.trial import Trial

START_DENSITY = 4.0  # agents for each unit of area
N_FRAMES, TICKS_APART, SETTLING_FRAMES = 40, 20, 10  # of the warm-up


class PredatorParameters(SwarmParameters):
    """The published values are in models/predator-published.toml."""

    n_agents: int = agent_count(200)
    hold: int = ticks_held(1, (1, 20))
    separation_factor: float = parameter(0.15, "Weight of repulsion.", 0, 1e6, (0, 3))
    separation_radius: float = parameter(4.0, "Range of repulsion.", 0, 1e6, (0, 6))
    alignment_factor: float = parameter(0.01, "Weight of alignment.", 0, 1e6, (0, 1))
    alignment_radius: float = parameter(1.0, "Range of alignment.", 0, 1e6, (0, 4))
    homing_factor: float = parameter(6.0, "Weight of the pull to the origin.", 0, 1e6, (0, 20))
    friction: float = parameter(2.0, "Force for each unit of excess speed.", 0, 1e6, (0, 4))
    cruise_speed: float = parameter(
        0.0, "The speed that friction restores; at 0 it is a linear drag.", 0, 1e6, (0, 10)
    )
    predator_factor: float = parameter(22.0, "Weight of flight.", 0, 1e6, (0, 200))
    predator_radius: float = parameter(2.0, "Range of the predator.", 0, 1e6, (0, 10))
    input_gain: float = parameter(1.0, "The predator's position over the input.", 0, 1e6, (0.1, 4))


class Shoal(OpenPlane):
    """Prey on an open plane, which start around their home at the origin."""

    agent_class = Prey
    travels = False

    def __init__(self, model: SwarmModel, *, n_agents: int, hold: int) -> None:
        super().__init__(model, n_agents=n_agents, hold=hold)
        self.constants = PredatorParameters.constants(model.parameters)
        side = np.sqrt(n_agents / START_DENSITY)
        self.agent_positions[:] = self.rng.uniform(-side / 2, side / 2, (n_agents, 2))
        self.rows("velocity")[:] = self.rng.standard_normal((n_agents, 2))

    def rule(self, inputs: Array, ticks: int, sample: int, noise: Array, out: Array) -> None:
        position, velocity = self.agent_positions, self.rows("velocity")
        rules.flee(position, velocity, self.constants, inputs, ticks, sample, noise, out)


class PredatorModel(SwarmModel):
    """Prey that flee from a predator, whose position (x, y) is the input."""

    name = "predator"
    Parameters = PredatorParameters
    default_task = "lorenz"
    observation: ClassVar[Mapping[str, Any]] = {
        "observe": "spatial",
        "kernel_scale": 0.3,
        "kernel_unit": "absolute",
    }

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, Any]:
        return {"hold": trial.hold} if trial.hold else {}

    def populate(self) -> list[Population]:
        return [Shoal(self, n_agents=self.parameters.n_agents, hold=self.parameters.hold)]

    def warm_up(self, rng: np.random.Generator) -> Tracks:
        """Frames of single ticks under a Lorenz predator, as published."""
        path = lorenz.positions(
            (SETTLING_FRAMES + N_FRAMES) * TICKS_APART, int(rng.integers(2**32))
        )
        twin = self.twin().space
        frames = [
            np.array(twin.move(u, 1, 1)[:4])[:, -1].copy() for u in path.reshape(-1, TICKS_APART, 2)
        ]
        return {"prey": twin._track(*np.stack(frames[SETTLING_FRAMES:], axis=1))}

    @property
    def predators(self) -> Array:
        """The (predators, 2) positions that the present input stands for."""
        u, p = np.array(self.input, float, ndmin=1), self.space.constants
        return np.array([rules.place_predator(u, k, p) for k in range((len(u) + 1) // 2)])
