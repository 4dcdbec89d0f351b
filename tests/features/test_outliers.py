"""Outliers are named when they are there, and only then."""

import numpy as np
import pandas as pd
import pytest
from samples import monthly_panel, weather

from tsforecast.data.tables.dataset import load
from tsforecast.features.outliers import Detector, note_outliers
from tsforecast.support.notes import gathering

SERIES, SIZE = 50, 800
T = np.arange(SIZE)
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(SERIES, SIZE))
ORDINARY = {
    "noise": NOISE,
    "steep trend": 5 * T + NOISE,
    "strong season": 100 + 50 * np.sin(2 * np.pi * T / 7) + NOISE,
    "weekly peak": 100 + 80 * (T % 7 == 3) + NOISE,
    "yearly peak": 100 + 80 * (T % 365 == 50) + NOISE,
    "level shift": NOISE + 30 * (RNG.integers(2, SIZE - 3, (SERIES, 1)) < T),
    "intermittent": RNG.poisson(0.2, NOISE.shape) * RNG.integers(1, 30, NOISE.shape),
    "rain": RNG.gamma(0.5, 5, NOISE.shape).round(1),
    "rounded": (20 + 0.2 * NOISE).round(),
}


def notes(data, **options):
    panel = load(data, options).panel
    before = panel.values.copy()
    with gathering() as found:
        note_outliers(panel)
    np.testing.assert_array_equal(panel.values, before)
    return found


def table(values):
    days = np.tile(pd.date_range("2020", periods=SIZE), len(values))
    return pd.DataFrame({"unique_id": np.repeat(range(len(values)), SIZE), "ds": days, "y": values.ravel()})


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_series_raise_no_alarm(kind):
    assert notes(table(ORDINARY[kind])) == []


@pytest.mark.parametrize("target", ["precipitation", "temp_max", "weather"])
def test_real_weather_raises_no_alarm(target):
    assert notes(weather(), target=target) == []


@pytest.mark.parametrize("kind", ["noise", "steep trend", "strong season", "weekly peak", "level shift", "rounded"])
@pytest.mark.parametrize("places", [[0], [300], [300, 301], [SIZE - 1]])
def test_planted_outliers_are_found_and_nothing_else(kind, places):
    values = ORDINARY[kind][:1].copy()
    values[0, places] += 45
    assert notes(table(values))[0].startswith(f"Found {len(places)} likely outlier")


def test_the_note_names_the_series_time_value_and_remedy():
    data = monthly_panel()
    data.loc[(data.unique_id == "s1") & (data.ds == "2021-03-01"), "y"] = 99_999
    assert notes(data) == [
        "Found 1 likely outlier: 99999 at 2021-03-01 in series 's1'. "
        "The data is left as it is; to replace them, use Transformed(model, 'outliers')."
    ]


@pytest.mark.parametrize("kind", ["noise", "steep trend", "strong season", "weekly peak"])
@pytest.mark.parametrize("steps", [1, 3, 8])
def test_a_fresh_jump_is_named_with_its_age(kind, steps):
    values = ORDINARY[kind][:3].copy()
    values[1, -steps:] -= 40
    (found,) = [note for note in notes(table(values)) if note.code == "latest_break"]
    assert found.series == [1]
    assert found.figures["steps"].tolist() == [steps]


def test_a_spike_that_has_passed_is_an_outlier_and_no_break():
    values = NOISE[:1].copy()
    values[0, -3] += 40
    assert [note.code for note in notes(table(values))] == ["outliers"]


def test_values_after_the_fit_are_judged_from_the_past_alone():
    """At the time, the first value of a new level looks just like a typo."""
    panel = load(table(NOISE[:1] + 40 * (T >= 700)), {}).panel
    fitted = panel.until(panel.first_tick[0] + 599)
    assert Detector(fitted).find(panel, after=fitted.origin)[0].tolist() == [700]
    assert not len(Detector(fitted).find(panel)[0])
