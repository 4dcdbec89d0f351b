"""Estimators from scikit-learn, XGBoost and LightGBM inside a Regression."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose
from samples import daily
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.feature_selection import SelectKBest, chi2, f_regression
from sklearn.linear_model import GammaRegressor, MultiTaskLasso, PoissonRegressor, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.multioutput import MultiOutputRegressor
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import tsforecast as tsf
from tsforecast.models.regressors.names import classifier

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WEEK = np.resize([20.0, 22, 25, 30, 45, 60, 35], 143)
X = np.random.default_rng(0).normal(size=143)
SHOP = pd.DataFrame({"day": pd.date_range("2024", periods=143), "x": X, "y": WEEK + 0.3 * X})
SHOPS = pd.concat([SHOP.assign(id=0), SHOP.assign(id=1, y=100 * SHOP.y)])
XGB = {"n_estimators": 25, "max_depth": 3, "n_jobs": 1}
LGBM = {"n_estimators": 25, "learning_rate": 0.3, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}

ESTIMATORS = {
    "poisson": PoissonRegressor(alpha=0.01),
    "gamma in a pipeline": make_pipeline(StandardScaler(), GammaRegressor(alpha=0.01)),
    "poisson loss": HistGradientBoostingRegressor(loss="poisson", max_iter=12, learning_rate=0.5, min_samples_leaf=5),
    "poisson in a grid": GridSearchCV(DecisionTreeRegressor(), {"criterion": ["poisson"]}, cv=TimeSeriesSplit(2)),
    "log target": TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp),
    "selection": make_pipeline(SelectKBest(f_regression), Ridge()),
    "columns by name": make_pipeline(make_column_transformer(("drop", ["y_lag_2"]), remainder="passthrough"), Ridge()),
    "several targets only": MultiTaskLasso(0.01, tol=0.01),
    "a copy for each target": make_pipeline(StandardScaler(), MultiOutputRegressor(SVR())),
    "xgboost quantile": XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.5, **XGB),
    "xgboost tweedie": XGBRegressor(objective="reg:tweedie", **XGB),
    "lightgbm poisson": LGBMRegressor(objective="poisson", **LGBM),
}


@pytest.mark.parametrize(("horizon", "data"), [(1, SHOP), (3, SHOP), (2, SHOPS)], ids=["1", "3", "panel"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_week_is_continued(name, horizon, data):
    options = {"id": "id", "known": "x", "future": data} if "id" in data else {}
    history, later = data[data.index < 140], data[(data.index >= 140) & (data.index < 140 + horizon)]
    model = tsf.Regression(ESTIMATORS[name]).fit(history, horizon, target="y", levels=(), **options)
    assert_allclose(model.predict(future=options.get("future")).to_frame().forecast, later.y, rtol=0.1)
    assert len(model.summary())


def test_a_poisson_loss_finds_the_mean_of_sparse_counts():
    counts = np.random.default_rng(0).poisson(0.4, 2_000)
    frame = tsf.forecast(counts, 3, model=PoissonRegressor(alpha=0.001), levels=()).to_frame()
    assert_allclose(frame.forecast, 0.4, rtol=0.25)


@pytest.mark.parametrize(
    ("estimator", "shift", "words"),
    [
        (PoissonRegressor(), -30, "at least 0, but .* negative"),
        (XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9], **XGB), 0, "a single quantile"),
        (Ridge(alpha=-1), 0, "'alpha' parameter"),
    ],
)
def test_what_cannot_work_is_named(estimator, shift, words):
    with pytest.raises(ValueError, match=words):
        tsf.forecast(WEEK + shift, 3, model=estimator)


@pytest.mark.parametrize(
    "estimator", [make_pipeline(StandardScaler(), KNeighborsRegressor(30)), ESTIMATORS["poisson in a grid"]]
)
def test_a_series_too_short_for_an_inner_part_gets_the_fallback(estimator):
    assert "too_short" in [note.code for note in tsf.forecast([3, 1, 4, 1, 5, 9], 2, model=estimator).notes]


@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(**XGB),
        XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.5, **XGB),
        LGBMRegressor(metric="l1", **LGBM),
        RidgeClassifier(),
        MultinomialNB(),
        KNeighborsRegressor(),
        make_pipeline(SelectKBest(chi2, k="all"), tsf.regressor("tree")),
        VotingRegressor([("ridge", Ridge()), ("tree", tsf.regressor("tree"))]),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_class_that_first_appears_late_is_no_obstacle(estimator):
    labels = daily(["sun", "rain", "fog"] * 30 + ["cloud"] * 3)
    result = tsf.backtest(labels, 3, models={"it": estimator}, origins=[labels.index[86]]).to_frame()
    assert result.query("model == 'it'").forecast.tolist() == ["sun", "rain", "fog"]


def test_extra_keywords_reach_the_classifier():
    regressor = LGBMRegressor(objective="poisson", max_bin=7, extra_trees=True, **LGBM)
    settings = classifier(regressor).fit(X[:, None], X > 0).estimator_.get_params()
    assert [settings[name] for name in ("max_bin", "extra_trees", "verbose", "objective")] == [7, True, -1, None]


def test_a_named_regressor_takes_nested_settings():
    model = tsf.Regression("knn")
    changed = clone(model).set_params(regressor__n_neighbors=3)
    assert (model.get_params()["regressor__n_neighbors"], changed.name) == (None, "knn")
    assert changed.fit(WEEK, 2, levels=()).summary().n_neighbors.item() == 3
    assert clone(model).set_params(regressor="ridge", regressor__alpha=2).regressor.alpha == 2
