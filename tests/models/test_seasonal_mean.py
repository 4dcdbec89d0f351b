import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from samples import daily

import tsforecast as tsf


class TestSeasonalMean(Conformance):
    model = tsf.SeasonalMean()


def ahead(series, horizon, model="seasonal_mean"):
    table = tsf.forecast(series.rename("y").rename_axis("time"), horizon, model=model, levels=()).to_frame()
    return table.set_index("time")


@pytest.mark.parametrize(
    ("times", "place"),
    [
        (pd.date_range("2023-01-04", periods=60), lambda times: times.day_of_week),
        (pd.bdate_range("2023-01-04", periods=60), lambda times: times.day_of_week),
        (pd.date_range("2015-03", periods=60, freq="MS"), lambda times: times.month),
        (pd.date_range("2024-03-25", periods=200, freq="h", tz="Europe/Paris"), lambda times: times.hour),
        (pd.date_range("2024-01-03", periods=504, freq="h"), lambda times: times.hour + 24 * times.day_of_week),
    ],
    ids=["days", "working days", "months", "hours over a clock change", "hours of the week"],
)
def test_a_strong_season_gives_the_mean_at_each_place(times, place):
    random = np.random.default_rng(0)
    series = pd.Series(random.normal(0, 100, 168)[place(times)] + random.normal(0, 0.3, len(times)), times)
    forecast = ahead(series, 12)["forecast"]
    np.testing.assert_allclose(forecast, series.groupby(place(times)).mean()[place(forecast.index)], atol=0.1)


def test_a_noisy_year_is_smoothed_and_added_to_the_week():
    days = np.arange(4 * 365)
    true = daily(20 + 10 * np.sin(2 * np.pi * days / 365.25) + 3 * (days % 7 == 0))
    history = true[:-365] + np.random.default_rng(0).normal(0, 3, 3 * 365)
    history.iloc[100:110] = np.nan
    # Each date's plain average over three years would miss by 1.4.
    assert (ahead(history, 365)["forecast"] - true[-365:]).abs().mean() < 0.8


def test_each_origin_averages_only_its_own_history():
    series = daily(np.random.default_rng(0).normal(size=90) + np.arange(90) % 7)
    for history in (None, 30):
        options = {"models": "seasonal_mean", "baseline": "seasonal_mean", "levels": (), "history": history}
        for origin, fold in tsf.backtest(series, 3, origins=3, **options).to_frame().groupby("origin"):
            np.testing.assert_allclose(fold["forecast"], ahead(series[:origin][-(history or 0) :], 3)["forecast"])


def test_classes_get_their_shares_at_each_place():
    times = pd.date_range("2020-01-06", periods=1400)
    is_shut = np.random.default_rng(0).random(1400) < np.where(times.day_of_week == 6, 0.9, 0.2)
    forecast = ahead(pd.Series(np.where(is_shut, "shut", "open"), times), 7, tsf.SeasonalMean(7))
    np.testing.assert_allclose(forecast["p_shut"], [0.2] * 6 + [0.9], atol=0.07)
