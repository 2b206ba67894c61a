"""Rules as users write them, and one of them in NumPy, JAX and Numba, for speed.py."""

import math

import jax
import jax.numpy as jnp
import numba
import numpy as np

import mesa_rc
from mesa_rc import Column, parameter


class Fish(mesa_rc.SwarmAgent):
    """Sums, a loop and trigonometry: the manual's example."""

    agility = Column(0.5)

    def step(self):
        near = self.neighbors(self.model.radius)
        x, y = self.vx + near.sum("vx"), self.vy + near.sum("vy")
        for other in self.neighbors(0.5):
            x -= other.dx / other.distance
            y -= other.dy / other.distance
        angle = math.atan2(y, x)
        angle += self.agility * math.sin(self.model.input - angle)
        self.vx, self.vy = math.cos(angle), math.sin(angle)


class School(mesa_rc.SwarmModel):
    Agent = Fish
    width = height = 20.0
    radius = parameter(2.0, "How far a fish sees.", 0, 10)


class LoopingBoid(mesa_rc.SwarmAgent):
    """The rule of Mesa's BoidFlockers, with an input."""

    def step(self):
        model = self.model
        n, x, y = 0, 0.0, 0.0
        for other in self.neighbors(model.vision):
            n += 1
            x += model.cohere * other.dx + model.match * other.vx
            y += model.cohere * other.dy + model.match * other.vy
            if other.distance < model.separation:
                x -= model.separate * other.dx
                y -= model.separate * other.dy
        self.steer(x / max(n, 1), y / max(n, 1))

    def steer(self, x, y):
        x, y = self.vx + x, self.vy + y + 0.1 * self.model.input
        speed = math.sqrt(x * x + y * y)
        self.vx, self.vy = x / speed, y / speed


class SummingBoid(LoopingBoid):
    """The same from neighbourhood sums."""

    def step(self):
        m = self.model
        near, close = self.neighbors(m.vision), self.neighbors(m.separation)
        x = m.cohere * near.sum("dx") + m.match * near.sum("vx") - m.separate * close.sum("dx")
        y = m.cohere * near.sum("dy") + m.match * near.sum("vy") - m.separate * close.sum("dy")
        self.steer(x / max(len(near), 1), y / max(len(near), 1))


class Looping(mesa_rc.SwarmModel):
    Agent = LoopingBoid
    vision, separation, cohere, separate, match = 10.0, 2.0, 0.03, 0.015, 0.05


class Summing(Looping):
    Agent = SummingBoid


def boids_tick(xp, model, z, u):
    """`Looping` on all pairs at once, for NumPy or JAX. z has the rows x, y, vx and vy."""
    x, y, vx, vy = z
    dx, dy = x - x[:, None], y - y[:, None]
    dx = dx - model.width * xp.round(dx / model.width)
    dy = dy - model.height * xp.round(dy / model.height)
    squares = dx * dx + dy * dy
    near = (squares < model.vision**2) * (1 - xp.eye(len(x)))
    pull = near * (model.cohere - model.separate * (squares < model.separation**2))
    n = xp.maximum(near.sum(axis=1), 1)
    vx = vx + ((pull * dx).sum(axis=1) + model.match * (near @ vx)) / n
    vy = vy + ((pull * dy).sum(axis=1) + model.match * (near @ vy)) / n + 0.1 * u
    speed = xp.sqrt(vx * vx + vy * vy)
    vx, vy = vx / speed, vy / speed
    return xp.stack([(x + vx) % model.width, (y + vy) % model.height, vx, vy])


def in_numpy(model, inputs):
    z, headings = np.vstack(model.space.present()[:4]), []
    for u in inputs[:, 0]:
        z = boids_tick(np, model, z, u)
        headings.append(np.arctan2(z[3], z[2]))
    return np.array(headings)


def in_jax(model):
    """Give a compiled function of the inputs, in single precision, as JAX has it by default."""
    start = jnp.array(np.vstack(model.space.present()[:4]))

    def tick(z, u):
        z = boids_tick(jnp, model, z, u)
        return z, jnp.arctan2(z[3], z[2])

    run = jax.jit(lambda inputs: jax.lax.scan(tick, start, inputs[:, 0])[1])
    return lambda inputs: np.asarray(run(inputs))


def in_numba(model, inputs):
    m = model
    rates = m.vision, m.separation, m.cohere, m.separate, m.match
    return _all_pairs(np.vstack(m.space.present()[:4]), inputs[:, 0].copy(), m.width, rates)


@numba.njit(fastmath=True)
def _all_pairs(z, inputs, side, rates):
    """`Looping` as an expert in Numba would write it: a loop over pairs that has no branch."""
    (vision, separation, cohere, separate, match), (x, y, vx, vy) = rates, (z[0], z[1], z[2], z[3])
    headings, new = np.empty((len(inputs), len(x))), np.empty((2, len(x)))
    for t in range(len(inputs)):
        for i in range(len(x)):
            n = ax = ay = 0.0
            for j in range(len(x)):
                dx, dy = x[j] - x[i], y[j] - y[i]
                dx, dy = dx - side * np.rint(dx / side), dy - side * np.rint(dy / side)
                near = 1.0 * ((dx * dx + dy * dy < vision**2) & (i != j))
                pull = cohere - separate * (dx * dx + dy * dy < separation**2)
                n += near
                ax += near * (pull * dx + match * vx[j])
                ay += near * (pull * dy + match * vy[j])
            ax, ay = vx[i] + ax / max(n, 1), vy[i] + ay / max(n, 1) + 0.1 * inputs[t]
            new[0, i], new[1, i] = ax / math.hypot(ax, ay), ay / math.hypot(ax, ay)
        for i in range(len(x)):
            vx[i], vy[i], headings[t, i] = new[0, i], new[1, i], math.atan2(new[1, i], new[0, i])
            x[i], y[i] = (x[i] + vx[i]) % side, (y[i] + vy[i]) % side
    return headings
