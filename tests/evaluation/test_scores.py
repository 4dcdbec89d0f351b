"""How a backtest's scores are split, and what stands beside them."""

import numpy as np
import pandas as pd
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


WEEK = 5 * (np.arange(300) % 7)


@pytest.mark.parametrize(
    ("values", "baseline"),
    [
        (NOISE.cumsum(), "naive"),
        (NOISE, "mean"),
        (NOISE + WEEK, "seasonal_mean"),
        (NOISE.cumsum() + 3 * WEEK, "seasonal_naive"),
        (np.where(NOISE > 0.5, "rain", "sun"), "mean"),
        (np.repeat(["rain", "sun"] * 5, 30), "naive"),
        (np.where(WEEK + 3 * NOISE > 20, "busy", "calm"), "seasonal_mean"),
    ],
)
def test_the_baseline_is_the_hardest_simple_forecast(values, baseline):
    backtest = tsf.backtest(daily(values), 7, models=["mean"], levels=())
    assert backtest.baseline == baseline
    assert set(backtest.scores().index) == {"mean", baseline}


@pytest.mark.parametrize(("wet_shares", "baseline"), [([0.3] * 8, "shares"), ([0.1, 0.6] * 4, "mean")])
def test_series_of_classes_share_a_baseline_only_if_they_are_alike(wet_shares, baseline):
    is_wet = np.random.default_rng(0).random((8, 200)) < np.array(wet_shares)[:, None]
    data = pd.DataFrame({"id": np.repeat(range(8), 200), "time": np.tile(range(200), 8)})
    data["y"] = np.where(is_wet.ravel(), "rain", "sun")
    backtest = tsf.backtest(data, 1, id="id", target="y", models=[], origins=[180])
    expected = is_wet[:, :181].mean(axis=None if baseline == "shares" else 1)
    assert backtest.baseline == baseline
    np.testing.assert_allclose(backtest.to_frame()["p_rain"], expected)


def test_the_baseline_is_chosen_before_the_first_origin():
    values = np.where(np.arange(300) <= 200, NOISE, 50 + 5 * NOISE.cumsum())
    assert tsf.backtest(values, 1, models=[], origins=list(range(200, 299)), levels=()).baseline == "mean"


def test_scaled_errors_equal_a_plain_loop():
    data = monthly_panel()
    data.loc[:9, "y"] = 0  # before the launch, which RMSSE does not count
    backtest = tsf.backtest(data, 4, models=["drift"], origins=3, levels=(), period=12)
    mase, rmsse = [], []
    for (name, origin), fold in backtest.to_frame().query("model == 'drift'").groupby(["unique_id", "origin"]):
        history = data.loc[(data.unique_id == name) & (data.ds <= origin), "y"].to_numpy()
        errors = fold.forecast - fold.actual
        mase.append(errors.abs().mean() / np.abs(history[12:] - history[:-12]).mean())
        rmsse.append(np.sqrt((errors**2).mean() / (np.diff(np.trim_zeros(history, "f")) ** 2).mean()))
    scores = backtest.scores().loc["drift", ["mase", "rmsse", "msse"]]
    np.testing.assert_allclose(scores, [np.mean(mase), np.mean(rmsse), np.mean(np.square(rmsse))])
    np.testing.assert_allclose(backtest.scores("series").loc["drift", "rmsse"], np.reshape(rmsse, (3, 3)).mean(axis=1))


@pytest.mark.parametrize("level", [50, 95])
def test_each_interval_is_scored_at_its_own_level(level):
    backtest = tsf.backtest(NOISE, 5, models=[], baseline="mean", levels=(50, 95), refit="once")
    actual, lower, upper = backtest.to_frame()[["actual", f"lower_{level}", f"upper_{level}"]].to_numpy().T
    outside = np.abs(actual - actual.clip(lower, upper))
    expected = np.mean(outside == 0), np.mean(upper - lower + 2 / (1 - level / 100) * outside)
    np.testing.assert_allclose(backtest.scores().iloc[0][[f"coverage_{level}", f"interval_score_{level}"]], expected)


def test_direction_is_the_share_of_moves_that_were_called():
    # From 10, the mean calls a fall every time. Two values fall, one rises and one stays.
    backtest = tsf.backtest([0, 4, 10, 9, 10, 12, 3], 4, models="mean", baseline="naive", origins=[2], levels=())
    assert backtest.scores().direction.to_dict() == {"mean": pytest.approx(2 / 3), "naive": 0}


@pytest.mark.parametrize("by", ["state", "store", "kind", "floors", "month", "weekday", "hour"])
def test_scores_split_by_a_column_or_the_calendar(by):
    shops = pd.DataFrame({"state": list("BBAA"), "store": [2, 1, 2, 3], "kind": list("yxxx"), "floors": [3, 1, 1, 2]})
    times = pd.DataFrame({"time": pd.date_range("2024-03-20", periods=300, freq="h", tz="Europe/Paris")})
    data = shops.merge(times, how="cross").assign(y=np.random.default_rng(0).normal(size=1200))
    options = {"target": "y", "id": ["state", "store"], "static": ["kind", "floors"], "levels": ()}
    backtest = tsf.backtest(data, 12, models="drift", **options)
    frame = backtest.to_frame().merge(shops)
    key = frame[by] if by in frame else getattr(frame.time.dt, by.replace("weekday", "day_of_week")).rename(by)
    expected = (frame.actual - frame.forecast).abs().groupby([frame.model, key]).mean()
    scores = backtest.scores(by).mae
    assert scores.index.names == ["model", by] and scores.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize(("by", "message"), [("month", "needs dates"), ("region", "id= or static=")])
def test_a_split_that_the_data_lacks_is_refused(by, message):
    with pytest.raises(ValueError, match=message):
        tsf.backtest(NOISE, 2, models="mean", levels=()).scores(by)


@pytest.mark.parametrize("progress", [True, None, False])
def test_the_progress_bar_goes_to_stderr_and_stays_out_of_logs(progress, capsys):
    tsf.backtest(daily(NOISE), 7, models={"[b]mean": "mean"}, baseline="mean", levels=(), progress=progress)
    out, err = capsys.readouterr()
    assert out == ""
    assert ("Backtesting [b]mean" in err) == bool(progress)
