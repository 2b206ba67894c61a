"""Reading a function's bytecode, in one form for all the versions of Python that we know.

Bytecode is there even where the source is not, as in a worker process, and it is what plain Python
runs. Exception handlers are never reached from it: whatever would raise fails a guard instead.
"""

import dis
import functools
import sys
from types import CodeType
from typing import Any, NamedTuple

#: A later Python may give an old instruction a new meaning, so there no rule is compiled.
IS_KNOWN = sys.version_info[:2] <= (3, 14)
RESULT = "return"  # the variable that holds a function's result

_IDLE = {"NOP", "RESUME", "EXTENDED_ARG", "CACHE", "NOT_TAKEN", "COPY_FREE_VARS", "MAKE_CELL"}
_SAME = {"POP_ITER": "POP_TOP", "LOAD_SMALL_INT": "LOAD_CONST", "LOAD_CLOSURE": "LOAD_FAST"}
_SAME |= dict.fromkeys(("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"), "JUMP")
_SAME |= {"LOAD_DEREF": "LOAD_FAST_CHECK", "STORE_DEREF": "STORE_FAST_IN_CELL"}
_READS = ("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_AND_CLEAR")
_WRITES = ("STORE_FAST", "STORE_FAST_IN_CELL", "DELETE_FAST", "LOAD_FAST_AND_CLEAR")
_ENDS = ("JUMP", "RAISE_VARARGS", "RERAISE")


class Instruction(NamedTuple):
    """`value` is the operand; for a jump, the index of its target."""

    name: str
    value: Any
    flags: int
    line: int

    @property
    def is_jump(self) -> bool:
        return "JUMP" in self.name or self.name == "FOR_ITER"


def _simplified(op: dis.Instruction) -> list[tuple[str, Any]]:
    """Split instructions that do two things, and give the rest one name in all versions."""
    name, value = op.opname.replace("_BORROW", ""), op.argval
    match name:
        case "LOAD_FAST_LOAD_FAST" | "STORE_FAST_LOAD_FAST" | "STORE_FAST_STORE_FAST":
            first, _, second = name.partition("FAST_")
            return [(f"{first}FAST", value[0]), (second, value[1])]
        case "RETURN_CONST":
            return [("LOAD_CONST", value), ("STORE_FAST", RESULT), ("JUMP", None)]
        case "RETURN_VALUE":
            return [("STORE_FAST", RESULT), ("JUMP", None)]
        case "BINARY_OP" | "BINARY_SUBSCR":
            return [("BINARY_OP", op.argrepr or "[]")]
        case "COMPARE_OP":
            return [("BINARY_OP", value), *[("TO_BOOL", None)] * op.argrepr.startswith("bool")]
        case "LOAD_GLOBAL" if op.arg and op.arg & 1:  # with the mark for a call
            parts = [("PUSH_NULL", None), (name, value)]
            return parts if sys.version_info < (3, 13) else parts[::-1]
        case "CALL_INTRINSIC_1":
            return [(op.argrepr, None)]
        case "END_FOR":
            return [("POP_TOP", None)] * -dis.stack_effect(op.opcode)
    return [] if name in _IDLE else [(_SAME.get(name, name), value)]


class Bytecode:
    """A function's instructions and their flow. The index after the last stands for its end.

    Attributes
    ----------
    loops : dict
        For the first instruction of each loop, the index after its last.
    live : list of frozenset
        At each index, the variables that may still be read.
    raises : list of bool
        At each index, whether a `raise` follows for certain.
    """

    def __init__(self, code: CodeType) -> None:
        instructions, indices, line = list[Instruction](), {}, code.co_firstlineno
        for op in dis.get_instructions(code):
            indices[op.offset], line = (
                len(instructions),
                (op.positions and op.positions.lineno) or line,
            )
            instructions += [Instruction(*part, op.arg or 0, line) for part in _simplified(op)]
        self.end = indices[None] = len(instructions)  # type: ignore[index]
        self.instructions = [
            op._replace(value=indices[op.value]) if op.is_jump else op for op in instructions
        ]
        self.cells = frozenset(code.co_cellvars)  # inner functions may read them at any time
        self.has_handlers = any(op.name == "PUSH_EXC_INFO" for op in self.instructions)
        reachable = self._reachable()
        self.loops, self.live = self._loops(reachable), self._live(reachable)
        self.raises = [False] * (self.end + 1)
        for i, op in reversed(list(enumerate(self.instructions))):
            goes_on = not op.is_jump and op.name != "YIELD_VALUE"
            self.raises[i] = op.name == "RAISE_VARARGS" or (goes_on and self.raises[i + 1])

    def assigned(self, start: int, stop: int) -> set[str]:
        return {op.value for op in self.instructions[start:stop] if op.name in _WRITES}

    def _successors(self, i: int) -> list[int]:
        op = self.instructions[i]
        return [i + 1] * (op.name not in _ENDS) + [op.value] * op.is_jump

    def _reachable(self) -> list[int]:
        found, unread = {self.end}, [0]
        while unread:
            if (i := unread.pop()) not in found:
                found.add(i)
                unread += self._successors(i)
        return sorted(found)[:-1]

    def _loops(self, reachable: list[int]) -> dict[int, int]:
        ends: dict[int, int] = {}
        for i in reachable:
            op = self.instructions[i]
            if op.name == "FOR_ITER":
                ends[i] = op.value
            elif op.is_jump and op.value <= i:
                ends[op.value] = max(ends.get(op.value, 0), i + 1)
        for start in sorted(ends, reverse=True):  # a loop holds the whole of any that begins in it
            ends[start] = max(end for inner, end in ends.items() if start <= inner < ends[start])
        return ends

    def _live(self, reachable: list[int]) -> list[frozenset[str]]:
        live = [*[self.cells] * self.end, self.cells | {RESULT}]
        has_changed = True
        while has_changed:
            has_changed = False
            for i in reversed(reachable):
                op = self.instructions[i]
                names = self.cells.union(*(live[k] for k in self._successors(i)))
                if op.name in (*_READS, "DELETE_FAST"):
                    names |= {op.value}
                elif op.name in _WRITES:
                    names = self.cells | (names - {op.value})
                has_changed, live[i] = has_changed or names != live[i], names
        return live


@functools.lru_cache(1024)
def _read(code: CodeType, identity: int) -> Bytecode:
    return Bytecode(code)


def bytecode_of(code: CodeType) -> Bytecode:
    return _read(code, id(code))
