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
    assert all(any(word in note for note in result.notes) for word in ("MASE and RMSSE are NaN", "MAPE is NaN"))
