import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import daily, monthly_panel, weather
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tsforecast as tsf
from tsforecast.models.regressors.names import NAMES

TEMPERATURE = weather().set_index("date").temp_max


class TestTuned(Conformance):
    model = tsf.Tuned("knn", {"k": [2, 9], "lags": [12]})


class TestTunedAtChosenOrigins(Conformance):
    model = tsf.Tuned("sma", {"window": [1, 3]}, origins=3)


def test_the_table_is_a_backtest_of_each_combination_and_the_winner_is_refitted():
    tuned = tsf.Tuned("knn", {"lags": [2, 7], "k": [1, 15]}, origins=6).fit(TEMPERATURE, 5)
    tried = tuned.summary()
    models = [tsf.Regression(tsf.regressor("knn", n_neighbors=row.k), lags=row.lags) for row in tried.itertuples()]
    scores = tsf.backtest(TEMPERATURE, 5, models=dict(enumerate(models)), origins=6, refit="once", levels=()).scores()
    assert_allclose(tried.mae, scores.mae[list("0123")])
    assert tried.mase.is_monotonic_increasing
    assert tuned.best_params_ == {"lags": tried.lags[0], "k": tried.k[0]}
    assert_frame_equal(tuned.predict().to_frame(), models[0].fit(TEMPERATURE, 5).predict().to_frame())
    assert_frame_equal(tuned.model_.summary(), models[0].summary())


def test_intervals_are_those_of_the_winner():
    tuned = tsf.Tuned("sma", {"window": [50, 2, 90]}).fit(TEMPERATURE, 3)
    assert_frame_equal(tuned.predict().to_frame(), tsf.SMA(2).fit(TEMPERATURE, 3).predict().to_frame())


def test_tuning_finds_nothing_in_white_noise():
    gains = []
    for seed in range(8):
        noise = daily(np.random.default_rng(seed).normal(size=300))
        models = [tsf.Tuned("knn", {"k": [1, 5, 20, 60], "lags": [1, 4]}), "mean"]
        errors = tsf.backtest(noise, 1, models=models, origins=100, refit="once", levels=()).scores().mae
        gains.append(errors["mean"] - errors["tuned_knn"])
    assert np.mean(gains) < 2 * np.std(gains, ddof=1) / np.sqrt(len(gains))


@pytest.mark.parametrize("name", [*NAMES, "sma", "ema"])
def test_each_default_grid_changes_the_model(name):
    assert tsf.Tuned(name).fit(monthly_panel(), 2, levels=()).summary().mase.nunique() > 1


def test_settings_reach_into_a_pipeline_and_leave_the_original_alone():
    pipeline = make_pipeline(StandardScaler(), Ridge())
    assert tsf.Tuned(pipeline, {"alpha": [1e9, 2]}).fit(monthly_panel(), 2).best_params_ == {"alpha": 2}
    assert pipeline[-1].alpha == 1


def test_a_categorical_target_is_tuned_by_log_loss():
    tuned = tsf.Tuned("linear", {"lags": [1, 2]}).fit(daily(["sun", "sun", "rain"] * 40), 3)
    assert tuned.summary().columns.tolist() == ["lags", "log_loss", "accuracy"]
    assert tuned.predict().to_frame().forecast.tolist() == ["sun", "sun", "rain"]


def test_covariates_reach_the_model_or_are_noted_once():
    x = np.random.default_rng(0).normal(5, 2, 202)
    data = pd.DataFrame({"day": pd.date_range("2024", periods=202), "x": x, "y": 100 + 20 * x})
    options = {"target": "y", "known": "x", "future": data[["day", "x"]][200:]}
    assert_allclose(tsf.forecast(data[:200], 2, model="tuned", **options).to_frame().forecast, data.y[200:], rtol=0.01)
    assert (
        sum("ignores x" in note for note in tsf.forecast(data[:200], 2, model=tsf.Tuned("sma"), **options).notes) == 1
    )


@pytest.mark.parametrize(
    ("model", "setting"), [("sma", "window"), ("knn", "k"), (tsf.Regression(normalize=False), "lags")]
)
def test_a_setting_that_cannot_be_fitted_does_not_win_through_its_fallback(model, setting):
    walk = np.random.default_rng(0).normal(size=90).cumsum()
    tuned = tsf.Tuned(model, {setting: [80, 15]}).fit(walk, 1)
    assert tuned.best_params_ == {setting: 15}
    assert tuned.summary().mase.isna().tolist() == [False, True]


def test_too_many_origins_are_cut_with_a_note():
    assert any("5 origins, not 50" in note for note in tsf.forecast(range(40), 4, model=tsf.Tuned(origins=50)).notes)


@pytest.mark.parametrize(
    ("model", "grid", "message"),
    [
        ("knn", {"degree": [1]}, "no setting 'degree'.*n_neighbors"),
        ("naive", None, "no default grid"),
        ("knn", {"k": []}, "0 combinations"),
        ("knn", {"k": range(1, 100), "lags": range(1, 100)}, "9,801 combinations"),
        ("knn", [1, 2], "grid= must map"),
    ],
)
def test_a_bad_grid_is_refused(model, grid, message):
    with pytest.raises(ValueError, match=message):
        tsf.Tuned(model, grid).fit(TEMPERATURE, 2)
