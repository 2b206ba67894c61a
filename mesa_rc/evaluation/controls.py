"""The controls that tell what a swarm adds, and the stress tests that tell what it bears."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from mesa_rc.evaluation.measures import Measures, has_swarm
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.composite import swarms_in
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.delay import DelayLine
from mesa_rc.reservoirs.regimes import REGIMES, Regime
from mesa_rc.tasks import TaskLike, as_task
from mesa_rc.tasks.trial import Trial

INPUT, DELAY, ESN = "input only", "delay line", "ESN"
ALONE, UNDRIVEN = "no interaction", "undriven neighbours"
#: Stress tests, in which the swarm itself is scored under worse conditions.
NOISY, LOST = "1% tracking error", "a tenth lost"
TRACKING_ERROR, LOST_SHARE = 0.01, 0.1
MEANINGS = {
    INPUT: "no swarm at all",
    DELAY: "just the past inputs",
    ALONE: "each agent blind to the rest",
    UNDRIVEN: "neighbours that get no input",
    ESN: "a random neural network as large",
    NOISY: "the swarm, seen by a camera",
    LOST: "the swarm, with fewer agents after training",
}
#: A swarm's rule need not work under these, as when it counts on having a neighbour.
MAY_FAIL = (ALONE, UNDRIVEN, NOISY, LOST)

#: The values among which the ESN's are chosen.
ESN_CHOICES = {
    "input_scaling": (0.001, 0.03, 0.1, 0.3, 1, 3, 10),
    "bias_scaling": (0, 0.1, 0.3, 1, 2.5),
    "spectral_radius": (0.3, 0.6, 0.85, 0.93, 0.995, 1.1, 1.25),
    "leak_rate": (0.1, 0.3, 0.6, 0.9, 1),
}


def count_features(definition: Definition, task: TaskLike) -> int:
    """The most features that a reservoir has on any of a task's signals."""
    trials = as_task(task).trials(0)
    return max(definition.build(0, t).run(t.inputs[:1]).shape[1] for t in trials)


@dataclass(frozen=True)
class Entrant:
    """A reservoir in a benchmark, and what is done to its swarms."""

    definition: Definition
    changes: Mapping[str, object] = field(default_factory=dict)
    is_undriven: bool = False
    lost_share: float = 0.0
    measures: Measures | None = None

    def build(self, seed: int, trial: Trial) -> Reservoir:
        definition = self.definition.updated(**self.changes) if self.changes else self.definition
        reservoir = definition.build(seed, trial)
        for swarm in swarms_in(reservoir) if self.is_undriven else ():
            mean_input = trial.inputs[trial.washout : trial.test_start].mean(axis=0)
            swarm.model.surround_with_undriven(mean_input)
        return reservoir


def controls_for(
    definition: Definition, n_features: int, rival: Definition, blind: Definition | None
) -> dict[str, Entrant]:
    """Give the controls and stress tests that apply. A `blind` swarm is one tuned to be so."""
    entrants = {
        INPUT: Entrant(define("none")),
        DELAY: Entrant(define(DelayLine, n_features=n_features)),
    }
    if _named(definition, "interact"):
        alone = blind or definition
        entrants[ALONE] = Entrant(alone, dict.fromkeys(_named(alone, "interact"), False))
    if has_swarm(definition):
        entrants[UNDRIVEN] = Entrant(definition, is_undriven=True)
    entrants[ESN] = Entrant(rival)
    errors = _named(definition, "tracking_error")
    if too_small := [name for name in errors if definition.values[name] < TRACKING_ERROR]:
        entrants[NOISY] = Entrant(definition, dict.fromkeys(too_small, TRACKING_ERROR))
    if has_swarm(definition):
        entrants[LOST] = Entrant(definition, lost_share=LOST_SHARE)
    return entrants


def without_interaction(definition: Definition) -> Definition | None:
    """Make the agents of every part blind to each other. None if there are no such agents."""
    switches = _named(definition, "interact")
    return definition.updated(**dict.fromkeys(switches, False)) if switches else None


def has_back_door(definition: Definition) -> bool:
    """Whether agents could be coupled where the controls do not reach.

    A compiled rule learns of others only through neighbourhoods and fields, which the controls
    cut. Plain Python, in a model's own `step` or in a rule, can pass on anything.
    """
    return not definition.kind.compiled or any(map(has_back_door, definition.parts.values()))


def check_blind(blind: Definition, definition: Definition, task: TaskLike) -> None:
    """Refuse a tuned blind swarm that would not be a fair control."""
    if not _named(definition, "interact"):
        raise ValueError(f"{definition.name} has no parameter interact, so it cannot be blind")
    given, wanted = ((d.name, count_features(d, task)) for d in (blind, definition))
    if given != wanted:
        raise ValueError(
            "the blind swarm must be {} with {} features, not {} with {}".format(*wanted, *given)
        )


def _named(definition: Definition, name: str) -> list[str]:
    """Find a parameter, also in each of the parts that run side by side."""
    return [full for full in definition.declared if full.split(".")[-1] == name]


def as_rival(reservoir: object, n_features: int) -> Definition:
    """Check that a reservoir is an ESN with as many features, or give it so many if unset."""
    rival = define(reservoir)
    if rival.name != "esn" or rival.settings.get("n_units", n_features) != n_features:
        raise ValueError(
            f"the rival must be an esn with n_units={n_features}, as many as the reservoir's "
            f"features, not {rival.name} with {dict(rival.settings)}"
        )
    return rival.updated(n_units=n_features)


def choose_esn(
    n_units: int,
    trials: Sequence[Trial],
    score: Callable[[list[Definition], list[Trial]], list[float]],
) -> Definition:
    """Suit an ESN to the training rows of some trials, from the best of several regimes.

    Two rounds of coordinate search follow, which makes at most 48 settings in all.

    `score` gives each definition's mean score on trials. A task that was published with a
    network keeps that network's settings.
    """
    if all(trial.network for trial in trials):
        return define("esn", n_units=n_units)
    validation, known = [trial.before_test() for trial in trials], dict[Regime, float]()

    def best_after(regimes: Sequence[Regime]) -> Regime:
        new = [regime for regime in regimes if regime not in known]
        known.update(zip(new, score([one.sized(n_units) for one in new], validation), strict=True))
        return max(known, key=known.__getitem__)

    best = best_after(REGIMES["rival"])
    for name, values in 2 * list(ESN_CHOICES.items()):
        best = best_after([Regime(**best._asdict() | {name: value}) for value in values])
    return best.sized(n_units)
