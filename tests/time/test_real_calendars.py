"""Clocks that run a little late, and calendars whose steps are uneven."""

import io

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf


def line(times):
    return pd.Series(np.arange(len(times), dtype=float), times, name="y")


def assert_continues(times, horizon, given=None, **options):
    """A line is continued exactly only if every row is on its own step. `given` are the history's times as written."""
    history = line(times[:-horizon] if given is None else given)
    result = tsf.forecast(history, horizon, model="drift", levels=(), **options)
    cut = len(history) * 9 // 10
    updated = tsf.Drift().fit(history[:cut], horizon, levels=(), **options).predict(data=history[cut:])
    for frame in (result.to_frame(), updated.to_frame()):
        assert frame.time.tolist() == times[-horizon:].tolist()
        np.testing.assert_allclose(frame.forecast, line(times)[-horizon:])
    return result


def codes(result):
    return {note.code for note in result.notes}


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
@pytest.mark.parametrize(
    ("start", "freq", "earliest", "latest"),
    [
        ("00:00", "10min", "0s", "3s"),
        ("00:00", "10min", "5s", "8s"),
        ("00:00", "s", "-40ms", "40ms"),
        ("00:00", "15min", "-2min", "2min"),
        ("00:30", "h", "0s", "90s"),
        ("09:00", "D", "-30min", "30min"),
        ("08:00", "MS", "0s", "20min"),
    ],
)
def test_stamps_a_little_off_are_snapped(start, freq, earliest, latest, zone):
    times = pd.date_range(f"2024-05-01 {start}", periods=120, freq=freq, tz=zone)
    off = np.random.default_rng(0).uniform(pd.Timedelta(earliest).value, pd.Timedelta(latest).value, 110)
    given = times[:110] + pd.to_timedelta(off).round("ms")
    if freq == "MS":  # beside a month, the hour is no part of the time
        times = times.normalize()
    assert "times_snapped" in codes(assert_continues(times, 10, given))


def test_late_bars_keep_their_sessions():
    hours = pd.date_range("2024-02-05", periods=168 * 6, freq="h")
    hours = hours[hours.day_of_week < 5]
    assert_continues(hours, 130, (hours + pd.to_timedelta(5 * (hours.hour < 3), "min"))[:-130])


def test_a_late_row_after_a_fit_on_punctual_ones_and_late_future_rows():
    times = pd.date_range("2024-05-01", periods=44, freq="h")
    data = pd.DataFrame({"t": times, "x": np.random.default_rng(0).normal(size=44)}).assign(y=lambda d: 5 + 2 * d.x)
    late = data.assign(t=times + pd.Timedelta(seconds=4))
    model = tsf.Regression(lags=1, normalize=False).fit(data[:40], 2, target="y", known="x", levels=())
    frame = model.predict(data=late[40:42], future=late[["t", "x"]]).to_frame()
    assert frame.t.tolist() == times[42:].tolist()
    np.testing.assert_allclose(frame.forecast, data.y[42:])


def test_a_stamp_half_way_between_two_steps_is_refused():
    hours = pd.date_range("2024-05-01", periods=48, freq="h")
    with pytest.raises(tsf.DataError, match="2024-05-01 20:29"):
        tsf.forecast(line(hours + pd.to_timedelta(29 * (np.arange(48) == 20), "min")), 1, model="naive")


@pytest.mark.parametrize("rows", [12, 60, 1000])
def test_random_times_are_not_snapped(rows):
    for seed in range(20):
        seconds = np.random.default_rng(seed).exponential(600, rows).cumsum().astype(int) + np.arange(rows)
        with pytest.raises(tsf.DataError, match=r"freq='.*' and aggregate='sum'"):
            tsf.forecast(line(pd.to_datetime(seconds, unit="s")), 1, model="naive")


@pytest.mark.parametrize("days", [(1, 16), (5, 20), (10, 25), (15, 30), (1, 11, 21)])
def test_the_same_days_of_each_month(days):
    months = pd.date_range("2021-01-01", periods=30, freq="MS")
    times = pd.DatetimeIndex([month.replace(day=min(day, month.days_in_month)) for month in months for day in days])
    assert assert_continues(times, 12).dataset.panel.periods == (12 * len(days),)


def test_pay_days_that_a_weekend_moves():
    times = pd.date_range("2021-01-15", periods=80, freq="SME")
    assert_continues(times, 8, pd.DatetimeIndex([pd.offsets.BDay().rollback(day) for day in times[:72]]))


@pytest.mark.parametrize("dated", ["start", "end"])
@pytest.mark.parametrize("variation", ["nearest", "last"])
@pytest.mark.parametrize("weeks", [(4, 4, 5) * 4, (4, 5, 4) * 4, (5, 4, 4) * 4, (4,) * 13, (13,) * 4])
def test_fiscal_periods_with_a_53rd_week(weeks, variation, dated):
    year = pd.offsets.FY5253(weekday=5, startingMonth=1, variation=variation)
    year_ends = pd.date_range("2011-06-01", "2031-06-01", freq=year)
    ends = pd.DatetimeIndex([end + pd.Timedelta(weeks=w) for end in year_ends for w in np.cumsum([0, *weeks[:-1]])])
    times = ends[3:] + pd.Timedelta(days=int(dated == "start"))
    result = assert_continues(times, 8 * len(weeks))
    assert result.dataset.panel.periods == (len(weeks),)
    assert "fiscal_calendar" in codes(result)


def test_fiscal_months_without_a_53rd_week_keep_their_season():
    weeks = np.resize([4, 5, 4], 42)
    times = pd.Timestamp("2021-01-03") + pd.to_timedelta(7 * (np.cumsum(weeks) - weeks), unit="D")
    history = pd.Series(100.0 * weeks, times)[:36].drop(times[7])
    frame = tsf.forecast(history, 6, model="seasonal_naive", levels=()).to_frame()
    assert frame.time.tolist() == times[36:].tolist()
    assert frame.forecast.tolist() == [400, 500, 400] * 2


@pytest.mark.parametrize(("days", "count"), [(7, 52), (7, 53), (8, 46), (16, 23)])
def test_steps_that_start_afresh_each_new_year(days, count):
    years = [pd.date_range(str(year), periods=count, freq=f"{days}D") for year in range(2018, 2023)]
    assert_continues(years[0].append(years[1:]), 60)


@pytest.mark.parametrize(
    ("freq", "months"),
    [("MS", [5, 6, 7, 8, 9]), ("ME", [11, 12, 1, 2, 3]), ("MS", [1, 4, 9]), ("MS", range(1, 12)), ("QS", [4, 7, 10])],
)
def test_rows_for_some_months_of_each_year(freq, months):
    times = pd.date_range("2015", "2023-12-31", freq=freq)
    result = assert_continues(times[times.month.isin(months)], 2 * len(months))
    assert result.dataset.panel.periods == (len(months),)


@pytest.mark.parametrize("freq", ["W", "D", "B"])
def test_the_next_season_follows_the_last_and_weekdays_stay_in_step(freq):
    times = pd.date_range("2019", "2023-12-31", freq=freq)
    times = times[times.month.isin([5, 6, 7, 8, 9])]
    history = pd.Series(times.day_of_week + 10.0, times)[:"2022"]
    assert tsf.forecast(history, 3, model="naive").to_frame().time.tolist() == times[len(history) :][:3].tolist()
    panel = tsf.forecast(history, 1, model="naive", levels=()).dataset.panel
    week = {"W": 1, "D": 7, "B": 5}[freq]
    assert np.nanmax(np.abs(panel.values[week:] - panel.values[:-week])) == 0
    assert panel.periods[-1] == pytest.approx(len(history) / 4, rel=0.02)  # a year is one season's steps


def test_a_given_frequency_or_a_few_missing_months_close_none():
    times = pd.date_range("2019-01-01", "2022-12-01", freq="MS")
    summers = line(times[times.month.isin([6, 7, 8])])
    assert tsf.forecast(summers, 1, model="naive", freq="MS").to_frame().time[0] == pd.Timestamp("2022-09-01")
    two_januaries = line(times[3:-12]).drop(pd.to_datetime(["2020-01-01", "2021-01-01"]))
    assert tsf.forecast(two_januaries, 1, model="naive").to_frame().time[0] == pd.Timestamp("2022-01-01")


@pytest.mark.parametrize(
    ("weeks_by_year", "first", "following"),
    [
        ({2013: 52, 2014: 53, 2015: 52}, "2012-12-30", "2016-01-03"),  # as in the CDC's published MMWR calendars
        ({2016: 52, 2017: 53, 2018: 52}, "2016-01-04", "2019-01-07"),  # a retailer's, which puts it in 2017
        ({2021: 53, 2022: 53, 2023: 53}, "2021-01-01", "2024-01-01"),
    ],
)
def test_a_week_53_that_is_not_iso(weeks_by_year, first, following):
    rows = [f"{year},{week}" for year, weeks in weeks_by_year.items() for week in range(1, weeks + 1)]
    text = "year,week,cases\n" + "".join(f"{row},{number}\n" for number, row in enumerate(rows))
    table = tsf.read(io.BytesIO(text.encode()))
    result = tsf.forecast(table, 1, model="drift", levels=())
    assert table.iloc[0, 0] == pd.Timestamp(first)
    assert result.to_frame().iloc[0].tolist() == [pd.Timestamp(following), pytest.approx(len(rows))]
    assert "weeks_not_iso" in codes(result)
