"""Series that start, stop and skip: `start=`, `absent=` and `ignore=`."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf
from tsforecast.data.tables.dataset import load

MONTHS = pd.date_range("2019-01-01", periods=66, freq="MS")
DAYS = pd.date_range("2024-01-01", periods=200)


def stacked(**series):
    return pd.concat(pd.DataFrame({"id": name, "t": s.index, "y": s.to_numpy()}) for name, s in series.items())


def line(times):
    return pd.Series(10.5 + np.arange(len(times)), times)


def noisy(times, level=100, seed=0):
    return pd.Series(level * (1 + 0.05 * np.random.default_rng(seed).normal(size=len(times))), times)


def forecast(data, horizon=3, model="drift", **options):
    options = {"id": "id", "target": "y"} | options if isinstance(data, pd.DataFrame) else options
    return tsf.forecast(data, horizon, model=model, **options)


def noted(result, code):
    return [note.series for note in result.notes if note.code == code]


def starts(result):
    return result.to_frame().groupby("id").t.min().to_dict()


RAGGED = stacked(a=line(MONTHS[:60]), b=line(MONTHS[:60]), late=line(MONTHS[:58]), old=line(MONTHS[:36]))


@pytest.mark.parametrize("model", ["drift", "ets", "theta", "linear", tsf.Transformed("linear", "difference")], ids=str)
def test_a_late_series_is_forecast_across_its_gap(model):
    result = forecast(RAGGED, model=model, levels=())
    assert starts(result) == dict.fromkeys(["a", "b", "late"], MONTHS[60])
    frame = result.to_frame().set_index("id").forecast
    np.testing.assert_allclose(frame["late"], frame["a"], rtol=0.01)
    assert noted(result, "ended_left_out") == [["old"]]
    assert noted(result, "starts_after_gap") == [["late"]]


def test_start_can_be_chosen():
    assert starts(forecast(RAGGED, start="own")) == {
        "a": MONTHS[60],
        "b": MONTHS[60],
        "late": MONTHS[58],
        "old": MONTHS[36],
    }
    shared = forecast(RAGGED, start="shared").to_frame()
    np.testing.assert_allclose(shared.forecast, np.tile([70.5, 71.5, 72.5], 4))
    assert set(shared.t) == set(MONTHS[60:63])


def test_series_that_end_apart_or_have_step_numbers_start_at_their_own_ends():
    apart = forecast(stacked(a=line(MONTHS[:60]), b=line(MONTHS[:40]), c=line(MONTHS[:40])))
    assert starts(apart) == {"a": MONTHS[60], "b": MONTHS[40], "c": MONTHS[40]}
    assert noted(apart, "own_starts")
    assert starts(forecast(stacked(a=line(pd.RangeIndex(9)), b=line(pd.RangeIndex(8))))) == {"a": 9, "b": 8}


def test_a_series_that_was_as_long_silent_before_has_not_ended():
    paused, stopped = noisy(MONTHS[:54]).drop(MONTHS[20:25]), noisy(MONTHS[:54])
    result = forecast(stacked(a=noisy(MONTHS[:60]), b=noisy(MONTHS[:60]), paused=paused, stopped=stopped))
    assert list(starts(result)) == ["a", "b", "paused"]


def test_one_early_report_does_not_split_the_start():
    data = stacked(early=line(MONTHS[:61]), **{name: line(MONTHS[:60]) for name in "abc"})
    assert set(starts(forecast(data)).values()) == {MONTHS[61]}


def test_a_longer_gap_gives_a_wider_band():
    walk = pd.Series(100 + np.random.default_rng(0).normal(size=200).cumsum(), DAYS)
    frame = forecast(stacked(a=walk, b=walk, late=walk[:-15]), 1, "naive").to_frame().set_index("id")
    width = frame.upper_80 - frame.lower_80
    assert width["late"] > 2 * width["a"]


@pytest.mark.parametrize("options", [{}, {"start": "shared"}, {"absent": "zero"}])
def test_an_ended_series_needs_no_future_prices(options):
    future = stacked(a=line(MONTHS[60:]), b=line(MONTHS[60:]), late=line(MONTHS[60:])).rename(columns={"y": "price"})
    result = forecast(RAGGED.assign(price=RAGGED.y), model="linear", known="price", future=future, **options)
    assert list(starts(result)) == ["a", "b", "late"]


def test_an_update_moves_the_shared_start():
    model = tsf.Drift().fit(RAGGED, 1, id="id", levels=())
    frame = model.predict(data=stacked(a=line(MONTHS[:61]), b=line(MONTHS[:61]), late=line(MONTHS[:60]))).to_frame()
    assert frame.t.tolist() == [MONTHS[61]] * 3
    np.testing.assert_allclose(frame.forecast, 71.5)


# Absent rows


def sales(rate, times=DAYS, price=1.0, seed=0):
    return pd.Series(price * np.random.default_rng(seed).poisson(rate, len(times)), times)


@pytest.mark.parametrize("times", [DAYS, pd.bdate_range("2023", periods=300), MONTHS, pd.RangeIndex(200)], ids=len)
@pytest.mark.parametrize(("rate", "price"), [(1.2, 1), (0.8, 4.99), (0.2, 1)])
def test_days_with_no_sale_are_zeros(times, rate, price):
    full = sales(rate, times, price)
    result = forecast(full[full > 0], model="mean")
    history, expected = (
        result.dataset.history().set_index("time").value,
        full.loc[slice(*full[full > 0].index[[0, -1]])],
    )
    np.testing.assert_allclose(history[expected.index], expected)
    assert history.sum() == pytest.approx(full.sum())
    assert noted(result, "absent_are_zeros")


def test_lumpy_amounts_are_zeros_too():
    amounts = sales(1) * np.random.default_rng(1).lognormal(3, 0.8, 200)
    assert not forecast(amounts[amounts > 0], model="mean").dataset.panel.has_gaps


@pytest.mark.parametrize(
    "values",
    [
        noisy(DAYS),
        sales(40),
        sales(2),  # its zeros are written down
        pd.Series(np.arange(1.0, 201), DAYS),
        pd.Series(7.0, DAYS),
        pd.Series(np.random.default_rng(0).normal(size=200), DAYS),
        pd.Series(np.exp(np.random.default_rng(0).normal(0.02, 0.03, 200).cumsum()), DAYS),
    ],
)
def test_other_absent_rows_are_gaps(values):
    is_kept = np.random.default_rng(2).random(200) > 0.15
    is_kept[[0, -1]] = True
    np.testing.assert_array_equal(load(values[is_kept], {}).panel.values, values.where(is_kept))


def test_absent_can_be_chosen_and_an_empty_row_stays_a_gap():
    data = pd.Series([5.0, np.nan, 7, 8], DAYS[[0, 1, 5, 7]])
    np.testing.assert_array_equal(load(data, {"absent": "zero"}).panel.values, [5, np.nan, 0, 0, 0, 7, 0, 8])
    assert load(sales(1.2)[lambda y: y > 0], {"absent": "missing"}).panel.has_gaps


def test_zeros_run_to_the_shared_end():
    data = stacked(a=line(DAYS[:6]), b=pd.Series([2.0, 4], DAYS[[1, 3]]))
    frame = forecast(data, 1, "mean", absent="zero").to_frame().set_index("id")
    assert frame.loc["b", ["t", "forecast"]].tolist() == [DAYS[6], pytest.approx(6 / 5)]


@pytest.mark.parametrize("model", ["naive", "ets", "linear"])
def test_a_shop_that_never_opens_at_weekends_gets_zeros(model):
    data = stacked(weekdays=noisy(DAYS[DAYS.day_of_week < 5]), always=noisy(DAYS, seed=1))
    result = forecast(data, 7, model)
    frame = result.to_frame()
    is_closed = (frame.id == "weekdays") & (frame.t.dt.day_of_week >= 5)
    assert (frame[is_closed].drop(columns=["id", "t"]) == 0).all(axis=None)
    assert frame[~is_closed].forecast.between(80, 120).all()
    assert not noted(result, "gaps")
    assert forecast(data, 7, model, absent="missing").to_frame().forecast.min() > 80


def test_weekends_that_no_series_has_are_not_zeros():
    weekdays = DAYS[DAYS.day_of_week < 5]
    data = stacked(a=noisy(weekdays), b=noisy(weekdays, seed=1))
    assert forecast(data, 7, "naive", freq="D").to_frame().forecast.min() > 80


def test_a_share_beside_a_coin_is_not_worthless_at_weekends():
    walks = 100 + np.random.default_rng(0).normal(size=(2, 200)).cumsum(axis=1)
    data = stacked(share=pd.Series(walks[0], DAYS)[DAYS.day_of_week < 5], coin=pd.Series(walks[1], DAYS))
    assert forecast(data, 7, "naive").to_frame().forecast.min() > 50


# Ignored stretches


@pytest.mark.parametrize(
    ("ignore", "blank"),
    [
        ([("2020-03", "2020-05")], MONTHS[14:17]),
        (("2020-03", "2020-05"), MONTHS[14:17]),
        (["2020-03", dt.date(2021, 1, 1)], MONTHS[[14, 24]]),
        ("2020", MONTHS[12:24]),
        ([(2020, 2020)], MONTHS[12:24]),
        ([(pd.Period("2020Q1"), MONTHS[17])], MONTHS[12:18]),
        ("shut", MONTHS[5:9]),
    ],
)
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_an_ignored_stretch_is_a_gap(ignore, blank, zone):
    data = pd.DataFrame({"t": MONTHS.tz_localize(zone), "y": 1.5, "shut": MONTHS.isin(MONTHS[5:9])})
    values = load(data, {"target": "y", "ignore": ignore}).panel.values
    assert MONTHS[np.isnan(values)].tolist() == blank.tolist()


def test_a_day_covers_all_its_hours():
    hours = pd.date_range("2024-01-01", periods=72, freq="h")
    assert np.flatnonzero(np.isnan(load(line(hours), {"ignore": "2024-01-02"}).panel.values)).tolist() == [
        *range(24, 48)
    ]


@pytest.mark.parametrize("first", [0, 30, 55])
def test_ignored_values_change_nothing_and_do_not_move_the_start(first):
    data = noisy(MONTHS[:60]) + line(MONTHS[:60])
    ignore, spoilt = [(MONTHS[first], MONTHS[first + 4])], data.mask(data.index.isin(MONTHS[first:][:5]), -1e6)
    frames = [forecast(each, model="ets", ignore=ignore).to_frame() for each in (data, spoilt)]
    pd.testing.assert_frame_equal(*frames)
    assert frames[0].time.tolist() == MONTHS[60:63].tolist()


def test_ignored_times_are_not_scored_and_not_zeros():
    full = sales(1.2)
    ignore = [(DAYS[180], DAYS[184])]
    scored = tsf.backtest(full[full > 0], 7, models="mean", baseline="mean", ignore=ignore).to_frame().time
    assert DAYS[[179, 185]].isin(scored).all()
    assert not DAYS[180:185].isin(scored).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "lockdown"}, "ignore='lockdown' is not a column"),
        ({"ignore": "id"}, "true and false, but 'id' holds 'a'"),
        ({"ignore": [("2021", "2020")]}, "ends before it begins"),
        ({"ignore": [("soon", "later")]}, "'soon', which is neither"),
        ({"ignore": [True, False]}, "True, which is neither"),
        ({"ignore": [(None, "2030")]}, "leaves no values"),
        ({"start": "late"}, "one of 'shared', 'own'"),
        ({"absent": 0}, "one of 'missing', 'zero'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        forecast(RAGGED, **options)


def test_a_period_outside_the_data_is_noted():
    assert noted(forecast(RAGGED, ignore=[("2002-03", "2002-06")]), "nothing_to_ignore")


# New series


def catalogue(sizes, n=70):
    data = stacked(**{f"s{i}": noisy(DAYS[:n], size, i) * np.resize([1, 1, 2], n) for i, size in enumerate(sizes)})
    return data.assign(area=np.repeat(sizes, n) / 10, kind=np.where(np.repeat(sizes, n) > 300, "large", "small"))


@pytest.mark.parametrize(
    ("static", "value", "level"), [("kind", "large", 1000), ("kind", "small", 100), ("area", 50, 500)]
)
def test_a_new_series_is_forecast_from_its_siblings(static, value, level):
    data = catalogue([90, 100, 110, 100, 900, 1000, 1100, 1000])
    future = pd.DataFrame({"id": "new", "t": DAYS[70:76], static: value})
    result = forecast(data, 6, "seasonal_naive", static=static, future=future, period=3)
    frame = result.to_frame().set_index("id")
    assert frame.t["new"].tolist() == DAYS[70:76].tolist()
    np.testing.assert_allclose(frame.forecast["new"], level * np.resize([1, 2, 1], 6), rtol=0.15)
    width = ((frame.upper_80 - frame.lower_80) / frame.forecast).groupby("id").mean()
    assert width["new"] > 2 * width.drop("new").max()
    assert noted(result, "new_series") == [["new"]]
    assert "new" not in set(result.dataset.history().id)
    alone = forecast(data, 6, "seasonal_naive", static=static, period=3).to_frame().set_index("id")
    pd.testing.assert_frame_equal(frame.drop("new"), alone)


def test_the_bands_of_new_series_hold_what_they_sell():
    sizes = np.random.default_rng(0).lognormal(4, 0.8, 300)
    data = catalogue(sizes, 33)
    is_new = data.id.str[1:].astype(int) >= 100
    truth = data[is_new & (data.t >= DAYS[30])]
    result = forecast(data[~is_new & (data.t < DAYS[30])], 3, "seasonal_naive", future=truth[["id", "t"]], period=3)
    frame = result.to_frame().merge(truth)
    assert 0.72 < frame.y.between(frame.lower_80, frame.upper_80).mean() < 0.88
    assert 0.9 < frame.y.between(frame.lower_95, frame.upper_95).mean() < 0.99


def test_a_new_product_is_like_its_store_and_sells_nothing_before_its_launch():
    data = catalogue([100, 100, 100, 1000, 1000, 1000]).assign(price=1.0).rename(columns={"kind": "store"})
    plan = data[data.t >= DAYS[67]].drop(columns="y")
    launch = pd.DataFrame({"store": "large", "id": "new", "t": DAYS[68:70], "price": 1.0})
    options = {"id": ["store", "id"], "known": "price", "future": pd.concat([plan, launch])}
    frame = forecast(data[data.t < DAYS[67]], 3, "mean", **options).to_frame().query("id == 'new'")
    np.testing.assert_allclose(frame.forecast, [0, 1333, 1333], rtol=0.25)


def test_paths_and_plots_cover_late_closed_and_new_series():
    weekdays = DAYS[DAYS.day_of_week < 5]
    data = stacked(a=sales(20), b=sales(30, seed=1), late=sales(20)[:-2], weekdays=sales(20, weekdays))
    result = forecast(data, 7, "ets", future=pd.DataFrame({"id": ["new"]}))
    paths = result.sample(200)
    assert set(paths.id) == {"a", "b", "late", "weekdays", "new"}
    assert (paths.value == paths.value.round()).all()
    assert (paths.query("id == 'weekdays' and t.dt.day_of_week >= 5").value == 0).all()
    assert result.total().to_frame().set_index("id").forecast["weekdays"] == pytest.approx(100, rel=0.1)
    assert len(result.plot(["late", "new"]).axes) == 2


# On Dask


@pytest.mark.parametrize("options", [{}, {"start": "shared"}, {"absent": "zero"}, {"ignore": [("2024-07-10", None)]}])
def test_partitions_agree_with_pandas(options):
    dd = pytest.importorskip("dask.dataframe")
    weekdays = noisy(DAYS[DAYS.day_of_week < 5])
    data = stacked(a=noisy(DAYS), b=noisy(DAYS, 50), c=noisy(DAYS, 9), late=line(DAYS[:-2]), old=line(DAYS[:90]))
    data = pd.concat([data, stacked(weekdays=weekdays)], ignore_index=True)
    whole, parts = (forecast(each, 7, levels=(), **options) for each in (data, dd.from_pandas(data, 12)))
    found = parts.to_frame().compute().sort_values(["id", "t"], ignore_index=True)
    pd.testing.assert_frame_equal(found, whole.to_frame(), check_dtype=False)
    assert noted(parts, "ended_left_out") == noted(whole, "ended_left_out")


def test_partitions_share_one_reading_of_absent_rows_and_refuse_logs():
    dd = pytest.importorskip("dask.dataframe")
    data = stacked(slow=sales(0.3), rare=sales(0.02, seed=1), fast=sales(9)).query("y > 0").reset_index(drop=True)
    parts = forecast(dd.from_pandas(data, 9), 2, "mean", levels=()).to_frame().compute()
    expected = forecast(data, 2, "mean", levels=()).to_frame()
    pd.testing.assert_frame_equal(parts.sort_values(["id", "t"], ignore_index=True), expected, check_dtype=False)
    assert expected.query("id == 'rare'").forecast.max() < 0.1
    with pytest.raises(tsf.DataError, match="aggregate= does not take Dask"):
        forecast(dd.from_pandas(data, 2), freq="W", aggregate="sum")
