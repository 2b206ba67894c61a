"""A generator of random rules, over the subset that compiles and just outside it.

    python -m tests.engine.random_rules FIRST_SEED N_RULES

Each rule is run compiled and as plain Python, from the same start. The two must end in the same
state, or raise the same error. A rule records the value and the type of all that it computes.
"""

# ruff: noqa: E501 (it holds Python as text)

import collections
import random
import re
import sys
import warnings

import numpy as np

from mesa_rc import NotCompiledWarning
from mesa_rc.swarms import snapshots

PREAMBLE = """
import enum, math, typing
import numpy as np
from mesa_rc import Column, Field, SwarmAgent, SwarmModel

TABLE, WHOLE, BYTES = np.arange(12).reshape(3, 4) / 4, np.array([3, -2, 7]), np.uint8([3, 200])
WEIGHTS, BACKWARDS, LOOKUP = (0.5, 2, -1.25), TABLE[::-1, 1], {"a": 1.5}
class Mood(enum.IntEnum): CALM, BOLD = 0, 1
class Pair(typing.NamedTuple):
    first: float
    second: float = 2
def scaled(x, by=2, *more, plus=0): return x * by + plus + len(more)
def signed(x):
    if x > 0: return 1
    if x < 0: return -1.5
    return False
def halves(x):
    for _ in range(3):
        x = x / 2
        yield x
def factorial(n): return 1 if n <= 1 else n * factorial(n - 1)
def code(x):
    for k, kind in enumerate((bool, np.bool_, int, np.int64, np.float64, float)):
        if isinstance(x, kind): return k
    return -1

class Base(SwarmAgent):
    energy, count, awake = Column(0.5), Column(2), Column(True)
    past, values, types = Column([1.0, 2.0, 4.0]), Column([0.0] * 32), Column([0.0] * 32)
    gain = 1.5
    @property
    def vigour(self): return self.energy * self.gain
    def twice(self, x): return 2 * x
    def note(self, k, x):
        self.values[k] += min(max(x, -1e9), 1e9) if x == x else 77
        self.types[k] += code(x)
class Rule(Base):
    def twice(self, x): return super().twice(x) + 1
"""
MODEL = """
class Rival(Rule):
    gain = -2
class Model(SwarmModel):
    Agent, edges, dimensions = Rule, {edges!r}, {dimensions}
    width, height, depth, hold, k, radius, flag = 8.0, 6.0, 4.0, 2, 2, 1.5, True
    wind, mode = (1.0, 3), "repel"
    {fields}
    def place(self):
        self.grid = self.rng.random((2, 3))
        for _ in range({rivals}): Rival(self, position=self.rng.random(self.dimensions))
        for agent in self.agents:
            agent.energy, agent.count = self.rng.choice([0, 0.25, -1.5, self.rng.normal()]), self.rng.integers(-2, 5)
            agent.awake = self.rng.random() < 0.5
            if {lattice}: agent.position, agent.velocity = np.floor(agent.position), np.rint(agent.velocity)
"""

# Each kind of expression, with {kind} for a part. A variable of that kind may stand for any.
EXPRESSIONS = {
    "float": """
        0.5 ; -1.25 ; 2.0 ; 0.0 ; self.x ; self.y ; self.vx ; self.energy ; self.input ; self.vigour
        self.model.radius ; self.model.wind[0] ; self.gain ; self.past[1] ; self.random.random()
        -- {num} + {float} ; {float} - {num} ; {num} * {float} ; {num} / (1 + abs({num})) ; -{float}
        {num} % 1.5 ; {float} // 0.25 ; {float} % -2 ; float({num}) ; abs({float}) ** 0.5 ; {float} ** 2
        math.sqrt(abs({num})) ; math.copysign(1, {num}) ; math.fabs({num}) ; math.degrees({num})
        np.sqrt(abs({float})) ; np.sign({float}) ; np.floor({float}) ; np.maximum({num}, {float})
        np.clip({float}, -1, 1.5) ; np.where({vec} > 1, {float}, {num})[0] ; round({float}, 2)
        {vec}[{int} % 3] ; {vec}[-1] ; {vec}.sum() ; {vec}.max() ; np.mean({vec}) ; {vec} @ {vec}
        TABLE[{int} % 3, {int} % 4] ; BACKWARDS[{int} % 3] ; self.model.grid[{int} % 2][2]
        {near}.sum("vx") ; {near}.mean("count") ; {near}.sum("dy") ; {near}.mean("vigour")
        {near}.mean("past")[2] ; {near}.sum("squared_distance") ; self.random.uniform(-1, {num})
        self.model.input_row[0] ; self.twice({float}) ; np.min({list} + [0.5]) ; np.sum({list})
        sum(halves({num})) ; Pair({float}).first ; {field}
    """,
    # These round in their own ways, so nothing that could turn on a last digit is done to them.
    "rounded": """
        math.sin({num}) ; math.cos({num}) ; math.atan2({num}, {num}) ; math.tanh({num}) ; self.heading
        math.exp(-abs({num})) ; math.log(1 + abs({num})) ; math.hypot({num}, {num}, 1) ; math.atan({num})
        math.acos(min(1, max(-1, {num}))) ; np.tanh({vec})[1] ; np.arctan2({vec}, {float})[0]
        np.linalg.norm({vec}) ; np.std({vec}) ; math.dist({tuple}, (1, 2)) ; math.log(2 + abs({num}), 3)
        self.random.gauss(0, 1) ; self.random.expovariate(2) ; 2 ** min({num}, 3) ; math.erf({num})
        {near}.mean("distance") ; math.sin(1e7 * {int}) ; math.fmod({num}, 2) ; {float} ** 3
    """,
    "int": """
        0 ; 1 ; 3 ; -2 ; self.count ; self.unique_id ; self.model.k ; self.model.tick ; self.index
        -- {int} + {int} ; {int} - {bool} ; {int} * {int} ; {int} // 2 ; {int} % -3 ; -{int} ; ~{int}
        {int} & 6 ; {int} ^ {int} ; {int} | 1 ; {int} << 2 ; {int} >> 1 ; {int} ** 2 ; abs({int})
        int({num}) ; round({float}) ; math.floor({num}) ; math.ceil({num}) ; len({near}) ; len({list})
        WHOLE[{int} % 3] ; self.random.randint(0, 4) ; np.argmax({vec}) ; divmod({int}, 3)[{int} % 2]
        sum(1 for {other} in {near} if {bool}) ; sum(range({int} % 7)) ; 2 ** ({int} % 5)
        len(range({int}, {int}, -2)) ; ({int} + Mood.BOLD) ; ({vec} > 1).sum() ; self.model.wind[1]
    """,
    "bool": """
        True ; False ; self.awake ; self.model.flag
        -- {num} < {num} ; {num} >= {num} ; {num} == {num} ; {int} != {int} ; not {num}
        0 < {num} <= 2 ; ({bool} and {bool}) ; ({bool} or {bool}) ; ({bool}) & ({bool}) ; bool({near})
        ({bool}) ^ ({bool}) ; {int} in (0, 1, 3) ; {num} not in {list} ; {tuple} < {tuple}
        {int} in {{1, 2}} ; self.model.mode == "repel" ; {near}.nearest() is None ; math.isnan({num})
        any({bool} for {other} in {near}) ; all(x > 0 for x in {list}) ; ({vec} > 0).any()
        any(self.random.random() < 0.5 for _ in range(3)) ; {int} == Mood.CALM ; ({bool}) is True
    """,
    "num": """
        {float} ; {int} ; {float} ; {int} ; {bool}
        -- {float} ; {float} ; {int} ; {num} if {bool} else {num} ; min({num}, {num}) ; {num} or {num}
        max({num}, {num}, {num}) ; {num} and {num} ; signed({num}) ; scaled({num}, plus={int})
        scaled({num}, 0.5, 1, 2) ; scaled(*{tuple}) ; sum({list}) ; max({list}, default=0) ; {num} + {num}
        {num} * {num} ; {tuple}[{int} % 2] ; WEIGHTS[{int} % 3] ; ({list} + [1])[0] ; -{num}
        min({list} + [2], key=abs) ; sum({num} for {other} in {near}) ; 10 ** -({int} % 3)
        self.random.choice({tuple}) ; (lambda x, y=2: x * y + {num})({num}) ; sum(a * b for a, b in zip({vec}, WEIGHTS))
    """,
    "tuple": """
        WEIGHTS[:2] ; self.model.wind ; (1, 0.5)
        -- ({num}, {num}) ; {tuple}[::-1] ; Pair({num}, second={num}) ; tuple({vec})[1:]
        {tuple} if {bool} else {tuple} ; divmod({num}, 2) ; tuple(x + 1 for x in {tuple})
    """,
    "vec": """
        self.past ; np.zeros(3) ; np.ones(3) ; BACKWARDS + 0
        -- np.array([{float}, {num}, {num}]) ; {vec} + {vec} ; {vec} * {num} ; {num} - {vec} ; {vec}[::-1]
        {vec}.copy() ; abs({vec}) ; {vec} / 4 ; TABLE[{int} % 3, 1:] * 1 ; {vec} if {bool} else {vec}
        np.clip({vec}, 0, 2) ; np.where({vec} > 1, {vec}, {num}) ; np.cross({vec}, {vec}) ; {vec} + WEIGHTS
        np.roll({vec}, {int}) ; {near}.sum("past") ; TABLE[:, :3] @ {vec} ; np.array([{num}, {num}, {int}]) * 1.0
        np.mean([{other}.past for {same} in {near}] + [self.past * 1], axis=0) ; {vec}.astype(int) / 2
    """,
    "list": """
        [0, 0] ; [] ; [0.5, 1, True]
        -- [{num}, {num}] ; [{num} for {other} in {near}] ; [x * 2 for x in {list} if x > 0] ; list({vec})
        {list} + {list} ; sorted({list}) ; sorted({list}, key=abs, reverse=True) ; {list}[1:] ; [{num}] * 3
        {list}[: {int}] ; list(range({int} % 5)) ; list(reversed({list})) ; [k * x for k, x in enumerate({list})]
        [o.vx for o in sorted({near}, key=lambda o: (o.count, o.unique_id))[:2]] ; list(map(abs, {list}))
    """,
    "near": """
        self.neighbors(1.0) ; self.neighbors(self.model.radius) ; self.nearest(3) ; self.nearest(self.model.k)
        -- self.neighbors(min(abs({num}), 2)) ; self.nearest({int} % 4) ; self.neighbors(0.7)
    """,
}
OF_OTHER = {
    "float": "@.dx ; @.dy ; @.squared_distance ; @.vx ; @.energy ; @.vigour ; @.past[0] ; @.position[1]",
    "int": "@.count ; @.unique_id ; @.twice(3)",
    "bool": "@.awake ; isinstance(@, Rival) ; type(@) is Rule ; @ is self.nearest(1).nearest()",
    "vec": "@.past * 1",
}
# These raise for some agents, or are outside the subset.
RISKY = """
    {num} / {num} ; {int} // {int} ; math.sqrt({num}) ; math.log({num}) ; {list}[{int}] ; {vec}[{int}]
    {int} ** {int} ; {int} * 10**15 * {int} % 7 ; max({list}) ; {near}.nearest().dx ; math.exp(400 * {num})
    factorial({int} % 6) ; BYTES[0] - BYTES[1] ; LOOKUP["a"] ; {tuple}[{num}] ; int({float} * 1e300 * 1e300)
    np.float32({num}) * 2 ; len(str({num})) ; ({vec}[0] > 0) + ({vec}[1] > 0) ; round(2.675 * {bool}, 2)
    ({vec}[0] > 0) - ({vec}[1] > 0) ; 1 << {int} ; sum(range({num})) ; {vec}[0] / {num} ; {num} + None
"""
SIMPLE = """
    self.energy = max(-9, min(9, {num})) ; self.count = {int} % 7 ; self.awake = {bool}
    self.vx, self.vy = max(-2, min(2, {num})), 0.25 * signed({num}) ; self.velocity = self.velocity[::-1]
    self.past[1:] += self.past[:-1] / 4 ; self.past = np.clip({vec}, -9, 9) ; self.past[{int} % 3] = {int} % 5
    self.velocity *= 0.5 ; self.past[:] = self.past[::-1] ; {act}
"""
ON_VARIABLES = {
    "num": "@ += {num} ; @ = {num} ; @ *= signed({num}) ; @, _ = {tuple}",
    "float": "@ -= {num} ; @ = {float}",
    "int": "@ += 1 ; @ = {int}",
    "vec": "@ += {vec} ; @ = @ + {vec} ; @[{int} % 3] = {num} ; @ /= 2 ; @ = {vec} ; @[:2] = {tuple}",
    "list": "@.append({num}) ; @ += [{num}] ; @.sort() ; @ and @.pop() ; @.extend({tuple}) ; @ = {list}",
    "tuple": "@ = {tuple} ; @ = @[1], @[0]",
    "bool": "@ = {bool}",
}


def options(text):
    return [option.strip() for option in re.split(r" ; |\n", text) if option.strip()]


class Writer:
    """Writes one rule. `scope` lists the variables that are set, as (kind, name)."""

    def __init__(self, seed):
        self.rng, self.scope, self.n_statements, self.n_names = random.Random(seed), [], 0, 0
        self.dimensions = self.rng.choice([2, 2, 3])
        self.edges = self.rng.choice(["torus", "walls", "open", "flipped"][: 6 - self.dimensions])
        self.has_fields = self.dimensions == 2 and self.edges != "open"
        self.risk, self.n_loops = self.rng.choice([0, 0, 0.05]), 0

    def name(self):
        self.n_names += 1
        return f"v{self.n_names}"

    def expression(self, kind, depth):
        rng = self.rng
        if kind == "field":
            field = rng.choice(["self.model.food", "self.trace"])
            text = f"{field}.at(self.x + {{num}}, self.y)" if self.has_fields else "self.y"
            return self.fill(text, depth)
        if kind == "act":
            acts = ["if {bool} and self.random.random() < 0.1: self.remove()"]
            acts += ["if {bool} and self.random.random() < 0.1: self.spawn(count={int} % 3)"]
            acts += ["self.model.food.add(signed({num}))", "self.trace.add(1)"] * self.has_fields
            acts += ["if {bool}: self.trace.clear()"] * self.has_fields
            acts += ["self.energy = 0 if (a := self.ahead(2)) is None else a.dy"] * (
                self.edges == "open"
            )
            return self.fill(rng.choice(acts), depth)
        if kind == "num" and rng.random() < self.risk:
            return f"({self.fill(rng.choice(options(RISKY)), depth - 1)})"
        names = [name for own, name in self.scope if own == kind]
        if names and rng.random() < 0.4:
            return rng.choice(names)
        others = [name for own, name in self.scope if own == "other"]
        if others and kind in OF_OTHER and rng.random() < 0.5:
            return f"({rng.choice(options(OF_OTHER[kind])).replace('@', rng.choice(others))})"
        leaves, _, compounds = EXPRESSIONS[kind].partition("--")
        text = compounds if compounds and depth > 0 and rng.random() < 0.8 else leaves
        return f"({self.fill(rng.choice(options(text)), depth - 1)})"

    def fill(self, text, depth):
        """A neighbour is in scope for the whole text, but for the neighbourhood that it is from."""
        other = [("other", self.name())] * ("{other}" in text)

        def part(match):
            if match[1] in ("other", "same"):
                return other[0][1]
            outer, self.scope = self.scope, self.scope + other * (match[1] != "near")
            found = self.expression(match[1], depth)
            self.scope = outer
            return found

        return re.sub(r"(?<!\{)\{(\w+)\}", part, text).replace("{{", "{").replace("}}", "}")

    def note(self, kind, name):
        """Record a value, at a place that depends on what came before."""
        place = self.rng.randrange(28)
        if kind in ("vec", "tuple", "list"):
            return [f"for k, x in enumerate({name}): self.note({place} + k % 4, x)"]
        return [f"self.note({place}, {name})"]

    def block(self, n_statements, depth, *variables):
        outer, self.scope = self.scope, [*self.scope, *variables]
        lines = [line for _ in range(n_statements) for line in self.statement(depth)]
        for kind, name in self.scope[len(outer) + len(variables) :]:
            lines += self.note(kind, name) if kind != "near" else []
        self.scope = outer
        return [f"    {line}" for line in lines]

    def loop(self, head, depth, *variables):
        self.n_loops += 1
        body = self.block(self.rng.randint(1, 3), depth - 1, *variables)
        self.n_loops -= 1
        tail = ["else:", *self.block(1, 0)] if self.rng.random() < 0.1 else []
        return [head, *body, *tail]

    def statement(self, depth):
        self.n_statements += 1
        rng, fill, name = self.rng, lambda text: self.fill(text, 2), self.name()
        changeable = [(kind, name) for kind, name in self.scope if kind in ON_VARIABLES]
        form = rng.choice(
            ["new"] * 4 + ["change"] * 5 * bool(changeable) + ["simple", "rounded"]
            + ["leave"] * bool(self.n_loops) + ["if", "if", "for", "for", "near", "near", "while", "try"] * (depth > 0)
        )  # fmt: skip
        match form:
            case "new":
                kind = rng.choice([*ON_VARIABLES, "num", "near"])
                line = fill(f"{name} = {{{kind}}}")
                self.scope = [*self.scope, (kind, name)]
                return [line]
            case "change":
                kind, name = rng.choice(changeable)
                return [fill(rng.choice(options(ON_VARIABLES[kind])).replace("@", name))]
            case "simple":
                return [fill(rng.choice(options(SIMPLE)))]
            case "rounded":
                return self.note("num", fill("{rounded}"))
            case "leave":
                return [
                    fill("if {bool}: ") + rng.choice(["break", "continue", "continue", "return"])
                ]
            case "if":
                tail = ["else:", *self.block(2, depth - 1)] * (rng.random() < 0.5)
                return [fill("if {num}:"), *self.block(rng.randint(1, 3), depth - 1), *tail]
            case "near":
                return self.loop(fill(f"for {name} in {{near}}:"), depth, ("other", name))
            case "for":
                items = rng.choice(
                    [
                        "range({int} % 4)",
                        "range(2)",
                        "{tuple}",
                        "{vec}",
                        "{list}[:]",
                        "halves({num})",
                    ]
                )
                return self.loop(fill(f"for {name} in {items}:"), depth, ("num", name))
            case "while":
                head, *body = self.loop(fill(f"while {name} < 3 and {{bool}}:"), depth)
                return [f"{name} = 0", head, f"    {name} += 1", *body]
        risky = self.fill(rng.choice(options(RISKY)[:11]) if self.risk else "{num}", 1)
        self.scope = [*self.scope, ("num", name)]
        return ["try:", f"    {name} = {risky}", "except Exception:", f"    {name} = 0.0"]

    def source(self):
        lines = ["trace = Field(2.0, 0.125, cap=3.0)"] * self.has_fields
        for stage in ["step", *self.rng.choice([[], [], ["on_input"], ["advance"]])]:
            lines += [f"def {stage}(self):", *self.block(self.rng.randint(2, 5), 2)]
        settings = {"edges": self.edges, "dimensions": self.dimensions}
        settings |= {"rivals": self.rng.choice([0, 0, 2]), "lattice": self.rng.random() < 0.4}
        settings |= {"fields": "food = Field(1.0, diffusion=0.25)" * self.has_fields}
        return PREAMBLE + "\n".join(f"    {line}" for line in lines) + MODEL.format(**settings)


def outcome(Model, seed, n_agents, compiled):
    """Give the state or the error, and how the rule ran."""
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        model = Model(rng=seed, n_agents=n_agents, compiled=compiled)
        try:
            model.advance(np.array([[0.5]] if n_agents > 50 else [[0.5], [-1.0]]))
            result = {k: v for k, v in snapshots._arrays(model).items() if not k.endswith("reach")}
        except ValueError as error:
            result = str(error)
    refusal = model.space.runner.program.refusal
    has_left = any(notice.category is NotCompiledWarning for notice in notices)
    how = (
        "refused"
        if refusal
        else "raised"
        if isinstance(result, str)
        else "guard"
        if has_left
        else "compiled"
    )
    return result, how, refusal


def compare(seed):
    """Give the rule's text, its number of statements, how it ran, and what differs, if anything."""
    writer = Writer(seed)
    source, names = writer.source(), {}
    exec(compile(source, f"rule{seed}.py", "exec"), names)
    n_agents = writer.rng.choice([1, 5, 11, 11, 125])  # the last is enough for cells or a tree
    plain, *_ = outcome(names["Model"], seed, n_agents, False)
    compiled, how, refusal = outcome(names["Model"], seed, n_agents, True)
    if isinstance(plain, str) or isinstance(compiled, str):
        differences = [] if str(plain) == str(compiled) else [f"{plain!s:.200} | {compiled!s:.200}"]
    else:
        differences = [name for name in plain if not is_close(plain[name], compiled[name])]
    return source, writer.n_statements, (how, refusal), differences


def is_close(a, b):
    return a.shape == b.shape and (
        np.allclose(a, b, 1e-9, 1e-9) if a.dtype == float else (a == b).all()
    )


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    rules, statements, reasons = (collections.Counter() for _ in range(3))
    for seed in range(first, first + count):
        _, n_statements, (how, refusal), differences = compare(seed)
        how = "DIFFERENT" if differences else how
        rules[how], statements[how] = rules[how] + 1, statements[how] + n_statements
        reasons.update([refusal.reason] if refusal else [])
        if differences:
            print(seed, differences, flush=True)
    print("rules", dict(rules), "\nstatements", dict(statements), statements.total())
    print(*(f"{count:4} {reason}" for reason, count in reasons.most_common(12)), sep="\n")
