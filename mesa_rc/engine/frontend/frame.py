"""One call of a function: what each instruction does to its stack and its variables."""

from __future__ import annotations

import builtins
import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

from mesa_rc.engine.frontend import operations, prelude, reflection
from mesa_rc.engine.frontend.assumptions import MISSING
from mesa_rc.engine.frontend.bytecode import RESULT, Instruction, bytecode_of
from mesa_rc.engine.frontend.flow import Flow
from mesa_rc.engine.frontend.lists import List
from mesa_rc.engine.frontend.translation import MOST_INSTRUCTIONS, DeadEnd, Translation, Unsupported
from mesa_rc.engine.frontend.unions import distributed
from mesa_rc.engine.frontend.values import LOST, UNBOUND, Union
from mesa_rc.engine.frontend.vectors import note_shared

_NULL: Any = object()  # CPython's mark on the stack for a call without `self`
_UNARY: dict[str, Any] = {"UNARY_NEGATIVE": operator.neg, "UNARY_INVERT": operator.invert}
_UNARY |= {"INTRINSIC_UNARY_POSITIVE": operator.pos}
_MOST_NESTED = 4  # calls of one function within itself
_SYNTAX = {
    "MAP": "a dict, or keywords beside *",
    "DICT": "a dict",
    "SET": "a set",
    "FORMAT": "an f-string",
}
_SYNTAX |= {"IMPORT": "an import", "GLOBAL": "an assignment to a global", "MATCH": "`match`"}
_SYNTAX |= {"WITH": "`with`", "SPECIAL": "`with`", "YIELD_FROM": "`yield from`", "DELETE": "`del`"}


class Frame(Flow):
    """One call of a function."""

    def __init__(self, function: Any, variables: dict[str, Any]) -> None:
        super().__init__(function.t, bytecode_of(function.code), variables)
        self.function, self.keywords = function, tuple[str, ...]()
        self.cells = Counter[str]()  # how often a comprehension has replaced each
        self.on_yield: Callable[[Any], None] | None = None

    def result(self) -> Any:
        t: Any = self.t
        mask, place, code = t.mask, t.place, self.function.code
        if t.calls.count(code) >= _MOST_NESTED and code.co_filename != prelude.__file__:
            raise Unsupported(f"{code.co_name} calls itself; write it as a loop")
        t.calls.append(code)
        try:
            self.run(0, self.code.end, self.code.end)
        finally:
            t.calls.pop()
        t.mask, t.place = mask, place
        if not (self.is_reached or self.on_yield):
            raise DeadEnd
        return None if self.on_yield else _bound(t, self.variables[RESULT], "its result")

    def locate(self, instruction: Instruction) -> None:
        if not reflection.is_engines(file := self.function.code.co_filename):
            self.t.place = file, instruction.line
        if self.t.b.size > MOST_INSTRUCTIONS:
            raise Unsupported("the rule is too long, with its calls and short loops written out")

    def variable(self, name: str) -> Any:
        if name in self.function.code.co_freevars:
            return self.function.free_variable(name)
        return self.variables.get(name, UNBOUND)

    def _pop(self, count: int) -> list[Any]:
        start = len(self.stack) - count
        self.stack, popped = self.stack[:start], self.stack[start:]
        return popped

    def _call(self, arguments: list[Any], names: tuple[str, ...] = ()) -> Any:
        """Below its arguments, a call has the function, and `self` or a mark, in either order."""
        function, *arguments = [value for value in self._pop(2) if value is not _NULL] + arguments
        split = len(arguments) - len(names)
        return self.t.call(
            function, *arguments[:split], **dict(zip(names, arguments[split:], strict=True))
        )

    def execute(self, instruction: Instruction) -> None:
        name, value, flags, _ = instruction
        if instruction.is_jump:
            return self._jump(name, value)
        results = (
            self._on_variables(name, value) if "FAST" in name else self._results(name, value, flags)
        )
        self.stack += results
        return None

    def _jump(self, name: str, target: int) -> None:
        condition: Any = True
        if name != "JUMP":
            (condition,) = self._pop(1)
            if name.endswith("NONE"):
                condition = operations.identical(self.t, condition, None)
            if name.endswith(("FALSE", "NOT_NONE")):
                condition = operations.negation(self.t, condition)
        self.branch(operations.truth(self.t, condition), target, self.following)

    def _on_variables(self, name: str, variable: str) -> list[Any]:
        """Give what an instruction on a local variable pushes."""
        code = self.function.code
        if name == "LOAD_FAST_CHECK":
            return [_bound(self.t, self.variable(variable), variable)]
        if name == "LOAD_FAST":  # of a cell, it is only for the closure, which goes by `outer`
            is_cell = variable in code.co_cellvars or variable in code.co_freevars
            value = self.variables.get(variable, UNBOUND)
            return [value if is_cell else _bound(self.t, value, variable)]
        earlier = self.variables.get(variable, UNBOUND)
        hides_cell = (
            name == "LOAD_FAST_AND_CLEAR"
            and variable in code.co_cellvars
            and earlier is not UNBOUND
        )
        if variable in code.co_freevars or hides_cell or name == "DELETE_FAST":
            raise Unsupported(f"{variable} is deleted, or set in both an inner and an outer scope")
        self.cells[variable] += name == "STORE_FAST" and variable in code.co_cellvars
        self.variables[variable] = self._pop(1)[0] if name.startswith("STORE") else UNBOUND
        return [earlier] * (name == "LOAD_FAST_AND_CLEAR")

    def _results(self, name: str, value: Any, flags: int) -> list[Any]:
        """Give what any other instruction pushes, once it has popped its operands."""
        t, pop = self.t, self._pop
        match name:
            case "LOAD_CONST":
                return [value]
            case "LOAD_GLOBAL":
                return [self._global(value)]
            case "LOAD_ATTR":
                return [reflection.attribute(t, self.stack.pop(), value), *[_NULL] * (flags & 1)]
            case "LOAD_SUPER_ATTR":
                return [reflection.inherited(t, *[*pop(3), value]), *[_NULL] * (flags & 1)]
            case "STORE_ATTR":
                new, holder = pop(2)
                reflection.set_attribute(t, holder, value, new)
            case "BINARY_OP":
                return [
                    operations.item(t, *pop(2))
                    if value == "[]"
                    else operations.binary(t, value, *pop(2))
                ]
            case "BINARY_SLICE":
                container, *bounds = pop(3)
                return [operations.item(t, container, slice(*bounds))]
            case "STORE_SUBSCR" | "STORE_SLICE":
                new, container, *key = pop(3 if name == "STORE_SUBSCR" else 4)
                operations.set_item(t, container, slice(*key) if key[1:] else key[0], new)
            case "IS_OP" | "CONTAINS_OP":
                left, right = pop(2)
                found = (operations.identical if name == "IS_OP" else operations.contains)(
                    t, right, left
                )
                return [operations.negation(t, found) if flags else found]
            case "UNARY_NOT" | "TO_BOOL":
                return [
                    (operations.as_bool if name == "TO_BOOL" else operations.negation)(t, *pop(1))
                ]
            case _ if name in _UNARY:
                return [operations.unary(t, _UNARY[name], *pop(1))]
            case "BUILD_TUPLE":
                return [tuple(pop(flags))]
            case "BUILD_SLICE":
                return [slice(*pop(flags))]
            case "BUILD_LIST":
                return [List(t, pop(flags))]
            case "LIST_APPEND" | "LIST_EXTEND":
                (new,) = pop(1)
                items = self.stack[-flags]
                items.append(new) if name == "LIST_APPEND" else t.call(prelude.extend, items, new)
            case "INTRINSIC_LIST_TO_TUPLE":
                return [operations.as_tuple(t, *pop(1))]
            case "UNPACK_SEQUENCE":
                items = operations.unpacked(t, self.stack.pop(), flags)
                return [operations.item(t, items, k) for k in reversed(range(flags))]
            case "POP_TOP":
                pop(1)
            case "COPY":
                return [self.stack[-flags]]
            case "SWAP":
                self.stack[-1], self.stack[-flags] = self.stack[-flags], self.stack[-1]
            case "GET_ITER":
                operations.require_iterable(t, self.stack[-1])  # which stands for its iterator
            case "PUSH_NULL" | "RETURN_GENERATOR" | "LOAD_COMMON_CONSTANT":
                # The last lets Python 3.14 write out any() and all(). This makes it call them.
                return [_NULL if name == "PUSH_NULL" else None]
            case "KW_NAMES":
                self.keywords = self.function.code.co_consts[flags]
            case "CALL" | "CALL_KW":
                names, self.keywords = pop(1)[0] if name == "CALL_KW" else self.keywords, ()
                return [self._call(pop(flags), names)]
            case "CALL_FUNCTION_EX":
                self.stack = self.stack[:-1] if self.stack[-1] is _NULL else self.stack
                arguments = operations.as_tuple(t, *pop(1))
                (function,) = [value for value in pop(2) if value is not _NULL]
                return [distributed(lambda t, given: t.call(function, *given))(t, arguments)]
            case "MAKE_FUNCTION" | "SET_FUNCTION_ATTRIBUTE":
                (made,) = pop(1)
                made = self.function.inner(made, self) if name == "MAKE_FUNCTION" else made
                parts = pop(flags.bit_count())  # the first may be the defaults
                made.defaults = parts[0] if flags & 1 else made.defaults
                return [made]
            case "YIELD_VALUE":
                mask, place, code = t.mask, t.place, self.function.code
                if code.co_name != "<genexpr>" and not reflection.is_engines(code.co_filename):
                    for held in self.variables.values():
                        note_shared(held)
                self.on_yield(*pop(1))  # type: ignore[misc]
                self.has_leaked, t.place = self.has_leaked or t.mask is not mask, place
                return [None]
            case _:
                found = (text for part, text in _SYNTAX.items() if part in name)
                raise Unsupported(f"{next(found, 'this kind of statement')} does not compile")
        return []

    def _global(self, name: str) -> Any:
        read = self.t.assumptions.item
        if (value := read(self.function.real.__globals__, name)) is MISSING:
            value = read(vars(builtins), name)
        if value is MISSING:
            raise Unsupported(f"{name} is not defined")
        return reflection.adopt(self.t, value, name)


def _bound(t: Translation, value: Any, name: str) -> Any:
    """Check that a variable has a value, and leave out the alternative that it has none."""
    alternatives = value.alternatives if isinstance(value, Union) else [(t.b.true, value)]
    for condition, item in alternatives:
        if item is LOST:
            raise Unsupported(
                f"{name} is set in a loop, and is a list or the like or is read by its generator"
            )
        if item is UNBOUND:
            t.guard(condition, f"{name} is read before it is set")
    if not (rest := [pair for pair in alternatives if pair[1] is not UNBOUND]):
        raise DeadEnd
    return (
        value if len(rest) == len(alternatives) else rest[0][1] if len(rest) == 1 else Union(rest)
    )
