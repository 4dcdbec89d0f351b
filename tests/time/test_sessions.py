"""Closed time: nights, weekends and holidays."""

import holidays
import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf


def trading_days(exchange, first, last):
    closed = holidays.financial_holidays(exchange)
    return pd.DatetimeIndex([day for day in pd.bdate_range(first, last) if day not in closed])


def session_times(days, opens, closes, freq):
    clock = pd.timedelta_range(f"{opens}:00", f"{closes}:00", freq=freq)
    return pd.DatetimeIndex((days.to_numpy()[:, None] + clock.to_numpy()).ravel())


def line(times):
    return pd.Series(np.arange(len(times), dtype=float), times, name="y")


def assert_continues(times, horizon, **options):
    """A line over the open times is continued exactly only if no closed time counts as a step."""
    data = line(times)
    expected = data[-horizon:]
    result = tsf.forecast(data[:-horizon], horizon, model="drift", levels=(), **options)
    cut = (len(data) - horizon) * 9 // 10
    fitted = tsf.Drift().fit(data[:cut], horizon, levels=(), **options)
    for forecast in (result, fitted.predict(data=data[cut:-horizon]), fitted.predict(data=data[:-horizon])):
        frame = forecast.to_frame()
        assert frame.time.tolist() == expected.index.tolist()
        np.testing.assert_allclose(frame.forecast, expected)
    return result.notes


@pytest.mark.parametrize("empty_rows", [False, True, "weekends too"])
def test_us_prices_skip_christmas(empty_rows):
    data = line(trading_days("NYSE", "2006-01-01", "2007-12-24"))
    given = data.asfreq("B" if empty_rows is True else "D") if empty_rows else data
    frame = tsf.forecast(given, 5, model="naive", levels=()).to_frame()
    assert frame.time.dt.strftime("%m-%d").tolist() == ["12-26", "12-27", "12-28", "12-31", "01-02"]
    X, y = tsf.Window(1).table(given)
    assert y.index.tolist() == data.index[1:].tolist()
    assert X.y_lag_1.tolist() == data[:-1].tolist()


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("exchange", ["NYSE", "XETR", "BVMF", "XJPX"])
def test_an_exchange_is_recognised_or_named(exchange, named):
    assert_continues(trading_days(exchange, "2021-01-01", "2024-05-31"), 120, calendar=exchange if named else None)


def test_a_missing_weekday_is_a_gap():
    times = pd.bdate_range("2024-02-26", periods=20)
    result = tsf.forecast(line(times).drop(times[12]), 1, model="drift")
    assert result.to_frame().forecast[0] == 20
    assert any("Missing" in note and "2024-03-13" in note for note in result.notes)


def test_absent_days_that_the_exchange_does_not_explain_are_noted():
    days = trading_days("NYSE", "2022-01-01", "2023-12-31").drop(pd.Timestamp("2022-03-09"))
    assert any("NYSE holidays and 1 other day" in note for note in assert_continues(days, 10))


def test_a_long_outage_is_missing_data_not_a_holiday():
    data = line(trading_days("NYSE", "2022-01-01", "2023-12-31"))
    result = tsf.forecast(data.drop(data["2022-08"].index), 1, model="drift", calendar="NYSE")
    assert result.to_frame().forecast[0] == pytest.approx(len(data))


@pytest.mark.parametrize("open_days", [(0, 1, 2, 3, 4, 5), (6, 0, 1, 2, 3), (0, 2, 4), (5, 6)])
def test_other_working_weeks(open_days):
    days = pd.date_range("2024-01-08", periods=120)
    assert_continues(days[days.day_of_week.isin(open_days)], 10)


def test_the_step_after_the_close_is_the_next_open():
    times = session_times(pd.bdate_range("2024-03-04", "2024-03-18"), "09:00", "17:00", "min")
    assert_continues(times, 481)


@pytest.mark.parametrize("saved_in", ["America/New_York", "UTC", None])
@pytest.mark.parametrize(("opens", "closes", "freq"), [("09:30", "15:30", "h"), ("09:30", "15:55", "5min")])
def test_sessions_keep_local_hours_over_clock_changes(opens, closes, freq, saved_in):
    times = session_times(trading_days("NYSE", "2023-09-01", "2024-04-02"), opens, closes, freq)
    if saved_in:
        times = times.tz_localize("America/New_York").tz_convert(saved_in)
    assert_continues(times, len(times) // 7)


def test_a_lunch_break_and_a_short_saturday_are_closed():
    days = pd.date_range("2024-01-08", periods=70)
    times = session_times(days[days.day_of_week < 6], "09:00", "17:00", "h")
    assert_continues(times[(times.hour != 13) & ((times.day_of_week < 5) | (times.hour < 12))], 50)


@pytest.mark.parametrize("weeks", [5, 20])
@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_markets_that_trade_round_the_clock_on_weekdays(zone, weeks):
    hours = pd.date_range("2024-02-05", periods=168 * weeks, freq="h", tz=zone)
    assert_continues(hours[hours.day_of_week < 5], 130)
    from_sunday_evening = (hours.tz_localize(None) + pd.Timedelta(hours=7)).day_of_week < 5
    assert_continues(hours[from_sunday_evening], 130)


@pytest.mark.parametrize("freq", ["D", "B"])
def test_holidays_with_observations_stay_on_the_axis_as_a_feature(freq):
    times = pd.date_range("2021-01-01", "2023-12-29", freq=freq)
    calendar = holidays.US()
    data = pd.Series([100.0 - 40 * (day in calendar) for day in times], times)
    model = tsf.Regression(lags=1, normalize=False)
    frame = tsf.forecast(data[:-8], 8, model=model, calendar="US", levels=()).to_frame()
    assert frame.time.tolist() == times[-8:].tolist()
    np.testing.assert_allclose(frame.forecast, data[-8:], atol=1e-6)


def test_holidays_not_yet_seen_are_worked_if_all_others_were():
    assert_continues(pd.bdate_range("2023-06-01", "2023-12-29"), 30, calendar="US")


@pytest.mark.parametrize("freq", ["D", "B"])
def test_holidays_with_no_observations_leave_the_axis(freq):
    calendar = holidays.country_holidays("DE", subdiv="BY")
    days = pd.date_range("2022-01-01", "2024-01-10", freq=freq)
    assert_continues(days[[day not in calendar for day in days]], 20, calendar="DE-BY")


@pytest.mark.parametrize("calendar", ["Atlantis", "US-ZZ", 5])
@pytest.mark.parametrize("freq", ["D", "B", "MS"])
def test_an_unknown_calendar_is_refused(freq, calendar):
    with pytest.raises(ValueError, match="calendar="):
        tsf.forecast(line(pd.date_range("2024", periods=30, freq=freq)), 1, model="naive", calendar=calendar)


def test_covariates_of_closed_days_are_not_used():
    days = pd.date_range("2024-01-08", periods=66)
    data = pd.DataFrame({"day": days, "x": np.random.default_rng(0).normal(size=66)})
    truth = (3 * data.x).where(days.day_of_week < 5)
    data["y"] = truth[:60]
    model = tsf.Regression(lags=1, normalize=False)
    frame = tsf.forecast(data[::-1], 3, model=model, target="y", known="x", levels=()).to_frame()
    np.testing.assert_allclose(frame.forecast, truth[60:].dropna()[:3])


def test_a_mistyped_year_in_future_rows_is_reported_as_missing_times():
    data = pd.DataFrame({"t": session_times(pd.bdate_range("2024-03-04", periods=3), "09:00", "17:00", "s")})
    future = pd.DataFrame({"t": [pd.Timestamp("2224-03-07 09:00")], "x": 1.0})
    with pytest.raises(tsf.DataError, match="2024-03-07 09:00"):
        tsf.forecast(data.assign(x=1.0, y=2.0), 1, model="naive", known="x", future=future)
