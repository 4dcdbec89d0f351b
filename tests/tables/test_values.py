"""Awkward values, through the public calls."""

import numpy as np
import pandas as pd
import pytest
from samples import daily

import tsforecast as tsf

MODELS = ["naive", "seasonal_naive", "drift", "mean", "sma", "ema", "linear", "tree"]


@pytest.mark.parametrize("model", MODELS)
def test_forecasts_start_after_the_last_value(model):
    data = daily(10 + np.sin(np.arange(60.0)))
    data.iloc[[0, 1, 20, 21, 58, 59]] = np.nan
    result = tsf.forecast(data, 3, model=model)
    frame = result.to_frame()
    assert frame.time[0] == data.index[58]
    assert np.isfinite(frame.drop(columns="time")).all(axis=None)
    assert any("Empty rows follow" in note for note in result.notes)


def test_a_gap_is_filled_only_from_the_past():
    data = daily([1, 2, np.nan, np.nan, 100, 100])
    frame = tsf.backtest(data, 1, models="naive", origins=[data.index[3]]).to_frame()
    assert frame.forecast.tolist() == [2]


@pytest.mark.parametrize("bad", [np.inf, -np.inf, "oops", "1,5"])
def test_a_value_that_is_no_number_is_named(bad):
    data = daily([1.0, 2.0, 3.0, bad, 5.0])
    with pytest.raises(tsf.DataError, match=r"row 3 \(time 2024-01-04"):
        tsf.forecast(data, 1)
    with pytest.raises(tsf.DataError, match=r"row 3 \(time 2024-01-04, series 'b'"):
        tsf.forecast(pd.DataFrame({"a": 1.0, "b": data}), 1, target=["a", "b"])


@pytest.mark.parametrize("model", MODELS)
def test_a_constant_is_fitted_exactly(model):
    result = tsf.forecast(daily([7] * 100), 5, model=model)
    np.testing.assert_allclose(result.to_frame().forecast, 7, rtol=1e-14)
    np.testing.assert_allclose(result.model.fitted()[["fitted", "residual"]], [[7, 0]] * 99, atol=1e-13)


@pytest.mark.parametrize("length", [1, 2, 3])
@pytest.mark.parametrize("model", ["seasonal_naive", "linear"])
def test_one_short_series_among_many_falls_back_alone(model, length):
    days, rng = pd.date_range("2024-01-01", periods=21), np.random.default_rng(0)
    wide = pd.DataFrame(rng.uniform(10, 20, (21, 2000)), days)
    short = pd.Series(5.0, days[-length:])
    result = tsf.forecast(pd.concat([wide, short.rename(9999)], axis=1), 2, model=model, levels=())
    alone = tsf.forecast(wide, 2, model=model, levels=()).to_frame().forecast
    np.testing.assert_allclose(result.to_frame().forecast, [*alone, 5, 5])
    assert any("9999" in note and "fallback" in note for note in result.notes)


@pytest.mark.parametrize("level", [6_800_000_001, 16_777_217])
def test_large_values_come_back_exactly(level):
    frame = tsf.forecast(daily(level + np.arange(28) % 7), 7, model="tree").to_frame()
    assert frame.forecast.tolist() == list(range(level, level + 7))


@pytest.mark.parametrize("model", ["drift", "linear"])
def test_only_a_series_that_was_never_negative_is_floored(model):
    sales = daily(np.linspace(60, 1, 60))
    result = tsf.forecast(pd.DataFrame({"sales": sales, "profit": sales - 2}), 10, model=model)
    lowest = result.to_frame().groupby("series")[["forecast", "lower_95"]].min()
    assert (lowest.loc["sales"] == 0).all()
    assert (lowest.loc["profit"] < -5).all()
    assert any("floor" in note for note in result.notes)


def test_a_series_with_no_values_is_left_out_with_a_note():
    result = tsf.forecast(pd.DataFrame({"a": daily([1.0, 2.0]), "b": np.nan}), 1, model="naive")
    assert result.to_frame().series.tolist() == ["a"]
    assert [note.series for note in result.notes if note.code == "empty_series"] == [["b"]]


@pytest.mark.parametrize("dtype", [bool, "boolean", "bool[pyarrow]", object])
def test_a_true_or_false_target_is_a_class(dtype):
    days = pd.date_range("2024-01-01", periods=70)
    table = pd.DataFrame({"day": days, "open": pd.Series(days.day_of_week < 5).astype(dtype)})
    result = tsf.forecast(table, 7, model="tree").to_frame()
    labelled = table.assign(open=table["open"].astype(str))
    expected = tsf.forecast(labelled, 7, model="tree").to_frame()
    assert result["forecast"].tolist() == [True] * 5 + [False] * 2
    pd.testing.assert_frame_equal(result.drop(columns="forecast"), expected.drop(columns="forecast"))


@pytest.mark.parametrize("nothing", [np.nan, None, ""])
def test_an_empty_column_is_no_candidate_for_the_target(nothing):
    table = pd.DataFrame({"day": pd.date_range("2024", periods=9), "footnote": nothing, "sales": np.arange(9.0)})
    assert tsf.forecast(table, 1, model="naive").to_frame()["forecast"].tolist() == [8]
