"""Births and deaths, which take effect when a tick ends.

`spawn` writes a child's rows to the *nursery*, and `remove` sets the row DYING. A child's INDEX
there is its parent's, plus `PLACES` for each earlier stage. Children join in that order, so that a
run does not depend on the order in which blocks of agents happened to step.
"""

import numpy as np

from mesa_rc.compiled import part
from mesa_rc.engine.runtime.context import Record, array_at, context_at, field_of, matrix_at
from mesa_rc.engine.runtime.fields import layers_of
from mesa_rc.engine.runtime.state import CHANNEL, DYING, ID, INDEX, PLACES


@part
def _fill_place(c: Record, place: int) -> None:
    """Let the last agent take a place, with its layers of the private fields."""
    state, last = matrix_at(c.state, c), c.n - 1
    for row in range(c.n_rows):
        state[row, place] = state[row, last]
    state[INDEX, place], state[DYING, last] = place, 0.0
    for k in range(c.n_fields):
        if field_of(c, k).private:
            levels, ground = layers_of(c, field_of(c, k))
            for cell in range(levels.shape[1]):
                levels[place, cell] = levels[last, cell]
                levels[last, cell] = 0.0
            ground[place] = ground[last]
            ground[last] = 0.0
    c.n = last


@part
def _copy_twins_layer(c: Record, f: Record, first: int) -> None:
    """Among undriven neighbours, let the children from `first` on sense the twin's field."""
    twin, (levels, ground) = context_at(f.partner), layers_of(c, f)
    shared_levels, shared_ground = layers_of(twin, field_of(twin, f.number))
    for a in range(first, c.n):
        ground[a] = shared_ground[0]
        for cell in range(levels.shape[1]):
            levels[a, cell] = shared_levels[0, cell]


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
    first, c.n, c.next_id, c.n_born = c.n, c.n + c.n_born, c.next_id + c.n_born, 0
    for k in range(c.n_fields):
        if field_of(c, k).partner and field_of(c, k).private:
            _copy_twins_layer(c, field_of(c, k), first)
    return 0
