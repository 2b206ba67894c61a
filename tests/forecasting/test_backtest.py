from functools import partial

import numpy as np

from mesa_rc import make_reservoir
from mesa_rc.forecasting import backtest
from mesa_rc.forecasting.loop import valid_steps
from mesa_rc.forecasting.pipeline import Pipeline


def test_no_row_from_the_origin_on_reaches_a_past_forecast():
    rng = np.random.default_rng(0)
    y = 10 + np.sin(np.arange(120.0)) + rng.normal(0, 0.1, 120)
    y[78:80] = np.nan  # A gap must not be bridged towards the future either.
    other, origins = np.concatenate([y[:80], rng.normal(size=40)]), np.array([80])
    fit = partial(Pipeline.fit, reservoir=make_reservoir("esn", n_units=20, rng=0))
    one, two = (
        backtest.refitted_forecasts(series, fit, origins, 6, None)
        | backtest.naive_forecasts(series, origins, 6, [7])
        for series in (y, other)
    )
    np.testing.assert_equal(one, two)


def test_naive_errors_on_a_line():
    y, origins = np.arange(100.0), np.array([50, 70])
    forecasts = backtest.naive_forecasts(y, origins, 4, [12, 5])
    table = backtest.compare(forecasts, backtest.futures(y, origins, 4))
    assert table.to_dict("list") == {"mae": [2.5, 5], "relative": [1, 2]}


def test_valid_steps_end_at_the_first_large_error():
    errors = np.array([[0.1, 0.7, 0.9, 0.1], [0.1, 0.1, 0.1, 0.1], [-1, 0, 0, 0]])[..., None]
    assert valid_steps(errors, np.array([2.0])).tolist() == [2, 4, 0]
