"""In a backtest, rows after an origin change neither the calendar nor the zeros that it sees."""

import holidays
import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf

DAYS = pd.date_range("2022-01-03", periods=500)
ORIGIN = pd.Timestamp("2022-10-28")  # a Friday
VALUES = pd.Series(100 + 10 * DAYS.day_of_week + np.random.default_rng(0).normal(size=500), DAYS)
COUNTS = pd.Series(np.random.default_rng(0).poisson(1.5, 500), DAYS)
IS_LATER, IS_WEEKDAY = pd.Timestamp(ORIGIN) < DAYS, DAYS.day_of_week < 5
IS_HOLIDAY = DAYS.isin(pd.to_datetime(list(holidays.financial_holidays("NYSE", years=[2022, 2023]))))

HISTORIES = {
    "weekends open": VALUES[IS_WEEKDAY | IS_LATER],
    "weekends close": VALUES[IS_WEEKDAY | ~IS_LATER],
    "holidays open": VALUES[IS_WEEKDAY & (~IS_HOLIDAY | IS_LATER)],
    "a hole before holidays begin": VALUES[IS_WEEKDAY & ~(IS_HOLIDAY & IS_LATER) & (DAYS != "2022-10-26")],
    "zeros are written later": COUNTS[(COUNTS > 0) | IS_LATER | (DAYS == ORIGIN)].mask(lambda y: y.index == ORIGIN, 1),
    "zeros are dropped later": (COUNTS + ~IS_LATER)[lambda y: y > 0].drop(DAYS[[290, 295]]),
}


def backtest(data, **options):
    return tsf.backtest(data, 5, models=["linear", "mean"], baseline="mean", origins=[ORIGIN], levels=(), **options)


@pytest.mark.parametrize("name", HISTORIES)
def test_an_origin_forecasts_as_if_the_data_ended_there(name):
    data = HISTORIES[name]
    made = backtest(data).to_frame()
    for model, found in made.groupby("model"):
        expected = tsf.forecast(data[:ORIGIN], 5, model=model, levels=()).to_frame().set_index("time").forecast
        assert len(found) >= 3
        np.testing.assert_allclose(found.forecast, expected[found.time])


def test_rows_at_times_that_were_closed_are_named_and_return_in_the_real_forecast():
    data = HISTORIES["weekends open"]
    result = backtest(data)
    (note,) = (note for note in result.notes if note.code == "later_open_times")
    assert note.figures == {"rows": int((IS_LATER & ~IS_WEEKDAY).sum()), "first": "2022-10-29"}
    assert result.forecast("mean").to_frame().time.tolist() == pd.date_range(DAYS[-1], periods=6)[1:].tolist()


def test_default_origins_see_no_later_change_either():
    opens = DAYS[470]
    made = [VALUES[IS_WEEKDAY | (opens < DAYS)], VALUES[IS_WEEKDAY]]
    a, b = (tsf.backtest(data, 5, models="linear", baseline="naive", levels=()).to_frame() for data in made)
    pd.testing.assert_frame_equal(a, b)


def test_partitions_take_the_calendar_of_the_first_origin():
    dd = pytest.importorskip("dask.dataframe")
    one = HISTORIES["weekends open"].rename("y").rename_axis("time").reset_index()
    data = pd.concat([one.assign(shop=shop, y=one.y * shop) for shop in (1, 2, 3)], ignore_index=True)
    found = backtest(dd.from_pandas(data, 3), id="shop").to_frame().compute()
    expected = backtest(data, id="shop").to_frame()
    assert set(found.time.dt.day_of_week) == {0, 1, 2, 3, 4}
    np.testing.assert_allclose(np.sort(found.forecast), np.sort(expected.forecast))
