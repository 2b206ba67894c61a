"""Turning a user's function into one that Numba compiles with the meaning it has in Python."""

import dis
import inspect
import re
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
from numba.core import ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.untyped_passes import InlineClosureLikes

from mesa_rc.compiled import PART, PartCompiler, bare
from mesa_rc.swarms.engine.code import Obstacle, closure, own_function, references
from mesa_rc.swarms.engine.substitutes import BUILTINS, BY_KEY, FUNCTIONS
from mesa_rc.swarms.engine.views import assign, candidates, in_range

#: Sums may be reordered, so that they are vectorised. NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}


class Translator:
    """Makes Numba functions for one rule, and keeps the first obstacle that they meet."""

    def __init__(self, digest: str) -> None:
        self.digest = digest
        self.obstacle: Obstacle | None = None
        self.reason = ""  # why typing is about to fail, where the engine knows
        self._done: dict[tuple[FunctionType, type | None], Any] = {}

    def jit(self, function: FunctionType, owner: type | None = None) -> Any:
        """Compile a function, or a method of `owner`, lazily, into the body of each caller."""
        if (function, owner) in self._done:
            return self._done[function, owner]
        code, parents = _without_super(function, owner)
        code = _without_generators(code)
        scope: dict[str, object] = {"__name__": __name__}
        cells = {name: CellType() for name in code.co_freevars}
        twin = FunctionType(code, scope, None, function.__defaults__, tuple(cells.values()))
        twin.__kwdefaults__ = function.__kwdefaults__
        # Machine code from the cache must never share a symbol with that of another rule.
        twin.__qualname__ = f"{code.co_name}_{len(self._done)}_{self.digest}"
        twin.__dict__["translator"] = self
        compiled = self._done[function, owner] = numba.njit(twin, **_METHOD_OPTIONS)
        outer = BUILTINS | self._outer_names(function)
        outer |= {name: self.jit(parent, owner) for name, parent in parents.items()}
        scope |= outer
        for name, cell in cells.items():
            cell.cell_contents = outer.get(name)
        return compiled

    def _outer_names(self, function: FunctionType) -> dict[str, object]:
        """Copy what a function reads. Modules, classes and objects become modules of just that."""
        root = ModuleType("outer")
        for path, values, _ in sorted(references(function), key=lambda r: -len(r.path)):
            holder, value = root, values[-1]
            for name in path[:-1]:
                holder = vars(holder).setdefault(name, ModuleType(name))
            if helper := own_function(value):
                value = self.jit(helper)
            vars(holder)[path[-1]] = _substitute(value)
        return {name: value for name, value in vars(root).items() if not name.startswith("__")}

    def note(self, code: CodeType, error: Exception) -> None:
        """Keep where a function of the user's failed. The innermost fails first."""
        if self.obstacle is None:
            name = re.escape(re.split(r"[/\\]", code.co_filename)[-1])
            found = re.search(rf'{name}(?:", line | \()(\d+)', str(error))
            line = int(found[1]) if found else code.co_firstlineno
            self.obstacle = Obstacle(code.co_filename, line, self.reason or _reason(error))


def _substitute(value: object) -> object:
    return FUNCTIONS.get(value, value) if callable(value) else value


def _reason(error: Exception) -> str:
    if "Cannot unify" in str(error) or "Can't unify" in str(error):
        return "a variable or a result has two different types"
    return "Numba cannot compile it; plain arithmetic, math functions and loops always can"


def _without_super(
    function: FunctionType, owner: type | None
) -> tuple[CodeType, dict[str, FunctionType]]:
    """Replace each ``super().name(...)`` by a call of the function that it stands for.

    Its bytecode loads super, the class and self, and looks the method up. Loading a global in
    place of super and dropping the class and the look-up leaves a function and self, as a call of
    a method expects.
    """
    code, parents = function.__code__, dict[str, FunctionType]()
    program, operations = bytearray(code.co_code), list(dis.get_instructions(code))
    for i, op in enumerate(operations):
        if op.opname != "LOAD_SUPER_ATTR" or not op.arg or not op.arg & 1:
            continue
        loads_super, loads_class, loads_self = operations[i - 3 : i]
        if loads_class.argval == "__class__":
            start = closure(function)["__class__"].cell_contents
        else:
            start = function.__globals__.get(loads_class.argval)
        if loads_super.argval != "super" or not isinstance(start, type):
            continue
        parent = getattr(super(start, owner or start), op.argval, None)
        if parent := own_function(parent):
            program[loads_super.offset + 1] = 2 * (len(code.co_names) + len(parents))
            parents[f"super_{i}"] = parent
            _overwrite(program, loads_class, loads_self)
            _overwrite(program, op, operations[i + 1])
    return code.replace(co_code=bytes(program), co_names=(*code.co_names, *parents)), parents


def _without_generators(code: CodeType) -> CodeType:
    """Make each generator expression build a list, which Numba can compile."""
    inner = [_without_generators(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    code = code.replace(co_consts=tuple(inner))
    if code.co_name != "<genexpr>":
        return code
    program, operations = bytearray(code.co_code), list(dis.get_instructions(code))
    depth = 1 + sum(op.opname == "FOR_ITER" for op in operations)
    for i, op in enumerate(operations):
        if op.opname == "RETURN_GENERATOR":  # and a POP_TOP
            _overwrite(program, op, operations[i + 2], "BUILD_LIST")
        elif op.opname == "YIELD_VALUE":  # and a RESUME and a POP_TOP
            _overwrite(program, op, operations[i + 3], "LIST_APPEND", depth)
        elif op.opname == "RETURN_CONST":
            _overwrite(program, op, operations[i + 1], "RETURN_VALUE")
        elif op.opname == "RETURN_VALUE":  # of the None that is loaded just before
            _overwrite(program, operations[i - 1], op)
    flags = code.co_flags & ~inspect.CO_GENERATOR
    return code.replace(co_code=bytes(program), co_flags=flags, co_exceptiontable=b"")


def _overwrite(
    program: bytearray,
    start: dis.Instruction,
    end: dis.Instruction,
    name: str = "NOP",
    arg: int = 0,
) -> None:
    """Put one instruction, and idle ones, in the place of those from `start` up to `end`."""
    idle = [dis.opmap["NOP"], 0] * ((end.offset - start.offset) // 2 - 1)
    program[start.offset : end.offset] = [dis.opmap[name], arg, *idle]


@bare
def _require_bound(bound: bool) -> None:
    if not bound:
        raise UnboundLocalError


def _call(function: Callable[..., object], *variables: ir.Var) -> list[ir.Stmt]:
    """Call a function with all the variables but the last, which gets the result."""
    *arguments, result = variables
    loc = result.loc
    callee = result.scope.redefine("$callee", loc)
    return [
        ir.Assign(ir.Global(function.__name__, function, loc), callee, loc),
        ir.Assign(ir.Expr.call(callee, arguments, (), loc), result, loc),
    ]


def _route_assignments(function: ir.FunctionIR) -> None:
    """Turn each ``a.name = b`` into ``assign(a, "name", b)``."""
    for block in function.blocks.values():
        for statement in list(block.find_insts(ir.SetAttr)):
            loc, i = statement.loc, block.body.index(statement)
            name, result = block.scope.redefine("$name", loc), block.scope.redefine("$none", loc)
            call = _call(assign, statement.target, name, statement.value, result)
            block.body[i : i + 1] = [ir.Assign(ir.Const(statement.attr, loc), name, loc), *call]


def _route_keys(function: ir.FunctionIR) -> None:
    """Give ``min(..., key=...)`` and ``max`` to functions that take a key."""
    for block in function.blocks.values():
        for call in block.find_exprs("call"):
            callee: Any = ir_utils.guard(ir_utils.get_definition, function, call.func)
            if "key" in dict(call.kws) and isinstance(callee, ir.Global):
                callee.value = BY_KEY.get(callee.value, callee.value)


def _guard_unbound(function: ir.FunctionIR) -> None:
    """Raise where a variable is read before it is set. Numba would read it as 0."""
    operations = dis.get_instructions(function.func_id.code)
    checks = [op for op in operations if op.opname == "LOAD_FAST_CHECK" and op.positions]
    doubtful = {(op.argval, op.positions.lineno) for op in checks}  # type: ignore[union-attr]
    entry = function.blocks[min(function.blocks)]
    scope, loc = entry.scope, entry.loc
    flags = {name: scope.redefine(f"$bound_{name}", loc) for name, _ in sorted(doubtful)}
    for block in function.blocks.values():
        body: list[ir.Stmt] = [
            ir.Assign(ir.Const(False, loc), flag, loc) for flag in flags.values()
        ]
        body = body if block is entry else []
        for statement in block.body:
            target = statement.target if isinstance(statement, ir.Assign) else None
            for name in {v.unversioned_name for v in statement.list_vars() if v is not target}:
                if (name, statement.loc.line) in doubtful:
                    body += _call(_require_bound, flags[name], scope.redefine("$none", loc))
            body.append(statement)
            if target and target.unversioned_name in flags:
                body.append(ir.Assign(ir.Const(True, loc), flags[target.unversioned_name], loc))
        block.body = body


def _flatten_loops(function: ir.FunctionIR) -> None:
    """Make ``for other in near: ...`` run over all candidates, as ``if in range: ...``.

    A counted loop with one way back to its start is a form that LLVM can vectorise. Loops over
    anything else keep their meaning, since `candidates` and `in_range` then do nothing.
    """
    blocks = function.blocks
    for loop in numba.core.analysis.compute_cfg_from_blocks(blocks).loops().values():
        header = blocks[loop.header]
        values = {s.value.op: s for s in header.body if isinstance(getattr(s, "value", 0), ir.Expr)}
        if not {"iternext", "pair_first"} <= values.keys():
            continue
        start: Any = ir_utils.guard(
            ir_utils.get_definition, function, values["iternext"].value.value
        )
        if getattr(start, "op", "") != "getiter":
            continue
        scope, loc, branch = header.scope, header.loc, header.terminator
        for block in blocks.values():
            for i in [i for i, s in enumerate(block.body) if getattr(s, "value", 0) is start]:
                iterable, start.value = start.value, scope.redefine("$candidates", loc)
                block.body[i:i] = _call(candidates, iterable, start.value)
        latch, test = max(blocks) + 1, max(blocks) + 2
        for label, block in blocks.items():
            if label not in loop.entries:
                block.body[-1] = _redirected(block.terminator, loop.header, latch)
        blocks[latch], blocks[test] = ir.Block(scope, loc), ir.Block(scope, loc)
        blocks[latch].append(ir.Jump(loop.header, loc))
        wanted = scope.redefine("$wanted", loc)
        blocks[test].body = _call(in_range, values["pair_first"].target, wanted)
        blocks[test].append(ir.Branch(wanted, branch.truebr, latch, loc))
        header.body[-1] = _redirected(header.terminator, branch.truebr, test)


def _redirected(terminator: ir.Stmt, old: int, new: int) -> ir.Stmt:
    if isinstance(terminator, ir.Jump) and terminator.target == old:
        return ir.Jump(new, terminator.loc)
    if isinstance(terminator, ir.Branch):
        yes, no = (new if to == old else to for to in (terminator.truebr, terminator.falsebr))
        return ir.Branch(terminator.cond, yes, no, terminator.loc)
    return terminator


@register_pass(mutates_CFG=True, analysis_only=False)
class _Rewrite(FunctionPass):
    _name = "mesa_rc_rewrite"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        _route_keys(state.func_ir)
        _flatten_loops(state.func_ir)
        _route_assignments(state.func_ir)
        _guard_unbound(state.func_ir)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        numba.core.postproc.PostProcessor(state.func_ir).run()
        return True


class _Pipeline(PartCompiler):
    def define_pipelines(self) -> list[PassManager]:
        (passes,) = super().define_pipelines()
        passes.add_pass_after(_Rewrite, InlineClosureLikes)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except Exception as error:
            function.translator.note(function.__code__, error)
            raise


_METHOD_OPTIONS: dict[str, Any] = (
    PART | OPTIONS | {"pipeline_class": _Pipeline, "boundscheck": True}
)
