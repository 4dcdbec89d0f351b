"""Components continues planted parts, and follows newer history."""

import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from samples import daily

import tsforecast as tsf


class TestComponents(Conformance):
    model = tsf.Components()


def forecast(data, horizon):
    return tsf.forecast(data, horizon, model="components", levels=())


@pytest.mark.parametrize(
    ("freq", "period", "cycle", "size"),
    [("MS", 12, 55, 300), ("QS", 4, 22, 120), ("D", 7, 50, 500), ("D", 7, 110, 1200)],
)
def test_a_planted_trend_cycle_and_season_all_continue(freq, period, cycle, size):
    t = np.arange(size + cycle)
    truth = 100 + 60 * t / size + 6 * np.sin(2 * np.pi * t / cycle + 1) + 8 * np.cos(2 * np.pi * t / period)
    y = pd.Series(truth[:size], pd.date_range("1990", periods=size, freq=freq))
    result = forecast(y + np.random.default_rng(0).normal(0, 0.7, size), cycle)
    assert np.abs(result.to_frame()["forecast"] - truth[size:]).mean() < 1
    assert result.summary()["cycle_period"].item() == pytest.approx(cycle, rel=0.02)


def test_a_line_continues():
    np.testing.assert_allclose(forecast(np.arange(1.0, 101), 3).to_frame()["forecast"], [101, 102, 103])


def test_random_walks_seldom_get_a_regular_cycle():
    walks = np.random.default_rng(0).normal(size=(300, 200)).cumsum(axis=1)
    data = pd.DataFrame({"unique_id": np.repeat(range(300), 200), "ds": np.tile(range(200), 300), "y": walks.ravel()})
    assert (forecast(data, 5).summary()["cycle_amplitude"] > 0).mean() < 0.02


def test_a_frozen_fit_follows_a_newer_level():
    t = np.arange(260)
    y = daily(50 + 5 * (t % 7 == 2) + np.random.default_rng(0).normal(0, 0.3, 260).cumsum() + 40 * (t >= 230))
    later = tsf.Components().fit(y[:200], 7, levels=()).predict(data=y[:253]).to_frame()
    np.testing.assert_allclose(later["forecast"], y[253:], atol=3)
