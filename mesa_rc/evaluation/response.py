"""How features move: after a step in the input, and from two different starts."""

from dataclasses import dataclass

import numpy as np

from mesa_rc.checks import Array, Seed, require_count
from mesa_rc.evaluation.stimulus import INPUT_RANGE, Probe
from mesa_rc.tasks.trial import signal_rng

SETTLED = 0.1  # of the largest distance from the final state
CONVERGED = 0.01  # of the distance between unrelated states
N_STEPS = 5
HISTORY = 200


def _stays_under(values: Array, limit: float) -> int | None:
    """The row from which values stay under a limit, if that is in the first half."""
    row = int(np.flatnonzero(~(values < limit)).max(initial=-1)) + 1
    return row if row <= len(values) // 2 else None


@dataclass(frozen=True)
class StepResponse:
    """`change` is (rows, F): how far each feature has moved since before the step, at row 0."""

    change: Array

    @property
    def remaining(self) -> Array:
        """Each row's distance from the final state, as a share of the largest; NaN if none."""
        final = self.change[-len(self.change) // 4 :].mean(axis=0)
        distance = np.linalg.norm(self.change - final, axis=1)
        return distance / (max(distance.max(), np.linalg.norm(final)) or np.nan)

    @property
    def settling_time(self) -> int | None:
        """The row from which less than a tenth remains, or None if the features do not settle.

        Features that jitter, by up to half of their move, have settled once within that jitter.
        """
        jitter = 1.5 * self.remaining[-len(self.change) // 4 :].max()
        return _stays_under(self.remaining, np.clip(jitter, SETTLED, 0.5))

    @property
    def delays(self) -> Array:
        """The row at which each feature reaches half of its peak; NaN if it hardly moves."""
        size = np.abs(self.change)
        peak = size.max(axis=0)
        return np.where(peak > 1e-3 * peak.max(), (size >= peak / 2).argmax(axis=0), np.nan)


def step_response(
    reservoir: object,
    *,
    rng: Seed = None,
    n_rows: int = 100,
    input_range: tuple[float, float] = INPUT_RANGE,
) -> StepResponse:
    """Hold the input low and then high, and average the features' response over five such steps.

    Parameters
    ----------
    reservoir : anything that `define` takes
    rng : int or Generator, optional
        The seed. By default that of an instance, and otherwise 0.
    n_rows : int
        The rows for which each level is held.
    input_range : (low, high)
        The two levels.

    Returns
    -------
    StepResponse
        With `change`, of shape (n_rows, F), the `settling_time` and each feature's `delays`.

    Examples
    --------
    >>> from mesa_rc import define
    >>> memoryless = define("esn", n_units=5, spectral_radius=0, leak_rate=1)
    >>> response = step_response(memoryless, n_rows=20)
    >>> response.change.shape, response.settling_time
    ((20, 5), 0)
    """
    require_count("n_rows", n_rows, 8, 100_000)
    square_wave = np.tile(np.repeat([-1.0, 1.0], n_rows), N_STEPS)
    features = Probe(reservoir, rng, input_range).run(square_wave)
    low, high = features.reshape(N_STEPS, 2, n_rows, -1).mean(axis=0)
    return StepResponse(high - low[-1])


@dataclass(frozen=True)
class EchoState:
    """`distance[t]` is how far apart two runs are after t common inputs.

    At 1 they are as far apart as states at unrelated times. It is NaN where the two histories
    led to the very same features, so that the test shows nothing.
    """

    distance: Array

    @property
    def forgetting_time(self) -> int | None:
        """The number of inputs after which the distance stays under 0.01, or None."""
        return _stays_under(self.distance, CONVERGED)

    @property
    def converges(self) -> bool:
        """Whether the reservoir forgets its start."""
        return self.forgetting_time is not None

    @property
    def residual(self) -> float:
        """The root mean square of the distance over the last quarter."""
        return float(np.sqrt(np.mean(self.distance[-len(self.distance) // 4 :] ** 2)))


def echo_state(
    reservoir: object,
    *,
    rng: Seed = None,
    n_rows: int = 1000,
    input_range: tuple[float, float] = INPUT_RANGE,
) -> EchoState:
    """Drive two starts of the same system with one input, and see whether they converge.

    Another seed would be another system, with other weights or kernels. So the starts come from
    two histories: each is random, and then one is held low and the other high.

    Parameters
    ----------
    reservoir : anything that `define` takes
    rng : int or Generator, optional
        The seed. By default that of an instance, and otherwise 0.
    n_rows : int
        The number of common inputs.
    input_range : (low, high)

    Returns
    -------
    EchoState
        With `distance`, of shape (n_rows + 1,), `converges` and the `forgetting_time`.

    Examples
    --------
    >>> from mesa_rc import define
    >>> echo_state(define("esn", n_units=5, spectral_radius=0.5)).converges
    True
    """
    require_count("n_rows", n_rows, 8, 1_000_000)
    probe = Probe(reservoir, rng, input_range)
    random = signal_rng(probe.reservoir.seed, "echo state")
    common = random.uniform(-1, 1, n_rows)
    histories = [np.r_[random.uniform(-1, 1, HISTORY), np.full(HISTORY, end)] for end in (-1, 1)]
    first, second = (probe.run(np.r_[past, common])[len(past) - 1 :] for past in histories)
    distance = np.linalg.norm(first - second, axis=1)
    unrelated = np.sqrt(sum(run[n_rows // 2 :].var(axis=0).sum() for run in (first, second)))
    return EchoState(distance / ((unrelated or distance.max()) if distance.any() else np.nan))
