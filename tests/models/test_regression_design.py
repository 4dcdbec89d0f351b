"""What a regression's windows, samples and paths must amount to, each against an answer worked out apart."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import daily
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

import tsforecast as tsf
from tsforecast.models.regression import plan

WALK = np.random.default_rng(0).normal(size=200).cumsum()


def forecast(data, horizon, model, **options):
    return tsf.forecast(data, horizon, model=model, levels=(), **options).to_frame().forecast.to_numpy()


def test_past_covariates_and_order_statistics_equal_pandas():
    data = pd.DataFrame({"t": range(100), "y": WALK[:100], "x": WALK[100:]})
    found = tsf.Window(0, rolling=5, statistics=["min", "max", "median"], past_lags=[1, 3], past="x").fit_transform(
        data
    )
    rolling = data.y.shift().rolling(5)
    assert_allclose(
        found, np.column_stack([rolling.min(), rolling.max(), rolling.median(), data.x.shift(), data.x.shift(3)])
    )


@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_a_regressor_that_learns_nothing_repeats_the_windows_seasonal_shape(strategy):
    week = np.resize([3.0, 1, 4, 1, 5, 9, 2], 150)
    model = tsf.Regression(DummyRegressor(strategy="constant", constant=0 if strategy == "recursive" else [0] * 10))
    assert_allclose(forecast(daily(week[:140]), 10, model.set_params(strategy=strategy)), week[140:])


def test_a_recursive_path_takes_each_steps_covariate_back_out_of_the_lags():
    x = np.random.default_rng(1).normal(size=200)
    data = pd.DataFrame({"t": range(200), "x": x, "y": 100 + 0.3 * WALK + 20 * x})
    model = tsf.Regression(lags=4, strategy="recursive")
    assert_allclose(forecast(data[:194], 6, model, known="x", future=data), data.y[194:], atol=2)


def test_a_recursive_ema_remembers_the_whole_history():
    def row(values):
        return [values.iloc[-1], values.ewm(span=9, adjust=False).mean().iloc[-1]]

    path = pd.Series(WALK)
    fitted = LinearRegression().fit([row(path[:stop]) for stop in range(1, 200)], path[1:])
    for step in range(200, 204):
        path[step] = fitted.predict([row(path)])[0]
    model = tsf.Regression(window=tsf.Window(1, ema=9), strategy="recursive", normalize=False)
    assert_allclose(forecast(WALK, 4, model), path[200:], rtol=1e-8)


def test_a_sample_of_windows_covers_every_series_and_time(monkeypatch):
    """Steps of +1 and -1 are equally common overall, but not in any one series or half of the history."""
    monkeypatch.setattr(plan, "MOST_WINDOWS", 400)
    slopes = [np.repeat(signs, 500) for signs in ([1, 1], [1, -1], [-1, -1])]
    data = pd.concat(pd.DataFrame({"id": i, "t": range(1_000), "y": 2_000 + s.cumsum()}) for i, s in enumerate(slopes))
    found = forecast(data, 1, tsf.Regression(DummyRegressor(), lags=2), id="id", time="t")
    assert_allclose(found, data.groupby("id").y.last(), atol=0.2)


@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_refits_from_running_sums_equal_separate_fits(strategy):
    model = tsf.Regression(lags=3, strategy=strategy, normalize=False)
    frame = tsf.backtest(WALK, 3, models={"it": model}, origins=3, refit="always", levels=()).to_frame()
    for origin, fold in frame.query("model == 'it'").groupby("origin"):
        assert_allclose(fold.forecast, forecast(WALK[: origin + 1], 3, model), rtol=1e-8)


def test_ridge_takes_the_penalty_that_predicts_later_rows_best():
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(60, 30)), rng.normal(size=(200, 30))
    on_noise = tsf.regressor("ridge").fit(X, rng.normal(size=60)).predict(queries)
    assert on_noise.std() < 0.3  # least squares would give about 1
    assert_allclose(tsf.regressor("ridge").fit(X, X.sum(axis=1)).predict(queries), queries.sum(axis=1), atol=1e-6)


def test_the_network_ignores_targets_of_no_weight():
    X = np.random.default_rng(0).normal(size=(400, 1))
    is_real = np.arange(400) % 4 == 0
    network = tsf.regressor("mlp").fit(X, np.where(is_real, X[:, 0], 9), target_weight=is_real.astype(float))
    assert_allclose(network.predict([[-1], [0], [1]]), [-1, 0, 1], atol=0.1)
