import numpy as np
import pandas as pd
import pytest
from samples import daily, monthly_panel
from sklearn.dummy import DummyRegressor

import tsforecast as tsf


def seasonal(length=420, seed=0):
    return daily(50 + 10 * np.sin(2 * np.pi * np.arange(length) / 7) + np.random.default_rng(seed).normal(size=length))


def test_random_walks_seldom_give_a_real_win():
    rng, models = np.random.default_rng(0), ["drift", "mean", "ema", tsf.SMA(2), tsf.Regression("linear", lags=2)]
    walks = (rng.normal(size=150).cumsum() for _ in range(60))
    verdicts = [tsf.backtest(walk, 3, models=models, levels=(), refit="once").verdict() for walk in walks]
    assert sum("a real win" in verdict for verdict in verdicts) <= 4
    assert any("could be luck" in verdict for verdict in verdicts)


def test_a_seasonal_series_gives_a_real_win_in_the_units_of_the_data():
    backtest = tsf.backtest(seasonal(), 7, models=["drift", "linear"], baseline="seasonal_naive", refit="once")
    verdict, best = backtest.verdict(), backtest.scores().iloc[0]
    assert verdict.startswith(f"Use linear, which missed y by {best['mae']:.2f}"[:-1])
    assert "1 to 7 days ahead" in verdict and "seasonal_naive baseline, a real win" in verdict
    assert f"caught {best['coverage_80']:.0%}" in verdict and "they held" in verdict


def test_skill_agrees_with_the_scores():
    backtest = tsf.backtest(monthly_panel(), 2, models=["drift", "mean"], levels=())
    mase = backtest.scores()["mase"]
    pd.testing.assert_series_equal(
        backtest.significance()["skill"], 1 - mase / mase[backtest.baseline], check_names=False
    )


def test_copies_of_a_series_add_no_evidence():
    one = pd.DataFrame({"ds": range(90), "y": (0.3 + np.random.default_rng(1).normal(size=90)).cumsum()})
    copies = pd.concat([one.assign(unique_id=f"s{n}") for n in range(40)])
    alone, together = (tsf.backtest(data, 3, models=["drift"], levels=()).significance() for data in (one, copies))
    pd.testing.assert_frame_equal(alone, together)


@pytest.mark.parametrize(
    "folds", [{"origins": 1}, {"origins": 2}, {"origins": 20, "step": 1}, {"origins": 5, "gap": 1}]
)
def test_too_few_separate_origins_cannot_tell(folds):
    verdict = tsf.backtest(seasonal(), 7, models=["seasonal_naive"], baseline="naive", **folds).verdict()
    assert "cannot tell" in verdict and "real win" not in verdict and "held" not in verdict


def test_twelve_years_of_months_are_enough_for_a_clear_win():
    months = np.arange(144)
    values = 100 + 2 * months + 20 * np.sin(2 * np.pi * months / 12) + np.random.default_rng(0).normal(0, 4, 144)
    backtest = tsf.backtest(pd.Series(values, pd.period_range("2012", periods=144, freq="M")), 12, models=["ets"])
    assert backtest.to_frame()["origin"].nunique() == 4 and "a real win" in backtest.verdict()


@pytest.mark.parametrize(("origins", "words"), [(1, "cannot tell"), (2, "a real win")])
def test_many_series_need_two_origins(origins, words):
    noise = np.random.default_rng(0).normal(size=(40, 500))
    data = pd.DataFrame(noise).rename_axis(index="ds", columns="unique_id").stack().rename("y").reset_index()
    assert words in tsf.backtest(data, 4, models=["mean"], baseline="naive", origins=origins, levels=()).verdict()


def test_a_few_origins_with_equal_misses_do_not_condemn_an_interval():
    backtest = tsf.backtest(seasonal(), 7, models=[], baseline="seasonal_naive", origins=3, levels=(80,))
    actual, columns = backtest.outcome.folds.actual, backtest.outcome.forecasts[backtest.baseline]
    columns["lower_80"], columns["upper_80"] = actual + np.repeat([1, -1], [2, 5]), actual + 2
    assert "caught 71%" in backtest.verdict() and "could be chance" in backtest.verdict()


def test_a_steady_runner_up_is_named_when_the_best_score_could_be_luck():
    backtest = tsf.backtest(np.arange(60.0), 1, models={"erratic": "mean", "steady": "sma"}, origins=8, levels=())
    actual, forecasts = backtest.outcome.folds.actual, backtest.outcome.forecasts
    forecasts["erratic"]["forecast"] = actual + np.array([[0], [0], [0], [0], [0], [0], [0], [6]])
    forecasts["steady"]["forecast"] = actual + 0.9  # naive misses by 1
    assert backtest.winner == "erratic"
    assert "could be luck" in backtest.verdict() and "lead of steady is a real win" in backtest.verdict()


def test_the_baseline_wins_a_tie():
    backtest = tsf.backtest(np.full(60, 5.0), 2, models=["drift", "mean"])
    assert backtest.winner == backtest.scores().index[0] == backtest.significance().index[0] == "naive"
    assert backtest.verdict().startswith("Use the naive baseline, which missed value by 0 on average")


def test_intervals_that_fail_are_called_too_narrow():
    noise = np.random.default_rng(2).normal(size=300) * np.where(np.arange(300) < 200, 1, 20)
    assert "too narrow" in tsf.backtest(noise, 5, models=[tsf.Regression(normalize=False)], refit="once").verdict()


@pytest.mark.parametrize("side", [-1, 1])
def test_an_interval_that_misses_on_either_side_is_too_narrow(side):
    backtest = tsf.backtest(seasonal(), 7, models=[], baseline="mean", levels=(80,), refit="once")
    actual, columns = backtest.outcome.folds.actual, backtest.outcome.forecasts["mean"]
    columns["lower_80"], columns["upper_80"] = actual + 2 * side - 1, actual + 2 * side + 1
    assert "too narrow" in backtest.verdict()


def test_classes_are_tested_on_their_probabilities():
    backtest = tsf.backtest(daily(["sun", "rain", "fog"] * 60), 2, models=["tree"], refit="once")
    assert "named the right y 100% of the time" in backtest.verdict() and "a real win" in backtest.verdict()
    loss = backtest.scores()["log_loss"]
    assert backtest.significance().loc["tree", "skill"] == pytest.approx(1 - loss["tree"] / loss[backtest.baseline])


@pytest.mark.parametrize("history", [None, 100])
def test_the_forecast_of_the_future_equals_a_fresh_fit(history):
    data = seasonal()
    backtest = tsf.backtest(data, 5, models=["linear"], gap=2, history=history, origins=3, refit="once")
    fresh = tsf.forecast(data[-(history or 0) :], 7, model="linear")
    pd.testing.assert_frame_equal(backtest.forecast("linear").to_frame(), fresh.to_frame())
    pd.testing.assert_frame_equal(backtest.forecast("linear").total().to_frame(), fresh.total().to_frame())


def test_a_kept_fit_still_reads_the_latest_values():
    forecast = tsf.backtest(np.arange(50.0), 3, models=["drift"], levels=(), refit="once").forecast(refit=False)
    assert forecast.to_frame()["forecast"].tolist() == [50, 51, 52]
    assert "keeps its last backtest fit" in forecast.notes[0]


def wide(values):
    return pd.DataFrame(values, pd.date_range("2024", periods=len(values)))


MEDIAN = {"median": tsf.Regression(DummyRegressor(strategy="median"), lags=1, normalize=False)}


def test_a_median_of_skewed_noise_is_no_real_win():
    values = wide(np.random.default_rng(0).lognormal(size=(400, 10)))
    backtest = tsf.backtest(values, 5, models=MEDIAN, levels=(), refit="once")
    assert backtest.significance().loc["median", "p_value"] < 0.01
    assert (
        not backtest.significance()["beats_baseline"].any()
        and "squared error is not clearly lower" in backtest.verdict()
    )


@pytest.mark.parametrize("spike", [-500, 500])
def test_a_spike_that_nobody_foresaw_does_not_undo_a_real_win(spike):
    values = seasonal()
    values.iloc[-1] += spike
    backtest = tsf.backtest(values, 7, models="seasonal_mean", baseline="mean", levels=(), floor=None)
    assert "a real win" in backtest.verdict()


def test_forecasting_no_demand_does_not_win_on_sparse_counts():
    values = wide(np.random.default_rng(0).poisson(0.2, size=(200, 10)))
    backtest = tsf.backtest(values, 5, models=MEDIAN, levels=(), refit="once")
    scores = backtest.scores()
    assert scores["mase"].idxmin() == "median" and backtest.winner == backtest.baseline == "mean"
    assert backtest.significance().loc["median", "skill"] == pytest.approx(
        1 - scores.msse["median"] / scores.msse["mean"]
    )


def test_one_launch_swamps_neither_the_skill_nor_the_ranking():
    values = wide(100 + np.random.default_rng(0).normal(size=(90, 100)))
    options = {"models": "mean", "baseline": "naive", "levels": (), "period": 1}
    before = tsf.backtest(values, 5, **options)
    values.iloc[:65, 0], values.iloc[3, 0] = 0, 0.01
    after = tsf.backtest(values, 5, **options)
    assert after.scores().mase["mean"] > after.scores().mase["naive"] and after.winner == "mean"
    assert after.significance().skill["mean"] == pytest.approx(before.significance().skill["mean"], abs=0.02)
    assert "The errors of 1 series dwarf" in after.verdict() and "dwarf" not in before.verdict()


def test_a_model_that_goes_wild_on_one_series_is_not_excused():
    backtest = tsf.backtest(
        wide(np.random.default_rng(0).normal(size=(90, 30))), 5, models="mean", baseline="naive", levels=()
    )
    backtest.outcome.forecasts["mean"]["forecast"][0] = 1e4
    assert backtest.winner == "naive"


@pytest.mark.parametrize(("slope", "words"), [(1, "too low, by 2.00"), (-1, "too high, by 2.00")])
def test_a_steady_bias_is_named(slope, words):
    assert words in tsf.backtest(100 + slope * np.arange(60.0), 3, models=[], baseline="naive", levels=()).verdict()


def test_one_large_miss_is_no_steady_bias():
    values = np.random.default_rng(0).normal(size=90) + 500 * (np.arange(90) == 89)
    backtest = tsf.backtest(values, 3, models=[], baseline="mean", levels=())
    assert backtest.scores().bias["mean"] < -10 and "bias" not in backtest.verdict()


@pytest.mark.parametrize("models", [[], ["mean"], ["drift"]])
def test_the_naive_baseline_is_called_the_random_walk(models):
    values = (0.5 + np.random.default_rng(0).normal(size=200)).cumsum()
    assert "random walk" in tsf.backtest(values, 3, models=models, baseline="naive", levels=()).verdict()
    assert "random walk" not in tsf.backtest(values, 3, models=models, baseline="sma", levels=()).verdict()
