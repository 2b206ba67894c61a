"""The Mesa model of ants and birds together."""

from collections.abc import Mapping
from typing import ClassVar

from mesa.agent import AgentSet
from mesa.experimental.continuous_space import ContinuousSpace

from mesa_rc.parameters import parameter
from mesa_rc.swarms.ants.agents import Ant
from mesa_rc.swarms.ants.model import AntsModel, Colony
from mesa_rc.swarms.boids.agents import Bird
from mesa_rc.swarms.boids.model import BoidsModel, Flock
from mesa_rc.swarms.declaring import ticks_held
from mesa_rc.swarms.model import BROAD_KERNELS, SwarmModel
from mesa_rc.tasks.trial import Trial


class Overlay(ContinuousSpace):
    """Shows Mesa's visualisation both species in one arena. Each moves in its own space."""

    def __init__(self, model: SwarmModel) -> None:
        super().__init__([[0, model.width], [0, model.height]], random=model.random, n_agents=0)
        self.model = model

    @property
    def agents(self) -> AgentSet:
        return AgentSet(self.model.agents, random=self.random)


class CombinedModel(AntsModel, BoidsModel):
    """Ants and birds under one input, without interaction (Eq. 3.7).

    A subclass changes them by naming its own `Ant` or `Bird`.

    Examples
    --------
    >>> model = CombinedModel(n_agents=10, rng=0)
    >>> {species: len(group.agents) for species, group in model.populations.items()}
    {'ant': 8, 'bird': 2}
    """

    name = "combined"
    Agent = hold = edges = None  # type: ignore[assignment]
    Ant: ClassVar[type[Ant]] = Ant
    Bird: ClassVar[type[Bird]] = Bird
    observation = BROAD_KERNELS | {"pool_species": False}
    used_to_build = (*AntsModel.used_to_build, *BoidsModel.used_to_build, "ant_share")  # type: ignore[assignment]

    ant_share = parameter(0.8, "Share of the agents that are ants.", 0, 1)
    bird_hold = ticks_held(16, (1, 20), "the birds'")
    ant_hold = ticks_held(300, (100, 1000), "the ants'")

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, object]:
        return {"bird_hold": trial.hold} if trial.hold else {}

    def populate(self) -> None:
        if self.Agent or self.edges or self.hold:
            raise ValueError(
                f"{self.name} has two species, so it takes Ant, Bird, ant_hold and bird_hold "
                "in place of Agent and hold, and each keeps its own edges"
            )
        n_ants = int(round(self.ant_share * self.n_agents, 9) + 0.5)
        if n_ants:
            Colony(self, self.Ant, n_ants, edges="walls", travels=False, hold_name="ant_hold")
        if n_birds := self.n_agents - n_ants:
            Flock(self, self.Bird, n_birds, edges="flipped", travels=True, hold_name="bird_hold")

    @property
    def space(self) -> Overlay:
        return Overlay(self)
