"""Plain, slow versions of the geese's rules and of the shape observation."""

import cmath
import math

import numpy as np


def skein_tick(positions, u, p, turns):
    """Return the velocities, as complex numbers, of geese at complex positions."""
    velocities = []
    for i, here in enumerate(positions):
        seen = [
            (there.real, -j, there)
            for j, there in enumerate(positions)
            if (there.real, -j) > (here.real, -i) and abs(there - here) < p.vision
        ]
        if seen:
            gap = min(seen)[2] - here
            velocity = complex(gap.real, p.steering * gap.imag)
            if abs(velocity) > p.max_speed:
                velocity *= p.max_speed / abs(velocity)
        else:
            limit = math.sqrt(p.max_speed**2 - 1)
            velocity = complex(1, np.clip(p.input_gain * u, -limit, limit))
        velocities.append(velocity * cmath.exp(1j * turns[i]))
    return np.array(velocities)


def outline(x, y, n_places):
    """The kernel-weighted mean of y at each whole distance behind the front."""
    means = []
    for place in range(n_places):
        distance = np.minimum(np.abs(x.max() - x - place), 1)
        weights = 1 - 3 * distance**2 + 2 * distance**3
        if weights.sum() >= 0.5:
            means.append(np.average(y, weights=weights))
        else:
            means.append(np.average([*y, means[-1]], weights=[*weights, 0.5 - weights.sum()]))
    return np.array(means)


def shape(x, y, probes):
    line = outline(x, y, probes.n_places)
    offsets = line[probes.near] - line[probes.far]
    waves = probes.weight * np.sin(probes.wavenumber * offsets + probes.phase)
    return np.concatenate([-np.diff(line)[: probes.n_slopes], waves])
