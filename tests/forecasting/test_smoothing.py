import numpy as np
from statsmodels.tsa.holtwinters import Holt

from mesa_rc.forecasting.smoothing import smooth


def test_a_damped_trend_agrees_with_statsmodels():
    y = np.random.default_rng(0).normal(0.3, 1, 300).cumsum()
    model = Holt(y, damped_trend=True, initialization_method="legacy-heuristic")
    expected = model.fit(0.5, 0.2, damping_trend=0.9, optimized=False).forecast(10)
    setting = np.array([0.5, 0.2, 0.9, 0, 0, 0, 0])
    own = smooth(y, 0 * y, setting, np.array([1, 1]), np.inf, np.arange(1, 11), 299)
    np.testing.assert_allclose(own[0], expected)
