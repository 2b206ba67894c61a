"""Time the engine, on one thread. A time is the best of several, taken in turns.

python benchmarks/engine.py features  # three dimensions, the nearest, births
python benchmarks/engine.py worth     # each optimisation, switched off
"""

import math
import sys
import time
from unittest import mock

import numpy as np

import mesa_rc
from mesa_rc.swarms import snapshots

U = np.random.default_rng(0).random((20_000, 1))


def best(works, n_turns=7):
    """Give the least nanoseconds for a unit of each (call, count, untimed calls before it)."""
    times = []
    for _ in range(n_turns + 1):
        for call, count, *before in works:
            for prepare in before:
                prepare()
            start = time.perf_counter()
            call()
            times.append((time.perf_counter() - start) / count * 1e9)
    return np.reshape(times, (-1, len(works)))[1:].min(axis=0)


def table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)


class Summing(mesa_rc.SwarmAgent):
    def near(self):
        return self.neighbors(self.model.radius)

    def step(self):
        self.steer(0.02 * self.near().mean("velocity"))

    def steer(self, change):
        velocity = self.velocity + change
        self.velocity = velocity / np.linalg.norm(velocity)


class Looping(Summing):
    def step(self):
        change = 0 * self.velocity
        for other in self.near():
            change += 0.002 * other.velocity / (1 + other.distance)
        self.steer(change)


class Topological(Summing):
    def near(self):
        return self.nearest(7)


class Mortal(Summing):
    def step(self):
        super().step()
        lot = self.random.random()
        if lot < 0.01:
            self.spawn(heading=200 * math.pi * lot)
        elif lot > 0.99:
            self.remove()


def flock(Agent, dimensions, n, in_clumps=False):
    """Ticks of agents on a torus, one to a unit of volume, who have 7 neighbours on average."""
    side, radius = (
        n ** (1 / dimensions),
        (7 / {2: math.pi, 3: 4.19}[dimensions]) ** (1 / dimensions),
    )
    space = {"dimensions": dimensions, "width": side, "height": side, "depth": side}
    attributes = {"Agent": Agent, "radius": radius, "time_step": 0.005 if in_clumps else 0.1}
    model = type("Flock", (mesa_rc.SwarmModel,), space | attributes)(n_agents=n, rng=0)
    if in_clumps:
        centres = side * model.rng.random((20, dimensions))[model.rng.integers(20, size=n)]
        model.space.rows("position")[:] = model.rng.normal(centres, side / 60) % side
    model.advance(U[:1])
    model.space.threads, start, rows = 1, snapshots.take(model), min(max(100_000 // n, 3), 128)

    def run():
        return next(iter(model.advance(U[:rows]).values()))

    # Each run starts afresh, as these flocks would crowd together in time.
    return run, np.isfinite(run().x).sum(), lambda: snapshots.restore(model, start)


def features():
    from speed_cases import mesa_flock

    def pairs():
        for Agent in (Summing, Looping):
            for n in (20, 60, 200, 2000, 20_000):
                yield (
                    f"3 dimensions over 2, {Agent.__name__.lower()}, {n:,}",
                    flock(Agent, 3, n),
                    flock(Agent, 2, n),
                )
        for d in (2, 3):
            for n in (60, 200):
                yield (
                    f"Mesa's flock over the 7 nearest, {n} in {d} dimensions",
                    mesa_flock(n),
                    flock(Topological, d, n),
                )
        for d, clumps in ((2, False), (3, False), (3, True)):
            works = (flock(Topological, d, n, clumps) for n in (200_000, 2000))
            yield (
                f"the 7 nearest, 200,000 over 2,000, {d} dimensions{', in clumps' * clumps}",
                *works,
            )
        for n in (200, 20_000):
            yield (
                f"1% born and 1% dying, over neither, {n:,}",
                flock(Mortal, 2, n),
                flock(Summing, 2, n),
            )

    times = ((label, *best(works)) for label, *works in pairs())
    table(
        ["ns an agent-tick", "First", "Second", "Ratio"],
        ((t, f"{a:,.0f}", f"{b:.0f}", f"{a / b:.3g}") for t, a, b in times),
    )


def worth():
    import rules

    from mesa_rc.engine import program
    from mesa_rc.engine.codegen import elementary, machine, neighbors
    from mesa_rc.engine.frontend import neighbors as frontend

    def alone(radii, radius):
        return neighbors.Within(radii.kernel, radius, radii.kernel.agents)

    switches = {
        "nothing": mock.patch.dict({}),
        "several agents in a vector": mock.patch.object(machine, "vector_width", lambda: 1),
        "one pass for the shared radii": mock.patch.object(neighbors.SharedRadii, "within", alone),
        "single precision": mock.patch.object(mesa_rc.BoidsModel, "single_precision_sums", False),
        "two vectors where no neighbours are sought": mock.patch.object(
            program, "_gains_from_width", lambda _: False
        ),
        "sparing the sort of candidates": mock.patch.object(
            frontend, "only_adds_up", lambda *_: False
        ),
        "our own sine, cosine and atan2": mock.patch.dict(elementary._QUICK, clear=True),
    }
    swarms = {"200 boids": (mesa_rc.BoidsModel, 200), "A user's loop, 200": (rules.Looping, 200)}
    swarms |= {"The manual's fish, 60": (rules.School, 60), "64 ants": (mesa_rc.AntsModel, 64)}
    works = []
    for switch in switches.values():
        for Model, n in swarms.values():
            program._programs.clear()
            with switch:
                model = Model(n_agents=n, rng=0)
                model.advance(rows := U[: 100_000 // model.agent_ticks])
            works.append(
                (lambda m=model, rows=rows: m.advance(rows), len(rows) * model.agent_ticks)
            )
    times = best(works).round().astype(int).reshape(len(switches), -1)
    table(
        ["Switched off", *swarms], ([name, *row] for name, row in zip(switches, times, strict=True))
    )


if __name__ == "__main__":
    {f.__name__: f for f in (features, worth)}[sys.argv[1]]()
