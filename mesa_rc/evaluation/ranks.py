"""Kernel rank and generalisation rank (Legenstein and Maass 2007).

The first counts the directions in which different inputs move the features, and should be high.
The second counts those that remain when the latest inputs are the same, and should be low unless
the task needs a long memory.
"""

from dataclasses import dataclass

import numpy as np

from mesa_rc.checks import Array, Seed, require_count
from mesa_rc.evaluation.stimulus import INPUT_RANGE, Probe
from mesa_rc.readout.moments import Moments
from mesa_rc.tasks.trial import signal_rng

N_STREAMS, MOST_STREAMS = 800, 5000
N_COMMON = 3  # the last inputs of a stream, which all streams share
FEWEST_OWN, MOST_OWN = 4, 10  # the inputs before those
WASHOUT = 200
THRESHOLD = 0.01  # of the largest singular value


@dataclass(frozen=True)
class Ranks:
    """What `effective_ranks` returns.

    Attributes
    ----------
    kernel_values, generalisation_values : ndarray
        The singular values of the states after different inputs, and after common ones. Both are
        shares of the largest of the first, and their number bounds the ranks.
    """

    kernel_values: Array
    generalisation_values: Array

    @property
    def kernel(self) -> int:
        """The kernel rank."""
        return int(np.count_nonzero(self.kernel_values > THRESHOLD))

    @property
    def generalisation(self) -> int:
        """The generalisation rank."""
        return int(np.count_nonzero(self.generalisation_values > THRESHOLD))


def effective_ranks(
    reservoir: object,
    *,
    rng: Seed = None,
    n_streams: int = N_STREAMS,
    input_range: tuple[float, float] = INPUT_RANGE,
) -> Ranks:
    """Measure the kernel rank and the generalisation rank.

    Streams follow each other in one run. Each has 4 to 10 random inputs of its own, and then three
    that all share. The features before those three give the kernel rank, and the features after
    them the generalisation rank. A rank counts the singular values of the centred, standardised
    features that pass 1% of the largest for the kernel rank.

    Parameters
    ----------
    reservoir : anything that `define` takes
    rng : int or Generator, optional
        The seed. By default that of an instance, and otherwise 0.
    n_streams : int
        A rank is less than this, and at most the number of features.
    input_range : (low, high)

    Returns
    -------
    Ranks
        With `kernel` and `generalisation`.

    Examples
    --------
    >>> from mesa_rc import define
    >>> memoryless = define("esn", n_units=5, spectral_radius=0, leak_rate=1)
    >>> effective_ranks(memoryless).generalisation
    0
    """
    require_count("n_streams", n_streams, 2, MOST_STREAMS)
    probe = Probe(reservoir, rng, input_range)
    random = signal_rng(probe.reservoir.seed, "ranks")
    # Were streams equally long, the shared inputs of earlier ones would be common to all as well.
    lengths = N_COMMON + random.integers(FEWEST_OWN, MOST_OWN + 1, n_streams)
    ends = WASHOUT + lengths.cumsum() - 1
    inputs = random.uniform(-1, 1, ends[-1] + 1)
    inputs[ends[:, None] - np.arange(N_COMMON)] = random.uniform(-1, 1, N_COMMON)
    features = probe.run(inputs)
    states = features[ends - N_COMMON], features[ends]
    units, n_values = Moments.of([np.vstack(states)]).units(), min(n_streams - 1, features.shape[1])
    kernel, generalisation = (
        np.linalg.svdvals((state - state.mean(axis=0)) / units)[:n_values] for state in states
    )
    largest = kernel[0] or 1.0
    return Ranks(kernel / largest, generalisation / largest)
