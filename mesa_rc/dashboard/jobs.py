"""Long work in the background, and the results that it leaves.

A result belongs to the setting that made it. It stays until the user removes it: neither a new
run, nor an error, nor an edit in the sidebar erases one.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import solara

from mesa_rc.dashboard.setting import Origin

logger = logging.getLogger(__name__)

REPORT_EVERY = 0.2  # seconds; each report renders the view
PREVIEW_EVERY = 1.0  # seconds; each preview draws a figure
BUSY = "Not started, as another run was under way. Wait until that has ended, or cancel it."


class Cancelled(Exception):
    """Raised inside work that nobody waits for any more."""


@dataclass(frozen=True, eq=False)
class Result[T]:
    """What one run has given, whole or in part. A view's runs are numbered from 1."""

    number: int
    origin: Origin
    value: T


@dataclass(frozen=True, eq=False)
class Status[T]:
    """What a view knows of its job. The newest of its `results` comes first."""

    running: bool = False
    text: str = ""
    share: float = 0.0
    error: str = ""
    results: tuple[Result[T], ...] = ()
    chosen_number: int = 0

    @property
    def chosen(self) -> Result[T] | None:
        """The result on show: the one that was chosen or, if that is gone, the newest."""
        wanted = [result for result in self.results if result.number == self.chosen_number]
        return next(iter([*wanted, *self.results]), None)


class Job[T]:
    """Runs one piece of work at a time, and keeps its results, or the latest `most` of them.

    The work is a function of no arguments, which returns its result. From its thread it may call
    `progress` and `preview`, which raise once it has been cancelled.
    """

    def __init__(self, results: tuple[Result[T], ...] = (), most: int | None = None) -> None:
        self.status = Status(results=results)
        self.on_change: Callable[[Status[T]], None] | None = None
        self._most = most
        self._thread: threading.Thread | None = None
        self._lock = threading.RLock()
        self._reported = self._previewed = 0.0
        self._number = 0  # of the run under way

    def start(self, text: str, origin: Origin, work: Callable[[], T]) -> None:
        """Run `work` for a setting, unless other work is under way."""
        with self._changing():
            if self.status.running:
                self.status = replace(self.status, error=BUSY)
            else:
                self._number = max((r.number for r in self.status.results), default=0) + 1
                self._origin, self._previewed = origin, 0.0
                self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
                self.status = replace(self.status, running=True, text=text, share=0.0, error="")
                self._thread.start()

    def cancel(self) -> None:
        """Stop the work at its next report. What it has previewed stays."""
        with self._changing():
            if self.status.running:
                self._thread = None
                self.status = replace(self.status, running=False, text="Cancelled.", error="")

    def choose(self, number: int) -> None:
        with self._changing():
            self.status = replace(self.status, chosen_number=number)

    def remove(self, number: int) -> None:
        """Forget a result. If it is a preview, its run is cancelled."""
        if number == self._number:
            self.cancel()
        with self._changing():
            self.status = replace(self.status, results=self._all_but(number))

    def progress(self, done: float, total: float) -> None:
        if self._thread is not threading.current_thread():
            raise Cancelled
        if time.monotonic() - self._reported > REPORT_EVERY:
            self._reported = time.monotonic()
            self._update(share=done / total)

    def preview(self, make_value: Callable[[], T]) -> None:
        """Show a partial result, unless one has just been shown."""
        if time.monotonic() - self._previewed > PREVIEW_EVERY:
            self._update(make_value())
            self._previewed = time.monotonic()

    def _all_but(self, number: int) -> tuple[Result[T], ...]:
        return tuple(result for result in self.status.results if result.number != number)

    def _update(self, value: T | None = None, **changes: Any) -> None:
        """Report from the work's own thread. A `value` takes the place of the run's preview."""
        with self._changing():
            if self._thread is not threading.current_thread():
                raise Cancelled
            if value is not None:
                others = self._all_but(self._number)
                if others == self.status.results:  # the user may look away from later previews
                    changes["chosen_number"] = self._number
                new = Result(self._number, self._origin, value)
                changes["results"] = (new, *others)[: self._most]
            self.status = replace(self.status, **changes)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Hold the lock while the status changes, and then show it."""
        with self._lock:
            yield
        if on_change := self.on_change:
            on_change(self.status)

    def _run(self, work: Callable[[], T]) -> None:
        with suppress(Cancelled):
            try:
                # Solara ties new threads to a tab's kernel, and they fail once it has closed.
                with kernels.without_context() if (kernels := _kernels()) else nullcontext():
                    value = work()
            except Exception as fault:
                if self._thread is threading.current_thread() and not isinstance(fault, ValueError):
                    logger.exception("background work failed")
                error = str(fault).replace("ValueError: ", "") or type(fault).__name__
                self._update(running=False, text="", error=error)
            else:
                self._update(value, running=False, text="")


def _kernels() -> ModuleType | None:
    """The Solara server's module of kernels, which must not be imported in a notebook."""
    return sys.modules.get("solara.server.kernel_context")


def use_job[T](job: Job[T] | None = None) -> Job[T]:
    """Render a component as a job goes, and stop the job when the tab closes.

    With none given, the component gets one of its own, which keeps only its latest result.
    """
    _, set_status = solara.use_state(Status[T]())
    kernel = between_events = nullcontext[None]()
    if (kernels := _kernels()) and kernels.has_current_context():
        kernel = context = kernels.get_current_context()
        # An edit that arrives during a render is only queued, so the next event would still meet
        # the old setting. The server handles each event under this lock.
        between_events = context.lock
    own = solara.use_memo(lambda: job or Job[T](most=1), [])

    def render(status: Status[T]) -> None:
        with kernel, between_events:
            set_status(status)

    def follow() -> Callable[[], None]:
        own.on_change = render
        return stop

    def stop() -> None:
        own.on_change = None
        own.cancel()

    solara.use_effect(follow, [])
    return own
