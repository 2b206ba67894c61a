"""Numbers that are the same for all agents, so that they can be found before any of them steps."""

from llvmlite import ir

from mesa_rc.swarms.engine.memory import Builder, frame_of

#: A constant, the place of a model's number in the frame, or (operation, type, *operands).
type Formula = ir.Constant | int | tuple[str, ir.Type, *tuple[Formula, ...]]

ARITHMETIC, CASTS = ("fadd", "fsub", "fmul", "fdiv"), ("sitofp", "fptosi")


def models_number(place: int, builder: Builder, view: ir.Value) -> ir.Value:
    """Emit the load of one of the model's numbers, marked for `shared_formula`."""
    value = builder.load(frame_of(builder, view, place))
    value.place_in_frame = place
    return value


def shared_formula(value: ir.Value) -> Formula | None:
    """Say how an emitted value follows from constants and the model's numbers, if it does."""
    if isinstance(value, ir.Constant):
        return value
    if getattr(value, "opname", None) not in ARITHMETIC + CASTS:
        return getattr(value, "place_in_frame", None)
    operands = [shared_formula(operand) for operand in value.operands]
    return None if None in operands else (value.opname, value.type, *operands)


def evaluate(formula: Formula, builder: Builder, view: ir.Value) -> ir.Value:
    if isinstance(formula, int):
        return models_number(formula, builder, view)
    if isinstance(formula, ir.Constant):
        return formula
    name, kind, *operands = formula
    values = [evaluate(operand, builder, view) for operand in operands]
    return getattr(builder, name)(*values, *[kind] * (name in CASTS))
