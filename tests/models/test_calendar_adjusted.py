"""Each kind of calendar effect, around the plain mean, so that only the adjustment can have found it."""

import holidays
import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from dateutil.easter import easter

import tsforecast as tsf


def noisy(true, size=0.02, seed=0):
    return true * (1 + size * np.random.default_rng(seed).normal(size=len(true)))


def ahead(data, horizon, model="mean", **options):
    return tsf.forecast(data, horizon, model=tsf.CalendarAdjusted(model), levels=(), **options)


def worst_error(true, horizon, size=0.02, **options):
    """The largest miss, as a share of the usual level."""
    forecast = ahead(noisy(true, size)[:-horizon], horizon, **options).to_frame().forecast.to_numpy()
    return np.abs(forecast - true[-horizon:].to_numpy()).max() / true.abs().median()


def around(times, dates, offsets):
    return times.normalize().isin([pd.Timestamp(date) + pd.Timedelta(days=k) for date in dates for k in offsets])


def stacked(series):
    return pd.concat(pd.DataFrame({"id": name, "time": s.index, "y": s.to_numpy()}) for name, s in series.items())


@pytest.mark.parametrize(("freq", "steps"), [("D", 45), ("6h", 180)])
def test_each_holiday_and_the_days_around_it_have_their_own_effects(freq, steps):
    times = pd.date_range("2018-01-01", "2024-01-01", freq=freq, inclusive="left")
    calendar = holidays.US(years=range(2018, 2024), observed=False)
    thanksgiving, christmas = calendar.get_named("Thanksgiving"), calendar.get_named("Christmas")
    effects = {-0.8: (thanksgiving, [0]), 1.5: (thanksgiving, [1]), -0.5: (christmas, [0]), 0.4: (christmas, [-2, -1])}
    true = pd.Series(100 * (1 + sum(size * around(times, *when) for size, when in effects.items())), times)
    assert worst_error(true, steps, calendar="US") < 0.06


def test_a_moving_festival_of_a_series_that_crosses_zero():
    times = pd.date_range("2017-01-01", "2022-04-30")
    true = pd.Series(-1.0 + 30 * around(times, map(easter, range(2017, 2023)), range(-3, 2)), times)
    data = true + np.random.default_rng(0).normal(size=len(true))
    np.testing.assert_allclose(ahead(data[:-30], 30, calendar="DE").to_frame().forecast, true[-30:], atol=2)


@pytest.mark.parametrize(("freq", "steps"), [("W-SUN", 20), ("W-MON", 20), ("MS", 5), ("ME", 5), ("QE", 2)])
@pytest.mark.parametrize("calendar", ["US", "GB"])
def test_easter_moves_between_weeks_months_and_quarters(freq, steps, calendar):
    days = pd.date_range("2011-01-03", "2024-06-30")
    daily = pd.Series(100.0 + 300 * around(days, map(easter, range(2011, 2025)), range(-6, -2)), days)
    true = daily.resample(freq, **({"closed": "left", "label": "left"} if freq == "W-MON" else {})).mean()
    with_calendar, without = (worst_error(true, steps, 0.005, calendar=code) for code in (calendar, None))
    assert with_calendar < 0.3 * without or worst_error(true, steps, 0.005, calendar=calendar, model="ets") < 0.03


def test_noisy_months_get_no_effect_beyond_what_days_can_do():
    """Working days vary by a tenth from their usual number, so nothing near 25% can be their doing."""
    months, rng = pd.date_range("2017-01-01", periods=42, freq="MS"), np.random.default_rng(0)
    season = 20 + 12 * np.sin(2 * np.pi * months.month.to_numpy() / 12)
    sales = pd.DataFrame(season[:, None] * rng.gamma(3, 1 / 3, (42, 200)), months)
    forecasts = ahead(sales, 12, period=12).to_frame().forecast.to_numpy().reshape(200, 12)
    assert np.abs(forecasts / forecasts.mean(axis=1, keepdims=True) - 1).max() < 0.25


def test_the_first_working_day_and_the_last_day_of_the_month():
    times = pd.date_range("2021-01-01", "2024-06-10")
    first_working = times.isin(pd.date_range("2021", "2025", freq="BMS"))
    assert worst_error(pd.Series(100.0 + 80 * first_working + 40 * times.is_month_end, times), 75) < 0.05


@pytest.mark.parametrize("weekmask", ["1111100", "1111111"])
def test_the_days_and_working_days_of_a_month(weekmask):
    months = pd.date_range("2015-01-01", "2025-01-01", freq="MS")
    days = np.busday_count(months[:-1].to_numpy("M8[D]"), months[1:].to_numpy("M8[D]"), weekmask)
    assert worst_error(pd.Series(50.0 * days, months[:-1]), 12, 0.001, model="seasonal_naive") < 0.008


@pytest.mark.parametrize(("freq", "steps"), [("D", 800), ("W", 200), ("MS", 96), ("h", 3000)])
def test_noise_is_seldom_adjusted(freq, steps):
    times, random = pd.date_range("2020", periods=steps, freq=freq), np.random.default_rng(0)
    draws = [random.normal(100, 5, steps), random.poisson(0.15, steps), 100 + random.standard_t(3, steps)]
    draws += [500 + random.normal(size=steps).cumsum(), random.lognormal(0, 1, steps)]
    data = stacked({i: pd.Series(values, times) for i, values in enumerate(draws)})
    adjusted = ahead(data, 31, id="id").to_frame().forecast.to_numpy().reshape(5, 31)
    assert np.mean(np.abs(adjusted / data.groupby("id").y.mean().to_numpy()[:, None] - 1) > 0.02) < 0.02


def test_a_noisy_series_takes_the_effect_that_its_siblings_show():
    times = pd.date_range("2023-01-01", "2024-02-05")
    true = pd.Series(100.0 + 15 * times.is_month_start, times)
    data = stacked({i: noisy(true, 0.3, i)[:-10] for i in range(100)})
    together = ahead(data, 10, id="id").to_frame().groupby("time").forecast.mean()
    np.testing.assert_allclose(together, true[-10:], atol=2.5)


def test_a_flag_that_always_came_with_zero_gives_zero():
    times, random = pd.date_range("2024", periods=207), np.random.default_rng(0)
    shut = (random.random(207) < 0.05) | np.isin(np.arange(207), [0, 199, 203])
    sales = pd.DataFrame({"id": "old", "time": times, "shut": shut, "y": np.where(shut, 0, noisy(np.full(207, 50.0)))})
    never_shut_yet = sales.assign(id="new", shut=shut & (times > times[199]), y=20.0)
    online = sales.assign(id="online", y=30.0)
    data = pd.concat([sales, never_shut_yet, online])
    model, history = tsf.CalendarAdjusted("mean"), data[data.time <= times[199]]
    result = tsf.forecast(history, 7, model=model, id="id", target="y", known="shut", future=data)
    frame = result.to_frame().set_index("id")
    np.testing.assert_allclose(frame.forecast["old"], 50 * ~shut[200:], rtol=0.02)
    np.testing.assert_allclose(frame.forecast["new"], 20 * ~shut[200:])
    np.testing.assert_allclose(frame.forecast["online"], 30)
    assert (frame.upper_95[frame.forecast == 0] == 0).all()
    assert [one.series for one in result.notes if one.code == "closed"] == [["new", "old"]]


@pytest.mark.parametrize(
    ("freq", "period", "age"), [("MS", 12, 3), ("MS", 12, 15), ("W", 52.18, 20), ("D", 365.25, 90)]
)
def test_a_young_series_borrows_the_season_of_its_own_kind(freq, period, age):
    horizon = int(period / 2)
    times = pd.date_range("2019", periods=int(4 * period), freq=freq)
    wave = pd.Series(np.sin(2 * np.pi * np.arange(len(times)) / period), times)
    true = {i: (10 + i) * (1 + 0.4 * wave * (-1) ** i) for i in range(22)}
    data = stacked({i: noisy(s, seed=i)[-horizon - age if i < 2 else 0 : -horizon] for i, s in true.items()})
    result = ahead(data.assign(kind=np.where(data.id % 2, "ski", "swim")), horizon, id="id", target="y", static="kind")
    for i in range(2):
        np.testing.assert_allclose(result.to_frame().query(f"id == {i}").forecast, true[i][-horizon:], rtol=0.15)
    assert [one.series for one in result.notes if one.code == "season_borrowed"] == [[0, 1]]


def test_a_young_series_with_no_season_keeps_none():
    times = pd.date_range("2019", periods=48, freq="MS")
    season = pd.Series(100 + 40 * np.sin(np.arange(48) * np.pi / 6), times)
    data = stacked({i: noisy(season, seed=i) for i in range(5)} | {5: noisy(season * 0 + 70)[-14:]})
    np.testing.assert_allclose(ahead(data, 12, id="id").to_frame().query("id == 5").forecast, 70, rtol=0.03)


class TestBothAdjustments(Conformance):
    model = tsf.CalendarAdjusted(tsf.CovariateAdjusted("drift"))


@pytest.mark.parametrize("refit", ["once", "always"])
def test_a_fold_with_every_kind_of_effect_equals_a_forecast_from_the_data_up_to_it(refit):
    times, random = pd.date_range("2023-03-01", "2024-01-10"), np.random.default_rng(0)
    fairs, is_open = times[::37], random.random(len(times)) > 0.1
    true = 100 * is_open * (1 + times.isin(fairs) - 0.5 * around(times, holidays.US(years=2023), [0]))
    table = pd.DataFrame({"time": times, "open": is_open, "price": random.normal(size=len(times))})
    data = pd.concat(
        table.assign(id=i, y=noisy(true, seed=i) * (1 + table.price / 10))[age:] for i, age in enumerate([0, 3, 296])
    )
    model = tsf.CalendarAdjusted(tsf.CovariateAdjusted("mean"))
    options = {
        "id": "id",
        "target": "y",
        "known": ["open", "price"],
        "calendar": "US",
        "events": {"fair": (fairs, 1, 1)},
    }
    origins = [times[-14], times[-9]]
    folds = tsf.backtest(
        data, 2, models={"it": model}, baseline="naive", origins=origins, refit=refit, **options
    ).to_frame()
    fitted = model.fit(data[data.time <= origins[refit == "always"]], 2, **options)
    expected = fitted.predict(data=data[data.time <= origins[1]], future=data).to_frame()
    fold = folds[(folds.model == "it") & (folds.origin == origins[1])]
    np.testing.assert_allclose(fold[expected.columns[2:]], expected.iloc[:, 2:], rtol=1e-5)
