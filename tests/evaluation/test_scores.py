"""How a backtest's scores are split, and what stands beside them."""

import numpy as np
import pytest
from samples import daily, monthly_panel
from sklearn.tree import DecisionTreeRegressor

import tsforecast as tsf

NOISE = np.random.default_rng(0).normal(size=300)


@pytest.mark.parametrize(("by", "column"), [("step", "step"), ("origin", "origin"), ("series", "unique_id")])
def test_split_scores_equal_a_groupby_of_the_forecasts(by, column):
    backtest = tsf.backtest(monthly_panel(), 4, models=["drift", "mean"], origins=3)
    frame = backtest.to_frame()
    expected = (frame.actual - frame.forecast).abs().groupby([frame.model, frame[column]]).mean()
    scores = backtest.scores(by).mae
    assert len(scores) == len(expected)
    np.testing.assert_allclose(scores, expected.loc[scores.index.tolist()])


def test_training_error_shows_overfitting():
    memoriser = tsf.Regression(DecisionTreeRegressor(), lags=5)
    scores = tsf.backtest(daily(NOISE), 1, models={"tree": memoriser, "mean": "mean"}, levels=()).scores(train=True)
    assert scores.train_mae["tree"] < 1e-4 < 0.5 < scores.mae["tree"]
    assert scores.train_mae["mean"] == pytest.approx(np.sqrt(2 / np.pi), abs=0.1)


@pytest.mark.parametrize(
    ("values", "baseline"), [(NOISE.cumsum(), "naive"), (NOISE + 5 * (np.arange(300) % 7), "seasonal_naive")]
)
def test_the_baseline_is_the_better_naive_forecast(values, baseline):
    backtest = tsf.backtest(daily(values), 7, models=["mean"], levels=())
    assert backtest.baseline == baseline
    assert set(backtest.scores().index) == {"mean", baseline}


@pytest.mark.parametrize("progress", [True, None, False])
def test_the_progress_bar_goes_to_stderr_and_stays_out_of_logs(progress, capsys):
    tsf.backtest(daily(NOISE), 7, models={"[b]mean": "mean"}, baseline="mean", levels=(), progress=progress)
    out, err = capsys.readouterr()
    assert out == ""
    assert ("Backtesting [b]mean" in err) == bool(progress)
