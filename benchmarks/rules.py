"""Rules as users write them, and two of them vectorised by hand, for speed.py."""

import math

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
