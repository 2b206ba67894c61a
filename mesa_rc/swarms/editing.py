"""Setting an attribute of a model that exists: it takes effect, or it is refused."""

from typing import Any

from mesa_rc.swarms.mentions import mentions_in

_OF_THE_CLASS = ("Agent", "edges", "dimensions", "tracked", "travels", "single_precision_sums")
#: Parameters that the engine reads as it runs, whether or not a rule does.
_OF_THE_ENGINE = ("hold", "heading_noise", "compiled")


def accept(model: Any, name: str, value: object) -> object:
    """Check a new value, and give it as it is to be stored."""
    if name in _OF_THE_CLASS:
        raise ValueError(f"{name} cannot change in a model that exists; set it in a subclass")
    if name not in (Parameters := type(model.parameters)).model_fields:
        return value
    parameters = Parameters.check(model.parameters.model_dump(exclude_unset=True) | {name: value})
    if (value := getattr(parameters, name)) != vars(model)[name] and _is_fixed(model, name):
        raise ValueError(
            f"{name} is used only to build the swarm, so setting it now would have no "
            f"effect; make a new model with {name}={value!r}"
        )
    vars(model)["parameters"] = parameters
    model._set_later.add(name)
    for population in model.populations.values() if name in ("compiled", "interact") else ():
        population.replan()
    return value


def _is_fixed(model: Any, name: str) -> bool:
    """Whether only the building of the swarm reads a parameter."""
    populations, sides = (
        model.populations.values(),
        ("width", "height", "depth")[: model.dimensions],
    )
    if name in ("n_agents", *sides, *model.used_to_build):
        return True
    if name == "interact":
        return any(p.fields for p in populations)
    if name in _OF_THE_ENGINE or any(p.mentions({name}) for p in populations):
        return False
    in_place, in_step = (mentions_in((m,), (type(model),)).names for m in ("place", "step"))
    return name in in_place - in_step
