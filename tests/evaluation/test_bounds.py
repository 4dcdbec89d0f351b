"""Floors, ceilings and meters that never fall."""

import numpy as np
import pandas as pd
import pytest
from samples import daily

import tsforecast as tsf


def highest(values, **options):
    return tsf.forecast(daily(values), 30, model="drift", **options).to_frame().upper_95.max()


@pytest.mark.parametrize("ceiling", [1, 100])
def test_a_history_that_presses_against_a_round_limit_keeps_under_it(ceiling):
    share = ceiling * np.minimum(0.9 + 0.08 * np.random.default_rng(0).normal(size=200), 1)
    assert highest(share) == ceiling
    assert highest(share, ceiling=None) > ceiling
    notes = tsf.forecast(daily(share), 30, model="drift").notes
    assert [note.figures["ceiling"] for note in notes if note.code == "ceiling_inferred"] == [ceiling]


@pytest.mark.parametrize(
    "values",
    [
        np.arange(1.0, 101),
        np.linspace(90, 99.9, 300),
        np.append(80 + 5 * np.random.default_rng(1).normal(size=200), 97),
    ],
    ids=["a line to 100", "a slow climb", "noise below it"],
)
def test_a_history_that_only_happens_to_stay_under_100_may_pass_it(values):
    assert highest(values) > 100


def test_each_series_has_its_own_ceiling_and_a_given_one_holds_for_all():
    humidity = np.minimum(92 + 8 * np.random.default_rng(2).normal(size=200), 100)
    data = pd.DataFrame({"humidity": humidity, "pressure": 10 * humidity}, pd.date_range("2024", periods=200))
    inferred, given = (tsf.forecast(data, 9, model="naive", ceiling=one).to_frame() for one in ("auto", 95))
    assert inferred.groupby("series").upper_95.max().gt(100).tolist() == [False, True]
    assert given.upper_95.max() == given.forecast.max() == 95


def test_a_later_value_does_not_set_an_earlier_origins_ceiling():
    share = np.minimum(92 + 8 * np.random.default_rng(3).normal(size=200), 100)
    options = {"models": ["naive"], "origins": [pd.Timestamp("2024-05-01")]}
    within, beyond = (tsf.backtest(daily([*share, last]), 5, **options).to_frame() for last in (100, 150))
    pd.testing.assert_frame_equal(within, beyond)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ceiling": "high"}, "ceiling= must be"),
        ({"floor": 5, "ceiling": 5}, "above floor"),
        ({"point": "mode"}, "point="),
    ],
)
def test_a_wrong_bound_or_point_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        tsf.forecast([1, 2, 3], 1, **options)


@pytest.mark.parametrize("verb", [tsf.forecast, tsf.backtest])
def test_many_quantiles_count_towards_the_size_limit(verb):
    table = pd.DataFrame(np.ones((30, 2_000)), pd.date_range("2024", periods=30))
    options = {"horizon": 9_000} if verb is tsf.forecast else {"horizon": 10, "origins": 20, "step": 1}
    with pytest.raises(ValueError, match=r"past the limit of .* columns"):
        verb(table, quantiles=np.arange(1, 1_000) / 1_000, **options)


def test_counts_whose_peaks_come_near_100_by_chance_get_no_ceiling():
    days = pd.date_range("2024", periods=365)
    rates = np.linspace(45, 70, 300) * np.where(days.day_of_week == 5, 1.4, 1)[:, None]
    counts = pd.DataFrame(np.random.default_rng(4).poisson(rates), days)
    notes = tsf.forecast(counts, 7, model="seasonal_naive").notes
    assert [note.series for note in notes if note.code == "ceiling_inferred"] == []
