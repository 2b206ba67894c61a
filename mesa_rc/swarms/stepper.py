"""Stepping a population from within another kernel, such as a closed loop's, a row at a time."""

import ctypes
from typing import Any, Self

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined
from mesa_rc.engine.runtime.context import NEW, call, context_at
from mesa_rc.engine.runtime.ticks import DONE, run
from mesa_rc.swarms.population import Population


class Stepper:
    """Lends `step_row` its `arguments`, within a `with` block. Each row's track is in `sample`.

    Such a kernel cannot return when the engine needs Python, so it calls back. An error is kept
    meanwhile, and raised when the block ends.
    """

    def __init__(self, space: Population, n_columns: int) -> None:
        span = space.prepare(n_columns, 0, space.hold, space.sample_tick)
        space.runner.begin(np.zeros((1, n_columns)), span)
        self._space, self._row = space, space.runner.work.arrays["inputs"]
        self._is_served = np.zeros(1, bool)
        self.sample = space.runner.work.arrays["samples"][:-1, None]  # but for the ids
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(self._serve)
        callback = ctypes.cast(self._callback, ctypes.c_void_p).value
        self.arguments = space.runner.work.address, self._row, callback, self._is_served
        # Only Ctrl-C can come before `_serve` has begun, and leave it without an answer.
        self._error: BaseException = KeyboardInterrupt()

    def _serve(self, status: int) -> int:
        try:
            n = self._space.n
            self._space.runner.serve(status)
            if self._space.n != n or self._space.is_mortal:
                raise ValueError(
                    "in a closed loop, agents must come and go by spawn() and remove()"
                )
            self._is_served[0] = True
        except BaseException as error:
            self._error = error
        return 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: Any) -> None:
        self._space.runner.conclude()
        self._space.model.take_input(self._row[0].copy(), 0)
        if kind is InterruptedError:
            raise self._error from self._error.__cause__


@inlined
def step_row(address: int, row: Array, callback: int, is_served: np.ndarray, u: Array) -> None:
    for column in range(u.shape[1]):
        row[0, column] = u[0, column]
    context_at(address).phase = NEW
    while True:
        status = run(address)
        if status == DONE:
            return
        is_served[0] = False
        call(callback, status)
        if not is_served[0]:
            raise InterruptedError
