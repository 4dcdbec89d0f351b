"""Paths, totals, extremes and probabilities, on simulated data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from samples import daily, monthly_panel
from scipy import stats

import tsforecast as tsf


def wide(matrix, freq="D"):
    return pd.DataFrame(matrix.T, pd.date_range("2020-01-01", periods=matrix.shape[1], freq=freq))


def cube(forecast, n=2_000, **options):
    """(series, steps, paths)."""
    return forecast.sample(n, **options)["value"].to_numpy().reshape(*forecast.columns["forecast"].shape, n)


@pytest.fixture(scope="module")
def walks():
    values = np.random.default_rng(0).normal(size=(25, 300)).cumsum(axis=1) - 500
    return values, tsf.forecast(wide(values), 8, model="naive")


def test_paths_agree_with_the_stated_bounds(walks):
    forecast, paths = walks[1], cube(walks[1])
    for name, share in {"lower_95": 0.025, "lower_80": 0.1, "upper_80": 0.9, "upper_95": 0.975}.items():
        assert (paths < forecast.columns[name][..., None]).mean() == pytest.approx(share, abs=0.005)


def test_the_total_of_a_random_walk_has_the_spread_that_theory_gives(walks):
    values, forecast = walks
    total = forecast.total(steps=6).to_frame()
    true_width = 2 * 1.96 * np.sqrt((np.arange(1, 7) ** 2).sum())
    assert (total.upper_95 - total.lower_95).median() == pytest.approx(true_width, rel=0.08)
    np.testing.assert_allclose(total.forecast, 6 * values[:, -1], atol=1.5)


def test_the_total_of_noise_is_far_narrower_than_summed_bounds():
    forecast = tsf.forecast(wide(np.random.default_rng(1).normal(size=(25, 300))), 9, model="mean")
    total = forecast.total().to_frame()
    assert (total.upper_95 - total.lower_95).median() == pytest.approx(2 * 1.96 * 3, rel=0.1)


def test_the_maximum_and_minimum_of_noise_follow_their_order_statistics():
    forecast = tsf.forecast(wide(np.random.default_rng(2).normal(size=(25, 300))), 10, model="mean")
    median = stats.norm.ppf(0.5**0.1)
    assert forecast.maximum().to_frame().forecast.mean() == pytest.approx(median, abs=0.08)
    assert forecast.minimum().to_frame().forecast.mean() == pytest.approx(-median, abs=0.08)
    any_step = forecast.maximum().probability(above=2).probability.mean()
    assert any_step == pytest.approx(1 - stats.norm.cdf(2) ** 10, abs=0.04)


@pytest.mark.parametrize("correlation", [-0.8, 0.0, 0.8])
def test_paths_keep_the_correlation_of_two_series(correlation):
    first, other = np.random.default_rng(3).normal(size=(2, 600))
    second = correlation * first + (1 - correlation**2) ** 0.5 * other
    paths = cube(tsf.forecast(wide(np.array([first, second])), 2, model="mean"))
    assert np.corrcoef(paths[:, 0])[0, 1] == pytest.approx(correlation, abs=0.12)


def test_a_weak_link_between_many_series_widens_their_sum_across_slices():
    rng = np.random.default_rng(4)
    values = 0.3 * rng.normal(size=120) + rng.normal(size=(600, 120))
    paths = cube(tsf.forecast(wide(values), 8, model="mean"), 1_000)
    assert paths.sum(axis=0).std(axis=-1).mean() == pytest.approx(np.sqrt(600 + 0.09 * 600**2), rel=0.3)


def test_probabilities_match_the_bounds(walks):
    forecast = tsf.forecast(daily(walks[0][0]), 3, model="naive")
    last = forecast.to_frame().iloc[-1]
    asked = [{"above": last.upper_80}, {"below": last.lower_95}, {"above": last.lower_80, "below": last.upper_80}]
    found = [forecast.probability(**levels).probability.iloc[-1] for levels in asked]
    assert found == pytest.approx([0.1, 0.025, 0.8], abs=0.01)


def test_counts_give_whole_paths_within_the_floor_and_ceiling():
    counts = np.random.default_rng(5).poisson(2, (3, 200))
    paths = cube(tsf.forecast(wide(counts), 5, model="mean", ceiling=4))
    assert set(np.unique(paths)) == {0, 1, 2, 3, 4}


def test_a_total_of_means_is_their_sum():
    forecast = tsf.forecast(monthly_panel(), 6, model=tsf.Transformed("ets", "log"), point="mean")
    np.testing.assert_allclose(forecast.total(4).to_frame().forecast, forecast.columns["forecast"][:, :4].sum(axis=1))


def test_the_mean_through_a_log_is_that_of_a_lognormal():
    values = np.random.default_rng(6).lognormal(0, 0.7, (30, 400))
    model = tsf.Transformed("mean", "log")
    mean, median = (tsf.forecast(wide(values), 1, model=model, point=point) for point in ("mean", "median"))
    assert mean.to_frame().forecast.mean() == pytest.approx(np.exp(0.7**2 / 2), rel=0.07)
    assert median.to_frame().forecast.mean() == pytest.approx(1, rel=0.04)


@pytest.mark.parametrize("zone", [None, "Europe/London"])
@pytest.mark.parametrize(
    ("step", "horizon", "freq"), [("D", 100, "MS"), ("MS", 11, "QS"), ("h", 80, "D"), ("D", 14, "W")]
)
def test_calendar_totals_equal_a_resampling_of_whole_periods(step, horizon, freq, zone):
    times = pd.date_range(end="2024-03-01 00:00", periods=50, freq=step, tz=zone)
    forecast = tsf.forecast(pd.Series(np.arange(50.0) ** 1.5, times), horizon, model="drift", point="mean")
    steps = forecast.to_frame().set_index("time").forecast
    padded = steps.reindex(pd.date_range(times[-1], periods=horizon + 2, freq=step))
    expected = padded.resample(freq).agg(lambda period: period.sum(skipna=False)).dropna()
    found = forecast.total(freq=freq).to_frame()
    assert found.time.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found.forecast, expected)
    assert forecast.total(freq=freq).plot().lines


@pytest.mark.parametrize("hours", [96, 100])
def test_the_plot_of_totals_shows_the_last_whole_period(hours):
    load = pd.Series(np.arange(hours) // 24 + 1.0, pd.date_range("2024-01-01", periods=hours, freq="h"))
    actual = tsf.forecast(load, 48, model="naive").total(freq="D").plot().lines[0]
    assert list(actual.get_ydata()) == [48, 72, 96]


def test_the_same_seed_gives_the_same_paths(walks):
    first, again, other = (walks[1].sample(3, seed=seed) for seed in (1, 1, 2))
    assert list(first) == ["series", "time", "path", "value"]
    assert first.equals(again) and not first.equals(other)


def test_classes_are_drawn_with_their_probabilities():
    kinds = pd.Series(np.resize(["sun", "sun", "sun", "rain"], 80), pd.date_range("2024", periods=80))
    forecast = tsf.forecast(kinds, 2, model="mean")
    assert (forecast.sample(4_000).value == "rain").mean() == pytest.approx(0.25, abs=0.02)
    with pytest.raises(tsf.DataError, match="categorical"):
        forecast.total()


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda forecast: forecast.total(steps=9), "longer than the horizon of 8"),
        (lambda forecast: forecast.total(freq="YS"), "no period"),
        (lambda forecast: forecast.total(freq="h"), "shorter than the data's step"),
        (lambda forecast: forecast.total(2, freq="W"), "not both"),
        (lambda forecast: forecast.total().maximum(), "total already"),
        (lambda forecast: forecast.probability(), "above= or below="),
        (lambda forecast: forecast.probability(above=2, below=1), "No value"),
        (lambda forecast: forecast.sample(10**9), "past the limit"),
    ],
)
def test_a_question_with_no_answer_names_the_cause(walks, ask, cause):
    with pytest.raises(ValueError, match=cause):
        ask(walks[1])


def test_a_fit_with_no_intervals_has_no_paths():
    with pytest.raises(ValueError, match="Fit it with levels"):
        tsf.forecast(daily(range(30)), 2, model="naive", levels=()).total()
