import holidays
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import monthly_panel

import tsforecast as tsf


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(-1e3, 1e3) | st.just(np.nan), min_size=1), st.integers(1, 9), st.floats(0.01, 0.49))
def test_averages_equal_pandas(values, window, alpha):
    series = pd.Series(values)
    np.testing.assert_allclose(tsf.sma(series, window), series.rolling(window).mean(), atol=1e-9)
    np.testing.assert_allclose(tsf.ema(values, alpha), series.ewm(alpha=alpha, adjust=False).mean(), atol=1e-9)


def test_a_shuffled_panel_is_smoothed_in_time_order():
    data = monthly_panel()
    expected = data.groupby("unique_id").y.transform(lambda y: y.rolling(5).mean())
    pd.testing.assert_series_equal(tsf.sma(data.sample(frac=1, random_state=0), 5).sort_index(), expected)


def test_a_spike_leaves_no_trace():
    np.testing.assert_allclose(tsf.sma([1e15] + [0.1] * 99, 7)[7:], 0.1, rtol=1e-14)


def prices_with_empty_holidays():
    days = pd.bdate_range("2022-01-03", "2023-12-29")
    prices = pd.Series(100 + np.random.default_rng(0).normal(size=len(days)).cumsum(), days)
    return prices.mask([day in holidays.financial_holidays("NYSE", years=[2022, 2023]) for day in days])


def test_empty_rows_on_exchange_holidays_are_passed_over():
    prices = prices_with_empty_holidays()
    traded = prices.dropna()
    np.testing.assert_allclose(tsf.sma(prices, 20), traded.rolling(20).mean().reindex(prices.index))
    np.testing.assert_allclose(tsf.ema(prices, 0.1), traded.ewm(alpha=0.1, adjust=False).mean().reindex(prices.index))


def test_a_day_on_which_another_series_traded_stays_a_gap():
    prices = prices_with_empty_holidays()
    wide = pd.DataFrame({"a": prices, "b": prices.mask(prices.index == "2023-03-15")})
    expected = wide.dropna(how="all").rolling(5).mean().reindex(wide.index)
    np.testing.assert_allclose(tsf.sma(wide, 5, target=["a", "b"]), expected)
    long = wide.rename_axis("ds").reset_index().melt("ds", var_name="unique_id", value_name="y")
    smoothed = tsf.sma(long.sample(frac=1, random_state=0), 5).sort_index()
    np.testing.assert_allclose(smoothed, expected.to_numpy().T.ravel())


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2023-03-01", periods=60),
        pd.bdate_range("2023-03-01", periods=60),
        pd.Timestamp("2023") + pd.to_timedelta(np.random.default_rng(0).uniform(1, 900, 60).cumsum(), unit="min"),
    ],
)
def test_true_gaps_stay_gaps(times):
    values = pd.Series(np.arange(60.0), times).mask(np.isin(np.arange(60), [9, 17]))
    np.testing.assert_allclose(tsf.sma(values, 4), values.rolling(4).mean())
    np.testing.assert_allclose(tsf.ema(values, 0.3), values.ewm(alpha=0.3, adjust=False).mean())
