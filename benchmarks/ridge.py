"""Time the ridge on 3,000 rows of 300 features, beside scikit-learn's.

python benchmarks/ridge.py
"""

import timeit
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV

from mesa_rc import Readout, make_reservoir

N_ROWS, N_FEATURES = 3000, 300


def main() -> None:
    rng = np.random.default_rng(0)
    u = rng.uniform(-1, 1, N_ROWS)
    features = {
        "independent": rng.normal(size=(N_ROWS, N_FEATURES)),
        "nearly dependent": make_reservoir("esn", n_units=N_FEATURES, rng=0).run(0.1 * u),
    }
    print("| Features | Targets | 1e-4 | 1e-20 | GCV | Blocks | `Ridge` | `RidgeCV` |")
    print("| --- " * 8 + "|")
    for name, x in features.items():
        for n_targets in 1, 100:
            y = np.column_stack([np.roll(u, k) for k in range(n_targets)])
            fits = [partial(Readout.fit, u, x, y, penalty=p) for p in (1e-4, 1e-20, "gcv", None)]
            peers = Ridge(1e-4), RidgeCV(np.logspace(-8, 4, 24), alpha_per_target=True)
            fits += [partial(peer.fit, x, y) for peer in peers]
            times = [f"{1e3 * min(timeit.repeat(fit, number=1, repeat=3)):.0f} ms" for fit in fits]
            print("|", " | ".join([name, str(n_targets), *times]), "|")


if __name__ == "__main__":
    main()
