"""Jaeger's (2001) switchable point attractor, the example of the Worm Algorithm's paper."""

import numpy as np

from mesa_rc.tasks.trial import Signal, Trial, signal_rng

N_STATES = 20
WASHOUT, N_TRAIN, N_TEST = 50, 4000, 1000
PENALTY = 1e-7  # the suite's 1e-4 would hold the error above the paper's target

# Training shows only 20 of the 400 switches. A network gets the others right if a spike
# saturates every unit, and so wipes out the state before it.
NETWORK: dict[str, float | str] = {
    "n_feedback": N_STATES,
    "spectral_radius": 0.44,
    "leak_rate": 1,
    "input_weights": "binary",
    # Jaeger has input weights of ±5 and no bias, which leave an error near 1e-5.
    "input_scaling": 40,
    "bias_scaling": 3,
}


def trial(seed: int) -> Trial:
    """A spike on input i turns output i to +0.5, and the others to -0.5, until the next."""
    rng = signal_rng(seed, "switch")
    taught = np.r_[0, WASHOUT : WASHOUT + N_TRAIN : 200]
    tested = WASHOUT + N_TRAIN + np.flatnonzero(rng.random(N_TEST) < 0.02)
    times = np.r_[taught, tested]
    states = np.r_[N_STATES - 1, np.arange(N_STATES), rng.integers(N_STATES, size=len(tested))]
    rows = np.arange(WASHOUT + N_TRAIN + N_TEST)
    spikes = np.zeros((len(rows), N_STATES))
    spikes[times, states] = 0.5
    outputs = np.eye(N_STATES)[states[times.searchsorted(rows, "right") - 1]] - 0.5
    fed_back = np.vstack([np.zeros(N_STATES), outputs[:-1]])
    return Trial(
        np.hstack([spikes, fed_back]),
        {"switch": outputs},
        WASHOUT,
        N_TRAIN,
        n_feedback=N_STATES,
        readout_sees_feedback=False,
        tanh_output=True,
        penalty=PENALTY,
        network=NETWORK,
        scoring="thesis",
    )


SIGNAL = Signal(("switch",), trial)
