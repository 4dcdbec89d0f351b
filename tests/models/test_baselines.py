import numpy as np
import pandas as pd
import pytest
from samples import daily

import tsforecast as tsf

VALUES = [2.0, 4, 3, 7, 5, 9, 8, 6, 10]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("naive", [10, 10, 10, 10]),
        ("mean", [6, 6, 6, 6]),
        ("drift", [11, 12, 13, 14]),
        ("seasonal_naive", [3, 7, 5, 9]),
        (tsf.SeasonalNaive(3), [8, 6, 10, 8]),
        (tsf.SMA(3), [8, 8, 8, 8]),
        (tsf.EMA(span=4), [pd.Series(VALUES).ewm(span=4, adjust=False).mean().iloc[-1]] * 4),
    ],
)
def test_forecasts_worked_by_hand(model, expected):
    np.testing.assert_allclose(tsf.forecast(daily(VALUES), 4, model=model).to_frame().forecast, expected)


def test_ema_fits_the_alpha_with_the_least_squared_error():
    rng = np.random.default_rng(0)
    values = pd.Series(rng.normal(0, 0.4, 400).cumsum() + rng.normal(size=400))
    grid = np.arange(0.01, 1, 0.005)
    errors = [((values - values.ewm(alpha=alpha, adjust=False).mean().shift()) ** 2).sum() for alpha in grid]
    assert tsf.EMA().fit(values, 1).summary().alpha.item() == pytest.approx(grid[np.argmin(errors)], abs=0.005)


def test_same_as_today_carries_the_chance_that_it_has_held():
    labels = daily(["sun"] * 4 + ["rain"] * 5)
    frame = tsf.forecast(labels, 2, model="naive").to_frame()
    assert frame.forecast.tolist() == ["rain", "rain"]
    np.testing.assert_allclose(frame.p_rain, [7 / 8, 5 / 7])


def test_a_static_covariate_tells_series_apart():
    rng, parts = np.random.default_rng(0), []
    for number in range(200):
        kind, slope = ("up", 1.0) if number % 2 else ("down", -1.0)
        values = 100 + (slope + rng.normal(0, 2, 12)).cumsum()
        parts.append(pd.DataFrame({"unique_id": number, "ds": np.arange(12), "y": values, "kind": kind}))
    data = pd.concat(parts)
    model = tsf.Regression("linear", lags=2)
    errors = [
        tsf.backtest(data, 4, models=model, static=static, origins=1, levels=()).scores().mae["linear"]
        for static in ("kind", None)
    ]
    assert errors[0] < 0.95 * errors[1]
