import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import tsforecast as tsf


@pytest.mark.parametrize("strategy", ["recursive", "direct"])
def test_the_textbook_model_equals_a_plain_loop(strategy):
    y = np.random.default_rng(0).normal(size=300).cumsum()
    X, path = np.array([y[t - 28 : t] for t in range(28, 300)]), list(y)
    for step in range(5):
        skip, window = (step, y[-28:]) if strategy == "direct" else (0, path[-28:])
        rows = len(X) - 4 if strategy == "direct" else len(X)  # direct steps share the origins that have all five
        path += list(LinearRegression().fit(X[:rows], y[28 + skip :][:rows]).predict([window]))
    model = tsf.Regression(LinearRegression(), lags=28, strategy=strategy, normalize=False)
    np.testing.assert_allclose(tsf.forecast(y, 5, model=model).to_frame().forecast, path[300:], rtol=1e-9)


@pytest.mark.parametrize("name", ["tree", "knn"])
def test_a_line_is_continued(name):
    np.testing.assert_allclose(tsf.forecast(range(1, 101), 3, model=name).to_frame().forecast, [101, 102, 103], 1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_a_long_recursion_does_not_explode(seed):
    y = np.random.default_rng(seed).integers(1, 266, 24)
    frame = tsf.forecast(y, 150, model=tsf.Regression(strategy="recursive"), levels=()).to_frame()
    assert frame.forecast.abs().max() < 5000


@pytest.mark.parametrize("name", ["linear", "knn", "tree", "mlp"])
def test_noise_is_not_taken_for_a_trend_to_follow_for_ever(name):
    for seed in range(25):
        values = np.random.default_rng(seed).integers(1, 266, 24)
        forecast = tsf.forecast(values, 150, model=name, levels=()).to_frame().forecast
        assert forecast.max() < 600


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("strategy", ["recursive", "direct"])
@pytest.mark.parametrize("known", [None, "noise"])
def test_calendar_terms_follow_each_step_and_do_not_stay_at_the_origin(strategy, normalize, known):
    """Months differ in length, so only a step's own date tells whether it is the first of one."""
    days, rng = pd.date_range("2020-01-01", "2023-03-04"), np.random.default_rng(0)
    data = pd.DataFrame({"day": days, "noise": rng.normal(size=len(days))})
    data["y"] = 100 + 10 * (days.day == 1) + rng.normal(size=len(days))
    model = tsf.Regression(window=tsf.Window(8, dates="day"), strategy=strategy, normalize=normalize)
    options = {"known": known, "future": data} if known else {}
    frame = tsf.forecast(data[:-8], 8, model=model, target="y", levels=(), **options).to_frame()
    np.testing.assert_allclose(frame.forecast, [100, 100, 100, 100, 110, 100, 100, 100], atol=2.5)


@pytest.mark.parametrize("strategy", ["recursive", "direct"])
@pytest.mark.parametrize("regressor", ["linear", LinearRegression()])
def test_fourier_terms_continue_a_wave_with_no_lags(strategy, regressor):
    wave = 5 + np.sin(2 * np.pi * np.arange(106) / 17)
    model = tsf.Regression(regressor, window=tsf.Window(0, fourier={17: 1}), strategy=strategy, normalize=False)
    np.testing.assert_allclose(tsf.forecast(wave[:100], 6, model=model, levels=()).to_frame().forecast, wave[100:])
