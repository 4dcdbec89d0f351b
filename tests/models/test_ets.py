"""ETS against statsmodels, and on series whose future is known."""

import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from samples import daily, monthly_panel, weather
from scipy.optimize import minimize
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.holtwinters import ExponentialSmoothing

import tsforecast as tsf
from tsforecast.core import batches
from tsforecast.models.ets.recursion import START


class TestAutomatic(Conformance):
    model = tsf.ETS()


class TestNamed(Conformance):
    model = tsf.ETS("MAdM")


def ahead(model, data, horizon):
    return model.fit(data, horizon, levels=(), floor=None).predict().to_frame()["forecast"].to_numpy()


def monthly(values):
    return pd.Series(values, pd.date_range("2000-01-01", periods=len(values), freq="MS"))


def wandering(length=96, seed=0):
    rng, t = np.random.default_rng(seed), np.arange(length)
    level = 100 + np.cumsum(0.5 + np.cumsum(rng.normal(0, 0.15, length)) + rng.normal(0, 1.5, length))
    return level * (1 + 0.2 * np.sin(2 * np.pi * t / 12)) + rng.normal(0, 2, length), level + rng.normal(0, 2, length)


@pytest.mark.parametrize("season", "NAM")
@pytest.mark.parametrize("trend", ["N", "A", "Ad"])
def test_fixed_parameters_agree_with_statsmodels(trend, season):
    y, has_trend, has_season = wandering()[0], trend != "N", season != "N"
    beta, gamma, phi = 0.06 if has_trend else None, 0.2 if has_season else None, 0.9 if trend == "Ad" else None
    ours = tsf.ETS(f"A{trend}{season}", alpha=0.3, beta=beta, gamma=gamma, phi=phi)
    forecast = ahead(ours, monthly(y), 11)

    start = {"initial_level": y[0]}
    if has_trend:
        start["initial_trend"] = ours.slope_[0] * ours.candidates_[0, START]
    if has_season:  # positions count from a January, and statsmodels starts at the second value
        shape = ours.terms_.tables[0][0] if season == "A" else 1 + ours.shares_.tables[0][0]
        level = y[0] - shape[0] if season == "A" else y[0] / shape[0]
        start |= {"initial_level": level, "initial_seasonal": np.roll(shape, -1), "seasonal_periods": 12}
    theirs = ExponentialSmoothing(
        y[1:],
        trend="add" if has_trend else None,
        damped_trend=trend == "Ad",
        seasonal={"N": None, "A": "add", "M": "mul"}[season],
        initialization_method="known",
        **start,
    ).fit(0.3, beta and beta / 0.3, gamma, phi, optimized=False)
    np.testing.assert_allclose(forecast, theirs.forecast(11), rtol=1e-9)
    np.testing.assert_allclose(ours.fitted().fitted[2:], theirs.fittedvalues[2:], rtol=1e-9)


@pytest.mark.parametrize("error", ["add", "mul"])
def test_free_parameters_reach_the_maximum_of_the_statsmodels_likelihood(error):
    y = wandering(150, seed=3)[1]
    ours = tsf.ETS(f"{error[0].upper()}AN").fit(y, 1, levels=())
    alpha, beta = ours.summary().iloc[0][["alpha", "beta"]]
    slope = ours.slope_[0] * ours.candidates_[0, START]
    theirs = ETSModel(y[1:], error, "add", initialization_method="known", initial_level=y[0], initial_trend=slope)
    best = minimize(lambda p: -theirs.smooth([p[0], p[0] * p[1]]).llf, [0.5, 0.1], bounds=[(1e-4, 0.9999)] * 2)
    assert theirs.smooth([alpha, beta]).llf == pytest.approx(-best.fun, abs=0.02)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.floats(-100, 100) | st.just(np.nan), max_size=30), st.floats(0.01, 1))
def test_missing_values_are_skipped(rest, alpha):
    y = pd.Series([1.0, 2.0, 3.0, *rest, 4.0])
    expected = y.dropna().ewm(alpha=alpha, adjust=False).mean().iloc[-1]
    assert ahead(tsf.ETS("ANN", alpha=alpha), y, 1)[0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("gaps", [[], [13, 30, 31, 70]])
@pytest.mark.parametrize("join", [np.add, lambda trend, season: trend * (1 + season / 40)])
def test_a_clean_trend_and_season_go_on(join, gaps):
    t = np.arange(84)
    y = join(100 + 2.0 * t, np.random.default_rng(0).normal(0, 8, 12)[t % 12])
    history = y[:72].copy()
    history[gaps] = np.nan
    np.testing.assert_allclose(ahead(tsf.ETS(), monthly(history), 12), y[72:], rtol=0.02)


def test_hourly_data_keeps_its_weekends():
    times = pd.date_range("2024-01-01", periods=168 * 7, freq="h")
    clean = 50 + np.where(times.day_of_week < 5, 20, -8) * np.sin(2 * np.pi * times.hour.to_numpy() / 24)
    y = pd.Series(clean + np.random.default_rng(0).normal(0, 1, len(times)), times)
    model = tsf.ETS()
    assert np.abs(ahead(model, y[:-168], 168) - clean[-168:]).mean() < 1
    assert model.summary().periods.tolist() == ["24, 168"]


@pytest.mark.parametrize("model", [tsf.ETS(), tsf.Theta()])
@pytest.mark.parametrize("at", [100, 110, 115])
def test_a_lone_spike_does_not_become_a_season(model, at):
    y = 100 + 10 * np.sin(2 * np.pi * np.arange(120) / 12) + np.random.default_rng(0).normal(0, 2, 120)
    y[at] += 500
    assert np.ptp(ahead(model, monthly(y), 12)) < 80


def test_nightly_zeros_do_not_drag_the_days_down():
    sun = np.maximum(np.sin(2 * np.pi * np.arange(24) / 24), 0).round(3)
    y = np.outer(np.random.default_rng(0).uniform(0.2, 1, 40), sun).ravel()
    forecast = ahead(tsf.ETS(), pd.Series(y, pd.date_range("2024-01-01", periods=len(y), freq="h")), 168)
    assert forecast.mean() == pytest.approx(y.mean(), rel=0.25)


def test_daily_weather_follows_the_year():
    y = weather().set_index("date").temp_max
    forecast = ahead(tsf.ETS(), y[:-365], 365)
    assert np.abs(forecast - y[-365:]).mean() < np.abs(y[-730:-365].to_numpy() - y[-365:]).mean()


def test_a_row_that_starts_later_keeps_its_place_in_the_season():
    model = tsf.ETS().fit(monthly_panel(), 12, levels=())
    fit, panel = model.fitted_.fit, model.fitted_.history.dataset.panel
    np.testing.assert_allclose(fit.point(panel.recent(29), 12), fit.point(panel, 12), rtol=0.04)


def test_batches_and_threads_change_nothing(monkeypatch):
    data = monthly_panel((72, 60, 48, 230, 9))
    expected = tsf.forecast(data, 6, model="ets").to_frame()
    monkeypatch.setattr(batches, "_BATCH_CELLS", 50)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    assert_frame_equal(tsf.forecast(data, 6, model="ets").to_frame(), expected, rtol=1e-12)


def test_a_multiplicative_form_on_negative_values_is_additive_and_says_so():
    y = monthly(wandering()[0] - 120)
    model = tsf.ETS("MNM")
    np.testing.assert_allclose(ahead(model, y, 3), ahead(tsf.ETS("ANA"), y, 3))
    assert any("above zero" in sentence for sentence in model.predict().notes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"form": "AMN"}, "form="),
        ({"alpha": 0.3}, "named form"),
        ({"form": "ANN", "beta": 0.1}, "beta needs a trend"),
        ({"form": "ANN", "alpha": 3}, "alpha="),
        ({"period": -4}, "period="),
        ({"period": "week"}, "period="),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        tsf.ETS(**arguments).fit(daily(np.arange(30.0)), 2)
