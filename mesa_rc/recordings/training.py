"""Train on a recording's first frames, for its targets and for any surrogates of them."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.observation.registry import Observe
from mesa_rc.recordings.agents import Rows
from mesa_rc.recordings.fitting import Design
from mesa_rc.recordings.observers import SensorObserver, observed
from mesa_rc.recordings.parts import OWN, candidates_for
from mesa_rc.recordings.recording import Recording
from mesa_rc.recordings.surrogates import correlation_time

FEWEST_ROWS = 20
LONGEST_WASHOUT = 50
BATCH = 2**19  # values of surrogate targets that are in memory at once


class Solution(NamedTuple):
    """A target is what the input alone gives, and a bounded correction from input and features."""

    parts: list[str]
    plain: Array  # (1 + D, K)
    correction: Array  # (1 + D + F, K)
    bounds: Array  # (2, K)


class Training:
    """The usable frames of a recording, observed and factorised.

    Everything is learnt from the first `n_train` frames. The others are held out.

    Attributes
    ----------
    rows : the frames after the washout whose targets are all known; `n_fitted` of them train
    plain, residuals : (rows, K) what the input alone gives of the targets, and what it leaves
    """

    def __init__(
        self,
        recording: Recording,
        n_train: int,
        observe: Observe,
        washout: int | None,
        penalty: float | None,
        seed: int,
    ) -> None:
        if penalty is not None and not 0 <= penalty < math.inf:
            raise ValueError(f"penalty must be a finite number from 0 up, or None, not {penalty!r}")
        u = recording.checked_inputs().to_numpy()
        self.rows = _usable_rows(recording, n_train, washout)
        self.n_fitted = n = int(self.rows.searchsorted(n_train))
        self.target_names = list(recording.targets)
        self.inputs = SensorObserver.fit(list(recording.inputs), u[:n_train])
        self.observer, parts = observed(
            recording.frames, recording.sensors, recording.elapsed, n_train, observe, seed
        )
        self.candidates = candidates_for(observe, list(parts))
        owner = np.repeat(list(parts), [part.shape[1] for part in parts.values()])
        features = np.hstack([u[self.rows, :0], *(part[self.rows] for part in parts.values())])

        low, high = features[:n].min(axis=0), features[:n].max(axis=0)
        # Built-in features are shares or standardised. A user's come in any unit.
        varies = high - low > 1e-12 * np.abs(high)
        self.units = np.where(varies, np.where(owner == OWN, features[:n].std(axis=0), 1), np.inf)
        features /= self.units

        base = np.column_stack([np.ones(len(u)), self.inputs.scaled(u)])[self.rows]
        columns = [
            np.array([k for name in names for k in np.flatnonzero(owner == name)], np.intp)
            for names in self.candidates
        ]
        self.design = Design(base, features, n, columns, penalty)
        targets = recording.targets.to_numpy(float)[self.rows]
        self.plain_weights = np.linalg.lstsq(base[:n], targets[:n], rcond=1e-9)[0]
        self.plain = base @ self.plain_weights
        self.residuals = targets - self.plain
        # Where the input alone is exact, rounding errors are not something to learn.
        self.residuals *= self.residuals[:n].std(axis=0) > 1e-10 * np.abs(targets[:n]).max(axis=0)
        self.spans = correlation_time(self.residuals[:n])

    def solve(self) -> Solution:
        fitted = self.design.fit(self.residuals, self.spans)
        weights, (chosen,) = self.design.weights(fitted), fitted.candidate
        weights[len(self.plain_weights) :] /= self.units[self.design.candidates[chosen], None]
        return Solution(self.candidates[chosen], self.plain_weights, weights, fitted.bounds)

    def error_ratios(self, orders: Iterable[Rows]) -> Array:
        """Each target's held-out squared error over the input's own, as (1 + orders, K).

        The first row is of the real residuals, and the others of their rows in other orders.
        Reordering what the input leaves, and not the targets, asks whether the features add to
        the input (Freedman and Lane's scheme), and keeps one design for all surrogates.
        """
        every, ratios = itertools.chain([np.arange(len(self.rows))], orders), []
        for batch in itertools.batched(every, BATCH // self.residuals.size + 1):
            y = self.residuals[np.column_stack(batch)].reshape(len(self.rows), -1)
            errors, plain = self.design.held_out_errors(y, self.design.fit(y, self.spans))
            ratios.append(np.divide(errors, plain, np.ones_like(plain), where=plain > 0))
        return np.concatenate(ratios).reshape(-1, len(self.target_names))


def _usable_rows(recording: Recording, n_train: int, washout: int | None) -> Rows:
    if not recording.targets.shape[1]:
        raise ValueError("the recording has no target: name one, or call with_task() or ahead()")
    starts = recording.starts
    lengths = np.diff(starts, append=len(recording))
    if washout is None:
        washout = min(int(np.median(lengths)) // 10, n_train // 10, LONGEST_WASHOUT)
    if washout < 0:
        raise ValueError(f"washout must be 0 or more, not {washout}")
    settled = np.arange(len(recording)) - starts.repeat(lengths) >= washout
    rows = np.flatnonzero(settled & recording.targets.notna().all(axis=1).to_numpy())
    if (n_fitted := rows.searchsorted(n_train)) < FEWEST_ROWS:
        raise ValueError(
            f"training needs {FEWEST_ROWS} frames with known targets after the washout "
            f"({washout}), and has {n_fitted}"
        )
    return rows
