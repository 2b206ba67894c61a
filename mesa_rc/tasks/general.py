"""The general tasks: linear and quadratic memory, NARMA10, parity, and dynamical systems."""

import cmath
from collections.abc import Callable
from functools import partial

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import kernel
from mesa_rc.tasks.lorenz import lorenz
from mesa_rc.tasks.suite import narma
from mesa_rc.tasks.trial import LONG_ROWS, Signal, Trial, long_trial, past, signal_rng

#: The number of delays in each memory capacity. The longest lies within the washout.
MEMORIES = {"memory": 100, "long_memory": 500}
PRODUCT_DELAYS = np.triu_indices(5)

#: The inputs that stand for the bits 0 and 1: several, so that no one set of features fits parity.
CODINGS = {"parity_binary": (0.0, 1.0), "parity_signed": (-1.0, 1.0), "parity_uneven": (-0.3, 0.5)}
PARITY_DELAYS = (0, 1, 2, 4, 8)
WIDTHS = (2, 3, 4)

#: A dynamical system, of which the reservoir sees one coordinate. It maps a generator and a length
#: to that many inputs, near -1 to 1, and their targets.
type System = Callable[[np.random.Generator, int], tuple[Array, list[Array]]]


def memory_trial(seed: int) -> Trial:
    """Of independent inputs, ask for u(t - k) from k = 1, and u(t - i) u(t - j) for i, j <= 4."""
    u = signal_rng(seed, "memory").uniform(-1, 1, LONG_ROWS)
    earlier, (i, j) = past(u, max(MEMORIES.values())), PRODUCT_DELAYS
    targets = {name: earlier[:, 1 : n + 1] for name, n in MEMORIES.items()}
    targets["products"] = earlier[:, i] * earlier[:, j]
    return long_trial(
        u[:, None], targets, scoring="capacity", scoring_of={"products": "correlation"}
    )


def standard_narma_trial(seed: int) -> Trial:
    """NARMA10 as the literature has it, on U(0, 0.5). A signal that diverges is drawn again."""
    rng = signal_rng(seed, "narma10_standard")
    while True:
        u = rng.uniform(0, 0.5, LONG_ROWS)
        y = narma(5 * u, 10)
        if y.max() < 1.5:
            return long_trial(u[:, None], {"narma10_standard": y})


def parity_trial(seed: int, *, name: str) -> Trial:
    """For each delay and then each width: the parity of that many bits, ending so long ago."""
    bits = signal_rng(seed, "parity").integers(0, 2, LONG_ROWS)
    count = past(bits.cumsum(dtype=float), max(PARITY_DELAYS) + max(WIDTHS))
    parities = [(count[:, d] - count[:, d + width]) % 2 for d in PARITY_DELAYS for width in WIDTHS]
    return long_trial(np.take(CODINGS[name], bits)[:, None], {name: np.column_stack(parities)})


def lorenz_x(rng: np.random.Generator, n: int) -> tuple[Array, list[Array]]:
    """From x, sampled every 0.02: x 25 samples ahead, and the present z."""
    x, _, z = lorenz(500 + n + 25, rng.uniform([-10, -10, 10], [10, 10, 30]))[500:].T / 20
    return x[:n], [x[25:], z[:n]]


def rossler(rng: np.random.Generator, n: int) -> tuple[Array, list[Array]]:
    """From x, sampled every 0.25: x 20 samples ahead, and the present z."""
    x, _, z = rossler_path(200 + n + 20, rng.random(3))[200:].T / 10
    return x[:n], [x[20:], z[:n]]


def henon(rng: np.random.Generator, n: int) -> tuple[Array, list[Array]]:
    """From x: x 1 and 3 steps ahead."""
    x = _orbit(lambda p: complex(1 - 1.4 * p.real**2 + p.imag, 0.3 * p.real), rng, n + 3)
    return x[:n] / 1.3, [x[1 : n + 1], x[3:]]


def ikeda(rng: np.random.Generator, n: int) -> tuple[Array, list[Array]]:
    """From the real part: that part 1 and 2 steps ahead."""
    x = _orbit(lambda p: 1 + 0.9 * p * cmath.exp(0.4j - 6j / (1 + abs(p) ** 2)), rng, n + 2)
    return x[:n] - 0.7, [x[1 : n + 1], x[2:]]


def pendulum(rng: np.random.Generator, n: int) -> tuple[Array, list[Array]]:
    """From a random torque on a damped pendulum: the two coordinates of its bob."""
    torque = rng.uniform(-1, 1, n)
    angles = _swing(torque)
    return torque, [np.sin(angles), np.cos(angles)]


def _orbit(step: Callable[[complex], complex], rng: np.random.Generator, n: int) -> Array:
    """Iterate a map of the plane, and return n real parts after a transient."""
    points = [complex(rng.random() / 10)]
    for _ in range(99 + n):
        points.append(step(points[-1]))
    return np.array(points[100:]).real


@kernel
def rossler_path(n: int, start: Array) -> Array:
    """Return (n, 3) points that lie 0.25 apart in time, by the midpoint rule in 100 steps."""
    path, h = np.empty((n, 3)), 0.0025
    x, y, z = start
    for i in range(n):
        path[i, 0], path[i, 1], path[i, 2] = x, y, z
        for _ in range(100):
            dx, dy, dz = _rossler_slope(x, y, z)
            dx, dy, dz = _rossler_slope(x + h / 2 * dx, y + h / 2 * dy, z + h / 2 * dz)
            x, y, z = x + h * dx, y + h * dy, z + h * dz
    return path


@kernel
def _rossler_slope(x: float, y: float, z: float) -> tuple[float, float, float]:
    return -y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)


@kernel
def _swing(torque: Array) -> Array:
    """Hold each torque for one unit of time, in ten steps of the semi-implicit Euler method."""
    angles, angle, spin = np.empty(len(torque)), 0.0, 0.0
    for t in range(len(torque)):
        for _ in range(10):
            spin += 0.1 * (0.8 * torque[t] - 0.4 * spin - np.sin(angle))
            angle += 0.1 * spin
        angles[t] = angle
    return angles


def dynamics_trial(seed: int, *, system: System) -> Trial:
    u, targets = system(signal_rng(seed, system.__name__), LONG_ROWS)
    return long_trial(u[:, None].copy(), {system.__name__: np.column_stack(targets)})


SIGNALS = [
    Signal((*MEMORIES, "products"), memory_trial),
    Signal(("narma10_standard",), standard_narma_trial),
    *(Signal((name,), partial(parity_trial, name=name), family="parity") for name in CODINGS),
    *(
        Signal((system.__name__,), partial(dynamics_trial, system=system), family="dynamics")
        for system in (lorenz_x, rossler, henon, ikeda, pendulum)
    ),
]
