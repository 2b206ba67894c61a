"""Swarms of which it is known, by construction, whether they are collective.

The agents stand in a row, a unit apart, and the readout sees the `value` of each.
"""

import math

import numpy as np

from mesa_rc import Column, Field, SwarmAgent, SwarmModel


def recall(rng):
    u = rng.uniform(-1, 1, 300)
    return u, np.roll(u, 4)


class Cell(SwarmAgent):
    """An oscillator with a frequency of its own. Those below change what drives it."""

    value, before, pace, chatter = Column(0.0), Column(0.0), Column(0.0), Column(0.0)

    @staticmethod
    def headings(vx, vy):
        return vy

    def step(self):
        self.value, self.before = self.next_value(), self.value
        self.vy = self.value

    def next_value(self):
        return 1.5 * math.cos(self.pace) * self.value - 0.56 * self.before + self.drive()

    def drive(self):
        return 0.1 * self.input


class Row(SwarmModel):
    Agent = Cell
    n_agents, width, height, edges = 8, 12.0, 11.0, "walls"
    time_step = 0
    observation = {"observe": "raw"}  # noqa: RUF012

    def place(self):
        for k, cell in enumerate(self.agents):
            cell.position, cell.velocity = (k + 1.5, 5.5), (0, 0)
            cell.pace = math.pi * (k + self.rng.random()) / self.n_agents
            cell.chatter = self.rng.random()


class SociableCell(Cell):
    def drive(self):
        return 0.1 * self.input if len(self.neighbors(1.5)) else 0.0


class Sociable(Row):
    """Each listens only while it has company."""

    Agent = SociableCell


class AnchoredCell(Cell):
    def next_value(self):
        if self.index == 0:
            return 0.0
        change = 0.1 * self.input
        for other in self.neighbors(20.0):
            if other.x < 2:
                change += self.pace / 1.8 * (other.value - self.value)
        return self.value + change


class Anchored(Row):
    """Filters that are damped against one inert neighbour."""

    Agent = AnchoredCell


class GossipCell(Cell):
    def drive(self):
        near = self.neighbors(1.5)
        self.chatter = (997 * self.chatter + self.input + self.pace) % 1
        return 0.1 * (self.input + near.mean("chatter") - 0.5) if len(near) else 0.0


class Gossip(Row):
    """As `Sociable`, but neighbours also pass on noise, which any change of the input redraws.

    So it differs from its undriven control on every seed, and by chance alone.
    """

    Agent = GossipCell


class ScentedCell(Cell):
    def drive(self):
        self.model.scent.add(1.0)
        is_marked = self.model.scent.at(self.x - 1, self.y) > 0
        return 0.1 * self.input if is_marked else 0.0


class Scented(Row):
    """Each listens only while it smells its neighbour."""

    Agent = ScentedCell
    scent = Field(cell=1.0, evaporation=0.5, cap=10)


class DiaristCell(SociableCell):
    def step(self):
        diary = self.model.diary
        self.before = (entry := diary.at(self.x, self.y)) - 5
        diary.add(5 + self.value - entry)
        super().step()


class Diarists(Row):
    """As `Sociable`, but each keeps its last value on a shared field, where no other reads."""

    Agent = DiaristCell
    diary = Field(cell=1.0)

    def place(self):
        super().place()
        self.diary.data = 5.0


class NeedyCell(Cell):
    def drive(self):
        return 0.1 * self.input * self.neighbors(1.5).nearest().distance


class Needy(Row):
    """Neighbours are scenery, and the rule breaks without them."""

    Agent = NeedyCell


class Link(Cell):
    def next_value(self):
        return 0.1 * self.input if self.index == 0 else self.heard()

    def heard(self):
        heard = 0.0
        for other in self.neighbors(1.5):
            if other.dx < 0:
                heard = other.value
        return heard


class Chain(Row):
    """Each copies the one before."""

    Agent = Link


class TrailLink(Link):
    def heard(self):
        return self.model.trail.at(self.x - 1, self.y) - 1

    def step(self):
        super().step()
        self.model.trail.add(1 + self.value - self.model.trail.at(self.x, self.y))


class Trail(Row):
    """That chain, through a field."""

    Agent = TrailLink
    trail = Field(cell=1.0, evaporation=0.0, cap=10)


class BoardLink(Link):
    def heard(self):
        return self.model.board[self.index - 1]


class Board(Row):
    """That chain, through an array that the model's `step` fills."""

    Agent = BoardLink

    def place(self):
        super().place()
        self.board = np.zeros(self.n_agents)

    def step(self):
        super().step()
        self.board[: len(self.agents)] = self.agents.get("value")


class SociableBoardLink(BoardLink):
    def heard(self):
        return super().heard() if len(self.neighbors(1.5)) else 0.0


class SociableBoard(Board):
    """The same, but only in company, so that one control does change the score."""

    Agent = SociableBoardLink


class WritingLink(BoardLink):
    def advance(self):
        self.model.board[self.index] = self.value


class Written(Row):
    """That chain, through a list on which the rule itself writes."""

    Agent = WritingLink

    def place(self):
        super().place()
        self.board = [0.0] * self.n_agents


class PryingLink(Link):
    def heard(self):
        return self.model.agents[self.index - 1].before


class Prying(Row):
    """That chain, through Mesa's list of agents."""

    Agent = PryingLink


#: Whether each is collective; None where the controls cannot tell.
TRUTHS = dict.fromkeys([Row, Sociable, Anchored, Gossip, Scented, Diarists, Needy], False)
TRUTHS |= dict.fromkeys([Chain, Trail], True)
TRUTHS |= dict.fromkeys([Board, SociableBoard, Written, Prying])
