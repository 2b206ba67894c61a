"""Score a recording on held-out frames, and test whether the score is more than chance."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mesa_rc.checks import Seed
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.observation.registry import Observe
from mesa_rc.readout.ridge import Regressor
from mesa_rc.recordings.recording import Recording
from mesa_rc.recordings.scoring import chance
from mesa_rc.recordings.scoring.chance import Method, Surrogates, method_for
from mesa_rc.recordings.scoring.readout import RecordedReadout, Training

TEST_SHARE = 0.25
FEWEST_HELD_OUT = 10
N_SURROGATES = 199


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """What `score_recording` found.

    Attributes
    ----------
    scores : DataFrame
        For each target: its `score` (held-out R², from 0 to 1), `nrmse`, the score from the
        `input only`, and the `chance` level, which any target passes in 5% of surrogates.
    p_value : float
        For all targets and frames together: how often the features add as much to a surrogate
        of the input as to the real one.
    method : str
        How the surrogates were made; "periodic" where none can be, and `p_value` is then 1.
    predictions : dict of Prediction
        The held-out frames that were scored, which are `rows` of the `recording`.
    readout : RecordedReadout
        Trained on the first `n_train` frames.
    """

    scores: pd.DataFrame
    predictions: dict[str, Prediction]
    readout: RecordedReadout
    n_train: int
    p_value: float
    method: Method
    recording: Recording
    rows: np.ndarray

    @property
    def evidence(self) -> bool:
        """Whether `p_value` is under 0.05."""
        return self.p_value < chance.LEVEL

    @property
    def delays(self) -> pd.Series:
        """Each recalled target's delay: in seconds, or in frames if the frame rate is unknown."""
        delays, rate = self.recording.delays, self.recording.frame_rate
        index = self.scores.index[: len(delays)]
        return pd.Series(delays, index, float, "seconds" if rate else "frames") / (rate or 1)

    @property
    def memory(self) -> float | None:
        """The delay at which the first stretch of the curve above chance ends; 0 without one.

        It is in the unit of `delays`, and None if the targets are not past inputs.
        """
        if not self.recording.delays:
            return None
        above = (self.scores["score"] > self.scores["chance"]).groupby(self.delays).any()
        ended = (above.cummax() & ~above).cummax()
        return float(above.index[above & ~ended].max()) if self.evidence and above.any() else 0.0

    @property
    def verdict(self) -> str:
        """The finding, in a sentence."""
        recall = bool(self.recording.delays)
        what = "of memory" if recall else "that the recording adds to the input"
        if self.method == "periodic":
            return (
                f"No evidence {what} can be had: the {'stimulus' if recall else 'target'} is "
                "periodic, or the same in every trial, so memory cannot be told from phase. Use an "
                "irregular stimulus."
            )
        test = f"(p = {self.p_value:.3g}, against {self.method})"
        if not self.evidence:
            return f"No evidence {what} {test}."
        if not (self.scores["score"] > self.scores["chance"]).any():
            return (
                f"There is evidence {what} {test}, but no held-out score is above chance. A longer "
                "recording, or a less smooth stimulus, would show more."
            )
        if not self.memory:
            return f"There is evidence {what} {test}."
        longest = ", the longest delay tried" if self.memory == self.delays.max() else ""
        reach = f"{self.memory:.3g}" if self.recording.frame_rate else f"{self.memory:,.0f}"
        unit = "s" if self.recording.frame_rate else "frame" + "s" * (self.memory > 1)
        return (
            f"There is evidence {what} {test}: recall is above chance to {reach} {unit}{longest}."
        )

    def __repr__(self) -> str:
        return f"{self.scores.round(3)}\n{self.verdict}"


def score_recording(
    recording: Recording,
    *,
    test_share: float = TEST_SHARE,
    n_surrogates: int = N_SURROGATES,
    observe: Observe = "auto",
    washout: int | None = None,
    penalty: float | None = None,
    readout: Regressor | None = None,
    rng: Seed = 0,
) -> Scored:
    """Train a readout on the first frames, score it on the last, and test it against chance.

    The p-value tests the recording, on all its frames, and so does not depend on the readout.

    Parameters
    ----------
    recording : Recording
        Without targets it is scored on `recall`.
    test_share : float
        The share of frames that is held out. Trials are held out whole.
    n_surrogates : int
        The least p-value is 1 / (1 + n_surrogates).
    observe, washout, penalty, readout, rng
        As for `RecordedReadout`. The seed also draws the surrogates.

    Examples
    --------
    >>> from mesa_rc import read_recording
    >>> u = np.random.default_rng(0).random(300)
    >>> scored = score_recording(read_recording(np.c_[np.roll(u, 1), np.roll(u, 2)], inputs=u))
    >>> scored.evidence, scored.memory
    (True, 2.0)
    """
    if not 0 < test_share < 1:
        raise ValueError(f"test_share must lie between 0 and 1, not {test_share}")
    if not 20 <= n_surrogates <= 9999:
        raise ValueError(f"n_surrogates must be from 20 to 9,999, not {n_surrogates}")
    recording = recording if recording.targets.shape[1] else recording.recall()
    n_train, starts = round((1 - test_share) * len(recording)), recording.starts[1:]
    if len(starts):
        n_train = int(starts[np.abs(starts - n_train).argmin()])
    model = RecordedReadout(
        observe=observe, washout=washout, penalty=penalty, readout=readout, rng=rng
    )
    training = Training(recording, n_train, observe, washout, model.rng)
    rows = training.rows[training.n_fitted :]
    targets = recording.targets.iloc[rows]
    for name, target in targets.items():
        if len(target) < FEWEST_HELD_OUT or not np.ptp(target):
            raise ValueError(
                f"{name} cannot be scored: it must vary over at least {FEWEST_HELD_OUT} of the "
                f"last {len(recording) - n_train:,} frames, which are held out"
            )

    outputs = model.learn(training).predict(recording).iloc[rows]
    predictions = {
        name: Prediction(targets[name].to_numpy(), outputs[name].to_numpy(), "r2")
        for name in targets
    }
    from_input, y = training.plain[training.n_fitted :], training.residuals
    plain = 1 - np.square(targets - from_input).mean().to_numpy() / targets.var(ddof=0).to_numpy()

    trials, u = recording.trials[training.rows], training.base[:, 1:]
    surrogates = Surrogates(method_for(y, trials), trials, n_surrogates, model.rng)
    if recording.delays:
        # A curved response to the present input may tell of its past, and is no memory.
        u = np.hstack([(u / np.abs(u).max(axis=0).clip(min=1)) ** power for power in (1, 2, 3)])
    p_value = chance.p_value(training.parts(), u, y, surrogates)
    if surrogates.method == "reordered stretches":  # which alone would flatter slow features
        phases = replace(surrogates, method="random phases")
        p_value = max(p_value, chance.p_value(training.parts(), u, y, phases))
    by_chance = chance.chance_gain(outputs.to_numpy() - from_input, y, surrogates)
    scores = pd.DataFrame(
        {
            "score": [prediction.score for prediction in predictions.values()],
            "nrmse": [prediction.nrmse for prediction in predictions.values()],
            "input only": plain.clip(min=0),
            "chance": (plain + (1 - plain) * by_chance).clip(min=0),
        },
        list(predictions),
    ).round(10)  # so that a readout of the input alone is not above chance by a rounding error
    return Scored(scores, predictions, model, n_train, p_value, surrogates.method, recording, rows)
