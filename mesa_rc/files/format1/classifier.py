"""A `ReservoirClassifier` of format 1."""

from mesa_rc.checks import State
from mesa_rc.files.format1 import transformer
from mesa_rc.readout.ridge import Readout


def upgrade(old: State) -> State:
    state = transformer.upgrade(old)
    if state["learned"]:
        state["learned"] |= {
            "classes": old["classes_"],
            "scorer": Readout(old["weights_"]),
            "penalty": old["penalty_"],
            "from_table": old["from_table_"],
            "n_summaries": 3,
        }
    return state
