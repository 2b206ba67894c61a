"""The symbolic interpreter: how functions are called. `frame.py` runs their instructions.

Every call is translated in place, so a kernel is one function with no calls of its own.
"""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable
from types import CodeType, FunctionType, GeneratorType
from typing import Any

from mesa_rc.engine.frontend import library, reflection
from mesa_rc.engine.frontend.assumptions import MISSING
from mesa_rc.engine.frontend.frame import Frame
from mesa_rc.engine.frontend.translation import Translation, Unsupported
from mesa_rc.engine.frontend.unions import distributed
from mesa_rc.engine.frontend.values import UNBOUND, Object, Union, described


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
        self.defaults: tuple[Any, ...] = ()  # if the rule made it

    def inner(self, code: CodeType, frame: Frame) -> Function:
        return Function(self.t, code, self.real, frame)

    def _default(self, name: str, place: int) -> Any:
        """Give a parameter's default, or MISSING. The last positional one has the place -1."""
        t, read = self.t, self.t.assumptions.attribute
        if place < 0:
            defaults = self.defaults if self.outer else read(self.real, "__defaults__") or ()
            value = defaults[place] if -place <= len(defaults) else MISSING
        else:
            named = None if self.outer else read(self.real, "__kwdefaults__")
            value = MISSING if named is None else t.assumptions.item(named, name)
        return value if self.outer else reflection.adopt(t, value, name)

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
        for place, name in enumerate(names[:n_named], -n):
            if name not in bound and (value := self._default(name, place)) is not MISSING:
                bound[name] = value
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
            code = self.assumptions.attribute(real, "__code__")
            return Function(self, code, real).call(*arguments, **keywords)
        if isinstance(function, type) and reflection.is_named_tuple(function):
            return reflection.named_tuple(self, function, arguments, keywords)
        raise Unsupported(
            library.why_not(function) if callable(function) else f"it calls {described(function)}"
        )
