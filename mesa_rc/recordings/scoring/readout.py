"""A readout of a real swarm or body: trained on a recording, and then used live."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, Seed, State, as_seed, as_signal, require_memory
from mesa_rc.observation.registry import Observe
from mesa_rc.readout.ridge import Readout, Regressor, RegressorReadout, fit_readout
from mesa_rc.readout.solvers import Regression
from mesa_rc.readout.validation import cross_validation, validation_errors
from mesa_rc.recordings.agents import Rows
from mesa_rc.recordings.observers import (
    OWN,
    AgentObserver,
    Frame,
    Observer,
    SensorObserver,
    candidates_for,
    fit_observer,
)
from mesa_rc.recordings.recording import Recording
from mesa_rc.recordings.scoring.chance import correlation_time

FEWEST_ROWS = 20
LONGEST_WASHOUT = 50
MOST_RANK = 4000  # the lesser of the numbers of frames and of features

OPTIONS = ("observe", "washout", "penalty", "rng")
MARGIN = 0.25  # of a correction's range in training, by which it may leave that range

N_BLOCKS = 4
PENALTIES = 10.0 ** np.array([0, -1, -2, -3, -4.5, -7, -12])  # over the features' scatter
MOST_BY_CHANCE = 0.5
TINY = np.finfo(float).tiny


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
        self.target_names = list(recording.targets)
        self.inputs = SensorObserver.fit(list(recording.inputs), u[:n_train])
        self.observer = fit_observer(recording[:n_train], observe, seed)
        parts = self.observer.observe(recording)
        if OWN in parts:
            self.rows = _observed_rows(self.rows, parts[OWN], n_train)
        self.n_fitted = n = int(self.rows.searchsorted(n_train))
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


def _observed_rows(rows: Rows, features: Array, n_train: int) -> Rows:
    """Skip the frames for which a user's observation has no value, as long as they are few."""
    known = rows[~np.isnan(features[rows]).any(axis=1)]
    if len(known) < 0.75 * len(rows) or known.searchsorted(n_train) < FEWEST_ROWS:
        raise ValueError(
            f"your observation is NaN in {len(rows) - len(known):,} of {len(rows):,} frames. A "
            "track has NaN for absent agents and unknown velocities: use np.nanmean and the like"
        )
    return known


class RecordedReadout:
    """An observation and a readout of [1, input, features], fitted to a `Recording`.

    The features correct a line through the input, as far as validation shows that they add to it.

    Parameters
    ----------
    observe : str or callable
        For agents, `kde`, `spatial`, `relative`, or several joined by `+`; or a function or
        object that maps a `Track` to features (T, F). `auto` takes the name that validates best,
        and `none` gives the baseline that sees only the input.
    washout : int, optional
        The first frames of each trial, which are not used. By default a tenth, and at most 50.
    penalty : float, optional
        By default it is chosen for each target by blocked validation.
    readout : scikit-learn regressor, optional
        Learns the correction in the ridge's place, without validation. `auto` then gives it all
        observations.
    rng : seed
        Places the spatial kernels.

    Examples
    --------
    >>> from mesa_rc import read_recording
    >>> u = np.random.default_rng(0).random(100)
    >>> recording = read_recording(pd.DataFrame({"input": u, "bend": 2 * np.roll(u, 1)}))
    >>> readout = RecordedReadout().fit(recording.recall([1]))
    >>> round(readout.step(0.9, {"bend": 0.8}), 6)
    0.4
    """

    def __init__(
        self,
        *,
        observe: Observe = "auto",
        washout: int | None = None,
        penalty: float | None = None,
        readout: Regressor | None = None,
        rng: Seed = 0,
    ) -> None:
        self.observer_: Observer
        self.readout_: Readout | RegressorReadout
        self.observe, self.washout, self.penalty, self.rng = observe, washout, penalty, as_seed(rng)
        self.readout = readout

    def fit(self, recording: Recording) -> Self:
        """Train on the frames whose targets are all known."""
        return self.learn(Training(recording, len(recording), self.observe, self.washout, self.rng))

    def learn(self, training: Training) -> Self:
        """Fit a bounded correction to what the input leaves of the targets."""
        penalty, owner, units = self.penalty, training.owner, training.units
        if penalty is not None and not 0 <= penalty < math.inf:
            raise ValueError(f"penalty must be a finite number from 0 up, or None, not {penalty!r}")
        rows = slice(training.n_fitted)
        base, x, y = training.base[rows], training.features[rows], training.residuals[rows]
        margin = MARGIN * np.ptp(y, axis=0)
        bounds = np.array([y.min(axis=0) - margin, y.max(axis=0) + margin])
        if self.readout is None:
            columns = [training.columns(parts) for parts in training.candidates]
            chosen, weights, trust = fit_ridge(base, x / units, y, columns, penalty)
            weights[base.shape[1] :] /= units[columns[chosen], None]
            self.readout_, self.parts_ = Readout(weights), training.candidates[chosen]
            self.bounds_ = trust * bounds
        else:
            self.readout_ = fit_readout(base[:, 1:], x, y, readout=self.readout)
            self.parts_, self.bounds_ = list(dict.fromkeys(owner.tolist())), bounds
        self.observer_, self.inputs_ = training.observer, training.inputs
        self.plain_, self.target_names_ = training.plain_weights, training.target_names
        if isinstance(self.observer_, AgentObserver):
            self.observer_.parts = {name: self.observer_.parts[name] for name in self.parts_}
        return self

    def reset(self) -> None:
        """Forget the frame before, as at the start of a new run."""
        self._check_fitted()
        self.observer_.reset()

    def step(self, u: ArrayLike, frame: Frame, *, elapsed: float = 1) -> float | Array:
        """Read one live frame, taken after input `u`: a float for one target, or else an array.

        The frame is a dict or table of the agents' `x`, `y`, `heading` (in radians) and so on, or
        the sensors' readings. After dropped frames, `elapsed` counts the steps since the last.
        """
        self._check_fitted()
        if not elapsed >= 1:
            raise ValueError(f"elapsed must be 1 or more, not {elapsed}")
        inputs, names = as_signal([np.ravel(u)]), self.inputs_.names
        if inputs.shape[1] != len(names):
            raise ValueError(
                f"expected the inputs {', '.join(names)}; got {inputs.shape[1]} values"
            )
        outputs = self._outputs(inputs, self.observer_.step(frame, elapsed))[0]
        return outputs.item() if outputs.size == 1 else outputs

    def predict(self, recording: Recording) -> pd.DataFrame:
        """What `step` gives for each frame, with a `reset` before each trial.

        The live state is left as it is.
        """
        self._check_fitted()
        if not len(recording):
            raise ValueError("the recording has no frames")
        parts = self.observer_.observe(recording)
        columns = self.inputs_.columns(list(recording.inputs), "inputs")
        outputs = self._outputs(recording.inputs.to_numpy()[:, columns], parts)
        return pd.DataFrame(outputs, recording.inputs.index, self.target_names_)

    def to_state(self) -> State:
        """What `save` keeps."""
        if not isinstance(self.observe, str) or self.readout is not None:
            own = "observation" if self.readout is None else "readout"
            raise ValueError(f"cannot save your own {own}: loading would have to run its code")
        state = {name: getattr(self, name) for name in OPTIONS}
        if not hasattr(self, "readout_"):
            return state
        kind = "sensors" if isinstance(self.observer_, SensorObserver) else "agents"
        return state | {
            "inputs": self.inputs_.to_state(),
            kind: self.observer_.to_state(),
            "parts": self.parts_,
            "input weights": self.plain_,
            "bounds": self.bounds_,
            "targets": self.target_names_,
            "weights": self.readout_.weights,  # type: ignore[union-attr]
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The inverse of `to_state`."""
        self = cls(**{name: state[name] for name in OPTIONS})
        if "weights" in state:
            self.observer_ = (
                SensorObserver(**state["sensors"])
                if "sensors" in state
                else AgentObserver.from_state(state["agents"])
            )
            self.inputs_, self.parts_ = SensorObserver(**state["inputs"]), state["parts"]
            self.bounds_, self.target_names_ = state["bounds"], state["targets"]
            self.plain_, self.readout_ = state["input weights"], Readout(state["weights"])
        return self

    def _outputs(self, u: Array, parts: dict[str, Array]) -> Array:
        base = np.column_stack([np.ones(len(u)), self.inputs_.scaled(u)])
        features = np.hstack([u[:, :0], *(parts[name] for name in self.parts_)])
        correction = self.readout_.predict(base[:, 1:], np.nan_to_num(features))
        correction[np.isnan(features).any(axis=1)] = 0  # The input alone answers for such a frame.
        # A swarm may go where it never was in training, and a sensor may burst out.
        return base @ self.plain_ + correction.clip(*self.bounds_)

    def _check_fitted(self) -> None:
        if not hasattr(self, "readout_"):
            raise ValueError("this readout is not trained yet: call fit(recording) first")


def fit_ridge(
    base: Array, features: Array, y: Array, candidates: Sequence[Rows], penalty: float | None
) -> tuple[int, Array, Array]:
    """Fit y (T, K) to `base`, which is [1, input], and with a penalty to some of the features.

    Each of the `candidates` lists the features of one observation. Blocks of rows are predicted
    from the others, to choose one, and a penalty for each target unless it is given.

    Give the chosen candidate's number, the weights (1 + D + F, K), and the trust (K,) in them: the
    share of the input's error that they steadily remove, from 0 to 1.
    """
    n_base, mean = base.shape[1], features.mean(axis=0)

    def validated(columns: Rows) -> tuple[Array, Regression, Array]:
        """The penalties, the regression on all rows, and the errors (blocks, penalties, K)."""
        x = np.hstack([base, features[:, columns] - mean[columns]])
        scatter = np.square(x[:, n_base:]).sum() or 1
        tried = PENALTIES * scatter if penalty is None else np.array([penalty])
        whole = Regression.of(x, y, n_free=n_base)
        return tried, whole, validation_errors(cross_validation(whole, x, y, N_BLOCKS), tried)

    plain = validated(np.arange(0))[2]
    tried, regressions, errors = zip(*map(validated, candidates), strict=True)
    # Shares of the input's error in each block; a block with hardly any must not dominate.
    shares = (plain - errors) / np.maximum(plain, plain.mean(axis=0) / N_BLOCKS + TINY)
    # (candidates, penalties, K): the mean share, less its standard error over the blocks.
    gain = shares.mean(axis=1) - shares.std(axis=1, ddof=1) / np.sqrt(N_BLOCKS)
    # The smoother a target, the more a feature gains by chance.
    by_chance = (correlation_time(y) * N_BLOCKS / len(y)).clip(0, MOST_BY_CHANCE)
    trust = (gain.max(axis=1) - by_chance) / (1 - by_chance)  # (candidates, K)
    best = int(trust.clip(min=0 if penalty is None else -np.inf).sum(axis=1).argmax())
    found = regressions[best].weights(tried[best][gain[best].argmax(axis=0)])
    found[0] -= mean[candidates[best]] @ found[n_base:]
    return best, found, trust[best].clip(0, 1) if penalty is None else np.ones(y.shape[1])
