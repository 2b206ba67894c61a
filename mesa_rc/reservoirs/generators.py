"""Seeded stand-ins for the global random generators, from which many Mesa models draw."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mesa_rc.tasks.trial import signal_rng

_LOCK = threading.RLock()  # all threads share the global generators


class GlobalGenerators:
    """One model's own states of `np.random` and `random`."""

    def __init__(self, seed: int) -> None:
        first, second = signal_rng(seed, "global generators").integers(2**32, size=2).tolist()
        self.states = np.random.RandomState(first).get_state(), random.Random(second).getstate()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Within this block the model draws from its own states. The caller's are kept."""
        with _LOCK:
            others = _exchange(*self.states)
            try:
                yield
            finally:
                self.states = _exchange(*others)


def _exchange(numpy_state: Any, python_state: Any) -> tuple[Any, Any]:
    before = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.set_state(numpy_state)  # noqa: NPY002
    random.setstate(python_state)
    return before
