"""What the statistical models share: wild values, compound growth, and seasons that follow the clock."""

import numpy as np
import pandas as pd
import pytest
from samples import daily, monthly_panel

import tsforecast as tsf
from tsforecast.features import shape_kernels
from tsforecast.models import theta
from tsforecast.models.ets import recursion

MODELS = ["ets", "theta", "arima", "components"]
PATTERN = np.random.default_rng(0).normal(0, 10, 12)


def run(model, values, horizon, freq="MS"):
    data = pd.Series(values, pd.date_range("2001", periods=len(values), freq=freq))
    result = tsf.forecast(data, horizon, model=model, levels=())
    return result.to_frame()["forecast"].to_numpy(), " ".join(result.notes)


def noise(size, scale=1.0):
    return np.random.default_rng(1).normal(0, scale, size)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("at", "value"), [(0, 1e6), (50, -1e6), (90, 500), (95, 1e6)])
def test_a_lone_wild_value_is_skipped_and_named(model, at, value):
    y = 100 + np.tile(PATTERN, 8) + noise(96)
    y[at] = value
    forecast, notes = run(model, y, 12)
    np.testing.assert_allclose(forecast, 100 + PATTERN, atol=3)
    assert "skips a lone value" in notes


@pytest.mark.parametrize("model", ["ets", "theta"])
def test_a_frozen_fit_believes_a_wild_level_that_lasts(model):
    y = daily(100 + noise(80).cumsum() + 1000 * (np.arange(80) >= 60))
    fitted = {"ets": tsf.ETS, "theta": tsf.Theta}[model](period=1).fit(y[:60], 1, levels=())
    assert fitted.predict(data=y[:61]).to_frame()["forecast"].item() < 150
    assert fitted.predict(data=y).to_frame()["forecast"].item() == pytest.approx(y.iloc[-1], rel=0.03)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("rate", "swing", "scatter"), [(1.05, 0, 0), (1.03, 0.1, 0.02)])
def test_compound_growth_goes_on(model, rate, swing, scatter):
    t = np.arange(108)
    y = 100 * rate**t * (1 + swing * np.sin(np.pi * t / 6))
    forecast, notes = run(model, y[:96] * (1 + noise(96, scatter)), 12)
    np.testing.assert_allclose(forecast, y[96:], rtol=0.06)
    assert "percentage growth" in notes


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("start", [1, 6.8e9])
def test_a_line_is_not_taken_for_growth(model, start):
    y = start + 2.0 * np.arange(1200)
    np.testing.assert_allclose(run(model, y[:200], 1000, "D")[0], y[200:], atol=0.5, rtol=0)


@pytest.mark.parametrize("model", MODELS)
def test_a_long_gap_leaves_the_season_alone(model):
    y = 100 + np.arange(132) + np.tile(PATTERN, 11)
    history = y[:120] + noise(120)
    history[70:118] = np.nan
    assert np.abs(run(model, history, 12)[0] - y[120:]).mean() < 2


@pytest.mark.parametrize("model", ["ets", "theta"])
def test_minute_data_keeps_its_day(model):
    y = 100 + 20 * np.sin(2 * np.pi * np.arange(1440 * 6) / 1440)
    assert np.abs(run(model, y[:-1440] + noise(7200), 1440, "min")[0] - y[-1440:]).mean() < 1


@pytest.mark.parametrize("model", ["ets", "theta", "components"])
def test_the_season_follows_the_weekday_past_a_holiday(model):
    days = pd.bdate_range("2024-03-01", "2024-07-02").drop(pd.to_datetime(["2024-05-27", "2024-06-19"]))
    y = pd.Series(10.0 + 5 * (days.day_of_week == 4), days)
    frame = tsf.forecast(y, 5, model=model, calendar="US", levels=()).to_frame()
    np.testing.assert_allclose(frame["forecast"], 10 + 5 * (frame["time"].dt.day_of_week == 4), atol=0.3)


def test_intermittent_demand_keeps_its_season():
    rates = np.tile([0.1, 0.1, 0.1, 0.1, 0.1, 2.5, 0], 80)
    forecast = run(tsf.Intermittent(alpha=0.03), np.random.default_rng(0).poisson(rates), 7, "D")[0]
    np.testing.assert_allclose(forecast, rates[:7], rtol=0.3, atol=0.1)


def test_components_takes_a_90_day_cycle_for_a_cycle():
    y = 100 + 20 * np.sin(2 * np.pi * np.arange(1290) / 90)
    assert np.abs(run("components", y[:1200] + noise(1200), 90, "D")[0] - y[1200:]).mean() < 1


def test_arima_without_a_constant_holds_a_far_level_or_says_why_not():
    y = 1000 + noise(100)
    np.testing.assert_allclose(run(tsf.ARIMA(constant=False), y, 60)[0], 1000, atol=2)
    assert "toward zero" in run(tsf.ARIMA((1, 0, 0), constant=False), y, 3)[1]
    assert "toward zero" not in run(tsf.ARIMA((1, 0, 0), constant=False), y - 1000, 3)[1]


def test_no_kind_of_data_compiles_a_kernel_twice():
    gappy = daily(np.where(np.arange(800) % 50 == 7, np.nan, np.sin(np.arange(800) / 58) + noise(800, 0.1)))
    for data in (monthly_panel(), gappy, np.arange(30), np.arange(30, dtype=np.float32)[::-1]):
        for model in ("ets", "theta", "intermittent"):
            tsf.forecast(data, 3, model=model)
    for module in (shape_kernels, theta, recursion):
        assert max(len(getattr(item, "signatures", ())) for item in vars(module).values()) == 1


@pytest.mark.parametrize("model", ["ets", "theta"])
@pytest.mark.parametrize("places", [[40, 85], [84, 85]])
def test_two_typos_do_not_hide_each_other(model, places):
    y = 100 + np.tile(PATTERN, 8) + noise(96)
    y[places] *= 100
    np.testing.assert_allclose(run(model, y, 12)[0], 100 + PATTERN, atol=3)
