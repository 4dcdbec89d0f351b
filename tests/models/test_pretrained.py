"""The pretrained network: its inputs against plain loops, and its forecasts against series whose future is known."""

import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import daily

import tsforecast as tsf
from tsforecast.models.pretrained import rows
from tsforecast.models.pretrained.dynamics import autoregression, strongest_repeat
from tsforecast.models.pretrained.forecasting import forecast, shipped_network
from tsforecast.models.pretrained.layout import FUTURE, Calendar
from tsforecast.models.pretrained.network import shapes
from tsforecast.models.pretrained.seasonal import Cycles

CALENDARS = [
    Calendar(),
    Calendar(12, 0, 30.44),
    Calendar(52.18, 0, 7),
    Calendar(7, 365.25, 1),
    Calendar(24, 168, 1 / 24),
]


class TestPretrained(Conformance):
    model = tsf.Pretrained()
    tolerance = 1e-4


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def ahead(series, horizon, **options):
    return tsf.forecast(series, horizon, model="pretrained", **options).to_frame()


def test_the_shipped_weights_fit_the_network():
    weights = shipped_network().weights
    blocks = sum(name.endswith(".query") for name in weights)
    assert {name: value.shape for name, value in weights.items()} == shapes(weights["position"].shape[1], blocks)


def test_row_statistics_match_numpy():
    values = noise((5, 40)).astype(np.float32)
    values[noise((5, 40), 1) > 0.8] = np.nan
    np.testing.assert_allclose(rows.mean(values), np.nanmean(values, axis=1), atol=1e-6)
    np.testing.assert_allclose(rows.quantile(values, 0.9), np.nanquantile(values, 0.9, axis=1), atol=1e-6)
    lines = [np.polyfit(np.flatnonzero(~np.isnan(row)), row[~np.isnan(row)], 1)[0] for row in values]
    np.testing.assert_allclose(rows.slope(values, np.ones(40, np.float32)), lines, atol=1e-6)


def test_the_centred_mean_follows_a_line_to_both_ends():
    line = np.arange(40, dtype=np.float32)[None]
    season = np.resize([3, -1, -2, 4, -4], 40).astype(np.float32)
    np.testing.assert_allclose(rows.centred_mean(line + season, 5), line, atol=1e-4)


def test_a_seasonal_estimate_weighs_only_the_other_cycles():
    values, decay = noise(20).astype(np.float32), 0.5
    cycles = Cycles(4, length=20, window=20, horizon=4)
    folded = cycles.fold(values[None])
    estimates = cycles.unfold(cycles.average(folded, np.ones_like(folded), decay))[0]
    for step in range(24):
        others = np.array([other for other in range(step % 4, 20, 4) if other != step])
        expected = np.average(values[others], weights=decay ** (np.abs(others - step) / 4))
        assert estimates[step] == pytest.approx(expected, abs=1e-5)


def test_the_autoregression_continues_a_known_process():
    values = noise(1000)
    for step in range(2, 1000):
        values[step] += 1.4 * values[step - 1] - 0.7 * values[step - 2]
    path, error = autoregression(values[None].astype(np.float32), [2], np.ones((1, 1000), np.float32), 3)
    expected = list(values[-2:])
    for _ in range(3):
        expected.append(1.4 * expected[-1] - 0.7 * expected[-2])
    np.testing.assert_allclose(path[0], expected[2:], atol=0.4)
    assert error[0] == pytest.approx(np.sqrt(2 / np.pi), rel=0.1)


def test_a_repeat_off_the_calendar_is_carried_on():
    pattern = np.resize(5 * noise(17), 217)
    repeat = strongest_repeat((pattern + 0.1 * noise(217, 1))[None, :200].astype(np.float32), 17)[0]
    np.testing.assert_allclose(repeat[0], pattern[200:] - pattern[:17].mean(), atol=0.5)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(CALENDARS), st.integers(1, 900), st.integers(1, 40), st.booleans())
def test_padding_neighbours_and_later_steps_change_nothing(calendar, length, horizon, is_guided):
    total, longer = length + 300, horizon + 60
    values = 50 + noise((2, total + longer), length).cumsum(1)
    values[0, :300] = np.nan
    history, guide = values[:, :total].copy(), values + noise(values.shape) if is_guided else None
    history[:, 301:-1:9] = np.nan
    together = forecast(history, guide, calendar, longer)[0]
    alone = forecast(history[:1, 300:], guide[:1, 300 : total + horizon] if is_guided else None, calendar, horizon)[0]
    assert (np.diff(alone) > 0).all()
    np.testing.assert_allclose(alone, together[:1, :horizon], atol=0.02 * np.ptp(alone[0, 0]))


def test_a_series_that_ends_in_a_gap_keeps_its_place_in_the_season():
    week = np.resize([10.0, 12, 11, 13, 30, 50, 5], 150)
    fitted = tsf.Pretrained().fit(daily(week[:140] + 0.1 * noise(140)), 7).fitted_
    panel = fitted.history.dataset.panel
    gappy = panel.with_values(np.where(np.arange(len(panel.values)) < 137, panel.values, np.nan))
    np.testing.assert_allclose(fitted.fit.point(gappy, 7)[0], week[140:147], atol=1)


def test_far_past_the_trained_horizon_a_walk_keeps_spreading():
    frame = ahead(1000 + noise(3000).cumsum(), 2000)
    width = (frame.upper_80 - frame.lower_80).to_numpy()
    np.testing.assert_allclose(width[[99, 499, 1999]] / np.sqrt([100, 500, 2000]), 2.56, rtol=0.5)
    assert width[FUTURE] == pytest.approx(width[FUTURE - 1], rel=0.05)


def test_a_year_of_hours_has_both_seasons_and_empty_nights():
    hours = np.arange(4 * 8766)
    daylight = np.maximum(np.sin(2 * np.pi * hours / 24), 0).round(9)
    true = daylight * (10 + 5 * np.sin(2 * np.pi * hours / 8766))
    series = pd.Series(true * (1 + 0.1 * noise(len(hours))), pd.date_range("2020", periods=len(hours), freq="h"))
    frame = ahead(series[:-8760], 8760)
    assert np.abs(frame.forecast - true[-8760:]).mean() < 0.12 * true.mean()
    assert frame.forecast[daylight[-8760:] == 0].max() < 0.3


@pytest.mark.parametrize("size", [1e-90, 1e90])
def test_extreme_units_keep_their_bands(size):
    values = 10 + noise(60)
    np.testing.assert_allclose(ahead(values * size, 3).upper_95 / size, ahead(values, 3).upper_95, rtol=1e-4)


@pytest.mark.parametrize("values", [[7.0], [7.0] * 3, [7.0] * 60, [0.0] * 10])
def test_a_constant_stays_but_its_band_has_width(values):
    frame = ahead(daily(values), 5)
    assert (frame.forecast == values[0]).all()
    assert (frame.upper_95 > frame.lower_95).all()


def test_sparse_counts_get_their_mean_unless_the_median_is_asked_for():
    counts = np.random.default_rng(0).poisson(0.3, (40, 100))
    data = pd.DataFrame({"unique_id": np.repeat(range(40), 100), "ds": np.tile(range(100), 40), "y": counts.ravel()})
    assert ahead(data, 4).forecast.mean() == pytest.approx(0.3, rel=0.15)
    assert ahead(data, 4, point="median").forecast.mean() < 0.15
