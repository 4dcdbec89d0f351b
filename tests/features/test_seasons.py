import numpy as np
import pandas as pd
import pytest

from tsforecast.data.tables.dataset import load
from tsforecast.features.seasons import confirmed_periods


def periods_of(values, freq=None):
    data = pd.Series(values, pd.date_range("2010-01-04", periods=len(values), freq=freq) if freq else None)
    return confirmed_periods(load(data, {}).panel)


@pytest.mark.parametrize(
    ("freq", "length", "planted"),
    [
        ("h", 2000, (24, 168)),
        ("h", 2000, (24,)),
        ("D", 1500, (7, 365.25)),
        ("D", 1500, (365.25,)),
        ("D", 100, (7,)),
        ("W", 260, (52.18,)),
        ("MS", 72, (12,)),
        (None, 200, (11,)),
    ],
)
def test_planted_seasons_are_found_and_no_others(freq, length, planted):
    t = np.arange(length)
    values = sum(3 * np.sin(2 * np.pi * t / period) for period in planted) + 0.01 * t
    assert periods_of(values + np.random.default_rng(0).normal(0, 0.5, length), freq) == planted


def test_a_week_that_differs_only_in_the_shape_of_its_days_is_found():
    t = np.arange(24 * 7 * 10)
    values = np.sin(2 * np.pi * t / 24) * np.where(t // 24 % 7 < 5, 5, 2)
    assert periods_of(values + np.random.default_rng(0).normal(0, 0.5, len(t)), "h") == (24, 168)


@pytest.mark.parametrize("freq", ["D", "MS", None])
def test_noise_and_random_walks_rarely_show_a_season(freq):
    steps = np.random.default_rng(1).normal(size=(50, 800))
    assert sum(bool(periods_of(values, freq)) for values in [*steps, *steps.cumsum(axis=1)]) <= 3
