"""The memory behind a context."""

from typing import Any

import numpy as np

from mesa_rc.checks import Array, require_memory
from mesa_rc.engine.runtime.cells import MOST_RUNS
from mesa_rc.engine.runtime.context import CONTEXT, SLICES
from mesa_rc.engine.runtime.singles import SIGN
from mesa_rc.engine.runtime.state import PADDING, new_matrix
from mesa_rc.engine.runtime.tree import FAN, LEAF, NODE_SIZE

LIST_ROOM = 1024  # items, beyond one for each agent
_Struct: Any = np.ctypeslib.as_ctypes_type(CONTEXT)


class Workspace:
    """A context `c`, and the arrays whose addresses it holds. Unused ones take no memory."""

    def __init__(self) -> None:
        self.record = np.zeros(1, CONTEXT)
        self.c = _Struct.from_buffer(self.record)  # far quicker to use than NumPy's view of it
        self.c.address = self.address = self.record.ctypes.data
        self.arrays: dict[str, np.ndarray] = {}
        self._sizes: tuple[int, ...] = ()
        self.hold("bounds", np.zeros((3, 2)))
        self.hold("turns", np.zeros(3))
        self.hold("coarse_weights", np.zeros(3, np.int16))

    def hold(self, name: str, array: np.ndarray) -> None:
        """Keep an array alive, and put its address in the context."""
        self.arrays[name] = array
        setattr(self.c, name, array.__array_interface__["data"][0])

    def fit_population(self, state: Array) -> None:
        """Make room for the arrangements of a state."""
        if self.arrays.get("state") is state:
            return
        n_rows, stride = self.c.n_rows, self.c.stride = state.shape
        self.hold("state", state)
        self.hold("all_rows", np.ones(n_rows, bool))
        for name in ("by_cell", "by_leaf", "earlier"):
            self.hold(name, new_matrix(n_rows, stride - 1))
        for name in ("cell_order", "cell_starts", "agent_cells", "leaf_order", "ranking"):
            self.hold(name, np.zeros(SLICES * stride + 2, np.uint32))
        self.hold("nodes", np.zeros((2 * FAN * stride // LEAF, NODE_SIZE)))
        self.c.n_in_tree, self.c.n_ranked = -1, 0
        self.fit_nursery(max(self.c.nursery_room, PADDING))

    def fit_nursery(self, n_children: int) -> None:
        require_memory(8 * n_children * self.c.n_rows, "the columns of so many children")
        old = self.arrays.get("nursery", np.zeros((0, 0)))
        self.hold("nursery", nursery := np.zeros((n_children, self.c.n_rows)))
        nursery[: len(old), : old.shape[1]] = old
        self.c.nursery_room = n_children

    def fit_blocks(self, n_rows: int, stride: int, lanes: int, n_lists: int, singles: bool) -> None:
        """Make room for stepping a block, among up to `stride` agents. Each thread has its own."""
        if self._sizes != (sizes := (n_rows, stride, lanes, n_lists, singles)):
            self._sizes, room = sizes, stride + LIST_ROOM
            self.arrays |= {
                "candidates": np.zeros(stride + 2 * PADDING, np.uint32),
                # A kernel writes whole vectors, past the end of its block.
                "after": new_matrix(n_rows, stride + PADDING - 1),
                "runs": np.zeros(2 * MOST_RUNS, np.int64),
                "marks": np.zeros(stride + PADDING, np.uint64),
                "singles": np.zeros((n_rows + SIGN + 2) * stride * singles, np.float32),
                "own_singles": np.zeros((SIGN + 2) * stride, np.float32),
                "scratch": new_matrix(1, max(n_lists * room * lanes, n_rows * stride)),
            }
            self.claim_blocks()
            self.hold("everyone", np.arange(stride, dtype=np.uint32))
            self.hold("coarse_others", np.zeros(6 * (stride + 2 * PADDING), np.int16))
            self.c.coarse_own = self.c.coarse_others

    def claim_blocks(self) -> None:
        """Point the context, which may be a copy of another, to this workspace's own room."""
        for name in ("after", "runs", "candidates", "marks", "singles", "own_singles", "scratch"):
            self.hold(name, self.arrays[name])
        _, stride, self.c.lanes, _, singles = self._sizes
        self.c.list_room, self.c.address = stride + LIST_ROOM, self.address
        self.c.after_stride = stride + PADDING
        self.c.singles *= singles

    def for_thread(self, spare: "Workspace") -> "Workspace":
        """Make another workspace a copy of this one, with its own room for blocks."""
        spare.fit_blocks(*self._sizes)  # type: ignore[arg-type]
        spare.record[:] = self.record
        spare.claim_blocks()
        return spare
