"""A recording as rows of inputs, features and targets, of which the first train a readout."""

from collections.abc import Iterator

import numpy as np

from mesa_rc.checks import Array, require_memory
from mesa_rc.observation.registry import Observe
from mesa_rc.recordings.agents import Rows
from mesa_rc.recordings.observers import SensorObserver, fit_observer
from mesa_rc.recordings.parts import OWN, candidates_for
from mesa_rc.recordings.recording import Recording

FEWEST_ROWS = 20
LONGEST_WASHOUT = 50
MOST_RANK = 4000  # the lesser of the numbers of frames and of features


class Training:
    """The usable frames of a recording, observed.

    Everything is learnt from the first `n_train` frames. The others are held out.

    Attributes
    ----------
    rows : the frames after the washout whose targets are all known; `n_fitted` of them train
    base, features : [1, input], and the observed parts; `owner` names each feature's part
    plain, residuals : (rows, K) what the input alone gives of the targets, and what it leaves
    """

    def __init__(
        self, recording: Recording, n_train: int, observe: Observe, washout: int | None, seed: int
    ) -> None:
        u = recording.checked_inputs().to_numpy()
        self.rows = _usable_rows(recording, n_train, washout)
        self.n_fitted = n = int(self.rows.searchsorted(n_train))
        self.target_names = list(recording.targets)
        self.inputs = SensorObserver.fit(list(recording.inputs), u[:n_train])
        self.observer = fit_observer(recording[:n_train], observe, seed)
        parts = self.observer.observe(recording)
        self.candidates = candidates_for(observe, list(parts))
        parts = {name: parts[name] for names in self.candidates for name in names}
        self.owner = np.repeat(list(parts), [part.shape[1] for part in parts.values()])
        if min(len(self.rows), len(self.owner)) > MOST_RANK:
            raise ValueError(
                f"{len(self.rows):,} frames of {len(self.owner):,} features are too many: one of "
                f"the two must be at most {MOST_RANK:,}"
            )
        require_memory(32 * len(u) * len(self.owner), "a readout of so many frames and features")
        self.features = x = np.hstack([u[self.rows, :0], *(p[self.rows] for p in parts.values())])
        # Built-in features are shares or standardised. A user's come in any unit.
        varies = np.ptp(x[:n], axis=0) > 1e-12 * np.abs(x[:n].max(axis=0))
        self.units = np.where(varies, np.where(self.owner == OWN, x[:n].std(axis=0), 1), np.inf)

        self.base = base = np.column_stack([np.ones(len(u)), self.inputs.scaled(u)])[self.rows]
        targets = recording.targets.to_numpy(float)[self.rows]
        self.plain_weights = np.linalg.lstsq(base[:n], targets[:n], rcond=1e-9)[0]
        self.plain = base @ self.plain_weights
        self.residuals = targets - self.plain
        # Where the input alone is exact, rounding errors are not something to learn.
        self.residuals *= self.residuals[:n].std(axis=0) > 1e-10 * np.abs(targets[:n]).max(axis=0)

    def columns(self, parts: list[str]) -> Rows:
        """Where the features of some parts are, in their order."""
        return np.array([k for name in parts for k in np.flatnonzero(self.owner == name)], np.intp)

    def parts(self) -> Iterator[Array]:
        """Each part's features, scaled so that none swamps the rest by bursting out later."""
        for name in dict.fromkeys(self.owner):
            x = self.features[:, self.owner == name] / self.units[self.owner == name]
            yield x / np.maximum(x.std(axis=0), 1)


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
