"""The two worms on synthetic error surfaces, whose cheapest point is known.

    python benchmarks/worm_surfaces.py [--seeds 20] [--seed 0]

The adaptive worm's constants were chosen on the TUNING families, with seeds from 1000. None
was chosen for a HELD_OUT family.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import RBFInterpolator

from mesa_rc import Dimension, worm_search
from mesa_rc.search.space import CONNECTIVITY, SIZE

# Table 1 of Abdulrasool and Abbas: connectivity, then size, then MSE in thousandths.
TABLE_1 = {
    10: {10: 4.5, 30: 2.7, 70: 1.7, 100: 0.74, 130: 0.14, 160: 0.04, 190: 0.002, 220: 4e-5},
    35: {35: 2, 65: 0.8, 95: 0.05, 125: 9e-2, 155: 2e-3, 185: 1e-5, 215: 8e-7},
    70: {70: 4e-3, 100: 1e-3, 130: 6e-4, 160: 6e-4, 190: 1e-5, 220: 2e-7},
}
EXTRA = (
    Dimension("radius", 0.1, 1.5),
    Dimension("scaling", 0.01, 10, log=True),
    Dimension("hold", 1, 20, integer=True),
)
PLANE = (SIZE, CONNECTIVITY)


def table_1() -> Callable[..., float]:
    """A thin-plate spline through log10 of the paper's Table 1."""
    rows = np.array([(s, c, mse) for c, row in TABLE_1.items() for s, mse in row.items()])
    spline = RBFInterpolator(rows[:, :2], np.log10(rows[:, 2] * 1e-3))
    return lambda size, connectivity: float(10 ** spline([(size, connectivity)])[0])


@dataclass
class Problem:
    """A surface over arrays of parameters. `rest` is where the extra dimensions are best."""

    error: Callable[..., np.ndarray]
    target: float = 1e-6
    noise: float = 0.03
    dimensions: tuple[Dimension, ...] = PLANE
    rest: tuple[float, ...] = ()

    def objective(self, seed: int) -> Callable[..., float]:
        """The surface with relative noise that is fixed at each point."""

        def noisy(**point: float) -> float:
            rng = np.random.default_rng([seed, *(round(v * 1e6) for v in point.values())])
            return float(self.error(*point.values()) * rng.lognormal(0, self.noise))

        return noisy

    def smallest(self) -> int:
        """The smallest size that meets the target without the noise, by trying them all."""
        size, connectivity = np.mgrid[1:1001, 1:101].astype(float)
        error = self.error(*(size, connectivity)[: len(self.dimensions)], *self.rest)
        return int(size[(error <= self.target) & (connectivity <= size)].min())


def decades(progress: np.ndarray) -> np.ndarray:
    """An error of 1e-2 at progress 0, and 1e-6 at 1."""
    return 10.0 ** np.clip(-2 - 4 * progress, -200, 200)


def slope(r: np.random.Generator) -> Problem:
    n, weight, power = r.uniform(60, 300), r.uniform(0, 0.5), r.uniform(0.6, 1.3)
    return Problem(lambda s, c: decades((s / n) ** power + weight * c / 100))


def power_law(r: np.random.Generator) -> Problem:
    n, a, b = r.uniform(40, 300), r.uniform(1.5, 4), r.uniform(0, 1)
    return Problem(lambda s, c: 1e-6 * (s / n) ** -a * (c / 50) ** -b)


def valley(r: np.random.Generator) -> Problem:
    n, best, width = r.uniform(60, 300), r.uniform(15, 60), r.uniform(50, 120)
    return Problem(lambda s, c: decades(s / n - ((c - best) / width) ** 2))


def peak(r: np.random.Generator) -> Problem:
    n, m = r.uniform(15, 60), r.uniform(30, 150)
    return Problem(lambda s, c: 1e-2 * np.exp(-s / n - c / m) + 1e-8 * n)


def cliff(r: np.random.Generator) -> Problem:
    n, width = r.uniform(40, 400), r.uniform(0.05, 0.2)
    return Problem(
        lambda s, c: decades(0.6 + 0.6 * np.tanh((s + c / 5 - n) / (width * n))), noise=0.1
    )


def bowl_4d(r: np.random.Generator) -> Problem:
    n, radius, scaling = r.uniform(40, 200), r.uniform(0.3, 1.3), 10 ** r.uniform(-1.5, 0.5)

    def error(s, c, a, b):
        off = (a - radius) ** 2 + np.log10(b / scaling) ** 2 / 6
        return decades((s / n) ** 0.5 * (0.8 + c / 500) - off)

    return Problem(error, dimensions=(*PLANE, *EXTRA[:2]), rest=(radius, scaling))


def rough(r: np.random.Generator) -> Problem:
    n = r.uniform(30, 300)
    return Problem(lambda s, c: 0.1 + (n / s) ** 0.5 * (0.2 + 0.1 / c), target=0.3, noise=0.05)


def saturating(r: np.random.Generator) -> Problem:
    n, m = r.uniform(40, 200), r.uniform(5, 40)
    return Problem(lambda s, c: decades(1.6 * s / (s + n) * (1 - 0.5 * np.exp(-c / m))))


def synapses(r: np.random.Generator) -> Problem:
    n, power = r.uniform(60, 300), r.uniform(0.1, 0.5)
    return Problem(lambda s, c: decades(np.log1p(9 * s / n * (c / 70) ** power) / np.log(10)))


def sparse_is_best(r: np.random.Generator) -> Problem:
    n, best = r.uniform(50, 250), r.uniform(3, 15)
    return Problem(lambda s, c: decades((s / n) ** 0.7 / (1 + 0.15 * np.log(c / best) ** 2)))


def curved_ridge(r: np.random.Generator) -> Problem:
    n, phase = r.uniform(80, 300), r.uniform(0, 6)
    return Problem(
        lambda s, c: decades(s / n * np.exp(-(((c - 45 - 25 * np.sin(s / 90 + phase)) / 30) ** 2)))
    )


def terraces(r: np.random.Generator) -> Problem:
    n = r.uniform(60, 400)
    return Problem(lambda s, c: decades(0.35 * np.floor(3 * (s + c / 2) / n)), noise=0)


def island(r: np.random.Generator) -> Problem:
    n, best = r.uniform(100, 400), r.uniform(20, 80)
    return Problem(
        lambda s, c: decades(1.2 * np.exp(-(np.log(s / n) ** 2) - ((c - best) / 50) ** 2))
    )


def met_at_start(r: np.random.Generator) -> Problem:
    n = r.uniform(2, 8)
    return Problem(lambda s, c: decades(s / n + c / 100))


def near_the_limit(r: np.random.Generator) -> Problem:
    n = r.uniform(750, 950)
    return Problem(lambda s, c: decades((s / n) ** 1.5 - (100 - c) / 600))


def reaches_zero(r: np.random.Generator) -> Problem:
    n = r.uniform(40, 400)
    return Problem(lambda s, c: np.maximum(0, 1 - (s + c / 3) / n), target=0)


def negative(r: np.random.Generator) -> Problem:
    n, best = r.uniform(20, 120), r.uniform(20, 70)
    return Problem(lambda s, c: ((c - best) / 150) ** 2 - s / (s + n), target=-0.7, noise=0.005)


def nan_region(r: np.random.Generator) -> Problem:
    n, edge = r.uniform(60, 300), r.uniform(25, 70)
    return Problem(lambda s, c: np.where(c > edge, np.nan, decades(s / n + c / 400)))


def line_1d(r: np.random.Generator) -> Problem:
    n = 10 ** r.uniform(1.2, 2.8)
    return Problem(lambda s: decades(np.sqrt(s / n)), dimensions=(SIZE,))


def edge_3d(r: np.random.Generator) -> Problem:
    n, radius = r.uniform(40, 200), r.uniform(0.5, 1.2)

    def error(s, c, a):
        stable = np.where(a <= radius, (a / radius) ** 0.5, np.exp(-6 * (a - radius)))
        return decades((s / n) ** 0.6 * stable + c / 1000)

    return Problem(error, dimensions=(*PLANE, EXTRA[0]), rest=(radius,))


def coupled_5d(r: np.random.Generator) -> Problem:
    n, rest = (
        r.uniform(40, 200),
        (r.uniform(0.4, 1.2), 10 ** r.uniform(-1.3, 0.3), r.integers(3, 18)),
    )

    def error(s, c, a, b, h):
        x, y, z = a - rest[0], np.log10(b / rest[1]) / 2, (h - rest[2]) / 15
        off = (x + y) ** 2 + (y - z) ** 2 + x**2 + ((c - 30) / 100) ** 2
        return 1e-6 * (n * (1 + 2 * off) / s) ** 3

    return Problem(error, dimensions=(*PLANE, *EXTRA), rest=rest)


def counted_mistakes(r: np.random.Generator) -> Problem:
    n, best = r.uniform(30, 300), r.uniform(10, 90)
    return Problem(
        lambda s, c: np.floor(50 * np.exp(-4 * s / n + ((c - best) / 80) ** 2)), target=0, noise=0
    )


def product_5d(r: np.random.Generator) -> Problem:
    n, rest = r.uniform(30, 200), (r.uniform(0.3, 1.3), 10 ** r.uniform(-1.5, 0.5), 20)

    def error(s, c, a, b, h):
        use = np.exp(-((a - rest[0]) ** 2)) / (1 + np.log10(b / rest[1]) ** 2 / 4) * h / (h + 3)
        return decades(np.sqrt(s / n * use) * c / (c + 2))

    return Problem(error, dimensions=(*PLANE, *EXTRA), rest=rest)


TUNING = (slope, power_law, valley, peak, cliff, rough, reaches_zero, bowl_4d, coupled_5d)
HELD_OUT = (
    saturating,
    synapses,
    sparse_is_best,
    curved_ridge,
    island,
    terraces,
    met_at_start,
    near_the_limit,
    counted_mistakes,
    negative,
    nan_region,
    line_1d,
    edge_3d,
    product_5d,
)


def compare(family: Callable[[np.random.Generator], Problem], seeds: range) -> dict[str, object]:
    """One row of the table. Ratios to the paper's worm count the surfaces where it arrived."""
    rows = []
    for seed in seeds:
        problem = family(np.random.default_rng(seed))
        row = {"smallest": problem.smallest()}
        for method in ("adaptive", "paper")[: 1 + (len(problem.dimensions) == 2)]:
            result = worm_search(
                problem.objective(seed),
                target=problem.target,
                method=method,
                dimensions=problem.dimensions,
                rng=seed,
            )
            if result.found:
                row |= {method: result.n_evaluations, f"{method}_size": result.best["size"]}
        rows.append(row)
    runs = pd.DataFrame(
        rows, columns=["smallest", "adaptive", "adaptive_size", "paper", "paper_size"]
    )
    excess = runs.adaptive_size / runs.smallest
    return {
        "family": family.__name__,
        "arrived": runs.adaptive.count(),
        "evaluations": runs.adaptive.median(),
        "size / smallest": excess.median(),
        "worst": excess.max(),
        "paper arrived": runs.paper.count(),
        "evaluations / paper": (runs.adaptive / runs.paper).median(),
        "size / paper": (runs.adaptive_size / runs.paper_size).median(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.seeds)

    print("Table 1, paper:", worm_search(table_1(), target=1e-6, method="paper"))
    runs = [worm_search(table_1(), target=1e-6, rng=seed) for seed in seeds]
    print("Table 1, adaptive: evaluations", sorted(run.n_evaluations for run in runs))
    print("Table 1, adaptive: sizes", sorted(run.best["size"] for run in runs if run.found))
    for title, families in (("Tuning", TUNING), ("Held out", HELD_OUT)):
        table = pd.DataFrame([compare(family, seeds) for family in families])
        print(f"\n{title}\n{table.round(2).to_string(index=False)}")


if __name__ == "__main__":
    main()
