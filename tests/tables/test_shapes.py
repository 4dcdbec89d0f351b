"""However the data is held, the forecast is the same, and it comes back in the caller's terms."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import tsforecast as tsf

DAYS = pd.date_range("2024-01-10", periods=12)
ONE = pd.DataFrame({"when": DAYS[:10], "sales": np.arange(10.0)})
TWO = pd.concat([ONE.assign(shop="a"), ONE.assign(shop="b", sales=2 * ONE.sales)], ignore_index=True)


def drift(data, **options):
    return tsf.forecast(data, 2, model="drift", levels=(), **options).to_frame()


HOLDERS = {
    "frame": lambda d: d,
    "shuffled": lambda d: d.sample(frac=1, random_state=0),
    "time index": lambda d: d.set_index("when"),
    "text index": lambda d: d.astype({"when": str}).set_index("when"),
    "series": lambda d: d.set_index([name for name in ("shop", "when") if name in d]).sales,
    "time level first": lambda d: d.set_index([name for name in ("when", "shop") if name in d]),
    "polars": pl.from_pandas,
    "polars dates": lambda d: pl.from_pandas(d).with_columns(pl.col("when").dt.date()),
    "arrow": pa.Table.from_pandas,
    "nullable": lambda d: d.convert_dtypes(),
    "arrow dtypes": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dates": lambda d: d.assign(when=pd.array(d.when.dt.date, "date32[pyarrow]")),
    "objects": lambda d: d.astype(object),
    "date objects": lambda d: d.assign(when=d.when.dt.date),
    "iso text": lambda d: d.astype({"when": str}),
    "day first": lambda d: d.assign(when=d.when.dt.strftime("%d/%m/%Y")),
    "month names": lambda d: d.assign(when=d.when.dt.strftime("%b %d, %Y")),
    "categorical times": lambda d: d.astype({"when": "category"}),
    "float32": lambda d: d.astype({"sales": "float32"}),
    "digits as text": lambda d: d.astype({"sales": str}),
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("data", [ONE, TWO], ids=["one", "two"])
def test_every_holder_gives_the_same_forecast(data, holder):
    hold, n_series = HOLDERS[holder], len(data) // 10
    fitted = tsf.Drift().fit(hold(data[data.when < DAYS[6]]), 2, levels=())
    for frame in (drift(hold(data)), fitted.predict(data=hold(data[data.when >= DAYS[6]])).to_frame()):
        assert list(frame) == ["shop", "when", "forecast"][2 - n_series :]
        assert frame.when.tolist() == DAYS[10:].tolist() * n_series
        assert frame.forecast.tolist() == [10, 11, 20, 22][: 2 * n_series]


@pytest.mark.parametrize(
    "hold", [list, tuple, np.array, pd.Series, pd.array, pl.Series, pa.array, lambda v: np.array(v)[:, None]]
)
def test_bare_values_are_numbered(hold):
    assert drift(hold([1, 2, 3])).to_dict("list") == {"time": [3, 4], "forecast": [4, 5]}


def test_an_index_of_years_is_the_time_whatever_its_name():
    data = pd.Series([1.0, 2, 3], pd.Index([2001, 2002, 2003], name="Jahr"))
    assert drift(data).to_dict("list") == {"Jahr": [2004, 2005], "forecast": [4, 5]}


def test_index_levels_are_ids_even_if_they_are_numbers():
    data = TWO.assign(shop=TWO.shop.map({"a": 7, "b": 9}), size="big").set_index(["shop", "size", "when"]).sales
    assert drift(data)[["shop", "size"]].to_numpy().tolist() == [[7, "big"]] * 2 + [[9, "big"]] * 2


def test_date_objects_reach_before_1677():
    data = pd.DataFrame({"d": [dt.date(year, 1, 1) for year in range(1500, 1510)], "v": 1.0})
    assert drift(data).d.dt.year.tolist() == [1510, 1511]


@pytest.mark.parametrize("names", [["a", "b"], [3, 4]])
def test_wide_frames_hold_a_series_a_column(names):
    wide = TWO.pivot(index="when", columns="shop", values="sales").set_axis(names, axis=1)
    fitted = tsf.Drift().fit(wide[:6], 2, levels=())
    for frame in (drift(wide), drift(wide.reset_index(), target=names), fitted.predict(data=wide[6:]).to_frame()):
        assert frame.series.tolist() == [names[0]] * 2 + [names[1]] * 2
        assert frame.forecast.tolist() == [10, 11, 20, 22]


def test_two_header_rows_are_named_by_tuple_or_top_row():
    wide = TWO.assign(other=0.0).pivot(index="when", columns="shop")
    assert drift(wide, target=("sales", "b")).forecast.tolist() == [20, 22]
    assert drift(wide, target="sales").forecast.tolist() == [10, 11, 20, 22]


def test_column_names_need_not_be_text():
    frame = drift(TWO.set_axis([1, 2, 0], axis=1), time=1, target=2, id=0)
    assert list(frame) == [0, 1, "forecast"]
    assert frame.forecast.tolist() == [10, 11, 20, 22]


@pytest.mark.parametrize(
    "ids",
    [
        pd.Categorical(["a", "b"], ["a", "unused", "b"]),
        np.array([123456789, 987654321]),
        np.array([2**62 + 1, 2**62 + 2]),
        pd.array([1, 2], "Int32"),
        pd.array(["007", "7"], "string[pyarrow]"),
        np.array([False, True]),
    ],
)
def test_ids_come_back_exactly(ids):
    data = TWO.assign(shop=ids.repeat(10))
    expected = pd.DataFrame({"shop": ids.repeat(2)})
    assert_frame_equal(drift(data, id="shop")[["shop"]], expected)
    newer = tsf.Drift().fit(data[data.when < DAYS[6]], 2, id="shop").predict(data=data[data.when >= DAYS[6]])
    assert_frame_equal(newer.to_frame()[["shop"]], expected)
    assert newer.to_frame().forecast.tolist() == [10, 11, 20, 22]


@pytest.mark.parametrize("newer_zone", ["Asia/Tokyo", "UTC", None])
def test_newer_data_is_brought_to_the_fitted_zone(newer_zone):
    data = ONE.set_index("when").sales.tz_localize("Asia/Tokyo")
    newer = data[6:].tz_convert(newer_zone) if newer_zone else data[6:].tz_localize(None)
    assert_frame_equal(tsf.Drift().fit(data[:6], 2, levels=()).predict(data=newer).to_frame(), drift(data))


@pytest.mark.parametrize(
    ("newer", "message"),
    [
        (TWO.assign(shop=(TWO.shop == "a") * 1), "Convert them to the same type"),
        (TWO.assign(when=np.tile(range(10), 2)), "times of the data are"),
        (TWO.assign(when=TWO.when + pd.Timedelta(days=20) + pd.to_timedelta(range(20), "h")), "do not fit"),
        (ONE.set_index("when").sales, "id column 'shop'"),
    ],
)
def test_newer_data_that_does_not_match_is_refused(newer, message):
    with pytest.raises(tsf.DataError, match=message):
        tsf.Drift().fit(TWO, 2).predict(data=newer)


def test_new_values_with_no_times_are_said_to_replace_the_history():
    assert any("replaces" in note for note in tsf.Drift().fit(range(20), 2).predict(data=[20, 21]).notes)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ONE.assign(cost=1.0), {}, "target=.*'sales', 'cost'"),
        (ONE.assign(cost=1.0, sales=[*map(str, range(9)), "n.a."]), {}, "target=.*'sales', 'cost'"),
        (ONE.assign(until=ONE.when), {}, "time=.*'when', 'until'"),
        (ONE, {"target": "sale"}, "not a column.*'sales'"),
        (ONE, {"target": "sales", "past": "sales"}, "another role"),
        (ONE, {"time": "when", "id": "when"}, "cannot be an id"),
        (ONE.assign(sales=np.nan), {}, "no values"),
        (ONE.assign(when=ONE.when.mask(ONE.sales == 4)), {}, "empty at row 4"),
        (ONE[:0], {}, "no rows"),
        (np.ones((3, 3)), {}, "1-D"),
        ("sales.csv", {}, "tsf.read"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(data, options, message):
    with pytest.raises(tsf.DataError, match=message):
        drift(data, **options)


def test_limits_are_refused_before_any_work():
    many = pd.DataFrame({"unique_id": range(30_000), "ds": 0, "y": 1.0, "x": 1.0})
    labels = pd.DataFrame({"y": range(300), "label": [f"c{i}" for i in range(300)]})
    for call in (
        lambda: tsf.forecast(ONE, 10_001),
        lambda: tsf.forecast(many, 10_000, known="x"),
        lambda: tsf.forecast(labels, 1, past="label"),
        lambda: tsf.Window(10_001).table(ONE),
        lambda: tsf.Window(1, ema=1e9).table(ONE),
        lambda: tsf.Window(10_000).table(np.ones(200_000)),
    ):
        with pytest.raises(ValueError, match="past the limit"):
            call()
