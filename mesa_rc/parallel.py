"""One function over many items, on all cores."""

import functools
from collections.abc import Callable, Iterable, Iterator

import joblib
import scipy.linalg  # noqa: F401  (loads the BLAS that the controller has to find)
from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)


def parallel_map[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    workers: int | None = None,
    processes: bool = False,
) -> Iterator[R]:
    """Yield `function(item)` for each item, in order, on `workers` cores (default: all).

    Threads start at once and suit compiled reservoirs; plain Python needs `processes`. BLAS
    keeps to one thread, so that results do not depend on the number of workers.
    """
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}")
    backend = {"backend": "loky", "inner_max_num_threads": 1} if processes else {}
    with joblib.parallel_config(**backend):
        pool = joblib.Parallel(workers or -1, prefer="threads", return_as="generator")
    with _controller().limit(limits=1):
        yield from pool(joblib.delayed(function)(item) for item in items)
