"""The best model for each series, and whether choosing it pays."""

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf


def backtest(values, **options):
    table = pd.DataFrame(values.T)
    return tsf.backtest(table, 1, target=list(table), models=["naive", "mean"], baseline="naive", levels=80, **options)


def test_choosing_wins_where_series_differ_and_the_forecast_follows_it():
    noise = np.random.default_rng(0).normal(size=(20, 200))
    values = np.vstack([noise[:10].cumsum(axis=1), noise[10:]])
    selection = backtest(values, origins=60).best_by_series()
    assert selection.to_frame().model.tolist() == ["naive"] * 10 + ["mean"] * 10
    assert selection.verdict().endswith("Choose by series.")
    expected = np.append(values[:10, -1], values[10:].mean(axis=1))
    np.testing.assert_allclose(selection.forecast().to_frame().forecast, expected)


def test_the_gain_is_judged_on_origins_that_the_choice_had_not_seen():
    values = np.random.default_rng(1).normal(size=(40, 60))
    result = backtest(values, origins=8)
    frame = result.to_frame()
    scale = [np.abs(np.diff(values[row.series, : row.origin + 1])).mean() for row in frame.itertuples()]
    losses = frame.assign(loss=(frame.actual - frame.forecast).abs() / scale).pivot(
        index=["origin", "series"], columns="model", values="loss"
    )
    by_series = overall = 0
    for origin in frame.origin.unique()[1:]:
        known, now = losses.loc[: origin - 1].groupby("series").sum(), losses.loc[origin]
        by_series += sum(now.loc[series, label] for series, label in known.idxmin(axis=1).items())
        overall += now[known.sum().idxmin()].sum()
    selection = result.best_by_series()
    assert selection.significance()["skill"] == pytest.approx(1 - by_series / overall)
    assert selection.verdict().endswith("Use mean for all.")
