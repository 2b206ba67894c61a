"""What each attribute means in a compiled rule. The plain classes of the same roles define it."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.errors import TypingError
from numba.core.registry import cpu_target

from mesa_rc.swarms.engine import primitives
from mesa_rc.swarms.engine.code import CONSTANTS, MISSING, definitions, own_function
from mesa_rc.swarms.engine.draws import Draws
from mesa_rc.swarms.engine.edges import TORUS
from mesa_rc.swarms.engine.memory import (
    DOUBLES,
    F64,
    I64,
    SINGLES,
    Builder,
    Target,
    Values,
    column_at,
    entry_of,
    own_columns_of,
    view_of,
)
from mesa_rc.swarms.engine.neighbors import Neighborhood
from mesa_rc.swarms.engine.rewriting import Translator
from mesa_rc.swarms.engine.shared import Formula, models_number
from mesa_rc.swarms.engine.state import ID, Slot
from mesa_rc.swarms.engine.sums import WAY
from mesa_rc.swarms.engine.views import Member, Method, View, pack

if TYPE_CHECKING:
    from mesa_rc.swarms.engine.plan import Plan

type Emit = Callable[[Builder, ir.Value], ir.Value]


class Program:
    """One stage of a plan, on its way through Numba."""

    def __init__(self, plan: "Plan", stage: int) -> None:
        self.plan, self.digest, self.n_given = plan, f"{plan.digest}{stage}", plan.n_given
        self.layout = plan.layout | {"unique_id": Slot(ID, None, int)}
        numbers = [name for name, slot in self.layout.items() if slot.size is None]
        #: What `neighbors` adds up as it goes.
        self.summed = sorted(plan.codes[stage].strings & {*WAY, "distance", *numbers})
        self.lanes = SINGLES if plan.single else DOUBLES
        #: For each shared radius, the places in the frame of its limit, its count and its sums.
        self.sites: dict[Formula, range] = {}
        self.frame_size = self.n_given + 1
        self.translator = Translator(self.digest)
        self._random = primitives.random_for(stage)
        self._fields = [primitives.field_methods(*f, plan.edges) for f in plan.fields.values()]

    def site(self, radius: Formula) -> range:
        if radius not in self.sites:
            self.sites[radius] = range(self.frame_size, self.frame_size + 2 + len(self.summed))
            self.frame_size = self.sites[radius].stop
        return self.sites[radius]

    def call(self, function: Any, owner: type | None, *given: types.Type) -> Member:
        """Type a call of a Python function. The result's `emit` takes the list of arguments."""
        callee = numba.typeof(self.translator.jit(function, owner))
        signature = callee.get_call_type(cpu_target.typing_context, given, {})

        def emit(context: Target, builder: Builder, args: Values) -> ir.Value:
            triples = zip(args, given, signature.args, strict=True)
            values = [context.cast(builder, *triple) for triple in triples]
            return context.get_function(callee, signature)(builder, values)

        return Member(signature.return_type, emit)

    def member(self, view: View, name: str) -> Member:
        """Say what ``view.name`` is."""
        member: Member = getattr(self, f"_of_{view.role}")(view, name)
        return member

    def setter(self, view: View, name: str, value: types.Type) -> Callable[..., ir.Value]:
        """Say what ``view.name = value`` does."""
        if view.role != "agent":
            self.refuse(f"it changes the {view.role}, and a compiled rule changes only its agent")
        kind = self.plan.kinds[view.number]
        if name in self.plan.layout:
            return self.call(primitives.setter_for(self.layout[name]), None, view, value).emit
        if isinstance(found := _definition(kind, name), property) and found.fset:
            return self.call(found.fset, kind, view, value).emit
        self._unknown(kind, name, self.layout)

    def refuse(self, reason: str) -> NoReturn:
        self.translator.reason = reason
        raise TypingError(reason)

    def _of_agent(self, view: View, name: str) -> Member:
        if (slot := self.layout.get(name)) and slot.size is None:
            return _number(
                slot.type, lambda b, me: b.load(own_columns_of(b, me, self.n_given, slot.row))
            )
        if slot:
            return _array(np.dtype(float), partial(_own_vector, self.n_given, slot), readonly=False)
        if found := self._of_class(view, [self.plan.kinds[view.number]], name):
            return found
        if name == "ahead" and self.plan.edges >= TORUS:
            self.refuse("ahead() needs an arena whose edges do not join")
        if name in ("neighbors", "ahead"):
            return self._method(view, getattr(primitives, name))
        if name == "input":
            return self._property(view, primitives.own_input)
        if name in ("model", "random"):
            return _view(View(self, name))
        return self._field(self.plan.kinds[view.number], name) or self._unknown(
            self.plan.kinds[view.number], name, self.layout
        )

    def _of_neighbor(self, view: View, name: str) -> Member:
        if name in WAY:
            return _number(float, lambda b, other: b.extract_value(other, 3 + WAY.index(name)))
        if name == "distance":
            return _number(float, _distance)
        if name == "model":
            return _view(View(self, name))
        if (slot := self.layout.get(name)) and slot.size is None:
            return _number(slot.type, partial(_read_other, slot.row))
        if slot:
            return _array(np.dtype(float), partial(_other_vector, slot))
        kinds = self.plan.kinds
        return self._of_class(view, kinds, name) or self._unknown(kinds[0], name, self.layout)

    def _of_neighborhood(self, view: View, name: str) -> Member:
        if name in ("sum", "mean"):
            return self._method(view, primitives.total if name == "sum" else primitives.mean)
        return self._of_class(view, [Neighborhood], name) or self._unknown(Neighborhood, name, [])

    def _of_random(self, view: View, name: str) -> Member:
        if name == "random":
            return self._method(view, self._random)
        return self._of_class(view, [Draws], name) or self._unknown(Draws, name, [])

    def _of_field(self, view: View, name: str) -> Member:
        if name not in self._fields[view.number]:
            self.refuse(f"a compiled rule can use a field's at, add and clear, but not its {name}")
        return self._method(view, self._fields[view.number][name])

    def _of_model(self, view: View, name: str) -> Member:
        plan, kind = self.plan, self.plan.model_class
        if name == "tick":
            return Member(types.int64, lambda _, builder, model: entry_of(builder, model, "tick"))
        if name == "input" and plan.one_column:
            return self._property(view, primitives.first_input)
        if name in ("input", "input_row"):
            return _array(np.dtype(float), _input_row)
        if name in plan.given:
            place = self.n_given - len(plan.given) + list(plan.given).index(name)
            if isinstance(form := plan.given[name], type):
                return _number(form, partial(models_number, place))
            return _array(form[0], partial(_given_array, place, *form), len(form[1]))
        if name in plan.constants:
            return self._constant(name, plan.constants[name])
        found = self._field(kind, name) or self._of_class(view, [kind], name)
        return found or self._unknown(kind, name, kind.Parameters.declared())

    def _of_class(self, view: View, kinds: Sequence[type], name: str) -> Member | None:
        """Find a method, a property or a constant."""
        found = _definition(kinds[0], name)
        if view.role in ("agent", "neighbor") and name in self.plan.loose:
            self.refuse(f"{name} is an ordinary attribute of an agent; declare it as a Column")
        if any(_definition(kind, name) is not found for kind in kinds):
            self.refuse(f"a neighbour's {name} depends on its class; declare it as a Column")
        if isinstance(found, property):
            return self._property(view, found.fget, kinds[0])
        if isinstance(found, staticmethod):
            return self._constant(
                name, self.translator.jit(cast(Any, own_function(found.__func__)))
            )
        if function := own_function(found):
            return self._method(view, self.translator.jit(function, kinds[0]))
        return self._constant(name, found) if isinstance(found, CONSTANTS) else None

    def _field(self, owner: type, name: str) -> Member | None:
        if name in self.plan.fields and hasattr(owner, name):
            return _view(View(self, "field", list(self.plan.fields).index(name)))
        return None

    def _method(self, view: View, function: Any) -> Member:
        if not hasattr(function, "py_func") and (plain := own_function(function)):
            function = self.translator.jit(plain)
        method = Method(cpu_target.typing_context.resolve_value_type(function), view)
        return Member(method, lambda context, builder, this: this)

    def _property(self, view: View, function: Any, owner: type | None = None) -> Member:
        result = self.call(function, owner, view)
        return Member(result.type, lambda context, b, this: result.emit(context, b, [this]))

    def _constant(self, name: str, value: object) -> Member:
        if value is MISSING:
            self.refuse(f"the model's {name} is not a number, text, a tuple or a NumPy array")
        kind = numba.typeof(value)
        kind = kind.copy(readonly=True) if isinstance(kind, types.Array) else kind
        return Member(kind, lambda context, b, _: context.get_constant_generic(b, kind, value))

    def _unknown(self, owner: type, name: str, valid: Iterable[str]) -> NoReturn:
        if name == "rng":
            self.refuse("a compiled rule draws from self.random, not from rng")
        constant = isinstance(getattr(owner, name, MISSING), CONSTANTS)
        if not constant and (hasattr(owner, name) or name == "space"):
            self.refuse(f"a compiled rule cannot use {name}")
        if constant or name in self.plan.loose:
            self.refuse(f"{name} is an ordinary attribute of an agent; declare it as a Column")
        close = difflib.get_close_matches(name, valid, n=1)
        hint = f" (did you mean {close[0]!r}?)" if close else ""
        self.refuse(f"{owner.__name__} declares no {name!r}{hint}")


def _definition(kind: type, name: str) -> object:
    return next((value for _, value in definitions(kind.__mro__, name)), MISSING)


def _view(view: View) -> Member:
    return Member(view, lambda c, builder, of: pack(c, builder, view, builder.extract_value(of, 0)))


def _number(python_type: type, read: Emit) -> Member:
    """All numbers are stored as floats."""
    kind = numba.typeof(python_type())
    return Member(
        kind, lambda c, builder, of: c.cast(builder, read(builder, of), types.float64, kind)
    )


def _read_other(row: int, builder: Builder, other: ir.Value) -> ir.Value:
    address, index = builder.extract_value(other, 1), builder.extract_value(other, 2)
    return column_at(builder, other, address, row, index)


def _distance(builder: Builder, other: ir.Value) -> ir.Value:
    sqrt = builder.module.declare_intrinsic("llvm.sqrt", [F64])
    return builder.call(sqrt, [builder.extract_value(other, 5)])


def _array(dtype: np.dtype, locate: Emit, n_axes: int = 1, readonly: bool = True) -> Member:
    """`locate` emits the array's address, shape and strides."""
    kind = types.Array(numba.from_dtype(dtype), n_axes, "A", readonly=readonly)
    return Member(kind, lambda c, builder, view: view_of(c, builder, kind, *locate(builder, view)))


def _own_vector(n_given: int, slot: Slot, builder: Builder, view: ir.Value) -> ir.Value:
    return own_columns_of(builder, view, n_given, slot.row), [I64(slot.size)], [I64(8)]


def _other_vector(slot: Slot, builder: Builder, other: ir.Value) -> ir.Value:
    step = builder.mul(entry_of(builder, other, "stride"), I64(8))
    offset = builder.add(
        builder.mul(step, I64(slot.row)), builder.mul(builder.extract_value(other, 2), I64(8))
    )
    return builder.add(builder.extract_value(other, 1), offset), [I64(slot.size)], [step]


def _input_row(builder: Builder, view: ir.Value) -> ir.Value:
    return entry_of(builder, view, "input"), [entry_of(builder, view, "n_columns")], [I64(8)]


def _given_array(
    place: int, dtype: np.dtype, shape: tuple[int, ...], builder: Builder, view: ir.Value
) -> ir.Value:
    address = builder.fptosi(models_number(place, builder, view), I64)
    return address, list(map(I64, shape)), list(map(I64, np.empty(shape, dtype).strides))
