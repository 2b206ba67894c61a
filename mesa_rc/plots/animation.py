"""A film of a swarm as it computes."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image

from mesa_rc.checks import Array, Seed, as_seed, as_signal, unknown
from mesa_rc.evaluation.benchmark import run_trial
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.plots.frame import Frames, is_smooth
from mesa_rc.plots.perspective import Viewpoint
from mesa_rc.plots.scene import Scene, around
from mesa_rc.plots.stage import Stage, require_few
from mesa_rc.plots.video import Video
from mesa_rc.readout.ridge import Regressor, check_regressor
from mesa_rc.reservoirs.definition import define
from mesa_rc.reservoirs.swarm import SwarmKind, SwarmReservoir
from mesa_rc.tasks import Task, TaskLike, as_task
from mesa_rc.tasks.trial import Trial, delayed

MOST_AGENTS = 20_000
ORBIT = 0.15  # rad a second, at which the camera circles a swarm in three dimensions


def animate(
    reservoir: object,
    inputs: TaskLike | ArrayLike | None,
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    seconds: float = 10.0,
    rows: int | None = None,
    pixels: int = 960,
    title: str | None = None,
    readout: Regressor | None = None,
    rng: Seed = None,
    progress: Callable[[int, int], None] | None = None,
    **parameters: object,
) -> float:
    """Train a readout as `benchmark` does, and film the swarm on the first held-out rows.

    Parameters
    ----------
    reservoir : a swarm, in any form that `make_reservoir` takes
        It is left as it is.
    inputs : a task, array-like of shape (T,) or (T, D), or None
        Anything that `as_task` takes, such as "stm3" or a pair (inputs, targets). For a bare
        signal, the target is its first column of one row ago. None is the swarm's own task.
    path : path
        A .gif, or an .mp4, which needs the program ffmpeg.
    target : str, optional
        The subtask to show or, as in "memory:20", one of its outputs. By default the first.
    seconds : float
        The length of the film.
    rows : int, optional
        The number of rows to play. By default 4 a second, or 16 of a smooth signal.
    pixels : int
        The width of the picture, which is 16 by 9.
    title : str, optional
        By default the swarm's name and size.
    readout : scikit-learn regressor, optional
        Takes the place of the task's ridge.
    rng : int or Generator, optional
        Fixes the swarm and the signal. By default an instance's own seed, or 0.
    progress : callable, optional
        Called with (done, total) for each frame. It may raise to cancel.
    **parameters
        The swarm's.

    Returns
    -------
    float
        The score that the film shows: that of the target, over all held-out rows.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     animate("boids", "stm1", f"{folder}/boids.gif", seconds=0.2) > 0.9
    True
    """
    video, definition = Video(path, seconds, pixels), define(reservoir, **parameters)
    if not isinstance(definition.kind, SwarmKind):
        raise ValueError(
            "animate shows one swarm, such as boids or a SwarmModel of your own; "
            f"{definition.name} is not one"
        )
    require_few(definition.values["n_agents"], MOST_AGENTS, "animate")
    if readout is not None:
        check_regressor(readout)
    seed = as_seed(getattr(reservoir, "seed", 0) if rng is None else rng)
    task = _as_task(definition.task if inputs is None else inputs)
    trial, name, column = _choose(task, target, seed)
    held_out = trial.inputs[trial.test_start :].copy()
    if rows is None:
        rows = int(np.clip((16 if is_smooth(held_out) else 4) * seconds, 2, len(held_out)))
    if not 2 <= rows <= len(held_out):
        raise ValueError(f"rows must be from 2 to the {len(held_out):,} held out, not {rows}")
    swarm = definition.build(seed, trial)
    assert isinstance(swarm, SwarmReservoir)

    predictions = run_trial(swarm, trial, readout)
    if trial.n_feedback:
        outputs = np.column_stack([p.output for p in predictions.values()])
        held_out[1:, -trial.n_feedback :] = outputs[:-1]
    whole = predictions[name]
    wanted, output = (np.column_stack([a])[:, column] for a in (whole.target, whole.output))
    score = replace(whole, target=wanted, output=output).score

    swarm.reset()
    swarm.run(trial.inputs[: trial.test_start])
    label = name if whole.target.ndim == 1 else f"{name}:{column + 1}"
    frames = Frames(
        video.size,
        held_out[:rows],
        Prediction(wanted[:rows], output[:rows]),
        f"{definition.name}, {len(swarm.model.agents):,} agents" if title is None else title,
        f"{label}{', in closed loop' * bool(trial.n_feedback)}: score {score:.2f}",
    )

    def film() -> Iterator[Image.Image]:
        times = rows * np.arange(1, video.n_frames + 1) / video.n_frames
        for done, scene in enumerate(scenes(swarm, held_out, times, ORBIT / video.rate)):
            yield frames.draw(scene, times[done])
            if progress:
                progress(done + 1, video.n_frames)

    video.write(film())
    return score


def scenes(swarm: SwarmReservoir, inputs: Array, times: Array, turn: float = 0) -> Iterator[Scene]:
    """Drive a swarm with (T, D) inputs, and portray it at rising times above 0, in rows.

    In three dimensions the camera moves on by `turn` (rad) from each scene to the next.
    """
    stage, row, viewpoint = Stage(swarm, inputs, around(inputs, 0)), -1, Viewpoint()
    for time in times:
        while time > row + stage.ticker.phase:
            if stage.ticker.phase == 1:
                stage.begin()
                row += 1
            stage.ticker.move_to(min(time - row, 1.0), inputs[row])
        require_few(stage.n_agents, MOST_AGENTS, "animate")
        yield stage.scene(inputs[row], viewpoint)
        viewpoint = viewpoint._replace(azimuth=viewpoint.azimuth + turn)


def _as_task(inputs: TaskLike | ArrayLike) -> Task:
    """A pair of arrays is a task, and any other array or sequence is a signal."""
    pair = isinstance(inputs, list | tuple) and len(inputs) == 2 and not np.isscalar(inputs[1])
    if pair or not isinstance(inputs, np.ndarray | pd.Series | list | tuple):
        return as_task(inputs)
    signal = as_signal(inputs)
    return as_task((signal, {"the input of one row ago": delayed(signal[:, 0], 1)}), rescale=False)


def _choose(task: Task, target: str | None, seed: int) -> tuple[Trial, str, int]:
    """Find the trial, the subtask and the column that NAME or NAME:NUMBER means."""
    name, number = target or task.subtasks[0], "1"
    if name not in task.subtasks and ":" in name:
        name, number = name.rsplit(":", 1)
    if name not in task.subtasks:
        raise unknown("target", name, task.subtasks)
    trial = task.narrow(next(s for s in task.signals if name in s.subtasks).trial(seed))
    n_outputs = trial.targets[name][0].size
    if not (number.isdecimal() and 1 <= int(number) <= n_outputs):
        raise ValueError(f"the outputs of {name} go from 1 to {n_outputs}, not {number!r}")
    return trial, name, int(number) - 1
