"""A dataset takes newer rows, corrections and unseen series, and owns what it holds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tsforecast.data.tables.dataset import load

OPTIONS = {"id": "shop", "time": "day", "target": "sales", "past": "visits"}


def shops(names, days=20, freq="D"):
    table = pd.MultiIndex.from_product([list(names), pd.date_range("2024-01-01", periods=days, freq=freq)])
    table = table.to_frame(index=False, name=["shop", "day"])
    return table.assign(sales=np.arange(len(table), dtype=float), visits=-np.arange(len(table), dtype=float))


def history(dataset):
    return dataset.history().sort_values(["shop", "day"], ignore_index=True)


@pytest.mark.parametrize("method", ["continued", "updated"])
def test_unseen_series_are_numbered_after_the_fitted_ones(method):
    data = shops("abcd")
    newer = getattr(load(data[data.shop.isin(["b", "d"])], OPTIONS), method)(data)
    assert newer.panel.labels.tolist() == newer.ids.shop.tolist() == ["b", "d", "a", "c"]
    assert newer.panel.last().tolist() == [39, 79, 19, 59]


@pytest.mark.parametrize("freq", ["D", "B", "MS"])
@settings(max_examples=10, derandomize=True, deadline=None)
@given(cuts=st.lists(st.integers(10, 19), min_size=2, max_size=2, unique=True).map(sorted), seed=st.integers(0, 99))
def test_updating_twice_equals_loading_everything(freq, cuts, seed):
    data = shops("abc", freq=freq)
    step = data.groupby("shop").cumcount()
    batch = np.where(data.shop == "a", 2, np.searchsorted(cuts, step, "right"))
    first = data[batch == 0].copy()
    wrong = first.sample(3, random_state=seed).index
    first.loc[wrong, "sales"] = 1e6

    updated = load(first, OPTIONS).updated(pd.concat([data[batch == 1], data.loc[wrong]])).updated(data[batch == 2])
    pd.testing.assert_frame_equal(history(updated), data[["shop", "day", "sales"]])
    np.testing.assert_array_equal(updated.panel.past.values[0], -updated.panel.values)


def test_an_update_keeps_the_series_and_later_rows_that_it_does_not_mention():
    data = shops("ab")
    updated = load(data, OPTIONS).updated(data.iloc[[5]].assign(sales=-1.0))
    assert history(updated).sales.tolist() == [*range(5), -1, *range(6, 40)]


def test_a_dataset_shares_nothing_with_the_caller():
    data, options = shops("ab"), OPTIONS | {"past": ["visits"]}
    days, sales = data.day.to_numpy(copy=True), data.sales.to_numpy(copy=True)
    dataset = load(pd.DataFrame({**data, "day": days, "sales": sales, "unused": 0}, copy=False), options)
    days[:], sales[:] = days[0], 0
    options["past"].clear()
    assert list(dataset.table) == ["shop", "day", "sales", "visits"]
    pd.testing.assert_frame_equal(history(dataset.updated(data.tail(1))), data[["shop", "day", "sales"]])
