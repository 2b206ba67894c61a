"""Where runs are carried out: on this machine's cores, or on a Dask cluster."""

import logging
import queue
import signal
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Self

from joblib.externals import loky
from llvmlite.binding import get_host_cpu_name

from mesa_rc.parallel import count_workers, one_blas_thread

CONNECT_SECONDS = 10
QUIET_SECONDS = 5  # without a result, before a cluster is asked whether it has workers
IDLE_SECONDS = 60  # after which a process ends, as it must if its parent was killed
QUEUED = 8  # items for each worker, so that one slow item does not leave the others idle


class WorkerCrash(RuntimeError):
    """Stands for the result of an item that took its worker down."""

    def __init__(self) -> None:
        super().__init__("the worker process crashed, or was killed for want of memory")


type Wait[R] = Callable[[], R | WorkerCrash]


class Workers:
    """Carries out a function on many items. Leaving the `with` block cancels what is left."""

    #: The kind of processor that does the work, or None if there may be several.
    processor: str | None = get_host_cpu_name()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def __len__(self) -> int:
        return 1

    def start[R](self, call: Callable[[], R]) -> Wait[R]:
        """Queue a call, and return a function that waits for its result."""
        return call

    def map[T, R](
        self, function: Callable[[T], R], items: Iterable[T], ahead: int | None = None
    ) -> Generator[tuple[T, R | WorkerCrash]]:
        """Yield each item with its result, in order.

        An item is taken from `items` only after the one that is `ahead` places before it has
        been yielded, so it may depend on that one's result.
        """

        def start(item: T) -> Wait[R]:
            return self.start(partial(_on_one_core, function, item))

        remaining = iter(items)
        started: deque[tuple[T, Wait[R]]] = deque()
        while True:
            room = max((ahead or QUEUED * len(self)) - len(started), 0)
            started.extend((item, start(item)) for item in islice(remaining, room))
            if not started:
                return
            outcome = started[0][1]()
            if isinstance(outcome, WorkerCrash):
                # All that were under way may have been lost. Only running alone shows the culprit.
                for item, result in [(item, wait()) for item, wait in started]:
                    yield item, start(item)() if isinstance(result, WorkerCrash) else result
                started.clear()
            else:
                yield started.popleft()[0], outcome


class Cores(Workers):
    """Threads, which start at once and suit compiled reservoirs, or processes."""

    def __init__(self, count: int, processes: bool) -> None:
        self._count, self._processes = count, processes
        self._executor = self._new_executor()

    def __exit__(self, *_: object) -> None:
        if isinstance(self._executor, loky.ProcessPoolExecutor):
            # As it kills, loky forgets the waiting calls but not their ids, and prints a KeyError.
            with suppress(queue.Empty):
                while True:
                    self._executor._work_ids.get_nowait()
            self._executor.shutdown(kill_workers=True)
        else:
            self._executor.shutdown(wait=False, cancel_futures=True)

    def __len__(self) -> int:
        return self._count

    def start[R](self, call: Callable[[], R]) -> Wait[R]:
        try:
            future = self._executor.submit(call)
        except BrokenExecutor:
            self._executor = self._new_executor()
            future = self._executor.submit(call)
        killed = loky.process_executor.TerminatedWorkerError
        return lambda: WorkerCrash() if isinstance(future.exception(), killed) else future.result()

    def _new_executor(self) -> Executor:
        if not self._processes:
            return ThreadPoolExecutor(self._count)
        # loky renews a worker that has grown by 300 MB, and warns although no work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        deaf = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's
        return loky.ProcessPoolExecutor(self._count, timeout=IDLE_SECONDS, initializer=deaf)


class Cluster(Workers):
    """The workers of a Dask scheduler, which itself repeats the calls of one that is lost."""

    processor = None

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise ValueError("a scheduler needs Dask: install mesa-rc[dask]") from None
        self._address, self._killed = address, distributed.KilledWorker
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ValueError(f"no Dask scheduler answers at {address!r}: {error}") from None

    def __exit__(self, *failure: object) -> None:
        lost = self._client.status != "running" or isinstance(failure[1], CancelledError)
        self._client.close()
        if lost and isinstance(failure[1], Exception):
            raise ConnectionError(f"lost the Dask scheduler at {self._address}") from None

    def __len__(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def start[R](self, call: Callable[[], R]) -> Wait[R]:
        future = self._client.submit(call, pure=False)

        def wait() -> R | WorkerCrash:
            told = False
            while True:
                try:
                    return future.result(QUIET_SECONDS)
                except self._killed:
                    return WorkerCrash()
                except TimeoutError:
                    if future.status == "error":  # the call's own
                        raise
                if not told and (told := not self._client.nthreads()):
                    logging.getLogger("mesa_rc").warning(
                        "The Dask cluster at %s has no workers. Waiting for one; Ctrl-C stops.",
                        self._address,
                    )

        return wait


def open_workers(workers: int | None, scheduler: str | None, processes: bool) -> Workers:
    """A cluster at the `scheduler`'s address, or else so many of this machine's cores."""
    if scheduler is None:
        count = count_workers(workers)
        return Workers() if count == 1 else Cores(count, processes)
    if workers is not None:
        raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
    return Cluster(scheduler)


def _on_one_core[T, R](function: Callable[[T], R], item: T) -> R:
    with one_blas_thread():
        return function(item)
