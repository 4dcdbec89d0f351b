"""Intervals must cover what they claim. Each case simulates data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from samples import daily, monthly_panel
from scipy import stats

import tsforecast as tsf


def panel_of(matrix):
    series, length = matrix.shape
    times = np.tile(pd.date_range("2024-01-01", periods=length), series)
    return pd.DataFrame({"unique_id": np.repeat(np.arange(series), length), "ds": times, "y": matrix.ravel()})


def inside(matrix, horizon, model, **options):
    """For each series and step: whether the 80% interval held the value that followed. Also the forecast table."""
    frame = tsf.forecast(panel_of(matrix[:, :-horizon]), horizon, model=model, **options).to_frame()
    actual = matrix[:, -horizon:].ravel()
    return ((frame.lower_80 <= actual) & (actual <= frame.upper_80)).to_numpy().reshape(-1, horizon), frame


def test_nine_errors_are_enough_for_ninety_percent():
    rng, hits = np.random.default_rng(0), []
    for _ in range(600):
        values = rng.normal(size=28)  # the last third of 27 values is held out
        row = tsf.forecast(values[:-1], 1, model="mean", levels=90).to_frame().iloc[0]
        hits.append(row.lower_90 <= values[-1] <= row.upper_90)
    assert 0.875 <= np.mean(hits) <= 0.95


def test_too_few_errors_fall_back_on_a_t_distribution_with_a_note():
    result = tsf.forecast([3.0, 5, 4, 6, 5, 7, 5, 6, 8], 1, model="mean", levels=95, floor=None)
    row = result.to_frame().iloc[0]
    assert row.upper_95 - row.forecast == pytest.approx(row.forecast - row.lower_95, rel=0.02)
    assert row.upper_95 > 8
    assert any("t distribution" in sentence for sentence in result.notes)


def test_random_walks_of_all_sizes_are_covered_at_every_step():
    rng = np.random.default_rng(1)
    sizes = 10 ** rng.uniform(-3, 3, (1500, 1))
    hits, frame = inside(rng.normal(size=(1500, 90)).cumsum(axis=1) * sizes, 9, "naive", floor=None)
    np.testing.assert_allclose(hits.mean(axis=0), 0.8, atol=0.04)
    widths = (frame.upper_80 - frame.lower_80).to_numpy().reshape(-1, 9) / sizes
    np.testing.assert_allclose(np.median(widths, axis=0), 2 * stats.norm.ppf(0.9) * np.sqrt(np.arange(1, 10)), rtol=0.1)


def test_short_lone_series_are_covered():
    rng = np.random.default_rng(2)
    hits = [inside(rng.normal(size=(1, 46)).cumsum(axis=1), 6, "naive", floor=None)[0] for _ in range(300)]
    assert np.mean(hits) == pytest.approx(0.8, abs=0.05)


def test_busy_days_get_wider_bounds():
    rng, level = np.random.default_rng(3), np.tile([20, 20, 20, 20, 20, 200, 20], 31)
    hits, _ = inside(level * rng.normal(1, 0.1, (600, len(level))), 7, "seasonal_naive")
    np.testing.assert_allclose(hits.mean(axis=0), 0.8, atol=0.06)


def test_skewed_errors_give_skewed_bounds():
    values = np.random.default_rng(4).exponential(size=(500, 200)) - 5
    frame = tsf.forecast(panel_of(values), 2, model="mean", quantiles=[0.1, 0.5, 0.9]).to_frame()
    np.testing.assert_allclose(
        frame[["q_0.1", "q_0.5", "q_0.9"]].mean() + 5, stats.expon.ppf([0.1, 0.5, 0.9]), atol=0.2
    )


def test_bounds_nest_and_agree_with_quantiles():
    frame = tsf.forecast(monthly_panel(), 12, model="drift", levels=(50, 80, 99), quantiles=[0.1, 0.9]).to_frame()
    ordered = ["lower_99", "lower_80", "lower_50", "forecast", "upper_50", "upper_80", "upper_99"]
    assert (np.diff(frame[ordered]) >= 0).all()
    np.testing.assert_allclose(frame[["q_0.1", "q_0.9"]], frame[["lower_80", "upper_80"]])


def test_the_first_step_does_not_depend_on_the_horizon_asked_for():
    model = tsf.SeasonalNaive().fit(daily(np.random.default_rng(5).normal(size=100)), 15)
    first = [model.predict(horizon).to_frame().iloc[0].tolist() for horizon in (1, 8, 15)]
    assert first[0] == first[1] == first[2]


def test_a_fit_gives_other_levels_without_a_refit():
    model, options = tsf.Drift().fit(monthly_panel(), 3), {"levels": 50, "quantiles": [0.2]}
    expected = tsf.forecast(monthly_panel(), 3, model="drift", **options).to_frame()
    pd.testing.assert_frame_equal(model.predict(**options).to_frame(), expected)
    assert "lower_80" in model.predict().to_frame()
    with pytest.raises(ValueError, match="Fit it with levels"):
        tsf.Drift().fit(monthly_panel(), 3, levels=()).predict(levels=80)


def test_zeros_at_night_do_not_widen_the_day():
    hours = np.arange(24 * 60)
    sun = np.maximum(np.sin((hours % 24 - 6) / 12 * np.pi), 0).round(6)
    power = sun * np.random.default_rng(0).uniform(50, 100, len(hours))
    noon = tsf.forecast(pd.Series(power, pd.date_range("2024", periods=len(hours), freq="h")), 24).to_frame().iloc[12]
    assert (noon.lower_80, noon.upper_80) == pytest.approx((55, 95), abs=12)


@pytest.mark.filterwarnings("error")
def test_bounds_are_finite_wherever_a_short_series_has_its_gaps():
    for pattern in range(2**6):
        values = np.where(pattern >> np.arange(6) & 1, np.nan, [3, 1, 4, 1, 5, 9])
        frame = tsf.forecast(np.r_[2, values, 6], 3, model="naive").to_frame()
        assert np.isfinite(frame.to_numpy(float)).all()


@pytest.mark.parametrize("floor", ["auto", None])
@pytest.mark.parametrize("seed", range(10))
def test_bounds_nest_among_many_zeros(seed, floor):
    rng = np.random.default_rng(seed)
    values = rng.poisson(0.3, (40, 12)) * 1.0 if seed % 2 else np.vstack([np.zeros((6, 6)), rng.random((1, 6))])
    values[:, 0] += 1
    data = pd.DataFrame(values.T, pd.date_range("2024", periods=values.shape[1]))
    frame = tsf.forecast(data, 1, model="naive", levels=(50, 60, 80, 95), floor=floor).to_frame()
    order = [*(f"lower_{n}" for n in (95, 80, 60, 50)), "forecast", *(f"upper_{n}" for n in (50, 60, 80, 95))]
    assert (np.diff(frame[order]) >= 0).all()
