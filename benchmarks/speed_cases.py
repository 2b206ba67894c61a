"""The work that speed.py times. Each section yields cases, and its docstring is its title."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import mesa
import numpy as np
from mesa.examples.basic.boid_flockers.model import BoidFlockers, BoidsScenario
from reservoirpy.nodes import Reservoir, Ridge
from rules import Looping, School, Summing, in_jax, in_numba, in_numpy
from scipy.stats import gaussian_kde

import mesa_rc
from mesa_rc import Readout, close_loop, make_reservoir
from mesa_rc.swarms import snapshots

U = np.random.default_rng(0).random((1_000_000, 1))


class Work(NamedTuple):
    call: Callable[[], object]
    count: int  # of the case's unit


class Case(NamedTuple):
    label: str
    unit: str
    ours: Work
    peer: Work | None = None


def mesa_flock(n: int) -> Work:
    model, ticks = BoidFlockers(BoidsScenario(population_size=n, rng=0)), 1500 // n + 1
    return Work(lambda: model.run_for(ticks), n * ticks)


class CollectingFlock(BoidFlockers):
    """Mesa's flock, collecting what ours does."""

    def __init__(self, rng):
        super().__init__(BoidsScenario(population_size=50, rng=rng))
        reporters = {"heading": "angle", "species": "speed", "swarm": "speed", "input": "speed"}
        reporters |= {"x": lambda a: a.position[0], "y": lambda a: a.position[1]}
        reporters |= {"vx": lambda a: a.direction[0], "vy": lambda a: a.direction[1]}
        self.datacollector = mesa.DataCollector({"input": "time"}, reporters)

    def step(self):
        super().step()
        self.datacollector.collect(self)


def swarm_run(name: str, n: int, rows: int, **settings) -> Work:
    reservoir = make_reservoir(name, n_agents=n, rng=0, **settings)
    return Work(partial(reservoir.run, U[:rows]), n * rows * reservoir.parameters.hold)


def swarms():
    """Swarms, observation included, beside Mesa's BoidFlockers of the same size"""
    for name, sizes, rows in [
        ("boids", (50, 64, 117, 200), 300),
        ("ants", (16, 64, 200), 100),
        ("wave", (80,), 5000),
        ("predator", (200,), 500),
        ("shoal", (100,), 500),
        ("starlings", (200,), 200),
    ]:
        for n in sizes:
            yield Case(f"{name}, {n}", "agent-tick", swarm_run(name, n, rows), mesa_flock(n))
    work = swarm_run("starlings", 200, 200, tracking_error=0.01)
    yield Case("starlings, 200, with tracking error", "agent-tick", work, mesa_flock(200))
    work = swarm_run("boids", 64, 2000, hold=2)
    yield Case("boids, 64, hold 2", "agent-tick", work, mesa_flock(64))

    def stepping():
        mesa_rc.BoidsModel(n_agents=200, hold=1, inputs=U[:300], rng=0).run_model()

    yield Case("`Model.step`, 200 birds", "agent-tick", Work(stepping, 60_000), mesa_flock(200))

    def batch():
        grid = {"n_agents": 50, "hold": 1, "inputs": [U[:500]]}
        mesa.batch_run(
            mesa_rc.BoidsModel, grid, rng=[0, 1], data_collection_period=1, display_progress=False
        )

    def batch_of_mesa():
        options = {"max_steps": 50, "data_collection_period": 1, "display_progress": False}
        mesa.batch_run(CollectingFlock, {}, rng=[0], **options)

    yield Case(
        "`batch_run`, 50 birds", "agent-tick", Work(batch, 50_000), Work(batch_of_mesa, 2500)
    )


def rules():
    """Users' rules, observed by raw headings, beside Mesa's BoidFlockers of the same size"""
    raw = {"observe": "raw"}
    for label, Model, settings in [
        ("a loop over neighbours", Looping, raw),
        ("the same, all in sight", Looping, raw | {"vision": 100}),
        ("neighbourhood sums", Summing, raw),
        ("sums, a loop and trigonometry", School, raw),
    ]:
        for n in (20, 60, 200):
            yield Case(
                f"{label}, {n}", "agent-tick", swarm_run(Model, n, 2000, **settings), mesa_flock(n)
            )


def peers():
    """A user's loop over neighbours, beside the same rule written by hand on all pairs"""
    for n in (20, 60, 200):
        model = Looping(n_agents=n, rng=0)
        ours = make_reservoir(Looping, n_agents=n, observe="raw", rng=0)
        expected = ours.run(U[:5])
        for name, peer, rows in [
            ("NumPy", partial(in_numpy, model), 100),
            ("JAX", in_jax(model), 1000),
            ("Numba", partial(in_numba, model), 1000),
        ]:
            np.testing.assert_allclose(peer(U[:5]), expected, atol=1e-3)
            works = (
                Work(partial(run, U[:k]), k * n) for run, k in [(ours.run, 1000), (peer, rows)]
            )
            yield Case(f"{name}, {n}", "agent-tick", *works)


def networks():
    """Echo state networks beside reservoirpy, both at 10% connectivity unless dense"""

    def pair(n, connectivity=10):
        ours = make_reservoir(
            "esn", n_units=n, connectivity=connectivity, spectral_radius=0.9, rng=0
        )
        return ours, Reservoir(n, lr=0.3, sr=0.9, rc_connectivity=connectivity / 100, seed=0)

    for n, connectivity in [(20, 10), (57, 10), (100, 10), (100, 100), (330, 10), (1000, 10)]:
        works = (Work(partial(esn.run, U[:2000]), 2000) for esn in pair(n, connectivity))
        yield Case(f"run, {n} units{', dense' * (connectivity == 100)}", "row", *works)
    ours, peer = pair(100)
    yield Case(
        "a row at a time, 100 units",
        "row",
        Work(lambda: [ours.run(row) for row in U[:1000]], 1000),
        Work(lambda: [peer.step(row) for row in U[:1000]], 1000),
    )
    wave = 0.5 + 0.3 * np.sin(np.arange(7001) / 4)[:, None]
    u, y, later = wave[:5000], wave[1:5001], wave[5000:]

    def fit_ours(n):
        esn = make_reservoir("esn", n_units=n, connectivity=10, spectral_radius=0.9, rng=0)
        return esn, Readout.fit(u, esn.run(u), y, washout=100, penalty=1e-4)

    def fit_peer(n):
        esn = Reservoir(n, lr=0.3, sr=0.9, seed=0) >> Ridge(ridge=1e-4)
        return esn.fit(u, y, warmup=100)

    def whole_ours(n):
        esn, readout = fit_ours(n)
        return readout.predict(later, esn.run(later))

    def regressor(n, penalty=1e-4):
        settings = {"n_units": n, "connectivity": 10, "spectral_radius": 0.9}
        model = mesa_rc.ReservoirRegressor(mesa_rc.define("esn", **settings), penalty=penalty)
        return model.fit(u, y).predict(later)

    def loop_peer(model):
        value = y[-1]
        for _ in range(1000):
            value = model.step(value)

    for n in (100, 500):
        peer = Work(lambda n=n: fit_peer(n).run(later), 7000)
        yield Case(
            f"build, fit, predict, {n} units", "row", Work(partial(whole_ours, n), 7000), peer
        )
        yield Case(
            f"the same by the regressor, {n}", "row", Work(partial(regressor, n), 7000), peer
        )
        validated = Work(partial(regressor, n, None), 7000)
        yield Case(f"the regressor choosing its penalty, {n}", "row", validated)
        yield Case(
            f"closed loop, {n} units",
            "step",
            Work(partial(close_loop, *fit_ours(n), y[-1], 1000), 1000),
            Work(partial(loop_peer, fit_peer(n)), 1000),
        )


def observations():
    """The KDE beside scipy.stats.gaussian_kde"""
    layer = mesa_rc.KDELayer()

    def peer(headings):
        return [
            gaussian_kde(row, lambda k: k.silverman_factor() / 2)(layer.channels)
            for row in headings
        ]

    for n in (20, 57, 200):
        headings = np.random.default_rng(0).normal(0.5, 0.3, (5000, n))
        ours = Work(partial(layer.transform, headings), 5000)
        yield Case(f"KDE, {n} agents", "row", ours, Work(partial(peer, headings[:200]), 200))


def scaling():
    """Ten times the agents or rows"""
    for n, threads in [(2000, 1), (20_000, 1), (20_000, 2)]:
        side = 40 * n**0.5  # one bird for each 40 x 40
        arena = {"width": side, "height": side, "start_spread": side, "cohesion_radius": 100}

        def flock(n=n, arena=arena, threads=threads):
            reservoir = make_reservoir("boids", n_agents=n, hold=10, rng=0, **arena)
            reservoir.model.space.threads = threads
            start = reservoir.snapshot()  # cohesion would raise the density as time goes on
            return lambda: (reservoir.restore(start), reservoir.run(U[:2]))

        label = f"boids, {n:,} at one density" + ", two threads" * (threads > 1)
        yield Case(label, "agent-tick", Work(flock(), 20 * n))
    for n in (2000, 20_000):
        side = (50 * n) ** 0.5  # as dense as Mesa's flock of 200
        model = Looping(n_agents=n, width=side, height=side, rng=0)
        model.space.threads, start = 1, snapshots.take(model)
        work = Work(lambda m=model, s=start: (snapshots.restore(m, s), m.advance(U[:20])), 20 * n)
        yield Case(f"a user's loop, {n:,} at one density", "agent-tick", work)
    for name, settings in [("wave", {}), ("esn", {}), ("boids", {"hold": 1})]:
        reservoir = make_reservoir(name, rng=0, **settings)
        for rows in (10_000, 100_000):
            work = Work(partial(reservoir.run, U[:rows]), rows)
            yield Case(f"{name}, {rows:,} rows", "row", work)

    def stream(reservoir):
        for piece in np.split(U, 1000):
            reservoir.run(piece)

    work = Work(partial(stream, make_reservoir("wave", rng=0)), len(U))
    yield Case("wave, a million rows in pieces", "row", work)


def interfaces():
    """Other interfaces"""
    for name in ("boids", "wave", "shoal"):
        reservoir = make_reservoir(name, rng=0)
        yield Case(f"{name}, open loop", "row", Work(partial(reservoir.run, U[:500]), 500))
        single = Work(lambda r=reservoir: [r.run(row) for row in U[:500]], 500)
        yield Case(f"{name}, a row at a time", "row", single)
        readout = Readout.fit(U[:300], reservoir.run(U[:300]), U[:300], penalty=1e-4)
        loop = Work(partial(close_loop, reservoir, readout, 0.5, 500, bounds=(0, 1)), 500)
        yield Case(f"{name}, closed loop", "step", loop)
    for name in ("esn", "wave", "boids", "combined"):
        work = Work(partial(mesa_rc.benchmark, name, seeds=1, workers=1), 1)
        yield Case(f"`benchmark` of {name}", "seed", work)
    for n in (500, 50_000):
        y = np.roll(U[:n, 0], 3)
        work = Work(lambda n=n, y=y: mesa_rc.ReservoirRegressor().fit(U[:n], y).predict(U[:n]), n)
        yield Case(f"`ReservoirRegressor`, {n:,} rows", "row", work)
    sequences, labels = np.split(U[:20_000], 500), np.arange(500) % 3
    work = Work(lambda: mesa_rc.ReservoirClassifier().fit(sequences, labels), 500)
    yield Case("`ReservoirClassifier`, 500 of 40 rows", "sequence", work)
    for n in (100, 5000, 50_000):
        y = np.sin(np.arange(n) / 2) + U[:n, 0]
        work = Work(lambda y=y: mesa_rc.Forecaster().fit(y).predict(24), 1)
        yield Case(f"`Forecaster`, {n:,} rows", "forecast", work)


SECTIONS = {
    f.__name__: f for f in (swarms, rules, peers, networks, observations, scaling, interfaces)
}
