"""What the page tells a newcomer about swarms, observations, tasks and scores."""

import inspect

from mesa_rc import tasks
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.reservoirs.registry import class_of, is_built_in

SWARMS = {
    "boids": "The thesis's flock. Some birds steer by the input; the rest follow.",
    "ants": "The thesis's colony. The input moves the food, and trails lead the ants to it.",
    "combined": "The thesis's ants and birds together, read by one readout.",
    "wave": "A file of geese. Each copies the turn of the one ahead, like a delay line.",
    "predator": "Prey that flee a predator, whose position is the input.",
    "shoal": "Fish that hold station. They hardly move, but ring long after each input.",
    "starlings": "Identical birds. Each input sends waves through the flock, which remember it.",
}
OBSERVATIONS = {
    "kde": "The readout sees a smooth histogram of the headings: a kernel density estimate.",
    "raw": "The readout sees each agent's heading.",
    "spatial": "The readout sees how many agents are near each of some points, and their velocity.",
    "shape": "The readout sees the outline of a flock that flies along x.",
}
#: What a readout has to do in each family of tasks.
AIMS = {
    "suite": "pass the thesis's 27 tests: recall (STM), parity (PC), a nonlinear filter (NARMA) "
    "and a chaotic series (MG)",
    "general": "pass 11 varied tests of memory, products, parity and dynamics",
    "stm": "recall the input bit of {k} steps ago (short-term memory)",
    "pc": "tell whether the last {more} input bits hold an odd number of ones (parity check)",
    "narma": "follow NARMA, a nonlinear function of the last {k} inputs",
    "narma10_standard": "follow the literature's NARMA10, a nonlinear function of past inputs",
    "mg": "continue the chaotic Mackey-Glass series, with its own output as the next input",
    "lorenz": "predict the chaotic Lorenz input 25 steps ahead",
    "switch": "switch among 20 states: an input's spike turns its output on, and the rest off",
    "memory": "recall each of the last 100 inputs",
    "long_memory": "recall each of the last 500 inputs",
    "products": "multiply pairs of the last five inputs",
    "parity": "tell whether earlier runs of bits hold an odd number of ones",
    "dynamics": "predict a nonlinear system from one of its signals",
}
SCORE = "The score runs from 0 (no skill) to 1 (perfect), on rows held out from training."
CAPACITY = "The capacity is the sum of the scores of all delays."
NRMSE = "NRMSE is the error over the target's spread: 0 is perfect, and 1 is a guess of the mean."


def about_swarm(definition: Definition) -> str:
    """A user's swarm is described by the docstring of its class, or else of its file."""
    Model = class_of(definition.kind)
    if is_built_in(definition.kind) and definition.name in SWARMS:
        return SWARMS[definition.name]
    texts = Model.__doc__, getattr(inspect.getmodule(Model), "__doc__", None)
    lines = (text.strip().partition("\n")[0] for text in texts if text)
    return next((line for line in lines if line != "A swarm."), "Your own swarm.")


def aim(task: str) -> str:
    """Complete "The readout is trained to" for a task, a family or a subtask."""
    family = tasks.family(task)
    if family not in AIMS:
        return " and ".join(map(aim, task.split("+"))) if "+" in task else "give your targets"
    digits = task.removeprefix(family)
    k, more = (digits, int(digits) + 1) if digits.isdigit() else ("several", "few")
    return AIMS[family].format(k=k, more=more).replace(" 1 steps", " 1 step")
