"""Plain, slow versions of the compiled rules, written from the equations. They are the oracles."""

import numpy as np


def turn(vector, angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ vector


def unit(vector):
    norm = np.linalg.norm(vector)
    return vector / norm if norm else vector


def ways(origin, targets, p):
    """From a bird to the nearest image of each target (Eqs. 3.4 and 3.5)."""
    images = np.array(
        [
            np.c_[x + across * p.width, (p.height - y if across else y) + over * p.height]
            for x, y in [targets.T]
            for across in (-1, 0, 1)
            for over in (-1, 0, 1)
        ]
    )
    nearest = np.linalg.norm(images - origin, axis=2).argmin(axis=0)
    return images[nearest, np.arange(len(targets))] - origin


def boids_tick(position, velocity, senses_input, u, p, noise=None):
    """Return the next positions and velocities."""
    new_position, new_velocity = position.copy(), velocity.copy()
    for i in range(len(position)):
        others = np.arange(len(position)) != i
        way = ways(position[i], position[others], p)
        distance = np.linalg.norm(way, axis=1)
        a = np.zeros(2)
        if (near := distance < p.separation_radius).any():
            a -= p.separation_factor * way[near].mean(axis=0)
        if (near := distance < p.alignment_radius).any():
            gain = min(p.alignment_factor, 1 / near.sum())
            a += gain * (velocity[others][near] - velocity[i]).sum(axis=0)
        if (near := distance < p.cohesion_radius).any():
            a += p.cohesion_factor * way[near].mean(axis=0)
        if senses_input[i]:
            a += turn([2, 0], u[senses_input[:i].sum() % len(u)])
        v = velocity[i] + a
        if np.linalg.norm(v) > p.max_speed:
            v = p.max_speed * unit(v)
        v = v if noise is None else turn(v, noise[i])
        x, y = position[i] + v
        if not 0 <= x < p.width:
            x, y = x % p.width, p.height - y
        new_position[i], new_velocity[i] = (x, y % p.height), v
    return new_position, new_velocity


class Colony:
    """A copy of a model's ants, on grids that evaporate cell by cell."""

    def __init__(self, model):
        self.p = model.parameters
        self.position = np.array([ant.position for ant in model.agents])
        self.velocity = np.array([ant.velocity for ant in model.agents])
        self.carrying = [ant.carrying for ant in model.agents]
        self.factors = [(ant.food_factor, ant.nest_factor) for ant in model.agents]
        self.trails = np.array([ant.trail for ant in model.agents])
        self.forage = model.pheromone.data.copy()
        self.nest = np.array([self.p.width, self.p.height]) / 2
        self.arrivals = 0

    def cell(self, point):
        return tuple(np.clip(point // 5, 0, np.array(self.forage.shape) - 1).astype(int))

    def pull(self, i, layer):
        angle = np.arctan2(self.velocity[i, 1], self.velocity[i, 0])
        front, left, right = (
            layer[self.cell(self.position[i] + turn(sensor, angle))]
            for sensor in ([20, 0], [18, 8], [18, -8])
        )
        if max(front, left, right) == 0:
            return np.zeros(2)
        if front >= max(left, right) or left == right:
            return turn([1, 0], angle)
        return turn([0.33, 0.67 if left > right else -0.67], angle)

    def goal(self, i, u):
        food = self.nest + turn([self.p.food_distance, 0], u[i % len(u)])
        return self.nest if self.carrying[i] else food

    def tick(self, u, noise=None):
        p, pulls = self.p, []
        for i, carrying in enumerate(self.carrying):
            pull = self.factors[i][carrying] * unit(self.goal(i, u) - self.position[i])
            pull += p.forage_factor * self.pull(i, self.forage)
            if carrying:
                pull += p.exploration_factor * self.pull(i, self.trails[i])
            pulls.append(pull if noise is None else turn(pull, noise[i]))
        for i, carrying in enumerate(self.carrying):
            layer = self.forage if carrying else self.trails[i]
            amount = p.forage_deposit if carrying else p.exploration_deposit
            here = self.cell(self.position[i])
            layer[here] = min(layer[here] + amount, 255)
            self.velocity[i] = p.walking_speed * unit(pulls[i])
            self.position[i] = np.clip(self.position[i] + self.velocity[i], 0, 2 * self.nest)
            if np.linalg.norm(self.goal(i, u) - self.position[i]) < 24:
                if carrying:
                    self.trails[i] = 0
                self.carrying[i] = not carrying
                self.velocity[i] *= -1
                self.arrivals += 1
        self.forage = np.maximum(self.forage - p.forage_evaporation, 0)
        self.trails = np.maximum(self.trails - p.exploration_evaporation, 0)


def esn(inputs, w_in, bias, w, leak_rate):
    x, states = np.zeros(len(w)), []
    for u in inputs:
        x = (1 - leak_rate) * x + leak_rate * np.tanh(u @ w_in + bias + w @ x)
        states.append(x)
    return np.array(states)
