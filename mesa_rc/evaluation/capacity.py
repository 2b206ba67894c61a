"""Memory capacity (Jaeger 2001) and information processing capacity (Dambre et al. 2012).

Under independent uniform inputs, products of Legendre polynomials of past inputs are orthogonal.
A product's capacity is the squared correlation that a linear readout of the features reaches on
held-out rows. Orthogonality keeps anything from being counted twice.
"""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mesa_rc.checks import Array, Seed, as_seed, require_count, require_memory
from mesa_rc.evaluation.stimulus import (
    INPUT_RANGE,
    Probe,
    Recorded,
    independent_rows,
    orthogonal_polynomials,
)
from mesa_rc.readout.moments import Moments
from mesa_rc.readout.solvers import Decomposition
from mesa_rc.readout.validation import gcv_errors
from mesa_rc.tasks.trial import signal_rng

N_ROWS, MAX_DELAY, MAX_DEGREE = 8000, 200, 5
TRAIN_SHARE = 0.75
N_PRODUCTS = 1000  # at most so many of each degree above 1, and about as many shuffled ones
BLOCK = 2**20  # values of targets that are in memory at once
PENALTIES = 10.0 ** np.arange(-20, 3, 2)  # for each training row, on standardised features


@dataclass(frozen=True)
class Capacity:
    """What `memory_capacity` and `processing_capacity` return.

    Attributes
    ----------
    products : DataFrame
        A row for each target: its `degree`, `delays`, `capacity` and `cutoff`. Delays (1, 1, 3)
        stand for P2(u(t-1)) P1(u(t-3)). A capacity at or under the cut-off, which is the best that
        any shuffled target of that degree reached, is recorded as 0.
    n_features : int
    """

    products: pd.DataFrame
    n_features: int

    @property
    def memory_curve(self) -> Array:
        """How well u(t - k) is recalled, for k from 0."""
        return self.products.query("degree == 1")["capacity"].to_numpy()

    @property
    def memory(self) -> float:
        """The memory capacity: the sum of the curve."""
        return float(self.memory_curve.sum())

    @property
    def by_degree(self) -> pd.Series:
        """The sum of the capacities of each degree."""
        return self.products.groupby("degree")["capacity"].sum()

    @property
    def total(self) -> float:
        """The information processing capacity. The number of features bounds it."""
        return float(self.products["capacity"].sum())

    @property
    def cut_short(self) -> list[int]:
        """The degrees that have capacity at the longest delay tried, and so probably beyond."""
        table = self.products.assign(reach=self.products["delays"].map(max))
        oldest = table[table["reach"] == table.groupby("degree")["reach"].transform("max")]
        return oldest.query("capacity > 2 * cutoff")["degree"].unique().tolist()


def memory_capacity(
    reservoir: object,
    *,
    rng: Seed = None,
    n_rows: int = N_ROWS,
    max_delay: int = MAX_DELAY,
    input_range: tuple[float, float] = INPUT_RANGE,
) -> Capacity:
    """Measure how well a linear readout recalls each past input: `processing_capacity` at degree 1.

    Parameters
    ----------
    reservoir, rng, n_rows, max_delay, input_range
        As for `processing_capacity`.

    Returns
    -------
    Capacity
        With `memory_curve`, of shape (max_delay + 1,), and its sum, `memory`.

    Examples
    --------
    >>> from mesa_rc import define
    >>> memoryless = define("esn", n_units=5, spectral_radius=0, leak_rate=1)
    >>> memory_capacity(memoryless, n_rows=1000, max_delay=3).memory_curve.round(2)
    array([1., 0., 0., 0.])
    """
    return processing_capacity(
        reservoir,
        rng=rng,
        n_rows=n_rows,
        max_delay=max_delay,
        max_degree=1,
        input_range=input_range,
    )


def processing_capacity(
    reservoir: object,
    *,
    rng: Seed = None,
    n_rows: int = N_ROWS,
    max_delay: int = MAX_DELAY,
    max_degree: int = MAX_DEGREE,
    input_range: tuple[float, float] = INPUT_RANGE,
) -> Capacity:
    """Measure how much of each product of past inputs a linear readout of the features gives.

    After a washout, three quarters of the rows train and the rest test. The readout sees the
    features alone, not the input.

    Parameters
    ----------
    reservoir : anything that `define` takes, or a recording
        A reservoir gets independent uniform inputs. A recording brings its own, which must be
        independent too, and `n_rows` and `input_range` do not apply to it.
    rng : int or Generator, optional
        The seed. By default that of an instance, and otherwise 0.
    n_rows : int
        Rows to train and test on. More rows lower the cut-off.
    max_delay, max_degree : int
        The longest delay and the highest degree of a product.
    input_range : (low, high)

    Returns
    -------
    Capacity
        With the `total`, its parts `by_degree`, and a table of all `products`.

    Examples
    --------
    >>> from mesa_rc import define
    >>> network = define("esn", n_units=5, leak_rate=1)
    >>> capacity = processing_capacity(network, n_rows=2000, max_delay=10, max_degree=2)
    >>> capacity.by_degree.index.tolist(), capacity.memory < capacity.total < 5
    ([1, 2], True)
    """
    require_count("n_rows", n_rows, 400, 1_000_000)
    require_count("max_delay", max_delay, 0, 10_000)
    require_count("max_degree", max_degree, 1, 12)
    if isinstance(reservoir, Recorded):
        seed = as_seed(0 if rng is None else rng)
        u, rows, features, max_delay = independent_rows(reservoir.responses(seed), max_delay)
        polynomials = orthogonal_polynomials(u, max_degree)
    else:
        probe, washout = Probe(reservoir, rng, input_range), max(max_delay, MAX_DELAY)
        seed = probe.reservoir.seed
        u = signal_rng(seed, "capacity").uniform(-1, 1, washout + n_rows)
        rows, features = np.arange(washout, len(u)), probe.run(u)[washout:]
        polynomials = np.polynomial.legendre.legvander(u, max_degree).T.astype(float, "C")
    score, n_rows = HeldOut(features), len(rows)

    def target(delays: tuple[int, ...]) -> Array:
        factors = Counter(delays).items()
        return np.prod([polynomials[power].take(rows - k) for k, power in factors], axis=0)

    frames = []
    for degree in range(1, max_degree + 1):
        products, shuffler = products_of(degree, max_delay), signal_rng(seed, f"shuffle {degree}")
        real, shuffled = [], []
        for block in itertools.batched(products, max(BLOCK // n_rows, 1)):
            targets = np.array([target(delays) for delays in block])
            real.append(score(targets))
            for _ in range(max(round(N_PRODUCTS / len(products)), 1)):
                shuffled.append(score(targets.take(shuffler.permutation(n_rows), axis=1)).max())
        found, cutoff = np.concatenate(real), max(shuffled)
        columns = {"delays": products, "capacity": found * (found > cutoff), "cutoff": cutoff}
        frames.append(pd.DataFrame({"degree": degree} | columns))
    return Capacity(pd.concat(frames, ignore_index=True), features.shape[1])


def products_of(degree: int, max_delay: int) -> list[tuple[int, ...]]:
    """List the products of a degree, over as many recent inputs as N_PRODUCTS allows."""
    window = max_delay + 1
    while degree > 1 and math.comb(window + degree - 1, degree) > N_PRODUCTS:
        window -= 1
    return list(itertools.combinations_with_replacement(range(window), degree))


class HeldOut:
    """Scores any number of targets on the same features, standardised, from one decomposition."""

    def __init__(self, features: Array) -> None:
        require_memory(40 * features.size, "the capacity of so many rows and features")
        self.n_train = n = int(TRAIN_SHARE * len(features))
        moments = Moments.of([features[:n]], may_square=True)
        scaled = (features - moments.mean) / moments.units()
        self.train, self.test = Decomposition(scaled[:n]), scaled[n:]

    def __call__(self, targets: Array) -> Array:
        """Map (K, T) targets within ±1 to K squared correlations; a negative one counts as 0."""
        seen, unseen = np.hsplit(targets, [self.n_train])
        mean = seen.mean(axis=1, keepdims=True)
        y, penalties = (seen - mean).T, self.n_train * PENALTIES
        trained = self.train.regression(y)
        best = gcv_errors(trained, y, penalties, self.n_train).argmin(axis=0)
        weights = trained.weights(penalties[best])
        # A feature that was all but silent in training may burst out later.
        outputs = np.clip(mean + weights.T @ self.test.T, -1, 1)
        a, b = (side - side.mean(axis=1, keepdims=True) for side in (outputs, unseen))
        size = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
        return np.clip(np.vecdot(a, b) / np.maximum(size, 1e-12), 0, 1) ** 2
