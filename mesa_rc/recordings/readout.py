"""A readout of a real swarm or body: trained on a recording, and then used live."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, Seed, as_seed, as_signal
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.observation.kde import KDEParameters
from mesa_rc.readout.ridge import Readout
from mesa_rc.readout.validated import Solution, ValidatedRidge
from mesa_rc.recordings.recording import Recording
from mesa_rc.recordings.views import AgentView, SensorView

FEWEST_ROWS = 20
TEST_SHARE = 0.25
CANDIDATES = ("sensors", "kde", "spatial", "relative", "kde+spatial", "kde+relative")


class RecordedReadout:
    """An observation and a ridge readout of [1, input, features], fitted to a `Recording`.

    Parameters
    ----------
    observe : str
        For agents, `kde`, `spatial`, `relative`, or several joined by `+`. `auto` takes the one
        that validates best, and `none` gives the baseline that sees only the input.
    washout : int, optional
        The first frames, which are not trained on. By default a tenth, and at most 50.
    penalty : float, optional
        By default it is chosen for each target by blocked validation.
    rng : seed
        Places the spatial kernels.
    """

    def __init__(
        self,
        *,
        observe: str = "auto",
        washout: int | None = None,
        penalty: float | None = None,
        rng: Seed = 0,
    ) -> None:
        self.observe, self.washout, self.penalty, self.rng = observe, washout, penalty, as_seed(rng)

    def fit(self, recording: Recording) -> Self:
        """Train on the frames whose targets are all known."""
        targets = recording.targets.to_numpy(float)
        if not targets.shape[1]:
            raise ValueError(
                "the recording has no target: name one, or call with_task() or ahead()"
            )
        washout = min(len(recording) // 10, 50) if self.washout is None else self.washout
        if washout < 0:
            raise ValueError(f"washout must be 0 or more, not {washout}")
        rows = washout + np.flatnonzero(~np.isnan(targets[washout:]).any(axis=1))
        if len(rows) < FEWEST_ROWS:
            raise ValueError(
                f"training needs {FEWEST_ROWS} frames with known targets after the washout "
                f"({washout}), and has {len(rows)}"
            )
        view: Any = (
            SensorView.fit(recording.sensors, recording.frames)
            if recording.sensors
            else AgentView.fit(recording.frames, recording.elapsed, np.random.default_rng(self.rng))
        )
        blocks, u = view.observe(recording.frames, recording.elapsed), recording.inputs.to_numpy()
        scale = SensorView.fit(list(recording.inputs), u)
        scaled = (u - scale.mean) / scale.deviation

        def solve(parts: list[str]) -> Solution:
            ridge = ValidatedRidge(self.penalty)
            ridge.add(scaled[rows], *(blocks[p][rows] for p in parts), targets[rows])
            return ridge.solve()

        candidates = self._candidates(list(blocks))
        solutions, variance = [solve(parts) for parts in candidates], targets[rows].var(axis=0)
        best = int(
            np.argmin([(s.error / np.where(variance, variance, 1)).sum() for s in solutions])
        )
        self.view_, self.input_scale_, self.parts_ = view, scale, candidates[best]
        self.readout_, self.target_names_ = (
            Readout(solutions[best].weights),
            list(recording.targets),
        )
        if not recording.sensors:
            view.parts = self.parts_
        self.reset()
        return self

    def _candidates(self, available: list[str]) -> list[list[str]]:
        wanted = self.observe.lower().replace(" ", "")
        if wanted == "auto":
            options = [name.split("+") for name in CANDIDATES]
            return [parts for parts in options if set(parts) <= set(available)]
        if wanted != "none" and not set(wanted.split("+")) <= set(available):
            valid = ", ".join(["auto", "none", *available])
            raise ValueError(f"observe must be among {valid} for this recording, not {wanted!r}")
        return [[] if wanted == "none" else wanted.split("+")]

    def reset(self) -> None:
        """Forget the frame before, as at the start of a new run."""
        self._check_fitted()
        self.view_.reset()

    def step(self, u: ArrayLike, frame: Any, *, elapsed: int = 1) -> Any:
        """Read one live frame, taken after input `u`: a float for one target, or else an array.

        The frame is a dict or table of the agents' `x`, `y`, `heading` (in radians) and so on, or
        the sensors' readings. After dropped frames, `elapsed` counts the steps since the last.
        """
        self._check_fitted()
        if not elapsed >= 1:
            raise ValueError(f"elapsed must be 1 or more, not {elapsed}")
        outputs = self._outputs(self.view_, as_signal([np.ravel(u)]), [frame], [elapsed])[0]
        return outputs.item() if outputs.size == 1 else outputs

    def predict(self, recording: Recording) -> pd.DataFrame:
        """What `step` gives for each frame after a `reset`. The live state is left as it is."""
        self._check_fitted()
        frames, view = recording.frames, copy.copy(self.view_)
        view.reset()
        if not len(recording):
            raise ValueError("the recording has no frames")
        if isinstance(view, SensorView):
            frames = _ordered(frames, recording.sensors, view.names, "sensors")
        u = _ordered(
            recording.inputs.to_numpy(), recording.inputs, self.input_scale_.names, "inputs"
        )
        outputs = self._outputs(view, u, frames, recording.elapsed)
        return pd.DataFrame(outputs, recording.inputs.index, self.target_names_)

    def _outputs(self, view: Any, u: Array, frames: Any, elapsed: list[int]) -> Array:
        scale = self.input_scale_
        if u.shape[1] != len(scale.names):
            raise ValueError(
                f"expected the inputs {', '.join(scale.names)}; got {u.shape[1]} values"
            )
        blocks = view.observe(frames, elapsed)
        columns = [np.ones((len(u), 1)), (u - scale.mean) / scale.deviation]
        return self.readout_.output(np.hstack(columns + [blocks[part] for part in self.parts_]))

    def to_state(self) -> dict[str, Any]:
        """What `save` keeps."""
        state = {name: getattr(self, name) for name in ("observe", "washout", "penalty", "rng")}
        if not hasattr(self, "readout_"):
            return state
        view = dict(vars(self.view_))
        if view.get("channels"):
            view["channels"] = view["channels"].model_dump()
        return state | {
            "inputs": vars(self.input_scale_),
            "sensors" if "names" in view else "agents": view,
            "parts": self.parts_,
            "targets": self.target_names_,
            "weights": self.readout_.weights,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `to_state`."""
        self = cls(**{name: state[name] for name in ("observe", "washout", "penalty", "rng")})
        if "weights" not in state:
            return self
        if "sensors" in state:
            self.view_ = SensorView(**state["sensors"])
        else:
            channels = state["agents"]["channels"]
            channels = channels and KDEParameters(**channels)
            self.view_ = AgentView(**state["agents"] | {"channels": channels})
        self.input_scale_, self.parts_ = SensorView(**state["inputs"]), state["parts"]
        self.readout_, self.target_names_ = Readout(state["weights"]), state["targets"]
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "readout_"):
            raise ValueError("this readout is not trained yet: call fit(recording) first")


def _ordered(values: Any, names: Any, wanted: list[str], what: str) -> Array:
    """Put columns in the order of training, whatever the letter case of their names."""
    folded = [name.casefold() for name in names]
    if list(names) == wanted:
        return values
    if missing := [name for name in wanted if name.casefold() not in folded]:
        raise ValueError(f"the recording lacks the {what} {', '.join(missing)}")
    return values[:, [folded.index(name.casefold()) for name in wanted]]


class Scored(NamedTuple):
    """`scores` has a row for each target: score, nrmse and the score from the input only."""

    scores: pd.DataFrame
    predictions: dict[str, Prediction]
    readout: RecordedReadout
    n_train: int


def score_recording(
    recording: Recording, *, test_share: float = TEST_SHARE, **options: Any
) -> Scored:
    """Train a `RecordedReadout(**options)` on the first frames, and score it on the last.

    A recording without targets is scored on `recall`.
    """
    if not 0 < test_share < 1:
        raise ValueError(f"test_share must lie between 0 and 1, not {test_share}")
    recording = recording if recording.targets.shape[1] else recording.with_task()
    n_train = round((1 - test_share) * len(recording))
    blind: dict[str, Any] = options | {"observe": "none"}
    readouts = [RecordedReadout(**given).fit(recording[:n_train]) for given in (options, blind)]
    own, plain = (readout.predict(recording).to_numpy()[n_train:] for readout in readouts)
    predictions, rows = {}, {}
    for k, (name, column) in enumerate(recording.targets.iloc[n_train:].items()):
        known = column.notna().to_numpy()
        target = column.to_numpy()[known]
        if len(target) < 10 or not np.ptp(target):
            raise ValueError(
                f"{name} cannot be scored: it must vary over at least 10 of the last "
                f"{len(known):,} frames, which are held out"
            )
        predictions[name] = prediction = Prediction(target, own[known, k])
        rows[name] = prediction.score, prediction.nrmse, Prediction(target, plain[known, k]).score
    scores = pd.DataFrame.from_dict(rows, "index", columns=["score", "nrmse", "input only"])
    return Scored(scores, predictions, readouts[0], n_train)
