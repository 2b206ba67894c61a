"""The model, its fields and the random numbers, as a compiled rule sees them."""

import difflib
import itertools
import math
from functools import cached_property
from types import MethodType
from typing import Any

import numpy as np

from mesa_rc.checks import LARGEST_VALUE
from mesa_rc.engine.codegen.builder import DOUBLE, WORD, Value
from mesa_rc.engine.codegen.kernel import Memory
from mesa_rc.engine.frontend import operations, reflection
from mesa_rc.engine.frontend.assumptions import MISSING, is_supported
from mesa_rc.engine.frontend.translation import Translation, Unsupported
from mesa_rc.engine.frontend.unions import Builtin
from mesa_rc.engine.frontend.values import Number, Object, lanes
from mesa_rc.engine.frontend.vectors import MOST_ELEMENTS, table
from mesa_rc.engine.runtime.context import FIELD
from mesa_rc.engine.runtime.draws import Distributions, random_bits
from mesa_rc.engine.runtime.fields import cell_at
from mesa_rc.engine.runtime.state import INDEX

#: What to write in place of some of Mesa's habits, which run only as plain Python.
REMEDIES = dict.fromkeys(("rng", "random"), "draw from self.random")
REMEDIES |= dict.fromkeys(("agents", "space", "grid"), "use self.neighbors(r) or self.nearest(k)")
REMEDIES |= {"get_neighbors_in_radius": "use self.neighbors(r)"}
REMEDIES |= {"get_nearest_neighbors": "use self.nearest(k)"}


def unknown_attribute(owner: type, name: str, valid: list[str]) -> Unsupported:
    if name in REMEDIES:
        return Unsupported(f"a compiled rule cannot use {name}; {REMEDIES[name]}")
    if hasattr(owner, name):
        return Unsupported(f"a compiled rule cannot use {name}")
    close = difflib.get_close_matches(name, valid, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return Unsupported(f"{owner.__name__} declares no {name!r}{hint}")


def input_row(t: Translation) -> Value:
    """Point to the present input."""
    kernel = t.kernel
    return t.b.offset(kernel.pointer("inputs"), kernel.entry("row") * kernel.entry("n_columns"))


class Model(operations.Individual):
    description = "the model"

    def __init__(self, t: Translation) -> None:
        super().__init__(t)
        self.fields = {
            name: Field(t, k, *field) for k, (name, field) in enumerate(t.schema.fields.items())
        }

    def python_type(self) -> type:
        return self.t.schema.model_class

    def attribute(self, name: str) -> Any:
        t, owner = self.t, self.python_type()
        found = reflection.lookup(t, owner, name)
        is_method = reflection.is_own(found) and hasattr(type(found), "__get__")
        if is_method and (isinstance(found, property) or not t.assumptions.is_set_on_model(name)):
            return reflection.bind(t, found, name, self, owner)
        return self.built_in(name)

    def built_in(self, name: str) -> Any:
        t, owner = self.t, self.python_type()
        if name == "tick":
            return Number(t.b.splat(t.kernel.entry("tick").cast("sitofp", DOUBLE)), int)
        if name in ("input", "input_row"):
            row = table(t, np.empty(t.assumptions.columns()), input_row(t))
            if name == "input_row":
                return row
            if row.length() > MOST_ELEMENTS:
                raise Unsupported("the input has very many columns; use model.input_row")
            columns = tuple(Number(number.value, float) for number in row.elements())
            return columns if len(columns) > 1 else columns[0]
        if name in self.fields and hasattr(owner, name):
            return self.fields[name]
        value, place = t.assumptions.of_model(name)
        is_mesas = name in REMEDIES or isinstance(value, MethodType)
        if value is MISSING or (is_mesas and not is_supported(value)):
            raise unknown_attribute(owner, name, list(owner.Parameters.declared()))  # type: ignore[attr-defined]
        if not is_supported(value):
            raise Unsupported(
                f"the model's {name} is not a float, an int up to 2**52, text, a tuple or an array"
            )
        return reflection.from_data(t, value, name, itertools.count(place))


class Field(Object):
    """What a rule adds waits in a row of the state, and its wish to clear in the next."""

    description = "a field"

    def __init__(self, t: Translation, number: int, row: int, is_private: bool, grid: int) -> None:
        super().__init__(t)
        self.number, self.row, self.is_private, self.grid = number, row, is_private, grid

    def attribute(self, name: str) -> Any:
        if name not in ("at", "add", "clear"):
            raise Unsupported(
                f"a compiled rule can use a field's at, add and clear, but not its {name}"
            )
        return Builtin(self.t, getattr(self, name))

    def at(self, x: Any, y: Any) -> Number:
        t, kernel, b = self.t, self.t.kernel, self.t.b
        x, y = lanes(t, x), lanes(t, y)
        t.guard(~(abs(x) + abs(y) < math.inf), "it reads a field at a point that is not finite")
        record, grid = kernel.field(self.number), kernel.field(self.grid)
        nx, ny = (kernel.entry(side, grid, FIELD).cast("sitofp", DOUBLE) for side in ("nx", "ny"))
        per_length = kernel.entry("per_length", grid, FIELD)
        cell = cell_at(kernel.space, x, y, *map(b.splat, (per_length, nx, ny)))
        levels, grounds = (kernel.pointer(name, record, FIELD) for name in ("levels", "ground"))
        if self.is_private:
            layer = b.select(kernel.agents, kernel.start(INDEX), 0.0)
            cell = cell + layer * kernel.entry("layer_size", record, FIELD).cast("sitofp", DOUBLE)
            level = kernel.variable(0.0)
            # All the layers do not fit in the processor's cache, so idle lanes keep out of them.
            with b.when(t.mask.any()):
                level.store(b.load(b.offset(levels, b.select(t.mask, cell, 0.0).as_word())))
            value = level.load() - self._own_ground.load()
        else:
            value = b.load(b.offset(levels, cell.as_word())) - b.load(grounds)
        return Number(b.select(value > 0.0, value, 0.0), float)

    @cached_property
    def _own_ground(self) -> Memory:
        """The ground of each lane's layer. Unless the agents were sorted, it needs no gather."""
        kernel, b, ground = self.t.kernel, self.t.b, Memory(self.t.kernel)

        def read() -> None:
            with b.at(kernel.prologue):
                grounds = kernel.pointer("ground", kernel.field(self.number), FIELD)
                is_sorted = kernel.entry("own_order") != 0
                first = b.select(is_sorted, 0, kernel.entry("first"))  # to stay within the array
                ground.store(b.load(b.offset(grounds, first), is_vector=True))
                with b.when(is_sorted):
                    layer = b.select(kernel.agents, kernel.start(INDEX), 0.0)
                    ground.store(b.load(b.offset(grounds, layer.as_word()), fixed=False))

        kernel.epilogues.append(read)
        return ground

    def add(self, amount: Any) -> None:
        t, memory = self.t, self.t.kernel.own(range(self.row, self.row + 1))
        amount = lanes(t, amount)
        t.guard(~(abs(amount) <= LARGEST_VALUE / 1e6), "it adds a huge amount to a field, or NaN")
        memory.update(lambda earlier: earlier + amount, t.mask)

    def clear(self) -> None:
        self.t.kernel.own(range(self.row + 1, self.row + 2)).store(1.0, mask=self.t.mask)


class Random(Object):
    """`self.random`. Its distributions are translated from the very methods that Python runs."""

    description = "self.random"

    def __init__(self, t: Translation, stage: int) -> None:
        super().__init__(t)
        self.stage, self.n_drawn = stage, t.kernel.variable(0, WORD)

    def attribute(self, name: str) -> Any:
        if name == "random":
            return Builtin(self.t, self._draw)
        if name.startswith("_") or name not in vars(Distributions):
            return super().attribute(name)
        return reflection.bind(self.t, vars(Distributions)[name], name, self, Distributions)

    def _draw(self) -> Number:
        kernel, n_before = self.t.kernel, self.n_drawn.load()
        self.n_drawn.store(n_before + 1, mask=self.t.mask)
        key, clock, index = (
            kernel.entry("key"),
            kernel.entry("clock"),
            kernel.start(INDEX).as_word(),
        )
        bits = random_bits(key, clock, self.stage, index, n_before)
        return Number(bits.cast("uitofp nneg", DOUBLE) * 2.0**-53, float)
