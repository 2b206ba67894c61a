"""Short-term memory and parity check, which share one stream of bits (thesis 4.1.1, 4.1.2)."""

from mesa_rc.checks import Array
from mesa_rc.tasks.trial import N_TEST, N_TRAIN, Signal, Trial, delayed, signal_rng, thesis_trial

DELAYS = range(1, 11)
WASHOUT = 20
SUBTASKS = tuple(f"{family}{k}" for family in ("stm", "pc") for k in DELAYS)


def from_inputs(inputs: Array) -> Trial:
    """STM k asks for u(t - k), and PC k for the parity of u(t - k) to u(t)."""
    bits = inputs[:, 0]
    count = bits.cumsum()
    memory = [delayed(bits, k) for k in DELAYS]
    parity = [(count - delayed(count, k + 1)) % 2 for k in DELAYS]
    targets = dict(zip(SUBTASKS, memory + parity, strict=True))
    return thesis_trial(inputs, targets, WASHOUT, hold=16)


def trial(seed: int, n: int = WASHOUT + N_TRAIN + N_TEST) -> Trial:
    return from_inputs(signal_rng(seed, "bits").integers(0, 2, (n, 1)).astype(float))


SIGNAL = Signal(SUBTASKS, trial, from_inputs)
