import warnings

import numba
import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import daily, monthly_panel
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.stattools import kpss as reference_kpss

import tsforecast as tsf
from tsforecast.models.arima import differencing, filters, likelihood

HORIZON = 9
# order, seasonal order at period 4, and coefficients in the order that statsmodels takes them
CASES = [
    ((0, 1, 0), (0, 0, 0), {"constant": 0.3}),
    ((2, 0, 1), (0, 0, 0), {"constant": 20.0, "ar1": 0.9, "ar2": -0.4, "ma1": 0.4}),
    ((1, 0, 0), (0, 0, 0), {"ar1": 0.7}),
    ((0, 2, 2), (0, 0, 0), {"ma1": -0.9, "ma2": 0.2}),
    ((0, 1, 1), (0, 1, 1), {"ma1": -0.4, "seasonal_ma1": -0.6}),
    ((1, 0, 0), (2, 1, 0), {"constant": 0.1, "ar1": 0.5, "seasonal_ar1": -0.4, "seasonal_ar2": -0.2}),
    ((1, 1, 1), (1, 0, 1), {"ar1": 0.6, "ma1": 0.3, "seasonal_ar1": 0.7, "seasonal_ma1": -0.3}),
]


class TestAutomatic(Conformance):
    model = tsf.ARIMA()


class TestGivenOrders(Conformance):
    model = tsf.ARIMA((1, 1, 1), (0, 1, 1))


def trend(order, seasonal, steps):
    return np.arange(steps, dtype=float) ** (order[1] + seasonal[1])


def simulate(order, seasonal, coefficients, steps, gaps, covariates):
    """A table with the columns t, y and any covariates, and the regressors that statsmodels needs for it."""
    rng = np.random.default_rng(1)
    y = rng.normal(size=steps)
    for name, sign in (("ar", -1), ("ma", 1), ("seasonal_ar", -1), ("seasonal_ma", 1)):
        polynomial, stride = np.eye(1, 9)[0], 4 if "seasonal" in name else 1
        polynomial[[stride, 2 * stride]] = [sign * coefficients.get(f"{name}{lag}", 0) for lag in (1, 2)]
        y = lfilter(polynomial, [1], y) if sign > 0 else lfilter([1], polynomial, y)
    for lag in [1] * order[1] + [4] * seasonal[1]:
        y = lfilter([1], [1, *[0] * (lag - 1), -1], y)
    known = {"price": rng.normal(5, 1, steps), "offer": 1.0 * (rng.random(steps) < 0.3)} if covariates else {}
    slopes = {"slope_price": -2.0, "slope_offer": 3.0} if covariates else {}
    regressors = [*known.values(), *[trend(order, seasonal, steps)] * ("constant" in coefficients)]
    design = np.column_stack(regressors) if regressors else None
    coefficients = slopes | coefficients
    if regressors:
        y += design @ list(coefficients.values())[: len(regressors)]
    if gaps:
        y[[2, 17, 30, 31, 32, 33, 34, steps - HORIZON - 3]] = np.nan
    return pd.DataFrame({"t": np.arange(steps), "y": y, **known}), design, coefficients


def fit(model, table):
    known = [name for name in table if name not in ("t", "y")]
    future = table[-HORIZON:].drop(columns="y") if known else None
    return model.fit(table[:-HORIZON], HORIZON, time="t", target="y", known=known, future=future, levels=(), floor=None)


def forecast(fitted):
    return fitted.predict().to_frame().forecast.to_numpy()


def reference(table, design, order, seasonal):
    past, future = (None, None) if design is None else (design[:-HORIZON], design[-HORIZON:])
    options = {"order": order, "seasonal_order": (*seasonal, 4), "use_exact_diffuse": True}
    return SARIMAX(table.y.to_numpy()[:-HORIZON], past, **options), future


@pytest.mark.parametrize("covariates", [False, True])
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(("order", "seasonal", "coefficients"), CASES)
def test_given_coefficients_forecast_as_statsmodels_does(order, seasonal, coefficients, gaps, covariates):
    table, design, coefficients = simulate(order, seasonal, coefficients, 60, gaps, covariates)
    fitted = fit(tsf.ARIMA(order, seasonal, 4, coefficients=coefficients), table)
    model, future = reference(table, design, order, seasonal)
    expected = model.filter([*coefficients.values(), 1.0], cov_type="none")
    np.testing.assert_allclose(forecast(fitted), expected.forecast(HORIZON, exog=future), atol=1e-5)
    one_step = fitted.fitted().query("t > 12")
    np.testing.assert_allclose(one_step.fitted, expected.fittedvalues[one_step.t], atol=1e-5)


@pytest.mark.parametrize("gaps_and_covariates", [False, True])
@pytest.mark.parametrize(("order", "seasonal", "coefficients"), CASES)
def test_estimates_are_those_of_statsmodels(order, seasonal, coefficients, gaps_and_covariates):
    table, design, coefficients = simulate(order, seasonal, coefficients, 160, gaps_and_covariates, gaps_and_covariates)
    learnt = fit(tsf.ARIMA(order, seasonal, 4, constant="constant" in coefficients), table).summary().iloc[0]
    model, _ = reference(table, design, order, seasonal)
    with warnings.catch_warnings(action="ignore"):
        expected = model.fit([*coefficients.values(), 1.0], disp=False, maxiter=200, cov_type="none")
    assert (learnt.order, learnt.seasonal_order) == (order, seasonal)
    np.testing.assert_allclose(learnt[list(coefficients)].astype(float), expected.params[:-1], atol=0.01)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 2), min_size=4, max_size=4), st.integers(2, 7), st.integers(0, 1000))
def test_both_filters_give_the_gaussian_likelihood(counts, period, seed):
    rng = np.random.default_rng(seed)
    form, terms = np.array([*counts, 0, 0, 0, period]), rng.uniform(-0.45, 0.45, (4, 2))
    process, series = filters.arma(form, terms), rng.normal(size=(1, 25))
    response = lfilter(process[1], process[0], np.eye(1, 3000)[0])
    autocovariance = np.array([response[: 3000 - lag] @ response[lag:] for lag in range(25)])
    root = np.linalg.cholesky(autocovariance[np.abs(np.subtract.outer(range(25), range(25)))])
    fast, full = np.empty((1, 25)), np.empty((1, 25))
    for white, (log_variance, seen) in (
        (fast, filters.whiten_differences(series, process, fast)),
        (full, filters.kalman(series, form, process, full, form[:0], full)),
    ):
        np.testing.assert_allclose(white[0], np.linalg.solve(root, series[0]), atol=1e-7)
        assert (log_variance, seen) == (pytest.approx(2 * np.log(np.diag(root)).sum(), abs=1e-7), 25)


def test_kpss_is_that_of_statsmodels():
    values = np.random.default_rng(0).normal(size=200).cumsum()
    with warnings.catch_warnings(action="ignore"):
        assert differencing.kpss(values) == pytest.approx(reference_kpss(values, nlags=3)[0])


@pytest.mark.parametrize("case", [0, 1, 4])
def test_the_search_finds_a_clear_process(case):
    order, seasonal, coefficients = CASES[case]
    table, _, _ = simulate(order, seasonal, coefficients, 800, gaps=False, covariates=False)
    found = fit(tsf.ARIMA(period=4), table)
    truth = fit(tsf.ARIMA(order, seasonal, 4, coefficients=coefficients), table)
    learnt = found.summary().iloc[0]
    assert (learnt.order[1], learnt.seasonal_order[1]) == (order[1], seasonal[1])
    assert (found.fitted().fitted - truth.fitted().fitted)[20:].std() < 0.15  # the noise has 1


@pytest.mark.parametrize(
    "values",
    [3.0 + 2 * np.arange(49), np.tile([5.0, 9, 2, 7], 13)[:49], np.arange(49) + np.tile([5, 9, 2, 7], 13)[:49]],
)
def test_noiseless_patterns_are_continued(values):
    table = pd.DataFrame({"t": np.arange(49), "y": values})
    np.testing.assert_allclose(forecast(fit(tsf.ARIMA(period=4), table)), values[-HORIZON:], atol=1e-4)


def test_a_series_with_no_two_values_in_a_row_is_still_modelled():
    t = np.arange(130)
    y = 0.5 * t + np.random.default_rng(0).normal(0, 0.1, 130)
    table = pd.DataFrame({"t": t, "y": np.where(t % 2, np.nan, y)})
    np.testing.assert_allclose(forecast(fit(tsf.ARIMA(), table)), 0.5 * t[-HORIZON:], atol=0.3)


def test_a_gap_longer_than_the_searched_stretch_does_not_hide_the_history():
    y = np.append(50 + np.random.default_rng(0).normal(size=200), np.full(2_000, np.nan))
    y[-HORIZON - 1] = 50
    np.testing.assert_allclose(forecast(fit(tsf.ARIMA(), pd.DataFrame({"t": np.arange(2_200), "y": y}))), 50, atol=0.5)


@pytest.mark.parametrize("model", [tsf.ARIMA(), tsf.ARIMA((2, 0, 1))], ids=["automatic", "given"])
def test_constant_and_collinear_covariates_change_nothing(model):
    table, _, _ = simulate(*CASES[1], 120, gaps=True, covariates=True)
    expected = forecast(fit(model, table))
    padded = table.assign(no_offer=1 - table.offer, cents=100 * table.price, fixed=0.1)
    np.testing.assert_allclose(forecast(fit(model, padded)), expected, atol=1e-3)


@pytest.mark.parametrize("factor", [1e9, 1e-9])
def test_the_units_of_a_covariate_change_nothing(factor):
    table, _, _ = simulate(*CASES[4], 120, gaps=False, covariates=True)
    expected = forecast(fit(tsf.ARIMA(period=4), table))
    np.testing.assert_allclose(forecast(fit(tsf.ARIMA(period=4), table.assign(price=table.price * factor))), expected)


def test_covariates_may_start_late_and_end_at_the_steps_asked_for():
    table, _, _ = simulate(*CASES[1], 200, gaps=False, covariates=True)
    table.loc[:20, "price"] = np.nan
    fitted = fit(tsf.ARIMA(), table)
    np.testing.assert_allclose(fitted.summary()[["slope_price", "slope_offer"]].iloc[0], [-2, 3], atol=0.2)
    shorter = fitted.predict(2, future=table[-HORIZON:][:2].drop(columns="y"))
    np.testing.assert_allclose(shorter.to_frame().forecast, forecast(fitted)[:2])


def test_a_row_that_starts_later_equals_a_shorter_series():
    order, seasonal, coefficients = CASES[5]
    table, _, coefficients = simulate(order, seasonal, coefficients, 80, gaps=True, covariates=True)
    whole, part = (fit(tsf.ARIMA(order, seasonal, 4, coefficients=coefficients), t) for t in (table, table[40:]))
    rows = whole.fitted_.history.dataset.with_future(whole.fitted_.history.future, HORIZON).recent(40 - HORIZON)
    np.testing.assert_allclose(whole.fitted_.fit.point(rows, HORIZON)[0], forecast(part))


def test_a_yearly_season_in_daily_data_gets_fourier_terms():
    t = np.arange(1_300)
    signal = 50 + 10 * np.sin(2 * np.pi * t / 365.25) + 3 * (t % 7 == 2)
    fitted = tsf.ARIMA().fit(daily((signal + np.random.default_rng(0).normal(size=1_300))[:-120]), 120, levels=())
    assert np.abs(forecast(fitted) - signal[-120:]).mean() < 0.4
    assert fitted.summary()[["period", "fourier_periods"]].iloc[0].tolist() == [7, (365.25,)]


def test_threads_and_chunks_change_nothing_and_nothing_compiles_twice(monkeypatch):
    data = monthly_panel((40, 50, 60, 70, 80))
    expected = forecast(tsf.ARIMA().fit(data, 5, levels=()))
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    monkeypatch.setattr("tsforecast.core.batches._BATCH_CELLS", 1)
    np.testing.assert_array_equal(forecast(tsf.ARIMA().fit(data, 5, levels=())), expected)
    for kernel in (likelihood.search, likelihood.maximise, filters.add_forecasts, differencing.kpss):
        assert len(kernel.signatures) <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"order": (1, 1)}, "three whole numbers"),
        ({"order": (1, -1, 0)}, "at least 0"),
        ({"order": (1.5, 0, 0)}, "whole number"),
        ({"order": (1_000, 0, 0)}, "limit"),
        ({"seasonal_order": (0, 1, 1, 12)}, "period="),
        ({"seasonal_order": (0, 1, 1), "period": 1}, "at least 2"),
        ({"seasonal_order": (0, 1, 1), "period": 8_760}, "Fourier"),
        ({"period": 0}, "period"),
        ({"period": np.inf}, "period"),
        ({"constant": "yes"}, "True, False or None"),
        ({"coefficients": {"ar1": 0.5}}, "needs order"),
        ({"order": (1, 0, 1), "coefficients": {"ar1": 0.5}}, "ar1, ma1"),
        ({"order": (1, 0, 0), "coefficients": {"ar1": 1.0}}, "not stationary"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        tsf.ARIMA(**arguments).fit(monthly_panel(), 3)
