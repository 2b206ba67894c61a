"""Whether a loop over neighbours depends on the order in which it meets them.

Plain Python meets them in the order of the state. Cells list them in another, and sorting takes
time. A loop that only adds up gives the same in any order, up to rounding, and is spared it.
"""

import functools
from collections.abc import Sequence

from mesa_rc.engine.codegen.builder import Value
from mesa_rc.engine.codegen.kernel import Kernel, Memory, Write


def only_adds_up(kernel: Kernel, writes: Sequence[Write], depth: int) -> bool:
    """Judge the writes of a loop's body, which is within `depth` other loops.

    What outlasts a turn of the loop must be changed only by adding a term to it. Neither a term,
    a mask, nor anything that is local to a turn may depend on such a running total.
    """
    writes = [w for w in writes if w.memory is not kernel.failure and w.memory is not kernel.work]
    totals = {(w.memory, w.place) for w in writes if w.memory.depth <= depth}
    changed = {memory for memory, _ in totals}

    @functools.cache
    def is_free(value: Value) -> bool:
        if value.opcode != "read":
            return value.hoisted or all(map(is_free, value.operands))
        memory, index = value.operands
        if isinstance(index, Value):
            return memory not in changed and is_free(index)
        return (memory, index) not in totals and (memory, None) not in totals

    @functools.cache
    def adds_to(value: Value, memory: Memory, index: int) -> bool:
        match value.opcode, value.operands:
            case "read", (source, place):
                return source is memory and isinstance(place, int) and place == index
            case "select", (yes, no, condition):
                return (
                    is_free(condition)
                    and adds_to(yes, memory, index)
                    and adds_to(no, memory, index)
                )
            case "fadd" | "fsub", (total, term) if is_free(term):
                return adds_to(total, memory, index)
            case "fadd", (term, total):
                return is_free(term) and adds_to(total, memory, index)
        return False

    def is_harmless(write: Write) -> bool:
        if not write.memory.is_read:
            return True
        if write.memory.depth > depth:
            return is_free(write.value) and is_free(write.mask)
        is_total = write.place is not None and adds_to(write.value, write.memory, write.place)
        return is_total and is_free(write.mask)

    try:
        return all(map(is_harmless, writes))
    except RecursionError:  # a very long body
        return False
