import numpy as np
import pandas as pd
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
