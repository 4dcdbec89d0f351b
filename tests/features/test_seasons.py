import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from statsmodels.regression.linear_model import OLS

import tsforecast as tsf
from tsforecast.data.tables.dataset import load
from tsforecast.features.periodicity import seasonal_p_values
from tsforecast.features.seasons import _is_shared, confirmed_periods, scaling_period
from tsforecast.features.shapes import Shapes


def periods_of(values, freq=None):
    data = pd.Series(values, pd.date_range("2010-01-04", periods=len(values), freq=freq) if freq else None)
    return confirmed_periods(load(data, {}).panel)


@pytest.mark.parametrize(
    ("freq", "length", "planted"),
    [
        ("h", 2000, (24, 168)),
        ("h", 2000, (24,)),
        ("D", 1500, (7, 365.25)),
        ("D", 1500, (365.25,)),
        ("D", 100, (7,)),
        ("W", 260, (52.18,)),
        ("MS", 72, (12,)),
        (None, 200, (11,)),
        (None, 3000, (168,)),
    ],
)
def test_planted_seasons_are_found_and_no_others(freq, length, planted):
    t = np.arange(length)
    values = sum(3 * np.sin(2 * np.pi * t / period) for period in planted) + 0.01 * t
    assert periods_of(values + np.random.default_rng(0).normal(0, 0.5, length), freq) == planted


def test_a_week_that_differs_only_in_the_shape_of_its_days_is_found():
    t = np.arange(24 * 7 * 10)
    values = np.sin(2 * np.pi * t / 24) * np.where(t // 24 % 7 < 5, 5, 2)
    assert periods_of(values + np.random.default_rng(0).normal(0, 0.5, len(t)), "h") == (24, 168)


@pytest.mark.parametrize("freq", ["D", "MS", None])
def test_noise_and_random_walks_rarely_show_a_season(freq):
    steps = np.random.default_rng(1).normal(size=(50, 800))
    assert sum(bool(periods_of(values, freq)) for values in [*steps, *steps.cumsum(axis=1)]) <= 3


def wave(length, period, size=80, noise=6, seed=0):
    return (
        200
        + size * np.sin(2 * np.pi * np.arange(length) / period)
        + np.random.default_rng(seed).normal(0, noise, length)
    )


def panel_of(rows, freq="MS"):
    times = np.tile(pd.date_range("2010", periods=rows.shape[1], freq=freq), len(rows))
    data = pd.DataFrame({"unique_id": np.repeat(range(len(rows)), rows.shape[1]), "ds": times, "y": rows.ravel()})
    return load(data, {}).panel


@pytest.mark.parametrize("model", ["ets", "theta", "arima"])
@pytest.mark.parametrize(("freq", "length", "period"), [("MS", 18, 12), ("W", 80, 52.18), ("D", 500, 365.25)])
def test_a_plain_season_is_used_from_under_two_cycles(model, freq, length, period):
    horizon = int(period / 2)
    data = pd.Series(wave(length, period), pd.date_range("2020", periods=length, freq=freq))
    forecast = tsf.forecast(data, horizon, model=model, levels=()).to_frame()["forecast"]
    assert np.abs(forecast - wave(length + horizon, period, noise=0)[length:]).mean() < 15  # a flat line misses by 51


@pytest.mark.parametrize(("freq", "length", "period"), [("YS", 110, 9.6), ("D", 700, 40), ("MS", 600, 43.5)])
def test_dates_do_not_hide_a_cycle_off_the_calendar(freq, length, period):
    panel = panel_of(wave(length, period, noise=20)[None], freq)
    assert confirmed_periods(panel) == (pytest.approx(period, rel=0.005),)
    assert scaling_period(panel) == 1


def test_a_cycle_is_found_beside_a_season_and_does_not_pass_for_a_year():
    values = wave(1100, 7) + wave(1100, 365.25 / 4, size=40, seed=1)
    assert periods_of(values, "D") == (7, pytest.approx(91.3, abs=0.4))


def test_rain_has_a_yearly_season():
    rng = np.random.default_rng(0)
    is_wet = rng.random(1096) < 0.35 + 0.2 * np.cos(2 * np.pi * np.arange(1096) / 365.25)
    assert periods_of(is_wet * rng.gamma(0.6, 10, 1096), "D") == (365.25,)


@pytest.mark.parametrize(
    "spoil", [lambda y: y * np.where(np.arange(60) == 31, 100, 1), lambda y: y + 5e3 * (np.arange(60) > 40)]
)
def test_a_typo_or_a_break_does_not_hide_a_season(spoil):
    assert periods_of(spoil(wave(60, 12, size=20)), "MS") == (12,)


def test_a_season_that_is_faint_in_every_series_of_a_panel_is_found():
    faint = np.array([wave(30, 12, size=4, seed=seed) for seed in range(60)])
    assert sum(bool(periods_of(row, "MS")) for row in faint[:20]) < 5
    assert confirmed_periods(panel_of(faint)) == (12,)
    assert confirmed_periods(panel_of(np.random.default_rng(0).normal(size=(60, 30)).cumsum(axis=1))) == ()


@pytest.mark.parametrize("values", [np.full(800, 7.0), np.arange(800.0), 1.01 ** np.arange(800), 1e90 * np.arange(800)])
@pytest.mark.parametrize("freq", ["D", "W", None])
def test_exact_curves_have_no_season(values, freq):
    assert periods_of(values, freq) == ()


def test_the_p_value_is_that_of_the_f_test_on_noise():
    values, phases = np.random.default_rng(3).normal(size=242), np.arange(242) % 4 / 4
    values += 0.3 * np.sin(2 * np.pi * phases)
    line = np.column_stack([np.ones(242), np.arange(242)])
    design = np.column_stack([line, np.cos(2 * np.pi * phases), np.sin(2 * np.pi * phases)])
    expected = OLS(values[2:], design[2:]).fit().compare_f_test(OLS(values[2:], line[2:]).fit())[1]
    assert seasonal_p_values(values[None], phases[None], 2).item() == pytest.approx(2 * expected)


def test_a_panel_needs_a_share_of_discoveries_by_benjamini_and_hochberg():
    for p_values in np.random.default_rng(0).random((200, 40)) ** np.linspace(1, 3, 200)[:, None]:
        assert _is_shared(p_values, 0.01, 0.05) == ((false_discovery_control(p_values) <= 0.01).mean() >= 0.05)


def test_a_period_shorter_than_the_week_is_a_season_and_a_longer_one_a_cycle():
    week = pd.Series(wave(300, 7), pd.date_range("2020", periods=300))
    assert tsf.decompose(week + wave(300, 5, size=40, seed=1)).periods == (5, 7)
    assert tsf.decompose(week + wave(300, 30, size=40, seed=1)).periods == (7,)


def test_an_old_cycle_counts_for_less_than_the_latest():
    amplitudes = np.append(np.full(20, 10.0), np.full(8, 20.0))
    pattern = np.sin(2 * np.pi * np.arange(12) / 12)
    shapes = Shapes(panel := panel_of(np.outer(amplitudes, pattern).reshape(1, -1)), [12], memory=0.77).fit(panel)
    expected = np.average(amplitudes, weights=0.77 ** np.arange(28)[::-1])
    np.testing.assert_allclose(shapes.tables[0][0], expected * pattern, atol=0.5)
