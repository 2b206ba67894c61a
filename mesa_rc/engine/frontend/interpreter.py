"""The symbolic interpreter: what each instruction does, and how functions are called.

Every call is translated in place, so a kernel is one function with no calls of its own.
"""

from __future__ import annotations

import builtins
import inspect
import operator
from collections import Counter
from collections.abc import Callable
from types import CodeType, FunctionType, GeneratorType
from typing import Any

from mesa_rc.engine.frontend import library, operations, prelude, reflection
from mesa_rc.engine.frontend.assumptions import MISSING
from mesa_rc.engine.frontend.bytecode import RESULT, Instruction, bytecode_of
from mesa_rc.engine.frontend.flow import Flow
from mesa_rc.engine.frontend.lists import List
from mesa_rc.engine.frontend.translation import MOST_INSTRUCTIONS, DeadEnd, Translation, Unsupported
from mesa_rc.engine.frontend.unions import distributed
from mesa_rc.engine.frontend.values import LOST, UNBOUND, Object, Union, described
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


class Function(Object):
    """A Python function: one that exists, or a lambda or the like that the rule makes."""

    description = "a function"

    def __init__(
        self, t: Translation, code: CodeType, real: FunctionType, outer: Frame | None = None
    ) -> None:
        super().__init__(t)
        #: The function that exists, and has the globals; and the frame that made this one.
        self.code, self.real, self.outer = code, real, outer
        self.cells = outer.cells.copy() if outer else Counter()
        self.defaults: tuple[Any, ...] = ()
        self.keyword_defaults: dict[str, Any] = {}

    @classmethod
    def of(cls, t: Translation, real: FunctionType) -> Function:
        read, function = (
            t.assumptions.attribute,
            cls(t, t.assumptions.attribute(real, "__code__"), real),
        )
        function.defaults = read(real, "__defaults__") or ()
        named = read(real, "__kwdefaults__") or {}
        function.keyword_defaults = {name: t.assumptions.item(named, name) for name in named}
        return function

    def free_variable(self, name: str) -> Any:
        if self.outer is None:
            cell = self.real.__closure__[self.code.co_freevars.index(name)]  # type: ignore[index]
            value = self.t.assumptions.attribute(cell, "cell_contents")
            return UNBOUND if value is MISSING else reflection.adopt(self.t, value, name)
        if self.cells[name] != self.outer.cells[name]:
            raise Unsupported(f"a function outlasts the comprehension whose {name} it reads")
        return self.outer.variable(name)

    def call(self, *arguments: Any, **keywords: Any) -> Any:
        frame = Frame(self, self._bind(arguments, keywords))
        return Generator(frame) if self.code.co_flags & inspect.CO_GENERATOR else frame.result()

    def _bind(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        code, n = self.code, self.code.co_argcount
        names, n_named = code.co_varnames, n + code.co_kwonlyargcount
        if code.co_flags & (
            inspect.CO_VARKEYWORDS | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
        ):
            raise Unsupported(f"{code.co_name} takes **keywords, or is async")
        bound = dict(zip(names[:n], arguments, strict=False))
        allowed = set(names[max(len(bound), code.co_posonlyargcount) : n_named])
        fits = keywords.keys() <= allowed
        bound |= keywords
        defaults = (
            dict(zip(names[:n][::-1], self.defaults[::-1], strict=False)) | self.keyword_defaults
        )
        for name in names[:n_named]:
            if name not in bound and name in defaults:
                bound[name] = (
                    defaults[name] if self.outer else reflection.adopt(self.t, defaults[name], name)
                )
        if code.co_flags & inspect.CO_VARARGS:
            bound[names[n_named]], arguments = arguments[n:], ()
        if not fits or len(arguments) > n or not bound.keys() >= set(names[:n_named]):
            raise Unsupported(f"{code.co_name.strip('_')}() does not compile with these arguments")
        return bound


class Generator(Object):
    """A generator expression, or the call of a function that yields. It runs when it is used."""

    description = "a generator"

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame.t)
        self.frame = frame
        if frame.code.has_handlers:  # they would also run when it is left unfinished
            raise Unsupported("a generator with `try` does not compile")

    def python_type(self) -> type:
        return GeneratorType

    def each(self, body: Callable[[Any], None]) -> None:
        if self.frame.on_yield or self.loops != self.t.loops:
            raise Unsupported("a generator is empty once it has been used; make it a list")
        self.frame.on_yield = body
        self.frame.result()


class Frame(Flow):
    """One call of a function."""

    def __init__(self, function: Function, variables: dict[str, Any]) -> None:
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
                made = (
                    Function(t, made, self.function.real, self) if name == "MAKE_FUNCTION" else made
                )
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


class Interpreter(Translation):
    """A translation that can call functions."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.calls: list[CodeType] = []

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(function, Union):
            return distributed(lambda t, one: t.call(one, *arguments, **keywords))(self, function)
        if isinstance(function, Object):
            return function.call(*arguments, **keywords)
        if translate := library.find(function):
            return translate(self, *arguments, **keywords)
        if real := reflection.python_function(function):
            return Function.of(self, real).call(*arguments, **keywords)
        if isinstance(function, type) and reflection.is_named_tuple(function):
            return reflection.named_tuple(self, function, arguments, keywords)
        raise Unsupported(
            library.why_not(function) if callable(function) else f"it calls {described(function)}"
        )
