"""The prey's rules and the spatial kernels, as plainly as they can be written."""

import numpy as np


def tick(position, velocity, predators, p):
    """Return the next positions and velocities."""
    new_velocity = velocity.copy()
    for i, (x, v) in enumerate(zip(position, velocity, strict=True)):
        distance = np.linalg.norm(x - position, axis=1)
        close = (distance > 0) & (distance < p.separation_radius)
        force = p.separation_factor * ((x - position[close]) / distance[close, None] ** 2).sum(0)
        force += p.alignment_factor * (velocity[distance < p.alignment_radius] - v).sum(0)
        force -= p.homing_factor * x
        if speed := np.linalg.norm(v):
            force -= p.friction * (speed - p.cruise_speed) * v / speed
        for predator in predators:
            if 0 < (d := np.linalg.norm(x - predator)) < p.predator_radius:
                force += p.predator_factor * (x - predator) / d**2
        new_velocity[i] += 0.02 * 200 * np.tanh(0.1 * force)
    return position + 0.02 * new_velocity, new_velocity


def kernel_sums(position, velocity, centres, widths):
    """Eqs. 2.4 to 2.7, for one frame."""
    psi = np.array(
        [
            [np.exp(-((x - c) ** 2).sum() / (2 * w)) for x in position]
            for c, w in zip(centres, widths, strict=True)
        ]
    )
    return np.r_[psi.sum(axis=1), psi @ velocity[:, 0], psi @ velocity[:, 1]]
