"""The Mesa model of ants and birds together."""

from collections.abc import Mapping
from typing import Any

from mesa.agent import AgentSet
from mesa.experimental.continuous_space import ContinuousSpace

from mesa_rc.parameters import parameter
from mesa_rc.swarms.ants.model import Colony, ColonyParameters
from mesa_rc.swarms.boids.model import Flock, FlockParameters
from mesa_rc.swarms.model import BROAD_KERNELS, SwarmModel, SwarmParameters, ticks_held
from mesa_rc.swarms.population import Population
from mesa_rc.tasks.trial import Trial


class CombinedParameters(ColonyParameters, FlockParameters, SwarmParameters):
    ant_share: float = parameter(0.8, "Share of the agents that are ants.", 0, 1)
    bird_hold: int = ticks_held(16, (1, 20), "the birds'")
    ant_hold: int = ticks_held(300, (100, 1000), "the ants'")

    @property
    def n_ants(self) -> int:
        return int(round(self.ant_share * self.n_agents, 9) + 0.5)


class Overlay(ContinuousSpace):
    """Shows Mesa's visualisation both species in one arena. Each moves in its own space."""

    def __init__(self, model: SwarmModel) -> None:
        p = model.parameters
        super().__init__([[0, p.width], [0, p.height]], random=model.random, n_agents=0)
        self.model = model

    @property
    def agents(self) -> AgentSet:
        return AgentSet(self.model.agents, random=self.random)


class CombinedModel(SwarmModel):
    """Ants, then birds (Eq. 3.7), in `populations["ant"]` and `populations["bird"]`."""

    name = "combined"
    Parameters = CombinedParameters
    observation = BROAD_KERNELS | {"pool_species": False}

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, Any]:
        return {"bird_hold": trial.hold} if trial.hold else {}

    def populate(self) -> list[Population]:
        p = self.parameters
        parts = [(Colony, p.n_ants, p.ant_hold), (Flock, p.n_agents - p.n_ants, p.bird_hold)]
        return [kind(self, n_agents=n, hold=hold) for kind, n, hold in parts if n]

    @property
    def space(self) -> Overlay:
        return Overlay(self)
