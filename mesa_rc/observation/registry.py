"""The observations that have a name, and the parameters by which one is chosen."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from numpy.typing import ArrayLike
from pydantic import WrapValidator

from mesa_rc.checks import unknown
from mesa_rc.observation.base import Observation, Raw
from mesa_rc.observation.custom import Custom
from mesa_rc.observation.kde import KDE
from mesa_rc.observation.shape import Shape
from mesa_rc.observation.spatial import Spatial
from mesa_rc.observation.tracker import Tracker, TrackerParameters
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.swarms.track import Track
from mesa_rc.tasks.trial import signal_rng

type Observe = str | Callable[[Track], ArrayLike]

OBSERVATIONS: dict[str, type[Observation]] = {
    "kde": KDE,
    "raw": Raw,
    "spatial": Spatial,
    "shape": Shape,
}


def make_observation(observe: Observe, /, **values: object) -> Observation:
    """Make an observation from its name and parameters, or from a function or callable object.

    Examples
    --------
    >>> import numpy as np
    >>> make_observation("kde", n_channels=7)(Track(*np.ones((5, 3, 10)))).shape
    (3, 7)
    """
    if callable(observe):
        Custom.Parameters.check(values)
        return Custom(observe)
    if observe not in OBSERVATIONS:
        raise unknown("observation", observe, OBSERVATIONS)
    return OBSERVATIONS[observe](OBSERVATIONS[observe].Parameters.check(values))


def chosen_observation(values: Parameters) -> Observation:
    """Make the observation that valid `ObservationParameters` ask for."""
    given = vars(values)
    if callable(observe := given["observe"]):
        return Custom(observe)
    kind = OBSERVATIONS[observe]
    own = {name: given[name] for name in kind.Parameters.declared()}
    return kind(kind.Parameters.model_construct(**own))


def chosen_tracker(
    values: "ObservationParameters", observation: Observation, seed: int, species: str
) -> Tracker | None:
    """Make the tracker that stands before an observation, unless the observer is perfect."""
    if not (values.tracking_error or values.missed):
        return None
    key = int(signal_rng(seed, f"tracker of {species}").integers(2**63))
    return Tracker(values, key, fills_gaps=observation.needs_every_agent)


_NAMES: Any = Literal[tuple(OBSERVATIONS)]
_OR_CALLABLE = WrapValidator(lambda value, check: value if callable(value) else check(value))
_DECLARED: Any = dict.fromkeys(
    kind.Parameters for kind in reversed(OBSERVATIONS.values()) if kind.Parameters.model_fields
)


class ObservationParameters(TrackerParameters, *_DECLARED):  # type: ignore[misc]
    """`observe`, the observer's errors, and the parameters of every observation."""

    observe: Annotated[_NAMES, _OR_CALLABLE] = parameter(
        "kde", "What the readout sees of the agents."
    )

    @classmethod
    def unused(cls, values: Mapping[str, Any]) -> set[str]:
        """Name the parameters of all the observations but the chosen one."""
        names = {key: set(kind.Parameters.declared()) for key, kind in OBSERVATIONS.items()}
        names["kde"] |= {"pool_species"} & values.keys()
        own = set() if callable(values["observe"]) else names[values["observe"]]
        return set().union(*names.values()) - own
