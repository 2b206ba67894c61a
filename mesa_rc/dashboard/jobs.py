"""Long work in the background, with progress and a cancel button."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import solara

logger = logging.getLogger(__name__)

REPORT_EVERY = 0.2  # seconds; each report renders the view
PREVIEW_EVERY = 0.8  # seconds; each preview draws a figure


class Cancelled(Exception):
    """Raised inside work that nobody waits for any more."""


@dataclass(frozen=True, eq=False)
class Status[T]:
    """What a view knows of its job. `result` is the latest that the work has shown."""

    running: bool = False
    text: str = ""
    share: float = 0.0
    error: str = ""
    result: T | None = None


class Job[T]:
    """Runs one piece of work at a time. Starting another cancels the one before.

    The work is a function of no arguments. From its thread it calls `progress` and `show`, which
    raise once it has been cancelled.
    """

    def __init__(self, on_change: Callable[[Status[T]], None]) -> None:
        self.status: Status[T] = Status()
        self._on_change = on_change
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._reported = self._previewed = 0.0

    def start(self, text: str, work: Callable[[], None], keep: bool = False) -> None:
        """Run `work`. The earlier result is cleared, so that it cannot pass for the new one's."""
        thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        with self._lock:
            self._thread = thread
            self.status = Status(True, text, result=self.status.result if keep else None)
            self._previewed = 0.0
        self._on_change(self.status)
        thread.start()

    def cancel(self) -> None:
        self.abandon()
        self._on_change(self.status)

    def abandon(self) -> None:
        """Cancel without telling the view, which may be gone."""
        with self._lock:
            self._thread = None
            self.status = replace(self.status, running=False, text="Cancelled.")

    def progress(self, done: float, total: float) -> None:
        if self._thread is not threading.current_thread():
            raise Cancelled
        if time.monotonic() - self._reported > REPORT_EVERY:
            self._reported = time.monotonic()
            self._update(share=done / total)

    def show(self, result: T | None) -> None:
        """Hand the view a result, whole or partial."""
        self._update(result=result)

    def say(self, text: str) -> None:
        """Change the text beside the progress bar."""
        self._update(text=text)

    def preview(self, make_result: Callable[[], T]) -> None:
        """Show a partial result, unless one has just been shown."""
        if time.monotonic() - self._previewed > PREVIEW_EVERY:
            self.show(make_result())
            self._previewed = time.monotonic()

    def _update(self, **changes: Any) -> None:
        with self._lock:
            if self._thread is not threading.current_thread():
                raise Cancelled
            self.status = replace(self.status, **changes)
        self._on_change(self.status)

    def _run(self, work: Callable[[], None]) -> None:
        error = ""
        try:
            # Solara ties new threads to a tab's kernel, and they fail to start once it has closed.
            with kernels.without_context() if (kernels := _kernels()) else nullcontext():
                work()
        except Exception as fault:
            if self._thread is not threading.current_thread():
                return
            if not isinstance(fault, ValueError):
                logger.exception("background work failed")
            error = str(fault).replace("ValueError: ", "") or type(fault).__name__
        with suppress(Cancelled):
            self._update(running=False, text="", error=error)


def _kernels() -> ModuleType | None:
    """The Solara server's module of kernels, which must not be imported in a notebook."""
    return sys.modules.get("solara.server.kernel_context")


def use_job() -> Job:
    """Give a component a job, which renders it as it goes and stops when the tab closes."""
    _, set_status = solara.use_state(Status())
    kernel = between_events = nullcontext[None]()
    if (kernels := _kernels()) and kernels.has_current_context():
        kernel = context = kernels.get_current_context()
        # An edit that arrives during a render is only queued, so the next event would still meet
        # the old setting. The server handles each event under this lock.
        between_events = context.lock

    def render(status: Status) -> None:
        with kernel, between_events:
            set_status(status)

    job: Job = solara.use_memo(lambda: Job(render), [])
    solara.use_effect(lambda: job.abandon, [])
    return job
