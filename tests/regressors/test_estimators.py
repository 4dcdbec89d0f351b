"""The included regressors, on ordinary tables and inside a Regression."""

import numpy as np
import pytest
from conformance import Conformance
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

import tsforecast as tsf
from tsforecast.models.regressors.names import NAMES, classifier
from tsforecast.models.regressors.search import Search


def table(rows=200, columns=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + rng.normal(0, 0.1, rows), rng.normal(size=(20, columns))


@pytest.mark.parametrize(
    "estimator",
    [
        *map(tsf.regressor, NAMES),
        tsf.regressor("linear", select=0.05),
        tsf.regressor("knn", weights="inverse_square"),
        tsf.regressor(LinearRegression()),
        classifier(tsf.regressor("linear")),
        classifier(tsf.regressor("tree")),
    ],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize("name", NAMES)
def test_a_line_is_followed(name):
    assert_allclose(tsf.forecast(range(1, 101), 3, model=name).to_frame().forecast, [101, 102, 103], atol=0.05)


@pytest.mark.parametrize(("rows", "columns"), [(200, 3), (12_000, 2), (12_000, 9)])
@pytest.mark.parametrize(("weights", "theirs"), [("uniform", "uniform"), ("inverse_square", lambda d: d**-2)])
def test_knn_equals_scikit_learns_even_at_a_large_level(rows, columns, weights, theirs):
    X, y, queries = table(rows, columns)
    ours = tsf.regressor("knn", n_neighbors=7, weights=weights).fit(X + 1e8, y).predict(queries + 1e8)
    assert_allclose(ours, KNeighborsRegressor(7, weights=theirs).fit(X, y).predict(queries), atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 700), st.integers(1, 40), st.integers(0, 99))
def test_the_search_keeps_the_latest_of_tied_rows(rows, k, seed):
    rng, k = np.random.default_rng(seed), min(k, rows)
    X, queries = rng.integers(3, size=(rows, 3)).astype(float), rng.integers(3, size=(400, 3)).astype(float)
    expected = rows - 1 - np.square(queries[:, None] - X[::-1]).sum(axis=2).argsort(kind="stable")[:, :k]
    np.testing.assert_array_equal(np.sort(Search(X).nearest(queries, k)), np.sort(expected))


def test_exact_matches_share_all_the_weight():
    knn = tsf.regressor("knn", n_neighbors=3, weights="inverse_square").fit([[0.1], [0.7], [0.7], [5]], [9, 2, 4, 7])
    assert knn.predict([[0.7], [5]]).tolist() == [3, 7]


def test_local_equals_a_least_squares_fit_for_each_query():
    X, y, queries = table()
    Y = np.column_stack([y, y**2])
    nearest = np.square(queries[:, None] - X).sum(axis=2).argsort()[:, :15]
    expected = [LinearRegression().fit(X[n], Y[n]).predict([q])[0] for q, n in zip(queries, nearest, strict=True)]
    assert_allclose(tsf.regressor("local", n_neighbors=15, alpha=0).fit(X, Y).predict(queries), expected, atol=1e-6)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_an_unpenalised_polynomial_equals_scikit_learns(degree):
    X, y, queries = table()
    expected = make_pipeline(PolynomialFeatures(degree), LinearRegression()).fit(X, y).predict(5 * queries)
    ours = tsf.regressor("polynomial", degree=degree, alpha=0).fit(X, y).predict(5 * queries)
    assert_allclose(ours, expected, rtol=1e-6)


def test_a_polynomial_of_many_columns_finds_curvature_and_stays_tame():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=(600, 1))
    X, y = cause + rng.normal(0, 0.3, (600, 60)), cause[:, 0] ** 2
    fitted = tsf.regressor("polynomial", degree=4).fit(X[:500], y[:500])
    assert fitted.score(X[500:], y[500:]) > 0.9
    assert np.abs(fitted.predict(30 * X[500:])).max() < 20 * y.max()


@pytest.mark.parametrize("name", ["tree", "boosting"])
@pytest.mark.parametrize("rows", [10, 20_000])
def test_trees_learn_a_step_and_not_the_noise(name, rows):
    x = np.linspace(0, 1, rows)[:, None]
    step = 10.0 * (x[:, 0] > 0.5)
    fitted = tsf.regressor(name).fit(x, step + np.random.default_rng(0).normal(size=rows))
    # Memorising the noise would leave a median error of about 0.67.
    assert np.median(np.abs(fitted.predict(x) - step)) < (0.5 if rows == 10 else 0.2)


@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {"min_samples_leaf": 9},
        {"min_samples_leaf": 0.02, "max_depth": 3},
        {"min_samples_leaf": 5, "min_samples_split": 60},
        {"min_samples_leaf": 5, "min_impurity_decrease": 0.01},
    ],
)
def test_the_tree_is_scikit_learns(settings, targets):
    X, y, queries = table(500, 4)
    X[:, 1] = X[:, 1].round()  # ties, and both 0.0 and -0.0
    y = np.column_stack([y, X[:, 2] * y, np.abs(X[:, 3])])[:, :targets].squeeze()
    ours, theirs = tsf.regressor("tree", **settings).fit(X, y), DecisionTreeRegressor(**settings).fit(X, y)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert_allclose(ours.predict(np.vstack([X, queries])), theirs.predict(np.vstack([X, queries])))


def test_a_tree_that_tries_few_columns_looks_past_constant_ones():
    X = np.column_stack([np.zeros((40, 9)), np.arange(40)])
    assert_allclose(tsf.regressor("tree", max_features=1, min_samples_leaf=1).fit(X, X[:, 9]).predict(X), X[:, 9])


def test_boosting_holds_out_no_random_rows():
    X, y, queries = table(10_500)
    one, other = (tsf.regressor("boosting", max_iter=5, random_state=seed).fit(X, y) for seed in (0, 1))
    assert_allclose(one.predict(queries), other.predict(queries))


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("knn", "weights", "distance"),
        ("knn", "n_neighbors", 0),
        ("knn", "neighbours", 3),
        ("local", "alpha", -1),
        ("polynomial", "degree", 0),
        ("linear", "select", 5),
    ],
)
def test_a_bad_setting_is_named(name, setting, value):
    with pytest.raises(ValueError, match=setting):
        tsf.regressor(name, **{setting: value}).fit(*table()[:2])


class TestPolynomial(Conformance):
    model = tsf.Regression("polynomial")


class TestLocal(Conformance):
    model = tsf.Regression("local")


class TestBoosting(Conformance):
    model = tsf.Regression(tsf.regressor("boosting", max_iter=10))


class TestSelection(Conformance):
    model = tsf.Regression(tsf.regressor("linear", select=0.05))


@pytest.mark.parametrize("name", ["ridge", "knn", "mlp"])
def test_blas_threads_change_nothing_and_are_handed_back(name):
    X, found = np.random.default_rng(0).normal(size=(600, 40)), []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            before = threadpool_info()
            found.append(tsf.regressor(name).fit(X, X[:, 0] ** 2).predict(X[:5]))
            assert all(library in threadpool_info() for library in before)
    assert_allclose(*found, rtol=1e-9)
