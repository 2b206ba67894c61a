"""A reservoir and its readout as a scikit-learn regressor."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if

from mesa_rc.checks import Array, State, require_count, require_memory
from mesa_rc.estimators.auto import Candidate, for_rows
from mesa_rc.estimators.base import StreamEstimator, check_readout
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.guard import GuardedReadout
from mesa_rc.estimators.scaling import SHORT, Backlog
from mesa_rc.estimators.sequences import Sequences, read_targets
from mesa_rc.estimators.training import USUAL_PENALTIES, RowFilter, Sample, choose_scale, washout_of
from mesa_rc.readout.regression import Penalty, Ridge
from mesa_rc.readout.ridge import Readout, Regressor, RegressorReadout, fit_readout
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import define

type Predictor = Readout | GuardedReadout | RegressorReadout

SHORTEST_BATCH = 32  # Fewer rows can come twice by chance.


@dataclass(repr=False, eq=False, kw_only=True)
class ReservoirRegressor(MultiOutputMixin, RegressorMixin, StreamEstimator):
    """Predicts targets (T,) or (T, K) from rows of inputs (T, D) and the rows before them.

    `predict` goes on from the end of training and changes nothing; `run` and `partial_fit`
    also move on. The training rows start again where they first did, and each of several
    sequences starts at rest. A row with a NaN target drives the reservoir, but is not trained on.

    Parameters
    ----------
    reservoir : "auto", or anything that `define` takes
        "auto" chooses one by validation: see `definition_` and `candidates_`.
    reservoir_params : dict, optional
        Its parameters, which can also be set as `reservoir__name`.
    input_range : (low, high) or None
        Each training column is mapped onto this range. None leaves the inputs as they are.
    washout : int, optional
        The first rows of a sequence that are not trained on. By default a fifth, and at most 100.
    penalty : float or "gcv", optional
        The ridge penalty. By default one is chosen for each target, by blocked validation.
    readout : scikit-learn regressor, optional
        Trained on [scaled inputs, features] in the ridge's place.
    rng : int or Generator, optional
        The reservoir's seed. By default that of the given reservoir, or else 0.

    Examples
    --------
    >>> u = np.random.default_rng(0).random((600, 1))
    >>> model = ReservoirRegressor().fit(u[3:500], u[:497])
    >>> round(model.score(u[500:], u[497:-3]), 3)
    1.0
    """

    washout: int | None = None
    penalty: Penalty = None
    readout: Regressor | None = None

    ridge_: Ridge = field(init=False)
    filter_: RowFilter = field(init=False)
    n_targets_: int = field(init=False)
    flat_targets_: bool = field(init=False)
    backlog_: Backlog | None = field(init=False)
    predictor_: Predictor | None = field(init=False)  # None until it is needed
    _saved = ("last_time", "n_targets", "flat_targets")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on one sequence (T, D), a list of them, or an array (N, T, D), with y to match."""
        sequences = self._read(X, first=True)
        targets, flat = read_targets(y, sequences)
        self._require_rows(sequences)
        self._begin(sequences, targets, flat, self._new_ridge())
        self._learn(sequences, targets)
        self._note_times(X)
        self._predictor()
        return self

    @available_if(lambda self: self.readout is None)
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train also on the next rows of the stream, or on several further sequences."""
        begun = hasattr(self, "driver_")
        sequences = self._read(X, first=not begun)
        targets, flat = read_targets(y, sequences)
        if begun and targets[0].shape[1] != self.n_targets_:
            raise ValueError(f"y has {targets[0].shape[1]} columns, but had {self.n_targets_}")
        if sequences.several:
            self._require_rows(sequences)
        if begun:
            self._require_scale(sequences, targets)
        else:
            self._begin(sequences, targets, flat, self._new_ridge())
        if begun and not sequences.several:
            self._go_on(sequences.arrays[0], targets[0])
        else:
            self._learn(sequences, targets)
        if not (begun or sequences.several):
            self.backlog_ = Backlog(sequences.arrays[0].copy(), targets[0].copy()).trimmed()
        if self.filter_.n_rows < SHORTEST_BATCH:
            self.driver_.starts.clear()
        self._note_times(X)
        return self

    def predict(self, X: ArrayLike) -> Array | list[Array]:
        """Give outputs shaped like the targets, for one sequence or for several."""
        sequences, outputs, _ = self._look_ahead(X)
        return sequences.shaped(outputs)

    def run(self, X: ArrayLike) -> Array:
        """Predict the next rows (T, D) of a stream, and move on past them without training."""
        rows = self._next_rows(X)
        outputs = self._outputs(self.driver_, rows)
        self.filter_.to_skip = max(self.filter_.to_skip - len(rows), 0)
        if self.backlog_:
            unknown = np.full((len(rows), self.n_targets_), np.nan)
            # With no target to tell a fault from a change, these rows must not stretch the scale.
            scale = self.driver_.scale
            rows = np.where(scale.outside(rows)[:, None], scale.clip(rows), rows)
            self.backlog_ = self.backlog_.extended(rows, unknown).trimmed()
        return outputs

    def reset(self) -> None:
        """Put the reservoir at rest, for a new sequence with a washout of its own."""
        super().reset()
        self.filter_.to_skip, self.backlog_ = self.washout_, None

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² over the rows with a target. Of the training rows, the washout is left out."""
        sequences, outputs, origin = self._look_ahead(X)
        wanted = np.vstack(read_targets(y, sequences)[0])
        kept = ~np.isnan(wanted).any(axis=1)
        again = origin is self.driver_.starts.get("first", (None, None))[1]
        if again and kept[self.washout_ :].any():
            kept[: self.washout_] = False  # their past is not known
        weights = None if sample_weight is None else np.asarray(sample_weight)[kept]
        return float(r2_score(wanted[kept], np.concatenate(outputs)[kept], sample_weight=weights))

    @property
    def washout_(self) -> int:
        """How many first rows of a stream are not trained on."""
        return self.filter_.washout

    @property
    def readout_(self) -> Readout | Regressor:
        """The weights on [1, scaled inputs, features], or the fitted clone of `readout`."""
        if isinstance(self.predictor_, RegressorReadout):
            return self.predictor_.regressor
        return Readout(self.ridge_.solve().weights)

    @property
    def penalty_(self) -> float | Array:
        """The penalty in use: a number, or one for each column of y."""
        return self._like_targets(self._own_ridge().solve().penalty)

    @property
    def validation_mse_(self) -> float | Array:
        """The mean squared error that chose the penalty; NaN if the penalty was given."""
        return self._like_targets(self._own_ridge().solve().error)

    def _own_ridge(self) -> Ridge:
        if isinstance(self.predictor_, RegressorReadout):
            raise AttributeError("with a readout of your own, there is no ridge: see readout_")
        return self.ridge_

    def _new_ridge(self) -> Ridge:
        check_readout(self.readout, self.penalty)
        # Where the reservoir does not help, validation keeps the inputs alone.
        ridge = Ridge(self.penalty, spans=((0, self.n_features_in_),))
        # A given penalty is scikit-learn's alpha, on columns that are not magnified.
        return ridge if ridge.validates else replace(ridge, floor=1.0)

    def _begin(
        self,
        sequences: Sequences,
        targets: list[Array],
        flat: bool,
        ridge: Ridge,
        reservoir: Reservoir | None = None,
    ) -> None:
        washout = washout_of(self.washout, max(map(len, sequences.arrays)))
        reservoir = reservoir or self._new_reservoir(partial(self._choose, sequences, targets))
        scale = choose_scale(reservoir, sequences, targets, self.input_range)
        self._start(reservoir, scale, sequences)
        self.ridge_, self.filter_, self.backlog_ = ridge, RowFilter(washout, washout), None
        self.n_targets_, self.flat_targets_ = targets[0].shape[1], flat

    def _choose(self, sequences: Sequences, targets: list[Array], seed: int) -> list[Candidate]:
        # The scale comes first, so a linear model of the last few rows judges the outliers.
        linear = define("nvar", n_lags=4, degree=1).build(seed)
        scale = choose_scale(linear, sequences, targets, self.input_range)
        rows = Sample.of(scale, sequences, targets, self.washout)
        given: list[float] = [float(self.penalty)] if isinstance(self.penalty, Real) else []
        penalties = given if self.readout is None else USUAL_PENALTIES
        widths = scale.widths(sequences.arrays)
        return for_rows(widths, len(rows.targets), lambda d: rows.error(d.build(seed), penalties))

    def _require_scale(self, sequences: Sequences, targets: list[Array]) -> None:
        """Refuse, before anything changes, further rows that would spoil what has been learned."""
        rows, scale = np.concatenate(sequences.arrays), self.driver_.scale
        if not (n_outside := int(scale.outside(rows).sum())):
            return
        if self.backlog_ and not sequences.several:
            refused = self.backlog_.extended(rows, targets[0]).looks_faulty(scale, len(rows))
        else:
            refused = self.filter_.outgrows(len(rows), n_outside)
        if refused:
            raise ValueError(
                f"{n_outside:,} of these {len(rows):,} rows are far outside the range of the "
                "earlier inputs, and the stream has too many such rows to take them for outliers; "
                "the model is unchanged. If they are faulty, leave them out and call reset(). If "
                "the scale has changed for good, start anew: call fit on rows of the new scale"
            )

    def _go_on(self, rows: Array, wanted: Array) -> None:
        """Train on a stream's next rows, and first anew on its backlog if the scale is stale."""
        n = len(rows)
        repeats = any(f.position(rows, whole=False) == 0 for f, _ in self.driver_.starts.values())
        if backlog := self.backlog_ and self.backlog_.extended(rows, wanted):
            stale = backlog.needs_new_scale(self.driver_.scale, n)
            due = (stale and len(backlog.inputs) >= SHORT) or backlog.has_doubled(n)
            choose = due and bool(self.candidates_)
            if stale or choose:
                self._begin_anew(backlog, n, choose=choose)
        self.driver_.starts.pop("latest", None)
        if repeats:  # so the next rows may well be the same again
            self.driver_.starts.clear()
        elif n >= SHORTEST_BATCH:
            self.driver_.mark("latest", rows)
        self._learn(Sequences([rows]), [wanted])
        self.backlog_ = backlog and backlog.trimmed()

    def _begin_anew(self, backlog: Backlog, n_new: int, *, choose: bool) -> None:
        """Fit the scale to these rows, and train on all but the `n_new` last."""
        inputs, wanted = backlog
        emptied = replace(self.ridge_, blocks=[], block_rows=1, solution=None)
        same = None if choose else self.reservoir_.fresh()
        self._begin(Sequences([inputs]), [wanted], self.flat_targets_, emptied, same)
        self._learn(Sequences([inputs[:-n_new]]), [wanted[:-n_new]])

    def _chunks(self, sequences: Sequences, targets: list[Array]) -> Iterator[list[Array]]:
        """Run on, and give the scaled inputs, features and targets to train on."""
        masks = self.filter_.kept(self.driver_.scale, sequences, targets, self.washout)
        forks = self.driver_.forks(self.driver_.at_rest)
        for sequence, wanted, kept in zip(sequences.arrays, targets, masks, strict=True):
            driver = next(forks) if sequences.several else self.driver_
            for rows, inputs, features in driver.chunks(sequence):
                keep = slice(None) if kept[rows].all() else kept[rows]
                yield [inputs[keep], features[keep], wanted[rows][keep]]

    def _learn(self, sequences: Sequences, targets: list[Array]) -> None:
        self.predictor_, chunks = None, self._chunks(sequences, targets)
        if self.readout is None:
            for chunk in chunks:
                self.ridge_.add(*chunk)
        else:
            n_values = sum(map(len, targets)) * self.driver_.n_features
            require_memory(32 * n_values, "a scikit-learn readout of so many rows and features")
            u, x, y = (np.concatenate(part) for part in zip(*chunks, strict=True))
            self.predictor_ = fit_readout(u, x, y, readout=self.readout) if len(y) else None
        if sequences.several:
            self.reset()

    def _require_rows(self, sequences: Sequences) -> None:
        n = min(map(len, sequences.arrays))
        require_count(f"for a sequence of {n} rows, washout", washout_of(self.washout, n), 0, n - 1)

    def _predictor(self) -> Predictor:
        if self.predictor_ is None:
            if not self.ridge_.n_rows and (left := self.filter_.to_skip):
                raise ValueError(f"nothing is learned yet: {left} rows of washout remain")
            if not self.ridge_.n_rows:
                raise ValueError("nothing is learned yet: no row after the washout has a target")
            if self.ridge_.validates:
                self.predictor_ = GuardedReadout(self.ridge_, self.n_features_in_)
            else:
                self.predictor_ = Readout(self.ridge_.solve().weights)
        return self.predictor_

    def _outputs(self, driver: Driver, sequence: Array) -> Array:
        return self._like_targets(driver.outputs(sequence, self._predictor().predict))

    def _like_targets(self, values: Array) -> Array:
        return values.T[0] if self.flat_targets_ else values

    def _learned(self) -> State:
        return super()._learned() | {
            "ridge": self.ridge_.to_state(),
            "rows": asdict(self.filter_),
            "backlog": self.backlog_ and self.backlog_._asdict(),
        }

    def _restore(self, learned: State) -> None:
        super()._restore(learned)
        self.ridge_, self.filter_ = Ridge.from_state(learned["ridge"]), RowFilter(**learned["rows"])
        # Version 0.2 also kept the rows after a late outlier, which are of no use now.
        backlog = dict(learned["backlog"] or {})
        self.backlog_ = Backlog(**backlog) if backlog.pop("is_opening", backlog) else None
        self.predictor_ = None
