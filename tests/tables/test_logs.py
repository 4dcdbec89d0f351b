"""Logs of events, against pandas' `resample`."""

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf
from tsforecast.data.tables.dataset import load
from tsforecast.support.notes import gathering


def log_between(first, end, rows, zone=None, seed=0):
    rng = np.random.default_rng(seed)
    first, end = pd.Timestamp(first, tz=zone), pd.Timestamp(end, tz=zone)
    seconds = rng.integers(0, (end - first).total_seconds(), rows)
    columns = {"at": first + pd.to_timedelta(seconds, "s"), "shop": rng.choice(["a", "b", "c"], rows)}
    return pd.DataFrame(columns).assign(amount=rng.gamma(2, 10, rows).round(2))


def periods(log, freq, how="sum", **options):
    with gathering() as notes:
        dataset = load(log, {"target": "amount", "freq": freq, "aggregate": how} | options)
    partial = [note.figures["which"] for note in notes if note.code == "partial_period"]
    return dataset.history().set_index([*dataset.columns.ids, "at"]).iloc[:, 0], partial


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Kolkata"])
@pytest.mark.parametrize("how", ["sum", "mean", "last", "count"])
@pytest.mark.parametrize("freq", ["h", "D", "B", "W", "W-WED", "MS", "ME", "QS", "QE-NOV"])
def test_periods_equal_those_of_resample(freq, how, zone):
    log = log_between("2023-01-01", "2024-01-01", 3000, zone)
    found, partial = periods(log, freq, how)
    expected = log.sort_values("at", kind="stable").resample(freq, on="at").amount.agg(how)
    expected = expected.ffill() if how == "last" else expected
    expected = expected.iloc[partial.count("first") : len(expected) - partial.count("last")]
    if how == "mean":
        found, expected = found.dropna(), expected.dropna()
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found, expected)


def test_periods_of_some_hours_follow_the_wall_clock():
    log = log_between("2023-03-01", "2023-04-01", 5000, "America/New_York")
    found = periods(log, "6h")[0]
    expected = log.groupby(log["at"].dt.tz_localize(None).dt.floor("6h")).amount.sum()
    assert found.index.tz_localize(None).tolist() == expected.index.tolist()
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(("how", "expected"), [("sum", [7, 0, 0]), ("count", [2, 0, 0]), ("last", [4, 4, 4])])
def test_each_series_runs_from_its_first_row_to_the_end_of_the_log(how, expected):
    days = pd.date_range("2024-01-01", periods=5)
    log = pd.DataFrame({"at": [*days, *days[[2, 2, 3]]], "shop": [*"aaaaa", *"bbb"], "amount": [*[1] * 5, 3, 4, None]})
    found = periods(log, "D", how, id="shop")[0]["b"]
    assert found.to_dict() == dict(zip(days[2:], expected, strict=True))


@pytest.mark.parametrize("dates_only", [False, True])
@pytest.mark.parametrize(
    ("first", "end", "freq", "expected"),
    [
        ("2022-01-01", "2024-01-01", "MS", []),
        ("2022-01-01", "2024-01-10", "MS", ["last"]),
        ("2022-01-02", "2023-12-31", "MS", ["first", "last"]),
        ("2022-01-03", "2024-01-01", "W", []),
        ("2022-01-05", "2024-01-01", "W", ["first"]),
    ],
)
def test_a_partial_period_is_left_out(first, end, freq, expected, dates_only):
    log = log_between(first, end, 20_000)
    log["at"] = log["at"].dt.normalize() if dates_only else log["at"]
    found, partial = periods(log, freq)
    assert partial == expected
    assert found.min() > 0.7 * found.median()


@pytest.mark.parametrize(
    ("end", "freq", "expected"),
    [
        ("2023-09-29 17:00", "D", []),
        ("2023-09-29 15:00", "D", ["last"]),
        ("2023-09-29 17:00", "W", []),
        ("2023-09-29 17:00", "MS", []),  # the 30th is a Saturday
        ("2023-08-30 17:00", "MS", ["last"]),  # the 31st is a Thursday
    ],
)
def test_closing_time_is_no_sign_of_a_partial_period(end, freq, expected):
    log = log_between("2023-05-01", end, 30_000)
    assert periods(log[log["at"].dt.hour.between(9, 16) & (log["at"].dt.day_of_week < 5)], freq)[1] == expected


def test_the_whole_months_of_a_thin_log_are_nearly_always_kept():
    logs = (log_between("2021-01-01", "2024-01-01", 400, seed=seed) for seed in range(30))
    assert sum(len(periods(log, "MS")[1]) for log in logs) <= 6  # of 60 ends


@pytest.mark.parametrize("stamped", ["MS", "ME"])
def test_months_add_up_to_whole_quarters(stamped):
    log = pd.DataFrame({"at": pd.date_range("2020", periods=36, freq=stamped), "amount": 1.0})
    assert periods(log, "QS")[0].tolist() == [3] * 12
    assert periods(log[1:-1], "QS")[0].tolist() == [3] * 10


def test_rows_are_counted_without_a_target():
    log = log_between("2024-01-01", "2024-03-01", 3000)
    expected = log["at"].dt.normalize().value_counts().sort_index().tolist()
    for data in (log, log[["at"]], log["at"], log.set_index("at")):
        model = tsf.Naive().fit(data, 1, freq="D", aggregate="count", levels=())
        assert model.predict().dataset.history()["count"].tolist() == expected
        assert model.predict(data=data).to_frame().forecast[0] == expected[-1]


def test_later_rows_complete_a_partial_period():
    log = log_between("2023-01-01", "2024-01-01", 5000)
    options = {"id": "shop", "target": "amount", "freq": "MS", "aggregate": "sum"}
    early, middle, late = (part for _, part in log.groupby(log["at"].dt.day_of_year // 130))
    expected = log.groupby(["shop", log["at"].dt.month]).amount.sum()
    for method in ("updated", "continued"):
        newer = getattr(getattr(load(early, options), method)(middle), method)(late)
        np.testing.assert_allclose(newer.history().amount, expected)


def test_covariates_take_their_mean_or_last_value():
    log = log_between("2024-01-01", "2024-02-01", 2000).assign(price=lambda d: d.index % 7, size=lambda d: d.shop + "!")
    options = {"id": "shop", "target": "amount", "past": "price", "static": "size", "freq": "D", "aggregate": "sum"}
    panel = load(log, options).panel
    np.testing.assert_allclose(panel.past.values[0], log.groupby(["shop", log["at"].dt.day]).price.mean())
    np.testing.assert_array_equal(panel.static.values, np.eye(3))


def test_a_backtest_scores_the_periods():
    log = log_between("2021-01-01", "2024-01-15", 5000)
    result = tsf.backtest(log, 1, models="naive", baseline="naive", target="amount", freq="MS", aggregate="sum")
    actual = result.to_frame().set_index("at").actual
    assert actual.index[-1] == pd.Timestamp("2023-12-01")
    np.testing.assert_allclose(actual, log.resample("MS", on="at").amount.sum()[actual.index])


LOG = log_between("2024-01-01", "2024-03-01", 1000)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (LOG, {}, "freq='D' and aggregate='sum'"),
        (LOG.assign(at=LOG["at"].dt.normalize()), {}, "freq='D' and aggregate='sum'"),
        (LOG, {"freq": "W"}, "freq='W' and aggregate='sum'"),
        (LOG, {"aggregate": "sum"}, "Pass freq= too"),
        (LOG, {"freq": "D", "aggregate": "median"}, "one of 'sum', 'mean'"),
        (LOG, {"freq": "D", "aggregate": "sum", "target": "shop"}, "holds labels"),
        (LOG, {"freq": "ms", "aggregate": "sum"}, "longer freq="),
        (LOG.assign(at=LOG.index), {"freq": "D", "aggregate": "sum"}, "needs dates"),
    ],
)
def test_the_error_says_what_to_pass(data, options, message):
    with pytest.raises(ValueError, match=message):
        tsf.forecast(data, 1, **{"time": "at", "target": "amount"} | options)


def test_a_series_of_events_is_decomposed_by_period():
    amounts = log_between("2024-01-01", "2024-03-01", 20_000).set_index("at").amount
    parts = tsf.decompose(amounts, freq="D", aggregate="sum").to_frame()
    pd.testing.assert_series_equal(parts.observed, amounts.resample("D").sum(), check_names=False, check_freq=False)
