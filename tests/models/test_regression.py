import numpy as np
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
