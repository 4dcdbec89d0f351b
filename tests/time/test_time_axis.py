"""Frequencies and future times, against the ranges that pandas makes."""

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf


def line(times):
    return pd.Series(np.arange(len(times), dtype=float), times, name="y")


def after(times, horizon=3, **options):
    frame = tsf.forecast(line(times), horizon, model="naive", levels=(), **options).to_frame()
    return pd.Index(frame["time"])


def dates(*texts):
    return pd.to_datetime(list(texts), format="ISO8601")


FREQUENCIES = [
    "250ms", "s", "min", "15min", "90min", "h", "4h", "D", "2D", "B", "W-MON", "W-SUN", "2W-FRI", "28D", "30D", "MS",
    "ME", "2MS", "6ME", "BME", "BMS", "QS", "QE", "QS-FEB", "QE-NOV", "BQE", "YS", "YE", "YE-JUN", "BYE", "5YS",
    "SMS", "SME", "SMS-16",
]  # fmt: skip


@pytest.mark.parametrize("zone", [None, "Europe/London"])
@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("freq", FREQUENCIES)
def test_a_regular_range_continues(freq, given, zone):
    times = pd.date_range("2024-03-04", periods=40, freq=freq, tz=zone)
    assert after(times[:25], 15, freq=freq if given else None).tolist() == times[25:].tolist()


@pytest.mark.parametrize("freq", ["h", "D", "B", "W-WED", "MS", "ME", "BME", "QE", "YS"])
def test_newer_data_and_future_covariates_land_on_the_same_axis(freq):
    times = pd.date_range("2021-02-01", periods=60, freq=freq, tz="America/New_York")
    data = pd.DataFrame({"t": times, "x": np.random.default_rng(0).normal(size=60)}).assign(y=lambda d: 5 + 2 * d.x)
    model = tsf.Regression(lags=1, normalize=False).fit(data[:40], 4, target="y", known="x", levels=())
    for newer in (data[:52], data[40:52], data[30:52], data[51:52]):
        frame = model.predict(data=newer, future=data.drop(columns="y")).to_frame()
        assert frame.t.tolist() == times[52:56].tolist()
        np.testing.assert_allclose(frame.forecast, data.y[52:56])


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (["2024-01-01", "2024-02-01", "2024-03-01", "2024-04-01"], ["2024-05-01", "2024-06-01"]),
        (["2023-11-30", "2023-12-31", "2024-01-31"], ["2024-02-29", "2024-03-31"]),
        (["2023-10-15", "2023-11-15", "2023-12-15"], ["2024-01-15"]),
        (["2019-11-30", "2019-12-30", "2020-01-30"], ["2020-02-29", "2020-03-30"]),
        (["2020-01-30", "2020-02-29", "2020-03-30"], ["2020-04-30", "2020-05-30"]),
        (["2024-01-15", "2024-01-22", "2024-01-29"], ["2024-02-05"]),
        (["2024-01-01", "2024-02-01", "2024-04-01", "2024-05-01"], ["2024-06-01"]),
        (["2024-01-31", "2024-02-29", "2024-03-28", "2024-04-30", "2024-05-31"], ["2024-06-28"]),
        (["2024-01-04", "2024-01-05", "2024-01-08"], ["2024-01-09"]),
    ],
)
def test_a_few_dates_continue(history, expected):
    assert after(dates(*history), len(expected)).tolist() == dates(*expected).tolist()


@pytest.mark.parametrize(
    ("freq", "modern"),
    [("M", "ME"), ("3M", "3ME"), ("Q-DEC", "QE"), ("A", "YE"), ("2H", "2h"), ("15T", "15min"), ("d", "D"),
     ("BM", "BME"), ("bh", "bh"), (pd.Timedelta(days=1), "D"), (pd.offsets.MonthEnd(), "ME")],
)  # fmt: skip
def test_other_spellings_of_a_frequency(freq, modern):
    times = pd.date_range("2024-01-01", periods=30, freq=modern)
    assert after(times[:24], 6, freq=freq).tolist() == times[24:].tolist()


def test_business_month_ends_are_not_taken_for_plain_ones():
    assert after(dates("2024-01-31", "2024-02-29"), 1, freq="BME")[0] == pd.Timestamp("2024-03-29")


@pytest.mark.parametrize("freq", ["fortnight", "2SMS", "2B", "0D", "-1D", 5, ["D"]])
def test_a_frequency_that_cannot_be_used_is_refused(freq):
    with pytest.raises(ValueError, match="freq="):
        after(pd.date_range("2024-01-01", periods=9), freq=freq)


@pytest.mark.parametrize(("freq", "start"), [("MS", "2024-01-01"), ("W", "2024-01-01"), ("B", "2024-01-05")])
def test_a_frequency_that_would_lose_rows_is_refused(freq, start):
    with pytest.raises(tsf.DataError, match=r"do not fit|skips weekends"):
        after(pd.date_range(start, periods=3), freq=freq)


@pytest.mark.parametrize("freq", ["B", "MS", "QE", "h", "W-TUE"])
def test_a_short_index_lends_its_frequency(freq):
    times = pd.date_range("2024-01-05", periods=4, freq=freq)
    assert after(times[:1]).tolist() == times[1:].tolist()


@pytest.mark.parametrize("length", [1, 2, 20])
@pytest.mark.parametrize(
    ("freq", "start"), [("Y", "1500"), ("Y", "1700"), ("Q-MAR", "2020"), ("M", "1600"), ("W", "2020"), ("h", "2020")]
)
def test_periods_stay_periods(freq, start, length):
    times = pd.period_range(start, periods=length + 3, freq=freq)
    pd.testing.assert_index_equal(after(times[:length]), times[length:], check_names=False, check_freq=False)


@pytest.mark.parametrize("first", [1500, 1700])
def test_early_years_keep_their_type(first):
    years = np.arange(first, first + 323)
    for times in (pd.Index(years), pd.DatetimeIndex((years - 1970).astype("M8[Y]").astype("M8[s]"))):
        pd.testing.assert_index_equal(after(times[:-3]), times[-3:], check_names=False, check_freq=False)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_the_unit_of_time_is_kept(unit):
    for times in (pd.date_range("2024", periods=12, freq="MS"), pd.timedelta_range(0, periods=12, freq="5min")):
        pd.testing.assert_index_equal(
            after(times[:9].as_unit(unit)), times[9:].as_unit(unit), check_names=False, check_freq=False
        )


def test_nanoseconds_never_wrap_round():
    with pytest.raises(tsf.DataError, match="2262"):
        after(pd.date_range("2000", periods=20, freq="YS").as_unit("ns"), 300)


@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_hours_follow_the_local_clock_over_a_change(day, hours):
    times = pd.date_range(pd.Timestamp(day) - pd.Timedelta(days=2), periods=120, freq="h", tz="Europe/London")
    future = after(times[:40], 60)
    assert str(future.tz) == "Europe/London"
    assert (future.strftime("%Y-%m-%d") == day).sum() == hours
    X, _ = tsf.Window(1, dates="hour").table(line(times))
    assert X.filter(like="hour").to_numpy().argmax(axis=1).tolist() == times[1:].hour.tolist()


@pytest.mark.parametrize("freq", ["h", "15min"])
def test_local_time_with_no_zone_is_accepted_with_a_note(freq):
    times = pd.date_range("2023-03-01", "2023-11-20", freq=freq, tz="America/New_York").tz_localize(None)
    result = tsf.forecast(line(times), 1, model="naive", levels=())
    assert result.to_frame().time[0] == times[-1] + (times[1] - times[0])
    assert any("2023-11-05" in note and "clocks go back" in note for note in result.notes)
    assert any("2023-03-12 02:00" in note for note in result.notes)


def test_days_in_a_zone_whose_clocks_skip_midnight():
    times = pd.date_range("2023-08-20", periods=33).tz_localize("America/Santiago", nonexistent="shift_forward")
    assert after(times[:30]).tolist() == times[30:].tolist()


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "Europe/London", "Australia/Sydney"])
@pytest.mark.parametrize("freq", ["D", "B", "W-MON", "MS"])
def test_local_midnights_saved_with_changing_offsets(zone, freq):
    times = pd.date_range("2020-01-02", "2021-12-20", freq=freq, tz=zone)
    history, expected = times[times.year == 2020], times[times.year == 2021]
    assert after(history.tz_convert("UTC"), len(expected)).tolist() == expected.tolist()
    for written in (history.astype(str), pd.Series([time.to_pydatetime().isoformat() for time in history])):
        data = pd.DataFrame({"Date": written, "Close": 1.0})
        found = tsf.forecast(data, 5, model="naive", levels=()).to_frame().Date
        assert found.tolist() in (expected[:5].tolist(), expected[:5].tz_localize(None).tolist())


def test_a_missing_day_keeps_the_season_in_phase_and_is_never_scored():
    times = pd.date_range("2024-01-01", periods=28)
    data = pd.Series(times.day_of_week.to_numpy(float), times).drop(times[[3, 24]])
    result = tsf.forecast(data, 7, model="seasonal_naive")
    assert result.to_frame().forecast.tolist() == list(range(7))
    assert any("2 steps" in note and "2024-01-04" in note for note in result.notes)
    scored = tsf.backtest(data, 7, models="naive", baseline="naive", origins=1).to_frame()
    assert scored.time.tolist() == data.index[-6:].tolist()


def test_irregular_times_show_their_steps():
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.cumsum([7, 7, 11, 3, 50, 7, 19, 2]), "min")
    with pytest.raises(tsf.DataError, match=r"commonest steps are 7 minutes.*resample"):
        after(times)


def test_a_repeat_in_the_last_of_many_series_is_named():
    keys = pd.MultiIndex.from_product([range(150), pd.date_range("2024-01-01", periods=9)], names=["shop", "day"])
    data = keys.to_frame(index=False).assign(y=1.0)
    data = pd.concat([data, data.tail(1)])
    with pytest.raises(tsf.DataError, match=r"2024-01-09 .* series 149"):
        tsf.forecast(data, 1, id="shop")
    with pytest.raises(tsf.DataError, match="id='shop'"):
        tsf.forecast(data, 1)


@pytest.mark.parametrize("freqs", [("W-MON", "W-THU", "W-SUN"), ("MS", "ME"), ("QE", "QS-FEB"), ("D", "D")])
def test_each_series_keeps_its_own_anchor_and_end(freqs):
    ranges = [pd.date_range("2022-01-01", periods=20 + 3 * i, freq=freq) for i, freq in enumerate(freqs)]
    data = pd.concat(pd.DataFrame({"unique_id": i, "ds": times, "y": 1.0}) for i, times in enumerate(ranges))
    from_end = data.groupby("unique_id").cumcount(ascending=False).to_numpy()
    model = tsf.Naive().fit(data[from_end >= 4], 2, start="own")
    assert model.predict().to_frame().ds.tolist() == data.ds[(from_end == 3) | (from_end == 2)].tolist()
    newer = data[(from_end == 3) | (from_end == 2)]
    assert model.predict(data=newer).to_frame().ds.tolist() == data.ds[from_end < 2].tolist()


@pytest.mark.parametrize("coarse_series", [1, 20])
@pytest.mark.parametrize(("fine", "coarse"), [("D", "W"), ("D", "MS"), ("B", "ME"), ("h", "D"), ("MS", "QS")])
def test_series_of_different_frequencies_are_refused_by_name(fine, coarse, coarse_series):
    times = {f"coarse {i}": pd.date_range("2020", periods=24, freq=coarse).delete(9) for i in range(coarse_series)}
    times["fine"] = pd.date_range("2020", periods=90, freq=fine)
    data = pd.concat(pd.DataFrame({"unique_id": name, "ds": each, "y": 2.5}) for name, each in times.items())
    with pytest.raises(tsf.DataError, match=r"'fine' has a row every .* 'coarse 0' has one every"):
        tsf.forecast(data, 1)


def test_scattered_rows_are_not_taken_for_another_frequency():
    rng, days = np.random.default_rng(0), pd.date_range("2024", periods=40)
    data = pd.MultiIndex.from_product([range(2000), days], names=["unique_id", "ds"]).to_frame().assign(y=2.5)
    data = data[rng.random(len(data)) < np.where(data.unique_id < 800, 1, 0.2)].reset_index(drop=True)
    assert tsf.forecast(data, 1, model="naive", levels=()).dataset.panel.axis.frequency == "1 day"


@pytest.mark.parametrize("freq", ["s", "min", "h"])
def test_a_mistyped_year_cannot_fill_memory(freq):
    times = pd.date_range("2024-01-01", periods=500, freq=freq)
    with pytest.raises(tsf.DataError, match="2204-01-01"):
        after(times.append(dates("2204-01-01")))


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("moved", [[0], [7, 12], [19]])
@pytest.mark.parametrize(("freq", "days"), [("W-FRI", -1), ("W-FRI", -2), ("W-MON", 1), ("W-WED", 1), ("W-THU", -1)])
def test_weeks_moved_by_a_holiday_keep_their_weekday(freq, days, moved, given):
    times = pd.date_range("2024-01-01", periods=23, freq=freq)
    shifted = times[:20] + pd.to_timedelta(days * np.isin(range(20), moved), "D")
    assert after(shifted, freq=freq if given else None).tolist() == times[20:].tolist()


def test_a_second_row_in_a_week_is_not_a_moved_one():
    fridays = pd.date_range("2024-01-05", periods=20, freq="W-FRI")
    with pytest.raises(tsf.DataError, match="no regular step"):
        after(fridays.union(dates("2024-01-18")))


def test_a_message_can_name_a_day_that_had_no_midnight():
    times = dates("1987-10-24 12:00", "1987-10-25 12:00", "1987-10-25 12:00").tz_localize("America/Sao_Paulo")
    with pytest.raises(tsf.DataError, match="1987-10-25 12:00"):
        after(times)
