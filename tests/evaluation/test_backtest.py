import numpy as np
import pandas as pd
import pytest
from samples import daily, weather

import tsforecast as tsf

Y = np.random.default_rng(0).normal(size=200).cumsum()


@pytest.mark.parametrize(
    ("options", "origins"),
    [({"origins": 3}, [187, 191, 195]), ({"origins": 2, "step": 9, "gap": 2, "history": 30}, [184, 193]),
     ({"origins": [50, 70]}, [50, 70]), ({"holdout": 0.04}, [191, 195])],
)  # fmt: skip
def test_folds_equal_a_plain_loop(options, origins):
    frame = tsf.backtest(Y, 4, models="mean", baseline="mean", levels=(), **options).to_frame()
    assert frame.origin.tolist() == np.repeat(origins, 4).tolist()
    for origin, fold in frame.groupby("origin"):
        np.testing.assert_allclose(fold.forecast, Y[: origin + 1][-options.get("history", 200) :].mean())
        np.testing.assert_array_equal(fold.actual, Y[origin + 1 + options.get("gap", 0) :][:4])


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("strategy", ["recursive", "direct"])
def test_refits_from_running_sums_equal_separate_fits(strategy, normalize):
    model = tsf.Regression("linear", 5, strategy=strategy, normalize=normalize)
    frame = tsf.backtest(Y, 4, models=model, baseline=model, origins=5, refit="always", levels=()).to_frame()
    for origin, fold in frame.groupby("origin"):
        expected = tsf.forecast(Y[: origin + 1], 4, model=model, levels=()).to_frame()
        np.testing.assert_allclose(fold.forecast, expected.forecast, rtol=1e-8)


def test_class_probabilities_are_learnt_only_before_their_origin():
    labels = weather().weather[:200]
    frame = tsf.backtest(labels, 2, models="naive", origins=[80, 190], refit="always", levels=()).to_frame()
    expected = tsf.forecast(labels[:81], 2, model="naive").to_frame()
    today = f"p_{labels[80]}"
    np.testing.assert_allclose(frame[today][:2], expected[today])


def test_undefined_scores_are_noted_and_the_rest_are_kept():
    result = tsf.backtest(pd.DataFrame({"flat": 0.0, "walk": daily(Y)}), 3, models="naive", levels=())
    assert result.scores(by="series").loc["naive"].mase.isna().tolist() == [True, False]
    assert {"mase_undefined", "mape_undefined"} <= {note.code for note in result.notes}


@pytest.mark.parametrize(
    ("refit", "fitted_at"), [(3, [100] * 3 + [130] * 3 + [160]), ("once", [100] * 7), ("always", range(100, 170, 10))]
)
@pytest.mark.parametrize("levels", [(), (80,)])
def test_a_model_is_fitted_only_as_often_as_asked(refit, fitted_at, levels):
    model = tsf.Regression("linear", lags=1, normalize=False)
    origins = range(100, 170, 10)
    result = tsf.backtest(Y, 1, models=model, baseline=model, origins=list(origins), refit=refit, levels=levels)
    lines = [np.polyfit(Y[:tick], Y[1 : tick + 1], 1) for tick in fitted_at]
    expected = [np.polyval(line, Y[origin]) for line, origin in zip(lines, origins, strict=True)]
    np.testing.assert_allclose(result.to_frame().forecast, expected, rtol=1e-6)


def ending_at(ends):
    tables = (pd.DataFrame({"id": number, "time": range(end), "y": Y[:end]}) for number, end in enumerate(ends))
    return pd.concat(tables)


@pytest.mark.parametrize("options", [{}, {"origins": 4}, {"holdout": 0.1}])
@pytest.mark.parametrize(
    ("ends", "last_scored"),
    [([200, 100], 99), ([200, 190] + [100] * 9, 99), ([200] * 4 + [100] * 6, 199), ([200] + [199] * 9, 199)],
    ids=["one of two runs on", "a few run on", "many were discontinued", "one has one more step"],
)
def test_origins_count_back_from_where_the_series_end(ends, last_scored, options):
    result = tsf.backtest(ending_at(ends), 5, id="id", models="naive", baseline="naive", levels=(), **options)
    assert result.to_frame().time.max() == last_scored
    assert ("runs_on" in [note.code for note in result.notes]) == (last_scored < 199)


@pytest.mark.parametrize(("horizon", "origins"), [(20, [139, 159, 179]), (1, range(169, 199)), (90, [109])])
def test_default_origins_fill_the_last_third_and_number_1_to_30(horizon, origins):
    frame = tsf.backtest(Y, horizon, models=[], baseline="naive", levels=()).to_frame()
    assert frame.origin.unique().tolist() == list(origins)
