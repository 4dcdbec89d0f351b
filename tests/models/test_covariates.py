import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf

X, Z = np.random.default_rng(0).normal(size=(2, 205))
DATA = pd.DataFrame({"day": pd.date_range("2024", periods=205), "x": X, "z": Z, "y": 100 + 20 * X})
FUTURE = DATA[200:].drop(columns="y")


def forecast(future, model="linear"):
    return tsf.forecast(DATA[:200], 5, model=model, known=["x", "z"], future=future)


def test_the_forecast_follows_a_known_covariate_in_any_order():
    frame = forecast(FUTURE).to_frame()
    np.testing.assert_allclose(frame.forecast, DATA.y[200:], atol=1)
    pd.testing.assert_frame_equal(forecast(FUTURE.iloc[::-1, ::-1]).to_frame(), frame)


@pytest.mark.parametrize("future", [FUTURE.drop(202), FUTURE.assign(day=FUTURE.day + pd.DateOffset(years=1))])
def test_missing_future_times_are_listed(future):
    with pytest.raises(tsf.DataError, match="2024-07-21"):
        forecast(future)


def test_unused_covariates_are_noted():
    assert any("ignores x, z" in note for note in forecast(FUTURE, "drift").notes)


@pytest.mark.parametrize("strategy", ["recursive", "direct"])
def test_a_past_covariate_never_leaks(strategy):
    options = {"models": tsf.Regression(strategy=strategy), "past": "x", "origins": [DATA.day[180]]}
    changed = DATA.assign(x=DATA.x.where(DATA.index <= 180, 99.0))
    pd.testing.assert_frame_equal(*(tsf.backtest(d, 5, **options).to_frame() for d in (DATA, changed)))
