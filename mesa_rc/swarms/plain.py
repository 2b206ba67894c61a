"""Running a stage as plain Python, and what users are told about how their rule runs."""

from __future__ import annotations

import multiprocessing
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from mesa_rc.checks import LARGEST_VALUE
from mesa_rc.engine.frontend.reflection import python_function
from mesa_rc.engine.frontend.translation import Diagnostic
from mesa_rc.engine.runtime.draws import Draws
from mesa_rc.engine.runtime.state import STAGES, STEP
from mesa_rc.source import users_code
from mesa_rc.swarms.neighbors import Before

_SLOWER = "plain Python, some hundred times slower"
_announced: set[tuple[type, type, str, int]] = set()


class NotCompiledWarning(UserWarning):
    """A rule, or some of its ticks, runs as plain Python. The result is the same.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():  # to be sure of the speed, make it an error
    ...     warnings.simplefilter("error", NotCompiledWarning)
    """


def run_stage(space: Any, stage: int) -> None:
    """Call a stage's method on each agent of a population. An error names the user's line."""
    name, space.before = STAGES[stage], Before(space)
    try:
        with users_code(f"{space.kinds[0].__name__}.{name}"):
            for place, agent in enumerate(list(space.active_agents)):
                space.stepping, space.draws = agent, Draws((space.key, space.clock, stage, place))
                getattr(agent, name)()
    except ValueError as error:
        if hint := _hint(space, error.__cause__):
            raise ValueError(f"{error}. {hint}") from error.__cause__
        raise
    finally:
        space.before = space.stepping = space.draws = None
    if not (np.abs(space.state[:, : space.n]) <= LARGEST_VALUE).all():
        what = f"{space.kinds[0].__name__}.{name} leaves an agent with NaN or an infinite value"
        raise ValueError(_placed(_method(space.kinds[0], stage, what)))


def _hint(space: Any, error: BaseException | None) -> str:
    if isinstance(error, IndexError | TypeError) and "integer" in str(error):
        sides = [side for side in ("width", "height", "depth") if space.mentions({side})]
        return sides and f"The arena's sides are real numbers; write int(model.{sides[0]})"  # type: ignore[return-value]
    if (
        isinstance(error, TypeError)
        and space.mentions({"input"})
        and space.model.input_row.size == 1
    ):
        return "The input has one column, so model.input is a number and not a sequence"
    return ""


def announce_refusal(kind: type, refusal: Diagnostic) -> None:
    text = f"{refusal.reason}. So {kind.__name__} runs as {_SLOWER}"
    _warn_once(kind, refusal._replace(reason=text), NotCompiledWarning)


def announce_guard(kind: type, guard: Diagnostic) -> None:
    text = f"{guard.reason}. So whenever that happens, the tick runs as {_SLOWER}"
    _warn_once(kind, guard._replace(reason=text), NotCompiledWarning)


def announce_motion(kind: type) -> None:
    text = (
        f"{kind.__name__} moves itself, and then moves again by its velocity, as all agents do. "
        "Set only the velocity or, to move it yourself, give the model time_step = 0"
    )
    _warn_once(kind, _method(kind, STEP, text), UserWarning)


def _method(kind: type, stage: int, text: str) -> Diagnostic:
    method = getattr(kind, STAGES[stage])
    if function := python_function(getattr(method, "__stage__", None)):
        return Diagnostic(function.__code__.co_filename, function.__code__.co_firstlineno, text)
    return Diagnostic("<rule>", 0, text)


def _placed(diagnostic: Diagnostic) -> str:
    file, line, text = diagnostic
    return f"{Path(file).name}, line {line}: {text}" if line else text


def _warn_once(kind: type, diagnostic: Diagnostic, category: type[Warning]) -> None:
    """Our workers leave that to their parent."""
    key = kind, category, diagnostic.file, diagnostic.line
    in_worker = multiprocessing.current_process().name.startswith(("Loky", "Dask"))
    if key not in _announced and not in_worker:
        warnings.warn_explicit(_placed(diagnostic), category, diagnostic.file, diagnostic.line)
        _announced.add(key)
