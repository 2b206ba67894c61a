"""Where runs are carried out: on this machine's cores, or on a Dask cluster.

Both yield each item with its result, or with the exception if it took its worker down.
"""

import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from itertools import islice
from typing import Any

from mesa_rc.parallel import parallel_map

CONNECT_SECONDS = 10

type Outcomes[T, R] = Generator[tuple[T, R | Exception]]


def on_cores[T, R](
    function: Callable[[T], R], items: Iterable[T], workers: int | None, processes: bool
) -> Outcomes[T, R]:
    remaining = iter(items)
    started: deque[T] = deque()

    def feed() -> Iterator[T]:
        for item in remaining:
            started.append(item)
            yield item

    while True:
        results: Any = parallel_map(function, feed(), workers=workers, processes=processes)
        try:
            for result in results:
                yield started.popleft(), result
            return
        except BrokenExecutor:  # a process died, and only running alone shows whose fault it was
            while started:
                item = started.popleft()
                yield item, _alone(function, item)
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of cancelled work
                results.close()


def _alone[T, R](function: Callable[[T], R], item: T) -> R | Exception:
    try:
        (result,) = parallel_map(function, [item], workers=2, processes=True)
    except BrokenExecutor:
        return RuntimeError("the worker process crashed, or was killed for want of memory")
    return result


def on_cluster[T, R](
    function: Callable[[T], R], items: Iterable[T], address: str
) -> Outcomes[T, R]:
    """Keep a few items queued for each of the cluster's threads. Dask reruns a lost one."""
    try:
        import distributed
    except ImportError:
        raise ValueError("a scheduler needs Dask: install mesa-rc[dask]") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"no Dask scheduler answers at {address!r}: {error}") from None
    with client:
        remaining = iter(items)
        started: dict[Any, T] = {}
        finished = distributed.as_completed(loop=client.loop)
        try:
            while True:
                room = 4 * max(sum(client.nthreads().values()), 1) - len(started)
                for item in islice(remaining, max(room, 0)):
                    future = client.submit(_on_one_core, function, item, pure=False)
                    started[future] = item
                    finished.add(future)
                if not started:
                    return
                for future in finished.next_batch():
                    failure = future.exception()
                    yield started.pop(future), failure or future.result()
        except (CancelledError, OSError):
            raise ConnectionError(f"lost the Dask scheduler at {address}") from None


def _on_one_core[T, R](function: Callable[[T], R], item: T) -> R:
    (result,) = parallel_map(function, [item], workers=1)
    return result
