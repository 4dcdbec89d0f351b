"""Target transforms, against hand calculations, and the conformance of the wrapper."""

import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from samples import daily, monthly_panel
from sklearn.linear_model import LinearRegression
from statsmodels.tsa.seasonal import seasonal_decompose

import tsforecast as tsf


class TestLog(Conformance):
    model = tsf.Transformed("drift", "log")


class TestDifference(Conformance):
    model = tsf.Transformed("seasonal_naive", "difference")


class TestEveryStep(Conformance):
    model = tsf.Transformed("ema", ["outliers", "boxcox", "season", "difference"])


def run(model, transform, data, horizon=3, **options):
    return tsf.forecast(data, horizon, model=tsf.Transformed(model, transform), **options)


def points(*arguments, **options):
    return run(*arguments, levels=(), **options).to_frame()["forecast"].to_numpy()


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def test_log_equals_forecasting_the_logarithms():
    y = daily(np.exp(3 + 0.05 * noise(100).cumsum()))
    model = tsf.Regression(LinearRegression(), lags=3, strategy="recursive", normalize=False)
    expected = np.exp(tsf.forecast(np.log(y), 3, model=model, levels=()).to_frame()["forecast"])
    np.testing.assert_allclose(points(model, "log", y), expected, rtol=1e-9)


def test_bounds_under_a_log_are_positive_and_reach_further_up():
    frame = run("mean", "log", daily(np.exp(noise(600))), floor=None).to_frame()
    assert (frame.lower_95 > 0).all()
    assert (frame.upper_95 - frame.forecast > 3 * (frame.forecast - frame.lower_95)).all()


@pytest.mark.parametrize("transform", ["log", "boxcox"])
def test_zeros_and_negatives_follow_their_rules_and_leave_other_series_alone(transform):
    values = {"negative": [-2.0, 4, 7, 3], "positive": [1.0, 2, 4, 8], "zeros": [0.0, 4, 7, 3]}
    data = pd.concat(pd.DataFrame({"unique_id": name, "ds": range(4), "y": y}) for name, y in values.items())
    result = run("mean", transform, data, 1)
    negative, positive, zeros = result.to_frame()["forecast"]
    assert negative == pytest.approx(3)
    assert positive == pytest.approx(points("mean", transform, values["positive"])[0])
    if transform == "log":
        assert zeros == pytest.approx(np.exp(np.log(np.add(values["zeros"], 0.35)).mean()) - 0.35)
    assert any("zeros in series 'zeros'" in sentence for sentence in result.notes)
    assert any("negative values in series 'negative'" in sentence for sentence in result.notes)


def test_a_zero_after_the_fit_is_taken_as_half_the_lowest_value():
    fitted = tsf.Transformed("naive", "log").fit(daily([4.0, 6, 8]), 1, levels=())
    result = fitted.predict(data=daily([4.0, 6, 8, 0]))
    assert result.to_frame()["forecast"].item() == pytest.approx(2)
    assert any("after the fit" in sentence for sentence in result.notes)


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_boxcox_finds_the_power_that_steadies_the_spread(power):
    level = np.linspace(100, 1000, 600)
    y = level + 5 * (level / 100) ** (1 - power) * (2 * np.sin(np.arange(600) * np.pi / 6) + noise(600))
    result = run("naive", "boxcox", y, period=12)
    assert result.summary()["boxcox_power"].item() == pytest.approx(power, abs=0.12)
    np.testing.assert_allclose(result.to_frame()["forecast"], y[-1])


def test_fitted_values_after_differencing_are_one_step_forecasts():
    y = 50 + noise(30).cumsum()
    fitted = tsf.Transformed("naive", "difference").fit(y, 1).fitted()
    np.testing.assert_allclose(fitted["fitted"], [y[0], *(2 * y[1:-1] - y[:-2])])


def test_differences_continue_a_line_over_gaps_and_twice_a_parabola():
    line = daily([1.0, 2, np.nan, np.nan, 5, 6, np.nan, 8])
    np.testing.assert_allclose(points("mean", "difference", line), [9, 10, 11])
    np.testing.assert_allclose(tsf.Transformed("mean", "difference").fit(line, 1).fitted()["fitted"][1:], [5, 6, 8])
    np.testing.assert_allclose(points("mean", ["difference"] * 2, np.arange(8.0) ** 2), [64, 81, 100])


def test_the_season_is_close_to_the_classical_one():
    y = monthly_panel([240]).set_index("ds").y
    seasonal = seasonal_decompose(y).seasonal.to_numpy()
    np.testing.assert_allclose(points("naive", "season", y, 12), y.iloc[-1] - seasonal[-1] + seasonal[:12], atol=0.6)


@pytest.mark.parametrize(
    ("freq", "periods", "size"), [("D", (7, 365.25), 1200), ("W", (52.18,), 300), ("h", (24, 168), 900)]
)
def test_several_long_and_fractional_seasons_are_put_back_in_phase(freq, periods, size):
    t = np.arange(size + 60)
    truth = 50 + 0.01 * t + sum(5 * np.sin(2 * np.pi * t / period + period) for period in periods)
    y = pd.Series(truth[:size] + 0.02 * noise(size), pd.date_range("2015-01-04", periods=size, freq=freq))
    y.iloc[100:111] = np.nan
    np.testing.assert_allclose(points("drift", "season", y, 60), truth[size:], atol=0.5)


def test_the_season_follows_the_weekday_past_a_holiday():
    days = pd.bdate_range("2023-01-03", "2023-12-22").drop(pd.to_datetime(["2023-05-29", "2023-07-04", "2023-09-04"]))
    frame = run("naive", "season", pd.Series(10.0 + 5 * (days.day_of_week == 4), days), 5, calendar="US").to_frame()
    np.testing.assert_allclose(frame.forecast, 10 + 5 * (frame.time.dt.day_of_week == 4), atol=0.3)


def test_an_outlier_is_replaced_by_a_value_in_season():
    clean = daily(100 + 30 * (np.arange(140) % 7 == 5) + noise(140))
    dirty = clean.copy()
    dirty.iloc[-2] = 5000
    result = run("seasonal_naive", "outliers", dirty, 7)
    np.testing.assert_allclose(result.to_frame()["forecast"], [*clean[-7:-2], 130, clean.iloc[-1]], atol=2)
    assert "Replaced 1 likely outlier: 5000 at 2024-05-18." in result.notes


def test_a_later_spike_is_replaced_but_a_new_level_is_believed_from_its_second_value():
    history = list(100 + noise(80))
    fitted = tsf.Transformed("naive", "outliers").fit(history, 1, levels=())
    spike, shift = (fitted.predict(data=history + new).to_frame()["forecast"].item() for new in ([200], [200, 201]))
    assert spike == pytest.approx(100, abs=3)
    assert shift == 201


def test_covariates_reach_a_model_that_reads_them_and_are_noted_once_otherwise():
    frame = pd.DataFrame({"ds": pd.date_range("2024", periods=203), "x": noise(203)})
    frame["y"] = np.exp(3 + 0.3 * frame.x)
    options = {"target": "y", "known": ["x"], "future": frame[200:][["ds", "x"]]}
    np.testing.assert_allclose(points("linear", "log", frame[:200], **options), frame.y[200:], rtol=0.05)
    assert sum("ignores x" in sentence for sentence in run("naive", "log", frame[:200], **options).notes) == 1


@pytest.mark.parametrize("transform", ["sqrt", [], None, ["log", 3]])
def test_an_unknown_transform_is_refused(transform):
    with pytest.raises(ValueError, match="transform= must be one of log, boxcox"):
        run("naive", transform, [1, 2, 3])
