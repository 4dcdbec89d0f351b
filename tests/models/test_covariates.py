import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import tsforecast as tsf

X, Z = np.random.default_rng(0).normal(size=(2, 205))
DATA = pd.DataFrame({"day": pd.date_range("2024", periods=205), "x": X, "z": Z, "y": 100 + 20 * X})
FUTURE = DATA[200:].drop(columns="y")


def forecast(future, model="linear"):
    return tsf.forecast(DATA[:200], 5, model=model, known=["x", "z"], future=future)


def test_the_forecast_follows_a_known_covariate_in_any_order():
    frame = forecast(FUTURE).to_frame()
    np.testing.assert_allclose(frame.forecast, DATA.y[200:], atol=1)
    pd.testing.assert_frame_equal(forecast(FUTURE.iloc[::-1, ::-1]).to_frame(), frame)


@pytest.mark.parametrize("future", [FUTURE.drop(202), FUTURE.assign(day=FUTURE.day + pd.DateOffset(years=1))])
def test_missing_future_times_are_listed(future):
    with pytest.raises(tsf.DataError, match="2024-07-21"):
        forecast(future)


def test_unused_covariates_are_noted():
    assert any("ignores x, z" in note for note in forecast(FUTURE, "drift").notes)


@pytest.mark.parametrize("strategy", ["recursive", "direct"])
def test_a_past_covariate_never_leaks(strategy):
    options = {"models": tsf.Regression(strategy=strategy), "past": "x", "origins": [DATA.day[180]]}
    changed = DATA.assign(x=DATA.x.where(DATA.index <= 180, 99.0))
    pd.testing.assert_frame_equal(*(tsf.backtest(d, 5, **options).to_frame() for d in (DATA, changed)))


@pytest.mark.parametrize("model", ["mlp", "auto", tsf.Ensemble(["mlp", "ridge"]), tsf.Tuned("mlp", {"lags": [2, 4]})])
def test_a_fold_with_known_covariates_equals_a_fit_on_the_data_up_to_it(model):
    data = pd.concat([DATA.assign(unique_id=i, y=DATA.y + np.roll(Z, i)) for i in range(3)])
    origin = DATA.day[180]
    fold = tsf.backtest(data, 5, models={"it": model}, known="x", origins=[origin]).to_frame().query("model == 'it'")
    alone = tsf.forecast(data[data.day <= origin], 5, model=model, known="x", future=data).to_frame()
    np.testing.assert_allclose(fold[alone.columns[2:]], alone.iloc[:, 2:])


@pytest.mark.parametrize("model", ["naive", "tree", "auto"])
def test_a_class_that_appears_after_an_origin_changes_nothing_there(model):
    data = DATA.assign(y=np.where(np.convolve(X, [1, 1], "same") > 0, "sun", "rain"))
    before, after = (
        tsf.backtest(d, 3, models=model, target="y", origins=[DATA.day[180]]).to_frame()
        for d in (data, data.assign(y=data.y.mask(data.index > 190, "hail")))
    )
    np.testing.assert_allclose(before[["p_rain", "p_sun"]], after[["p_rain", "p_sun"]], atol=1e-6)


def test_a_large_tree_is_not_grown_once_for_every_step():
    x = np.random.default_rng(0).normal(size=3000)
    data, model = pd.DataFrame({"t": range(3000), "x": x, "y": 20 * x}), tsf.Regression("tree", lags=24)
    assert len(model.fit(data, 100, known="x", levels=()).learners_) == 1
    assert len(model.fit(data, 2, known="x", levels=()).learners_) == 2


@pytest.mark.parametrize(
    "settings",
    [{"regressor": make_pipeline(tsf.Window(3), tsf.regressor("ridge"))}, {"regressor": tsf.ETS()}, {"window": 3}],
)
def test_parts_in_the_wrong_place_are_refused(settings):
    with pytest.raises(ValueError, match=r"(window|regressor)="):
        forecast(FUTURE, tsf.Regression(**settings))


@pytest.mark.parametrize("seen", [5, 150])
@pytest.mark.parametrize("model", ["arima", "ridge", "auto"])
def test_a_category_that_appears_after_a_fold_changes_nothing_there(model, seen):
    data = DATA.assign(c=np.where(Z > 0, "b", "d"))
    before, after = (
        tsf.backtest(d, 3, models=model, known="c", origins=[DATA.day[seen - 1]]).to_frame().filter(regex="cast|_95")
        for d in (data, data.assign(c=data.c.mask(data.index > 190, "a")))
    )
    np.testing.assert_allclose(before, after)
