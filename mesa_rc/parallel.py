"""One function over many items, on all cores."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

import joblib
import scipy.linalg  # noqa: F401  (loads the BLAS that the controller has to find)
from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)
_lock, _limit, _n_holders = threading.RLock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread, so that results do not depend on the number of workers.

    It is also quicker: NumPy and SciPy each bring a BLAS, and their idle threads spin in each
    other's way. The limit is the whole process's. Where blocks overlap, the last to end lifts it.
    """
    global _n_holders
    with _lock:
        if not _n_holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if not _n_holders:
                _limit.close()


def count_workers(workers: int | None) -> int:
    """The number of workers that was asked for or, for None, of the cores that may be used."""
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}")
    return workers or joblib.cpu_count()


def parallel_map[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    workers: int | None = None,
    processes: bool = False,
) -> Iterator[R]:
    """Yield `function(item)` for each item, in order, on `workers` cores (default: all).

    Threads start at once and suit compiled reservoirs; plain Python needs `processes`.
    """
    backend = {"backend": "loky", "inner_max_num_threads": 1} if processes else {}
    with joblib.parallel_config(**backend):
        pool = joblib.Parallel(count_workers(workers), prefer="threads", return_as="generator")
    with one_blas_thread():
        yield from pool(joblib.delayed(function)(item) for item in items)
