"""A task: recall the last five values of a continuous input, in the range of the thesis's NARMA."""

import numpy as np


def recall(rng: np.random.Generator) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    u = rng.random(2000)
    return u, {f"lag{k}": np.roll(u, k) for k in range(1, 6)}
