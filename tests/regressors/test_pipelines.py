"""A Window followed by a regressor, as an ordinary scikit-learn Pipeline."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import monthly_panel, weather
from sklearn import config_context
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

import tsforecast as tsf
from tsforecast.models.regressors.names import NAMES

Y = weather().set_index("date").temp_max[:150]
QUICK = {"mlp": {"max_steps": 30}, "boosting": {"max_iter": 5}}


def lagged(y, lags):
    return pd.concat([y.shift(lag) for lag in range(1, lags + 1)], axis=1).to_numpy()


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("name", [*NAMES, SVR()], ids=str)
def test_cross_validation_equals_a_loop_over_shifted_columns(name, output):
    estimator, X, folds = tsf.regressor(name, **QUICK.get(name, {})), lagged(Y, 7), TimeSeriesSplit(2)
    expected = [
        estimator.fit(X[train[7:]], Y.iloc[train[7:]]).score(X[test], Y.iloc[test]) for train, test in folds.split(Y)
    ]
    with config_context(transform_output=output):
        found = cross_val_score(make_pipeline(tsf.Window(7), estimator), Y.to_frame(), Y, cv=folds, error_score="raise")
    assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize(
    "as_given",
    [
        lambda y: (y.reset_index(drop=True).to_frame(), y.to_numpy()),
        lambda y: (y.rename(None).to_frame(), y.rename(None)),
        lambda y: (y.reset_index(), y),
        lambda y: (y, y),
    ],
)
def test_a_grid_search_scores_the_same_however_the_series_is_held(as_given):
    pipeline, folds = make_pipeline(tsf.Window(), tsf.regressor("linear")), TimeSeriesSplit(2)
    search = GridSearchCV(pipeline, {"window__lags": [1, 4]}, cv=folds, error_score="raise").fit(*as_given(Y))
    for lags, found in zip([1, 4], search.cv_results_["mean_test_score"], strict=True):
        X, y = lagged(Y, lags), Y.to_numpy()
        scores = [LinearRegression().fit(X[a[lags:]], y[a[lags:]]).score(X[b], y[b]) for a, b in folds.split(X)]
        assert found == pytest.approx(np.mean(scores))


def test_a_row_with_missing_lags_gets_the_regression_on_those_that_it_has():
    y = Y.mask(np.arange(len(Y)) == 60)
    predicted = make_pipeline(tsf.Window(3), tsf.regressor("linear")).fit(y.to_frame(), y).predict(y.to_frame())
    X = lagged(y, 3)
    complete = np.isfinite(X).all(axis=1) & y.notna()
    assert predicted[0] == pytest.approx(y[complete].mean())
    for row in (1, 2, 61, 62, 63, 64):
        has = np.isfinite(X[row])
        expected = LinearRegression().fit(X[complete][:, has], y[complete]).predict([X[row, has]])
        assert predicted[row] == pytest.approx(expected[0])


def test_a_panel_is_cross_validated_across_a_gap_and_a_late_series():
    data = monthly_panel().sort_values("ds")
    pipeline = make_pipeline(tsf.Window(3), tsf.regressor("ridge"))
    assert (cross_val_score(pipeline, data, data.y, cv=TimeSeriesSplit(2, gap=6), error_score="raise") > 0.5).all()


def test_missing_values_that_cannot_be_handled_are_named():
    with pytest.raises(ValueError, match="Each of the 5 rows has a missing value"):
        make_pipeline(tsf.Window(7), tsf.regressor("knn")).fit(Y[:5].to_frame(), Y[:5])
    with pytest.raises(ValueError, match="training rows had none"):
        tsf.regressor("knn").fit([[1], [2]], [1, 2]).predict([[np.nan]])
