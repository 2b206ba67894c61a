"""The agents from front to back along x, for `ahead`. Of two abreast, the earlier is ahead."""

import numpy as np

from mesa_rc.compiled import part
from mesa_rc.engine.runtime.context import Record, context_at, indices_at, matrix_at
from mesa_rc.engine.runtime.state import RANK, X


@part
def _sort(p: Record) -> None:
    """An insertion sort, since overtaking is rare."""
    x, ranking = matrix_at(p.state, p)[X], indices_at(p.ranking, p)
    if p.n_ranked != p.n:  # places have come or gone
        kept = 0
        for rank in range(p.n_ranked):
            ranking[kept] = ranking[rank]
            kept += ranking[rank] < p.n
        for rank in range(kept, p.n):
            ranking[rank] = rank
        p.n_ranked = p.n
    for rank in range(1, p.n):
        agent, place = ranking[rank], rank
        while place > 0:
            before = ranking[np.uint64(place - 1)]
            if not (x[agent] > x[before] or (x[agent] == x[before] and agent < before)):
                break
            ranking[place], ranking[place - 1] = before, agent
            place -= 1


def rank(address: int) -> int:
    """Write to the row RANK how many of the others are ahead of each agent."""
    c = context_at(address)
    others = context_at(c.others)
    state, own = matrix_at(c.state, c), indices_at(c.ranking, c)
    _sort(c)
    if others.address == c.address:
        for place in range(c.n):
            state[RANK, own[place]] = place
        return 0
    _sort(others)
    x, theirs, n_ahead = matrix_at(others.state, others)[X], indices_at(others.ranking, others), 0
    for place in range(c.n):
        agent = own[place]
        while n_ahead < others.n:
            lead = x[theirs[n_ahead]] - state[X, agent]
            if not (lead > 0 or (lead == 0 and theirs[n_ahead] < agent)):
                break
            n_ahead += 1
        state[RANK, agent] = n_ahead
    return 0
