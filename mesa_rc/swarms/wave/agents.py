"""The goose."""

from mesa_rc.swarms.agent import SwarmAgent


class Goose(SwarmAgent):
    """A bird that makes for the next one ahead or, if it sees none, steers by the input.

    All geese are alike, and a position and a velocity are all that one has.
    """

    species = "goose"
