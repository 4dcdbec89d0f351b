"""Rows reach their own cells, and the caller's arrays are only read."""

import numpy as np
import pandas as pd
import pytest
from samples import monthly_panel

import tsforecast as tsf
from tsforecast.data.tables.dataset import load


def test_a_skipped_and_a_repeated_hour_do_not_cancel():
    times = pd.date_range("2023-03-01", "2023-11-20", freq="h", tz="America/New_York").tz_localize(None)
    series = pd.Series(np.arange(len(times), dtype=float), times)
    expected = series.groupby(level=0).mean().asfreq("h")
    np.testing.assert_array_equal(load(series, {}).panel.values, expected)
    np.testing.assert_array_equal(series, np.arange(len(times)))


@pytest.mark.parametrize("ascending", [True, False])
def test_cells_are_a_copy_in_the_order_of_the_ids(ascending):
    data = monthly_panel((30, 12, 20))
    given = data.sort_values("unique_id", ascending=ascending, kind="stable")
    values = load(given, {}).panel.values
    np.testing.assert_array_equal(values, data.y)
    assert not np.shares_memory(values, given.y.to_numpy())


def test_a_window_over_series_that_lie_far_apart():
    data = pd.DataFrame({"unique_id": np.repeat(["a", "b"], 4), "ds": [0, 1, 2, 3, 50, 51, 52, 53], "y": range(8)})
    _, y = tsf.Window(2).table(data)
    assert y.to_dict() == {("a", 2): 2, ("a", 3): 3, ("b", 52): 6, ("b", 53): 7}
