"""Coefficient tables, selection and tree drawings."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from samples import daily, monthly_panel, weather
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

import tsforecast as tsf
from tsforecast.plots.style import offscreen

TEMPERATURE = weather().set_index("date").temp_max
TESTS = ["coefficient", "std_error", "t", "p_value"]


def columns(result):
    return np.column_stack([result.params, result.bse, result.tvalues, result.pvalues])


@pytest.mark.parametrize("regressor", ["linear", LinearRegression()])
@pytest.mark.parametrize("robust", [False, True])
def test_the_textbook_model_is_statsmodels_on_the_window_table(regressor, robust):
    options = {"target": "temp_max", "known": "wind", "past": "precipitation"}
    model = tsf.Regression(regressor, lags=3, strategy="recursive", normalize=False).fit(weather(), 2, **options)
    X, y = tsf.Window(3).table(weather(), **options)
    errors = {"cov_type": "HAC", "cov_kwds": {"maxlags": 7}, "use_t": True} if robust else {}
    summary = model.summary(robust=robust)
    assert summary.index.tolist() == ["intercept", *X.columns]
    assert_allclose(summary[TESTS], columns(sm.OLS(y, sm.add_constant(X)).fit(**errors)), rtol=1e-6)


def test_robust_errors_are_not_fooled_by_copies_of_one_series():
    copies = pd.concat(weather().assign(copy=number) for number in range(4))
    model = tsf.Regression(lags=2, normalize=False)
    alone = model.fit(TEMPERATURE, 1).summary(robust=True)
    pooled = model.fit(copies, 1, target="temp_max", id="copy").summary(robust=True)
    assert_allclose(pooled[TESTS], alone[TESTS], rtol=0.02, atol=1e-6)


def test_ridge_shows_its_own_coefficients_beside_least_squares():
    model = tsf.Regression(tsf.regressor("ridge", alpha=5_000), lags=3, normalize=False).fit(TEMPERATURE, 1)
    X, y = tsf.Window(3).table(TEMPERATURE)
    assert_allclose(model.summary().coefficient[1:], Ridge(5_000).fit(X, y).coef_)
    assert_allclose(model.summary().least_squares[1:], LinearRegression().fit(X, y).coef_)


@pytest.mark.parametrize("regressor", ["linear", "ridge", tsf.regressor("linear", select=0.05)])
@pytest.mark.parametrize("step", [1, 3])
def test_normalised_coefficients_give_the_models_response_in_data_units(regressor, step):
    """Swapping two lags keeps the window's level and scale, so the forecast moves by their coefficients alone."""
    values = 1_000 * TEMPERATURE.to_numpy()[:400]
    values[-3] = values[-2:].mean()
    model = tsf.Regression(regressor, lags=8).fit(values, 3, levels=())
    weights = model.summary(step).coefficient.filter(like="_lag_")
    assert weights.sum() == pytest.approx(1)
    swapped = np.append(values[:-2], values[:-3:-1])
    before, after = (model.predict(data=data).to_frame().forecast[step - 1] for data in (values, swapped))
    assert after - before == pytest.approx((weights.iloc[0] - weights.iloc[1]) * (values[-2] - values[-1]), rel=0.01)


@pytest.mark.parametrize("noise", [0, 3])
def test_effects_of_covariates_and_dates_are_in_the_datas_units(noise):
    rng = np.random.default_rng(0)
    x, early = rng.normal(5, 2, 1_000), rng.normal(0, 100, 1_001)
    data = daily(100 + 20 * x - 0.05 * early[:-1] + rng.normal(0, noise, 1_000)).to_frame().assign(x=x, early=early[1:])
    model = tsf.Regression(lags=14).fit(data, 2, target="y", known="x", past="early")
    assert_allclose(model.summary().coefficient[["x", "early_lag_1"]], [20, -0.05], rtol=0.1)
    assert model.summary().p_value["x"] < 1e-9

    sales = daily(500 + rng.normal(0, 1 + noise, 1_000))
    sales[sales.index.day_of_week == 5] += 40
    effects = tsf.Regression(window=tsf.Window(28, dates="weekday")).fit(sales, 1).summary()
    gap = effects.coefficient["weekday_5"] - effects.coefficient["weekday_2"]
    assert abs(gap - 40) < 3 * np.hypot(*effects.std_error[["weekday_5", "weekday_2"]]) < 40


def test_near_duplicates_are_flagged_and_exact_ones_share_their_weight():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["celsius", "wind"])
    X = X.assign(kelvin=X.celsius + 273.15, flat=7.0)
    y = 4 * X.celsius + np.random.default_rng(1).normal(size=80)
    fitted = tsf.regressor("linear").fit(X, y)
    summary = fitted.summary(X, y)
    assert summary.near_duplicate_of.tolist() == ["", "kelvin", "", "celsius", ""]
    assert_allclose(summary.coefficient[1:], fitted.coef_, atol=1e-3)
    assert np.isnan(summary.p_value["flat"])
    with pytest.raises(ValueError, match="same X and y"):
        fitted.summary(X[:50], y[:50])


@pytest.mark.parametrize("seed", range(5))
def test_selection_equals_backward_elimination_by_statsmodels(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(60, 8)) + rng.normal(size=(60, 1))).add_prefix("x")
    y = X.x0 - 0.5 * X.x3 + 0.2 * X.x5 + rng.normal(size=60)
    kept = list(X)
    while (result := sm.OLS(y, sm.add_constant(X[kept])).fit()).pvalues[1:].max() >= 0.1:
        kept.remove(result.pvalues[1:].idxmax())
    fitted = tsf.regressor("linear", select=0.1).fit(X, y)
    assert_allclose(fitted.predict(X), result.fittedvalues)
    assert_allclose(fitted.summary(X, y).query("selected")[TESTS], columns(result), rtol=1e-6)


def test_with_nothing_significant_the_mean_is_left():
    fitted = tsf.regressor("linear", select=0.01).fit([[0], [1], [2], [3]], [1, 5, 5, 1])
    assert_allclose(fitted.predict([[9]]), 3)


def test_other_regressors_report_the_settings_that_they_settled_on():
    row = tsf.Regression("knn", lags=5).fit(monthly_panel(), 2).summary().loc["knn"]
    assert (row.strategy, row.longest_lag, row.n_neighbors) == ("direct", 5, 7)


def test_the_drawing_shows_the_fitted_splits_by_name():
    stump = tsf.regressor("tree", max_depth=1)
    model = tsf.Regression(stump, lags=2, normalize=False).fit(TEMPERATURE.rename("$t$"), 1)
    tree = DecisionTreeRegressor(max_depth=1).fit(*tsf.Window(2).table(TEMPERATURE)).tree_
    with offscreen():
        boxes = [box.get_text() for box in model.plot_tree().texts]
    assert boxes[-1] == f"\\$t\\$_lag_1\n≤ {tree.threshold[0]:.4g}"
    assert boxes[0] == f"{tree.value[1].item():.4g}\n{tree.n_node_samples[1]} rows"


def test_the_drawing_names_classes_and_needs_a_tree():
    with offscreen():
        boxes = tsf.Regression("tree").fit(daily(["sun", "rain"] * 30), 1).plot_tree().texts
    assert {box.get_text().split("\n")[0] for box in boxes[:2]} == {"sun 100%", "rain 100%"}
    with pytest.raises(ValueError, match="not a single tree"):
        tsf.Regression("ridge").fit(TEMPERATURE, 1).plot_tree()
