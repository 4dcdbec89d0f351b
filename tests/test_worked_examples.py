"""Textbook figures, through the public names."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import tsforecast as tsf

TABLES = Path(__file__).parent / "worked_examples"
OFFICES = pd.read_csv(TABLES / "office-rentals.csv")
SIZE, RENT, QUERY = OFFICES[["size"]], OFFICES["rent"], pd.DataFrame({"size": [730]})


def test_the_line_of_rent_on_size():
    line = tsf.regressor("linear").fit(SIZE, RENT)
    assert line.intercept_ == approx(6.4669, abs=5e-5)
    assert line.coef_[0] == approx(0.62064, abs=5e-6)
    assert line.predict(QUERY)[0] == approx(459.53, abs=5e-3)
    assert tsf.metrics.mse(RENT, line.predict(SIZE)) * len(RENT) / 2 == approx(2835.97, abs=5e-3)


def test_the_significance_of_the_line():
    summary = tsf.regressor("linear").fit(SIZE, RENT).summary(SIZE, RENT)
    assert summary.t["size"] == approx(11.542, abs=5e-4)
    assert summary.p_value["intercept"] == approx(0.875, abs=5e-4)


@pytest.mark.parametrize(("weights", "rent"), [("uniform", 425.0), ("inverse_square", 429.177)])
def test_the_three_nearest_offices(weights, rent):
    knn = tsf.regressor("knn", n_neighbors=3, weights=weights).fit(SIZE, RENT)
    assert knn.predict(QUERY)[0] == approx(rent, abs=5e-4)


def test_a_rating_becomes_a_column_for_each_value():
    X, _ = tsf.Window(lags=1).table(OFFICES.reset_index(), time="index", target="rent", known="energy")
    np.testing.assert_array_equal(X[["energy_A", "energy_B", "energy_C"]], pd.get_dummies(OFFICES.energy)[1:])


def test_the_mean_of_five_neighbours():
    knn = tsf.regressor("knn", n_neighbors=5).fit([[1], [2], [3], [4], [5], [50]], [18, 20, 21, 22, 21, 99])
    assert knn.predict([[3]])[0] == approx(20.4)


@pytest.mark.parametrize(
    ("column", "figures"),
    [("linear", [1.905, 1.380, 0.975, 0.912, 0.958]), ("knn", [4.394, 2.096, 1.750, 0.796, 0.897])],
)
def test_the_dosage_scores(column, figures):
    dosage = pd.read_csv(TABLES / "dosage.csv")
    scores = [getattr(tsf.metrics, name)(dosage.actual, dosage[column]) for name in ("mse", "rmse", "mae", "r2", "pcc")]
    assert scores == approx(figures, abs=5e-4)


def test_the_moving_averages():
    values = pd.Series([1, 2, 3, 4])
    np.testing.assert_allclose(tsf.sma(values, window=2), [np.nan, 1.5, 2.5, 3.5])
    np.testing.assert_allclose(tsf.ema(values, alpha=0.5), [1, 1.5, 2.25, 3.125])
