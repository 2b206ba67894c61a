"""Translating something once for each of several cases, such as the alternatives of a union."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Concatenate

from mesa_rc.engine.codegen.builder import Value
from mesa_rc.engine.frontend.translation import DeadEnd, Translation, Unsupported
from mesa_rc.engine.frontend.values import Object, Union
from mesa_rc.engine.frontend.variables import merge


def branch(t: Translation, paths: Iterable[tuple[Value | bool, Callable[[], Any]]]) -> Any:
    """Translate each path for the lanes of its condition, and merge the results."""
    mask, results = t.mask, []
    try:
        for condition, path in paths:
            if condition is not False:
                t.mask = mask if condition is True else mask & condition
                with_lanes = t.b.true if condition is True else condition
                try:
                    results.append((with_lanes, path()))
                except DeadEnd:
                    continue
    finally:
        t.mask = mask
    if not results:
        raise DeadEnd
    return merge(t, results)


def choose(
    t: Translation, condition: Value | bool, yes: Callable[[], Any], no: Callable[[], Any]
) -> Any:
    otherwise = ~condition if isinstance(condition, Value) else not condition
    return branch(t, [(condition, yes), (otherwise, no)])


def distributed[**P](
    operation: Callable[Concatenate[Translation, P], Any],
) -> Callable[Concatenate[Translation, P], Any]:
    """Make an operation take unions, by applying it to each of their alternatives."""

    @functools.wraps(operation)
    def on_each(t: Translation, *operands: Any) -> Any:
        k = next((k for k, operand in enumerate(operands) if isinstance(operand, Union)), None)
        if k is None:
            return operation(t, *operands)  # type: ignore[call-arg]
        before, after, paths = operands[:k], operands[k + 1 :], operands[k].alternatives
        return branch(t, [(c, functools.partial(on_each, t, *before, v, *after)) for c, v in paths])

    return on_each  # type: ignore[return-value]


class Builtin(Object):
    """A function that the engine translates itself. It is given no unions."""

    description = "a function"

    def __init__(self, t: Translation, function: Callable[..., Any]) -> None:
        super().__init__(t)
        self.function = function

    def call(self, *arguments: Any, **keywords: Any) -> Any:
        return apply(self.t, self.function, arguments, keywords)


def apply(
    t: Translation, function: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    """Call a function of ours with a rule's arguments, once for each alternative of a union."""

    @distributed
    def checked(t: Translation, *values: Any) -> Any:
        named = dict(zip(keywords, values[len(arguments) :], strict=True))
        try:
            return function(*values[: len(arguments)], **named)
        except TypeError as error:
            if error.__traceback__.tb_next:  # type: ignore[union-attr]
                raise  # it is not the call that failed
            raise Unsupported("a compiled rule cannot call that with these arguments") from None

    return checked(t, *arguments, *keywords.values())
