"""The functions of Python, `math` and NumPy that compile. docs/rules.md lists them for users.

Each is translated here or stands for a function of the `prelude`.
"""

import enum
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba.extending import is_jitted

from mesa_rc.engine.codegen import elementary
from mesa_rc.engine.frontend import numbers, operations, prelude, reflection, vectors
from mesa_rc.engine.frontend.lists import Range
from mesa_rc.engine.frontend.translation import Translation, Unsupported
from mesa_rc.engine.frontend.unions import apply, choose
from mesa_rc.engine.frontend.values import Number, boolean, is_number, lanes, type_of

#: Functions of C's library by name; their result must be finite.
_LIBM = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2"
_LIBM += " log10 log1p cbrt hypot fmod pow erf erfc"
#: Functions of vectors of doubles that are exact, and never raise.
_EXACT: dict[str, Callable[..., Any]] = {
    "fabs": abs,
    "copysign": np.copysign,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "rint": np.rint,
    "degrees": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
    "sign": lambda x: np.where(x > 0.0, 1.0, np.where(x < 0.0, -1.0, abs(x))),
    "maximum": lambda x, y: np.where((x > y) | (x != x), x, y),
    "minimum": lambda x, y: np.where((x < y) | (x != x), x, y),
    "logical_and": lambda x, y: (x != 0.0) & (y != 0.0),
    "logical_or": lambda x, y: (x != 0.0) | (y != 0.0),
    "logical_not": lambda x: x == 0.0,
}
_IN_NUMPY = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2"}
_IN_NUMPY |= {"asinh": "arcsinh", "acosh": "arccosh", "atanh": "arctanh", "fmod": "", "pow": ""}
#: NumPy's functions that are operators on its own types of number.
_OPERATORS = {np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.power: "**"}
_OPERATORS |= {np.mod: "%", np.floor_divide: "//"}


def _on_numbers(t: Translation, function: Any, name: str, *arguments: Any) -> Any:
    """Apply `math`'s or NumPy's function of this name."""
    if numbers.are_constants(*arguments):
        return numbers.fold(t, function, *arguments)
    kind: type = np.float64 if name == "atanh" and isinstance(function, np.ufunc) else float
    if name != "atanh" or any(numbers.is_boolean(type_of(a)) for a in arguments):  # 1 is its pole
        kind = numbers.result_type(t, function, *arguments)
    values = [lanes(t, argument) for argument in arguments]
    if name == "sqrt":
        t.guard(values[0] < 0.0, "it takes the root of a negative number")
        return Number(np.sqrt(values[0]), kind)
    if name not in _EXACT:
        return numbers.finite(t, elementary.apply(t.kernel, t.mask, name, *values), kind)
    result = _EXACT[name](*values)
    if result.element == "i1":
        return boolean(result, kind)
    return numbers.whole(t, result, kind) if numbers.is_whole(kind) else Number(result, kind)


def _math(function: Any, name: str, t: Translation, *arguments: Any) -> Any:
    if (name == "log" and len(arguments) == 2) or (name == "hypot" and len(arguments) != 2):
        return t.call(prelude.log if name == "log" else prelude.hypot, *arguments)
    return _on_numbers(t, function, name, *arguments)


def _ufunc(function: np.ufunc, name: str, t: Translation, *operands: Any) -> Any:
    if len(operands) != function.nin:
        raise Unsupported(f"a compiled np.{function.__name__} takes only its operands")
    return vectors.elementwise(t, partial(_on_numbers, t, function, name), *operands)


def _as_numpy(t: Translation, number: Any) -> Any:
    kind = type_of(number)
    dtype = (
        np.bool_ if numbers.is_boolean(kind) else np.int64 if numbers.is_whole(kind) else np.float64
    )
    return numbers.convert(t, dtype, number)


def _operator(symbol: str, t: Translation, left: Any, right: Any, /) -> Any:
    return vectors.elementwise(
        t, lambda a, b: numbers.binary(t, symbol, _as_numpy(t, a), b), left, right
    )


def _unary(function: Callable[[Any], Any], t: Translation, value: Any, /) -> Any:
    return vectors.elementwise(t, lambda x: numbers.unary(t, function, _as_numpy(t, x)), value)


def _where(t: Translation, condition: Any, yes: Any, no: Any, /) -> Any:
    if all(map(is_number, (condition, yes, no))):  # NumPy would give an array without axes
        raise Unsupported("np.where needs an array; for numbers, write `a if condition else b`")

    def pick(c: Any, a: Any, b: Any) -> Number:
        kind = numbers.result_type(t, np.maximum, a, b)
        return Number(t.b.select(lanes(t, c) != 0.0, lanes(t, a), lanes(t, b)), kind)

    return vectors.elementwise(t, pick, condition, yes, no)


def _filled(value: Any, t: Translation, shape: Any, dtype: Any = None) -> Any:
    sides = shape if isinstance(shape, tuple) else (shape,)
    if not (sides and all(type(side) is int and side >= 0 for side in sides)):
        raise Unsupported("the size of a compiled array must be a constant, not a parameter")
    items = np.broadcast_to(vectors.elements_of(value), sides)
    return vectors.new_vector(
        t, items, vectors.as_dtype(type_of(value) if dtype is None else dtype)
    )


def _like(value: int, t: Translation, a: Any, dtype: Any = None) -> Any:
    if not isinstance(a, vectors.Vector):
        raise Unsupported("that needs an array")
    return _filled(value, t, a.shape, a.buffer.dtype if dtype is None else dtype)


def _shape(t: Translation, a: Any) -> Any:
    return () if is_number(a) else reflection.attribute(t, vectors.as_vector(t, a), "shape")


def _extreme(is_least: bool, t: Translation, *items: Any, **keywords: Any) -> Any:
    """It takes unions as they are, since a few of them would make very many cases."""
    if not items or keywords.keys() - ({"key"} if items[1:] else {"key", "default"}):
        raise Unsupported("it calls min or max with the wrong arguments")
    if keywords or not items[1:]:
        defaults = (keywords["default"],) if "default" in keywords else ()
        values = items if items[1:] else items[0]
        return t.call(prelude.extreme, values, keywords.get("key"), is_least, defaults)
    best = items[0]
    for item in items[1:]:
        is_better = operations.truth(t, operations.binary(t, "<" if is_least else ">", item, best))
        best = choose(t, is_better, lambda: item, lambda: best)  # noqa: B023
    return best


def _round(t: Translation, *arguments: Any, **keywords: Any) -> Any:
    if not keywords and numbers.are_constants(*arguments):
        return numbers.fold(t, round, *arguments)
    return t.call(prelude.round_, *arguments, **keywords)


def _isinstance(t: Translation, value: Any, classes: Any, /) -> Any:
    for kind in classes if isinstance(classes, tuple) else getattr(classes, "__args__", [classes]):
        if type(kind) not in (type, enum.EnumType) and getattr(kind, "__module__", "") != "numbers":
            raise Unsupported("a compiled isinstance takes ordinary classes")

    def check(kind: type) -> bool:
        return bool(numbers.fold(t, issubclass, kind, classes))

    kind = operations.python_type(t, value)
    return apply(t, check, [kind], {})


def _getattr(t: Translation, holder: Any, name: Any, /) -> Any:
    if not isinstance(name, str):
        raise Unsupported("getattr needs a name")
    return reflection.attribute(t, holder, name)


def _convert(kind: type, t: Translation, value: Any, /) -> Any:
    return (
        numbers.fold(t, kind, value) if isinstance(value, str) else numbers.convert(t, kind, value)
    )


_TRANSLATED: dict[object, Callable[..., Any]] = {
    abs: lambda t, x, /: operations.unary(t, abs, x),
    bool: operations.as_bool,
    len: operations.length,
    range: Range,
    tuple: operations.as_tuple,
    type: operations.python_type,
    isinstance: _isinstance,
    getattr: _getattr,
    np.abs: partial(_unary, abs),
    np.deg2rad: partial(_ufunc, np.deg2rad, "radians"),
    np.rad2deg: partial(_ufunc, np.rad2deg, "degrees"),
    np.negative: partial(_unary, operator.neg),
    np.square: lambda t, x, /: _operator("**", t, x, 2),
    np.where: _where,
    np.shape: _shape,
    np.array: lambda t, a, /, dtype=None: vectors.as_vector(t, a, dtype, copy=True),
    np.copy: lambda t, a, /: vectors.as_vector(t, a, copy=True),
    np.asarray: lambda t, a, /, dtype=None: vectors.as_vector(t, a, dtype),
    np.zeros: partial(_filled, 0.0),
    np.ones: partial(_filled, 1.0),
    np.full: lambda t, shape, fill_value, dtype=None: _filled(fill_value, t, shape, dtype),
    np.zeros_like: partial(_like, 0),
    np.ones_like: partial(_like, 1),
}
_TRANSLATED |= {kind: partial(_convert, kind) for kind in (int, float, *vectors.DTYPES)}
_TRANSLATED |= {function: partial(_operator, symbol) for function, symbol in _OPERATORS.items()}
for _name in [*_LIBM.split(), *_EXACT, "sqrt"]:
    if _function := getattr(math, _name, None):
        _TRANSLATED[_function] = partial(_math, _function, _name)
    if _function := getattr(np, _IN_NUMPY.get(_name, _name), None):
        _TRANSLATED[_function] = partial(_ufunc, _function, _name)

_PRELUDE: dict[object, Callable[..., Any]] = {
    function: getattr(prelude, f"{function.__name__}_")
    for function in (
        all,
        any,
        divmod,
        enumerate,
        filter,
        list,
        map,
        pow,
        reversed,
        sorted,
        sum,
        zip,
    )
}
_PRELUDE |= {
    getattr(np, name): getattr(prelude, f"array_{name}")
    for name in ("all", "any", "max", "mean", "min", "std", "sum", "var")
}
_PRELUDE |= {
    getattr(np, name): getattr(prelude, name)
    for name in ("argmax", "argmin", "clip", "cross", "roll")
}
_PRELUDE |= {np.dot: prelude.matrix_product, np.linalg.norm: prelude.norm, math.dist: prelude.dist}


def find(function: Any) -> Callable[..., Any] | None:
    """Give what translates a call of a library's function: `translate(t, *arguments)`."""
    if function is min or function is max:
        return partial(_extreme, function is min)
    if not callable(function) or type(function).__hash__ is None:
        return None
    if function is round:
        return _round
    if function in _PRELUDE:
        return lambda t, *arguments, **keywords: t.call(_PRELUDE[function], *arguments, **keywords)
    if function in _TRANSLATED:
        return lambda t, *arguments, **keywords: apply(
            t, partial(_TRANSLATED[function], t), arguments, keywords
        )
    return None


def why_not(function: Any) -> str:
    name, holder = getattr(function, "__name__", "that"), getattr(function, "__self__", None)
    if is_jitted(function):  # Numba freezes globals, and has its own types and arithmetic
        return f"{name}() is Numba's; remove its decorator, and it is compiled with the rule"
    if "random" in f"{getattr(function, '__module__', '')}{type(holder).__module__}":
        return f"{name}() ignores the model's seed, so runs do not repeat; use self.random"
    prefix = "np." if getattr(np, name, None) is function else ""
    return f"it calls {prefix}{name}(), which is not among the functions that compile"
