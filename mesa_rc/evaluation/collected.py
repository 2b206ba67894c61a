"""From what Mesa's DataCollector or batch_run has gathered to features and scores."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mesa_rc.checks import Array, as_signal
from mesa_rc.evaluation.benchmark import measure, open_loop
from mesa_rc.reservoirs.definition import define
from mesa_rc.reservoirs.registry import RESERVOIRS
from mesa_rc.reservoirs.swarm import SwarmReservoir
from mesa_rc.swarms.track import FIELDS, Track
from mesa_rc.tasks import as_task
from mesa_rc.tasks.trial import Trial

COLUMNS = ["Step", "AgentID", "swarm", "species", "input", *FIELDS]
ADVICE = (
    "give the model task=... (or inputs that long) and call run_model(), or pass batch_run "
    "data_collection_period=1 and max_steps=10_000"
)


@dataclass(frozen=True)
class Collected:
    """`features` maps each RunId to (T, F) features; a single model's frame is run 0.

    `scores` has a row for each run and subtask, with the run's parameters and the measures.
    """

    features: dict[int, Array]
    scores: pd.DataFrame


def score_collected(
    rows: pd.DataFrame | Iterable[Mapping[str, object]],
    task: str | None = None,
    *,
    swarm: object = None,
    **observation: object,
) -> Collected:
    """Observe and score what a swarm's `DataCollector` has gathered.

    Parameters
    ----------
    rows : DataFrame or list of dict
        `get_agent_vars_dataframe()`, or what `mesa.batch_run` returns.
    task : str, optional
        The targets follow from the collected inputs. Unless this or the rows name the task, it
        is STM and PC for bits, Lorenz for two columns, and otherwise NARMA.
    swarm : class or path, optional
        The class or file of a swarm of your own.
    **observation
        Settings such as `observe="raw"`. By default the swarm's own.

    Returns
    -------
    Collected
        With the (T, F) `features` of each run, and a frame of `scores`.

    Examples
    --------
    >>> from mesa_rc import BoidsModel
    >>> model = BoidsModel(n_agents=5, task="narma", rng=0)
    >>> model.run_model()
    >>> result = score_collected(model.datacollector.get_agent_vars_dataframe(), observe="raw")
    >>> result.features[0].shape[1]
    5
    """
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    frame = frame.reset_index(drop="Step" not in frame.index.names)
    _require_columns(frame, COLUMNS)
    if frame.empty:
        raise ValueError(f"there are no rows: {ADVICE}")
    features, scores = {}, []
    for run_id, run in (frame if "RunId" in frame else frame.assign(RunId=0)).groupby("RunId"):
        first = run.head(1).to_dict("records")[0]
        about: dict[str, Any] = {
            k: v for k, v in first.items() if k not in COLUMNS and np.isscalar(v)
        }
        trial = _trial(run, task or about.get("task"))
        observer = _observer(swarm or _built_in(run["swarm"].iloc[0]), about, observation)
        observer.accept(trial.inputs.shape[1])  # places any spatial kernels
        empty = observer.model.advance(trial.inputs[:0])
        features[run_id] = observer.observe({k: _track(run, k, like) for k, like in empty.items()})
        of_agents = {name for like in empty.values() for name in _names(like)}
        about = {name: value for name, value in about.items() if name not in of_agents}
        predictions = open_loop(trial, features[run_id][: len(trial.inputs)])
        scores += [about | row for row in measure(predictions)]
    return Collected(features, pd.DataFrame(scores))


def _trial(run: pd.DataFrame, task: str | None) -> Trial:
    """Find the targets for a run's inputs. All rows after the training rows are the test."""
    steps = run.drop_duplicates("Step").sort_values("Step")
    inputs = as_signal(steps["input"].tolist())
    bits = np.isin(inputs, (0, 1)).all()
    guess = "stm" if bits else "lorenz" if inputs.shape[1] == 2 else "narma"
    signal, *others = as_task(guess if task in (None, "suite") else task).signals
    if others or signal.from_inputs is None:
        raise ValueError(
            f"the targets of {task!r} do not follow from one run's inputs, as in a closed loop; "
            "score it with benchmark()"
        )
    needed = len(signal.trial(0).inputs)
    if len(steps) < needed or (np.diff(steps["Step"]) != 1).any():
        raise ValueError(
            f"scoring needs {needed:,} consecutive steps, and a run has {len(steps):,} of "
            f"{steps['Step'].max():,.0f}: {ADVICE}"
        )
    if "stm1" in signal.subtasks and not bits:
        raise ValueError(f"task {task!r} needs inputs that are 0 or 1")
    trial = signal.from_inputs(inputs)
    return as_task(task).narrow(trial) if task else trial


def _names(track: Track) -> list[str]:
    """The columns in which a track's `arrays` are collected."""
    return [*FIELDS, *(() if track.z is None else ("z", "vz")), *track.columns]


def _track(run: pd.DataFrame, species: str, like: Track) -> Track:
    """Fill a track `like` the species' own. An agent is NaN while it is not alive."""
    names = _names(like)
    _require_columns(run, names)
    wide = run[run["species"] == species].pivot(index="Step", columns="AgentID", values=names)
    if wide.empty:
        raise ValueError(f"the rows have no {species}: pass those of all the swarm's species")
    wide = wide.reindex(np.unique(run["Step"]))
    return like._replace(ids=None).with_arrays([np.array(wide[n], float, order="C") for n in names])


def _require_columns(frame: pd.DataFrame, names: list[str]) -> None:
    if missing := [name for name in names if name not in frame]:
        raise ValueError(
            f"the rows have no {', '.join(missing)}: pass the whole of "
            "model.datacollector.get_agent_vars_dataframe(), or all that batch_run returned"
        )


def _built_in(name: str) -> str:
    if name not in RESERVOIRS:
        raise ValueError(f"the rows are of your own swarm, {name}: pass its class as swarm=")
    return name


def _observer(
    swarm: object, about: Mapping[str, Any], observation: Mapping[str, object]
) -> SwarmReservoir:
    """Make the reservoir that goes with a run, for the sake of its observation."""
    definition = define(swarm)
    settings = {name: value for name, value in about.items() if name in definition.declared}
    reservoir = definition.updated(**settings | dict(observation)).build(about.get("rng", 0))
    if not isinstance(reservoir, SwarmReservoir):
        raise ValueError(f"swarm= takes a swarm's name, class or file, not {definition.name}")
    return reservoir
