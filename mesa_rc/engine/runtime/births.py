"""Births and deaths, which take effect when a tick ends.

`spawn` writes a child's rows to the *nursery*, and `remove` sets the row DYING. A child's INDEX
there is its parent's, plus `PLACES` for each earlier stage. Children join in that order, so that a
run does not depend on the order in which blocks of agents happened to step.
"""

import numpy as np

from mesa_rc.compiled import part
from mesa_rc.engine.runtime.context import FIELD, Record, array_at, context_at, matrix_at
from mesa_rc.engine.runtime.state import CHANNEL, DYING, ID, INDEX, PLACES


@part
def _fill_place(c: Record, place: int) -> None:
    """Let the last agent take a place, with its layers of the private fields."""
    state, last = matrix_at(c.state, c), c.n - 1
    for row in range(c.n_rows):
        state[row, place] = state[row, last]
    state[INDEX, place], state[DYING, last] = place, 0.0
    fields = array_at(c.fields, (c.n_fields,), FIELD)
    for k in range(c.n_fields):
        f = fields[k]
        if f.private:
            for address, size in ((f.levels, f.nx * f.ny), (f.ground, 1)):
                layers = array_at(address, (c.n, size), np.float64)
                for cell in range(size):
                    layers[place, cell] = layers[last, cell]
                    layers[last, cell] = 0.0
    c.n = last


def turn_over(address: int) -> int:
    """Remove the dying, and add the nursery's children, for whom there must be room."""
    c = context_at(address)
    state, n_parents, n_dying = matrix_at(c.state, c), c.n, 0
    dying = state[DYING]
    for a in range(c.n):
        n_dying += dying[a] != 0
    c.has_turned_over |= n_dying + c.n_born > 0
    for a in range(c.n - 1 if n_dying else -1, -1, -1):
        if dying[a]:
            _fill_place(c, a)
    if not c.n_born:
        return 0
    nursery = array_at(c.nursery, (c.n_born, c.n_rows), np.float64)
    # A counting sort, by stage and then by parent.
    places = array_at(c.scratch, (3 * n_parents + 1,), np.uint32)
    for key in range(len(places)):
        places[key] = 0
    for child in range(c.n_born):
        stage, parent = divmod(int(nursery[child, INDEX]), PLACES)
        nursery[child, INDEX] = key = stage * n_parents + parent
        places[key + 1] += 1
    for key in range(1, len(places)):
        places[key] += places[key - 1]
    for child in range(c.n_born):
        key = int(nursery[child, INDEX])
        rank = np.int64(places[key])
        places[key] += 1
        a = c.n + rank
        for row in range(c.n_rows):
            state[row, a] = nursery[child, row]
        state[INDEX, a], state[ID, a] = a, c.next_id + rank
        state[CHANNEL, a] = (c.next_id + rank - 1) % c.n_columns
    c.n, c.next_id, c.n_born = c.n + c.n_born, c.next_id + c.n_born, 0
    return 0
