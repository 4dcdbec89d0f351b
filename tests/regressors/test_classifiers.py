import numpy as np
import pytest
from samples import daily, weather
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier

import tsforecast as tsf
from tsforecast.models.regressors.names import NAMES, classifier

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("name", NAMES)
def test_a_cycle_is_continued_and_no_class_is_ruled_out(name):
    frame = tsf.forecast(daily(["sun", "rain", "fog"] * 40), 4, model=name).to_frame()
    assert frame.forecast.tolist() == ["sun", "rain", "fog", "sun"]
    shares = frame.filter(like="p_")
    assert (shares > 0.001).all(axis=None)
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_every_method_beats_same_as_today_on_log_loss():
    scores = tsf.backtest(weather(), 3, target="weather", models=NAMES, origins=100, refit="once").scores()
    assert scores.index[-1] == "naive"


def test_a_tree_on_class_columns_is_the_gini_tree():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=300), [-1, 1])
    ours = classifier(tsf.regressor("tree", max_depth=2, min_samples_leaf=5)).fit(X, y)
    theirs = DecisionTreeClassifier(max_depth=2, min_samples_leaf=5).fit(X, y)
    np.testing.assert_allclose(ours.estimator_.predict(X), theirs.predict_proba(X))


def test_another_librarys_regressor_hands_its_settings_to_its_classifier():
    forest = make_pipeline(StandardScaler(), RandomForestRegressor(7, max_depth=2))
    twin = classifier(forest).fit([[0], [1], [2], [3]], list("aabb")).estimator_[-1]
    assert (type(twin).__name__, twin.n_estimators, twin.max_depth) == ("RandomForestClassifier", 7, 2)


def test_a_regressor_with_no_match_is_refused():
    with pytest.raises(tsf.DataError, match="SVR has no matching classifier"):
        tsf.forecast(weather(), 2, target="weather", model=SVR())
