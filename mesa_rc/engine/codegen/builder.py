"""Writing LLVM's intermediate representation (IR) as text.

A `Value` names the result of an instruction, and has the operators of a NumPy array. So the
formulas of `runtime` emit code when they are given values. Anything that changes lives in a
`Memory`, which LLVM later turns into registers, so no phi node is ever written here.
"""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

#: Lines of IR. A list within it is a place that was reserved, and may be filled later.
type Lines = list[Any]

DOUBLE, SINGLE, BIT, WORD, HALF_WORD, POINTER = "double", "float", "i1", "i64", "i32", "ptr"
_SUFFIXES = {DOUBLE: "f64", SINGLE: "f32"}
_ON_REALS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv", "<": "fcmp olt", "<=": "fcmp ole"}
_ON_REALS |= {">": "fcmp ogt", ">=": "fcmp oge", "==": "fcmp oeq", "!=": "fcmp une"}
_ON_INTEGERS = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor", "<<": "shl"}
_ON_INTEGERS |= {">>": "lshr", "<": "icmp slt", "<=": "icmp sle", ">": "icmp sgt", ">=": "icmp sge"}
_ON_INTEGERS |= {"==": "icmp eq", "!=": "icmp ne"}
_UFUNCS = ("floor", "ceil", "rint", "trunc", "copysign")  # which LLVM has by these names


def _operator(symbol: str, reflected: bool = False) -> Callable[[Value, Any], Value]:
    def apply(self: Value, other: Any) -> Value:
        return self.b.binary(symbol, *((other, self) if reflected else (self, other)))

    return apply


class Value:
    """The result of an instruction, or a constant: one element, or a vector with one in each lane.

    It is `hoisted` if it is computed at the kernel's entry, from the context and constants alone.
    Its `opcode` and `operands` let analyses see where it came from.
    """

    def __init__(self, b: Builder, name: str, element: str, is_vector: bool, hoisted: bool) -> None:
        self.b, self.name, self.element, self.is_vector = b, name, element, is_vector
        self.hoisted, self.type = hoisted, b.type_of(element, is_vector)
        self.opcode = ""
        self.operands: tuple[Any, ...] = ()
        #: What a real is known to be at least, unless it is NaN. It spares many a guard.
        self.least = -math.inf

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __and__, __rand__, __or__, __xor__ = map(_operator, "&&|^")
    __lshift__, __rshift__ = _operator("<<"), _operator(">>")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        return self.b.emit("fneg {0}", self)

    def __abs__(self) -> Value:
        return self.b.intrinsic("fabs", self).at_least(0.0)

    def at_least(self, least: float) -> Value:
        self.least = least
        return self

    def __bool__(self) -> bool:
        raise TypeError("a value is known only when the kernel runs; choose with `where`")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Value:
        name = ufunc.__name__
        if name == "sqrt":
            return self.b.intrinsic(name, self).at_least(math.sqrt(max(self.least, 0.0)))
        return self.b.intrinsic(name, *operands) if name in _UFUNCS else NotImplemented

    def __array_function__(self, function: object, types: object, args: Any, _: object) -> Value:
        return self.b.select(*args) if function is np.where else NotImplemented

    def cast(self, opcode: str, element: str) -> Value:
        to = self.b.type_of(element, self.is_vector)
        return self.b.emit(f"{opcode} {{0}} to {to}", self, element=element)

    def as_word(self) -> Value:
        """Convert whole doubles from 0 up to 2⁵² to integers, by the bits of their sum with it."""
        return (self + 2.0**52).cast("bitcast", WORD) & (2**52 - 1)

    def clamped(self, size: Value | int) -> Value:
        """Make doubles safe as indices. Idle and failed lanes may hold anything."""
        value = self.b.emit("freeze {0}", self)
        value = self.b.select(value < size - 1, value, size - 1)
        return self.b.select(value > 0.0, value, 0.0)

    def lane(self, index: Value | int) -> Value:
        return self.b.emit("extractelement {0}, {1}", self, self.b.word(index), is_vector=False)

    def bits(self) -> Value:
        """Pack a vector of conditions into an integer."""
        packed = f"i{self.b.lanes}"
        value = self.b.emit(f"bitcast {{0}} to {packed}", self, element=packed, is_vector=False)
        return value.cast("zext", WORD)

    def any(self) -> Value:
        return self.bits() != 0


class Builder:
    """Collects the instructions of one function.

    `depth` counts the loops around the present place. `size` counts the instructions so far.
    """

    def __init__(self, lanes: int) -> None:
        self.lanes, self.depth, self.size = lanes, 0, 0
        self.entry: Lines = []
        self.lines: Lines = []
        self.declarations: set[str] = set()
        self._flags = ""  # of arithmetic on reals
        self._numbers = itertools.count()
        # Results by their instruction's text, so that nothing is computed twice.
        self._at_entry: dict[str, Value] = {}
        self._in_reach: dict[str, Value] = {}
        self.true, self.false = self.constant(True, BIT), self.constant(False, BIT)

    def type_of(self, element: str, is_vector: bool = True) -> str:
        return f"<{self.lanes} x {element}>" if is_vector else element

    def new_name(self, kind: str = "v") -> str:
        return f"%{kind}{next(self._numbers)}"

    def constant(self, number: float, element: str = DOUBLE, is_vector: bool = True) -> Value:
        if element in _SUFFIXES:
            exact = float(np.float32(number) if element == SINGLE else number)
            text = "0x" + struct.pack(">d", exact).hex()
        else:
            width = 2 ** int(element[1:])
            text = str((int(number) + width // 2) % width - width // 2)
        text = f"splat ({element} {text})" if is_vector else text
        value = Value(self, text, element, is_vector, True)
        value.least = number if element == DOUBLE else value.least
        return self._at_entry.setdefault(element + text, value)

    def word(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else self.constant(number, WORD, False)

    def emit(
        self,
        template: str,
        *operands: Value,
        element: str | None = None,
        is_vector: bool | None = None,
        pure: bool = True,
    ) -> Value:
        """Add an instruction. Its result has the first operand's type, unless another is given.

        One that is `pure` depends on its operands alone, so it is shared and, if they are, hoisted.
        """
        text = template.format(*operands)
        hoisted = pure and all(operand.hoisted for operand in operands)
        known = self._at_entry if hoisted else self._in_reach if pure else {}
        if text not in known:
            is_vector = operands[0].is_vector if is_vector is None else is_vector
            value = Value(self, self.new_name(), element or operands[0].element, is_vector, hoisted)
            value.opcode, value.operands = template.partition(" ")[0], operands
            (self.entry if hoisted else self.lines).append(f"{value.name} = {text}")
            known[text], self.size = value, self.size + 1
        return known[text]

    def do(self, text: str) -> None:
        """Add an instruction that has no result."""
        self.lines.append(text)
        self.size += 1

    def splat(self, value: Value) -> Value:
        """Repeat a single element in every lane."""
        if value.is_vector:
            return value
        first = f"insertelement {self.type_of(value.element)} poison, {{0}}, i32 0"
        spread = f"shufflevector {{0}}, {{0}}, {self.type_of(HALF_WORD)} zeroinitializer"
        return self.emit(spread, self.emit(first, value, is_vector=True))

    def alike(self, *operands: Any, is_vector: bool = False) -> list[Value]:
        """Give numbers the type of the values among them, and make all vectors if any is one."""
        values = [operand for operand in operands if isinstance(operand, Value)]
        is_vector = is_vector or any(value.is_vector for value in values)
        element = values[0].element if values else DOUBLE
        typed = [
            o if isinstance(o, Value) else self.constant(o, element, is_vector) for o in operands
        ]
        return [self.splat(value) for value in typed] if is_vector else typed

    def binary(self, symbol: str, left: Any, right: Any) -> Value:
        left, right = self.alike(left, right)
        for a, other in ((left, right), (right, left)) if symbol in "&|" else ():
            if a is self.true or a is self.false:
                return other if (a is self.true) == (symbol == "&") else a
        opcode = (_ON_REALS if left.element in _SUFFIXES else _ON_INTEGERS)[symbol]
        if right is self.constant(0.0) and (
            (symbol == "<" and left.least >= 0) or (symbol == "==" and left.least > 0)
        ):
            return self.false
        flags = self._flags if opcode in ("fadd", "fsub", "fmul") else ""
        element = BIT if "cmp" in opcode else None
        result = self.emit(f"{opcode}{flags} {{0}}, {{1.name}}", left, right, element=element)
        if opcode == "fadd":
            return result.at_least(left.least + right.least)
        return result.at_least(0.0) if opcode == "fmul" and left is right else result

    def select(self, condition: Value, yes: Any, no: Any) -> Value:
        yes, no = self.alike(yes, no, is_vector=condition.is_vector)
        if condition is self.true or condition is self.false or yes is no:
            return yes if condition is self.true else no
        return self.emit("select {2}, {0}, {1}", yes, no, condition)

    def call(self, function: str, result: str, *operands: Value, **kind: Any) -> Value:
        self.declare(function, result, *(operand.type for operand in operands))
        places = ", ".join(f"{{{k}}}" for k in range(len(operands)))
        return self.emit(f"call {result} @{function}({places})", *operands, **kind)

    def declare(self, function: str, result: str, *parameters: str) -> None:
        self.declarations.add(f"declare {result} @{function}({', '.join(parameters)})")

    def suffix(self, value: Value) -> str:
        """Spell a value's type as the names of LLVM's own functions do."""
        return f"v{self.lanes}" * value.is_vector + _SUFFIXES.get(value.element, value.element)

    def intrinsic(self, name: str, *operands: Any) -> Value:
        """Call one of LLVM's own functions whose operands and result have one type."""
        values = self.alike(*operands)
        return self.call(f"llvm.{name}.{self.suffix(values[0])}", values[0].type, *values)

    def greatest(self, values: Value) -> Value:
        """The greatest of a vector of doubles from 0 up, whose bits are in the same order."""
        bits = values.cast("bitcast", WORD)
        name = f"llvm.vector.reduce.smax.{self.suffix(bits)}"
        return self.call(name, WORD, bits, is_vector=False).cast("bitcast", DOUBLE)

    def offset(self, pointer: Value, index: Value | int, kind: str = DOUBLE) -> Value:
        """Point so many items of a type further on. A vector of indices gives one of pointers."""
        index = self.word(index)
        template = f"getelementptr {kind}, {{0}}, {{1}}"
        return self.emit(template, pointer, index, is_vector=index.is_vector)

    def load(
        self, pointer: Value, element: str = DOUBLE, is_vector: bool = False, fixed: bool = True
    ) -> Value:
        """Read memory. What is `fixed` does not change while the kernel runs, and is safe to read.

        A vector of pointers gathers an element for each lane; all of them must be valid.
        """
        if pointer.is_vector:
            name = (
                f"llvm.masked.gather.v{self.lanes}{_SUFFIXES.get(element, element)}.v{self.lanes}p0"
            )
            rest = self.constant(1, HALF_WORD, False), self.true, self.constant(0, element)
            return self.call(
                name, self.type_of(element), pointer, *rest, element=element, pure=fixed
            )
        template = f"load {self.type_of(element, is_vector)}, {{0}}, align 1"
        return self.emit(template, pointer, element=element, is_vector=is_vector, pure=fixed)

    def store(self, value: Value, pointer: Value, mask: Value | None = None) -> None:
        """Write memory. A vector of pointers scatters, in the lanes of a mask."""
        if mask is None:
            return self.do(f"store {value}, {pointer}, align 4")
        name = f"llvm.masked.scatter.{self.suffix(value)}.v{self.lanes}p0"
        self.declare(name, "void", value.type, pointer.type, HALF_WORD, mask.type)
        return self.do(f"call void @{name}({value}, {pointer}, i32 8, {mask})")

    def discard(self, start: int) -> None:
        """Take back the lines from a position on."""
        self.lines[start:], self._in_reach = [], {}

    def reserve(self) -> Lines:
        """Keep the present place for instructions that are known only later."""
        self.lines.append(place := list[Any]())
        return place

    @contextmanager
    def at(self, place: Lines) -> Iterator[None]:
        """Fill a reserved place."""
        saved, self.lines, self._in_reach = (self.lines, self._in_reach), place, {}
        try:
            yield
        finally:
            self.lines, self._in_reach = saved

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is computed within may not run, so it is not shared with what comes after."""
        saved, self._in_reach = self._in_reach, dict(self._in_reach)
        try:
            yield
        finally:
            self._in_reach = saved

    @contextmanager
    def fusing(self, is_allowed: bool = True) -> Iterator[None]:
        """Let products and sums fuse. A rule's own arithmetic does not, to round as Python's."""
        self._flags = " contract" * is_allowed
        yield
        self._flags = ""

    def _begin(self, label: str) -> None:
        self.lines.append(f"{label[1:]}:")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """Emit ``if condition:`` for a single condition, which all lanes follow."""
        body, end = self.new_name("then"), self.new_name("end")
        self.do(f"br {condition}, label {body}, label {end}")
        self._begin(body)
        with self.scope():
            yield
        self.do(f"br label {end}")
        self._begin(end)

    @contextmanager
    def loop(self) -> Iterator[Callable[[Value], None]]:
        """Emit ``while True:``. The body gets a function that emits ``if not condition: break``."""
        start, end = self.new_name("loop"), self.new_name("end")

        def go_on_if(condition: Value) -> None:
            self.do(f"br {condition}, label {(rest := self.new_name('then'))}, label {end}")
            self._begin(rest)

        self.do(f"br label {start}")
        self._begin(start)
        self.depth += 1
        try:
            with self.scope():
                yield go_on_if
        finally:
            self.depth -= 1
        self.do(f"br label {start}")
        self._begin(end)


def flattened(lines: Lines) -> Iterator[str]:
    for line in lines:
        yield from flattened(line) if isinstance(line, list) else [line]
