"""The names that a function's bytecode uses."""

import dis
import functools
from types import CodeType


@functools.lru_cache(4096)
def operands(code: CodeType, *endings: str) -> tuple[str, ...]:
    """Give the operands of the instructions whose names end so, also in the functions within."""
    own = [argument for name, argument in _instructions(code) if name.endswith(endings)]
    inner = [operands(c, *endings) for c in code.co_consts if isinstance(c, CodeType)]
    return sum(inner, tuple(own))


@functools.lru_cache(1024)
def _instructions(code: CodeType) -> list[tuple[str, str]]:
    return [(i.opname, i.argval) for i in dis.get_instructions(code) if i.opcode in dis.hasname]
