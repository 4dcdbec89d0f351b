"""`events=`, `calendar=`, `future=` without ids, and `explain()`, as a user meets them."""

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf
from tsforecast.data.tables.dataset import load

DAYS = pd.date_range("2023-01-01", "2024-07-10")
SALES = pd.to_datetime(["2023-02-10", "2023-05-03", "2023-08-19", "2023-11-07", "2024-02-20", "2024-07-04"])


def shop(name=0):
    """Sales with a known part for each driver."""
    random = np.random.default_rng(name)
    data = pd.DataFrame({"id": name, "time": DAYS, "price": 10 + np.random.default_rng(9).normal(size=len(DAYS))})
    data["shelf"] = np.random.default_rng(8).choice(["back", "front"], len(DAYS), p=[0.7, 0.3])
    parts = pd.DataFrame(
        {"price": -8 * (data.price - data.price[:-10].median()), "shelf": 20.0 * (data.shelf == "front")}
    )
    parts["sale"] = 100.0 * DAYS.isin(SALES) - 40 * DAYS.isin(SALES + pd.Timedelta(days=1))
    return data.assign(y=300 + parts.sum(axis=1) + random.normal(size=len(DAYS))), parts[-10:].reset_index(drop=True)


def forecast(data, model, **options):
    history, future = data[data.time < DAYS[-10]], data[data.time >= DAYS[-10]].drop(columns="y")
    options = {"known": ["price", "shelf"], "future": future, "events": {"sale": (SALES, 0, 1)}} | options
    return tsf.forecast(history, 10, model=model, id="id", target="y", levels=(), **options)


@pytest.mark.parametrize("model", ["linear", tsf.ARIMA((0, 0, 0)), tsf.CalendarAdjusted("linear"), "auto"])
def test_explain_finds_the_part_of_each_driver(model):
    data, parts = shop()
    result = forecast(data, model)
    table = result.explain()
    assert list(table) == ["id", "time", "base", "price", "shelf", "sale"]
    np.testing.assert_allclose(table.iloc[:, 2:].sum(axis=1), result.to_frame().forecast)
    assert (table[list(parts)] - parts).abs().max(axis=None) < 15
    assert (table.base - 300).abs().max() < 15


def test_explain_gives_zero_to_what_a_model_ignores_and_names_every_driver():
    data = pd.concat([shop(i)[0].assign(base=i, rain=np.arange(len(DAYS)) % 3) for i in range(2)])
    result = forecast(data, "drift", calendar="US", past="rain", static="base")
    table = result.explain()
    assert list(table)[2:] == ["base", "price", "shelf", "rain", "base_2", "sale", "holidays"]
    np.testing.assert_array_equal(table.base, result.to_frame().forecast)
    assert not table.iloc[:, 3:].any(axis=None)


def test_explain_puts_holidays_and_the_days_around_them_in_one_column():
    days = pd.date_range("2019", "2024-07-10")
    effect = -60.0 * (days.strftime("%m-%d") == "07-04") + 30 * (days.strftime("%m-%d") == "07-03")
    sales = pd.Series(100 + effect + np.random.default_rng(0).normal(size=len(days)), days)
    table = tsf.forecast(sales[:-10], 10, model=tsf.CalendarAdjusted("mean"), calendar="US", levels=()).explain()
    np.testing.assert_allclose(table.holidays, effect[-10:], atol=2)
    np.testing.assert_allclose(table.base, 100, atol=1)


def test_explain_refuses_classes_and_totals():
    with pytest.raises(ValueError, match="classes"):
        tsf.forecast(["a", "b"] * 9, 2, model="naive").explain()
    with pytest.raises(ValueError, match="each step"):
        tsf.forecast(np.arange(30.0) % 7, 2, model="naive").total().explain()


@pytest.mark.parametrize(
    ("times", "given", "marked"),
    [
        (pd.date_range("2024-03-01", periods=20), "2024-03-05", {"fair": ["2024-03-05"]}),
        (
            pd.date_range("2024-03-01", periods=20),
            (["2024-03-05", "2024-03-06"], 1, 1),
            {"fair-1": ["2024-03-04"], "fair": ["2024-03-05", "2024-03-06"], "fair+1": ["2024-03-07"]},
        ),
        (
            pd.date_range("2024-03-01", periods=20),
            ("2024-03-22", 2, 0),
            {"fair-2": ["2024-03-20"], "fair-1": [], "fair": []},
        ),
        (pd.bdate_range("2024-03-04", periods=30), ["2023-01-02", "2024-03-09"], {"fair": ["2024-03-11"]}),
        (
            pd.date_range("2024-03-01", periods=20, freq="12h", tz="Asia/Tokyo"),
            ["2024-03-03"],
            {"fair": ["2024-03-03 00:00", "2024-03-03 12:00"]},
        ),
        (pd.date_range("2024-03-01", periods=60, freq="h"), ["2024-03-02 18:30"], {"fair": ["2024-03-02 18:00"]}),
        (pd.date_range("2024", periods=20, freq="W-SUN"), ["2024-03-05"], {"fair": ["2024-03-10"]}),
        (pd.date_range("2024", periods=20, freq="W-MON"), ["2024-03-05"], {"fair": ["2024-03-04"]}),
        (pd.date_range("2024", periods=20, freq="MS"), ["2024-03-25"], {"fair": ["2024-03-01"]}),
        (pd.date_range("2024", periods=20, freq="ME"), ["2024-03-05"], {"fair": ["2024-03-31"]}),
        (pd.date_range("2024", periods=20, freq="QE"), ["2024-04-05"], {"fair": ["2024-06-30"]}),
        (pd.date_range("2010", periods=20, freq="YE"), ["2014-04-05"], {"fair": ["2014-12-31"]}),
        (pd.period_range("2024-01", periods=20, freq="M"), ["2024-03-25"], {"fair": ["2024-03"]}),
        (pd.Index(range(100, 120)), (103, 105, 110), {"fair": [103, 105, 110]}),
    ],
)
def test_an_event_marks_the_steps_that_cover_it(times, given, marked):
    panel = load(pd.Series(1.0 + np.arange(len(times)), times), {"events": {"fair": given}}).panel
    for name, column in zip(*panel.known, strict=True):
        expected = pd.Index(marked[name]).astype(times.dtype)
        assert list(times[column[: len(times)] == 1]) == list(expected)
    assert list(panel.known.names) == list(marked)


def test_an_event_with_no_past_occurrence_is_named():
    result = forecast(shop()[0], tsf.CalendarAdjusted("mean"), events={"sale": SALES, "opening": ["2024-07-06"]})
    assert [one.figures["name"] for one in result.notes if one.code == "event_unseen"] == ["opening"]
    assert not result.explain().opening.any()


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (["2024-01-01"], "events="),
        ({"sale": []}, "'sale' has no dates"),
        ({"sale": (SALES, -1, 0)}, "'sale'.*before"),
        ({"sale": (SALES, 0, 10**9)}, "limit"),
        ({"sale": [3, 4]}, "'sale' holds int"),
        ({"sale": ["soon"]}, "'sale'"),
        ({"price": SALES}, "'price'"),
        ({"holidays": SALES}, "'holidays'"),
    ],
)
def test_bad_events_are_refused_by_name(events, message):
    with pytest.raises(ValueError, match=message):
        forecast(shop()[0], "naive", events=events)


def test_a_future_without_ids_serves_every_series():
    data = pd.concat([shop(i)[0] for i in range(3)])
    common = shop()[0][["time", "price", "shelf"]]
    pd.testing.assert_frame_equal(forecast(data, "ridge", future=common).to_frame(), forecast(data, "ridge").to_frame())
    with pytest.raises(tsf.DataError, match="add the id column 'id'"):
        forecast(data, "ridge", future=data.drop(columns="id"))


def test_explain_covers_new_series_and_totals():
    data = pd.concat([shop(i)[0] for i in range(3)])
    options = {"id": "id", "target": "y", "known": "price", "future": data[data.time >= DAYS[-10]], "hierarchy": [[]]}
    result = tsf.forecast(data[(data.time < DAYS[-10]) & (data.id < 2)], 10, model="ridge", **options)
    table = result.explain()
    np.testing.assert_allclose(table.base + table.price, result.to_frame().forecast)
    by_id = table.pivot(index="time", columns="id", values="price")
    np.testing.assert_allclose(by_id["(all)"], by_id[[0, 1, 2]].sum(axis=1))
    np.testing.assert_allclose(by_id[0], shop()[1].price, atol=5)


def test_events_and_closed_days_are_no_outliers():
    data = shop()[0].assign(open=lambda table: table.index % 97 != 50)
    data["y"] = (data.y + 900 * DAYS.isin(SALES) + 900 * (data.index == 200)) * data.open
    notes = forecast(data, "naive", known="open").notes
    assert [list(one.figures["times"]) for one in notes if one.code == "outliers"] == [["2023-07-20"]]
