"""Format 1, which held the attributes of every object, private ones too.

Each model has a module here, whose `upgrade` turns its attributes into its state in format 2.
"""

import pkgutil

from mesa_rc.checks import Snapshot, State

#: The tags of the private objects. Each is read as a dict of its attributes.
PARTS = {"driver", "guarded ridge", "guard", "moments", "ridge solution"}
PARTS |= {"history", "timeline", "forecast pipeline", "forecast branch", "season", "smoother"}
PARTS |= {"agent view", "sensor view", "kde parameters"}
#: The keys of snapshots that have another name since.
KEYS = {
    "ant/ground": "ant/trail_ground",
    "ant/forage": "ant/pheromone",
    "ant/forage_ground": "ant/pheromone_ground",
}


def snapshot(arrays: Snapshot) -> Snapshot:
    """Give a reservoir's state under today's keys."""
    return {KEYS.get(key, key): array for key, array in arrays.items()}


def upgrade(tag: str, attributes: State) -> State:
    """Give the state of a model, by its tag. A `Readout`'s attributes are its state."""
    if tag == "readout":
        return attributes
    state: State = pkgutil.resolve_name(f"{__name__}.{tag.split()[0]}:upgrade")(attributes)
    return state
