"""Least squares at many origins from running sums, since each refit only adds windows to the one before."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.linear_model import LinearRegression

from tsforecast.core.panel import Panel
from tsforecast.models.regression import paths
from tsforecast.models.regression.learner import Learner
from tsforecast.models.regression.plan import MOST_WINDOWS, Plan
from tsforecast.models.regressors.linear import Linear, solve, sums_of_products
from tsforecast.support.arrays import Floats, Ints

_MOST_CELLS = 10_000_000  # of the sums of all fits, which are held at once


class _RowWise(NamedTuple):
    """A linear model with its own coefficients for each row."""

    coef: Floats
    intercept: Floats

    def predict(self, X: Floats) -> Floats:
        return (X[:, None] @ self.coef)[:, 0] + self.intercept


def applies(estimator: Any, panel: Panel) -> bool:
    """Only plain least squares, and only where no fit learns a scale or a season of its own."""
    is_least_squares = type(estimator) is Linear or type(estimator) is LinearRegression
    is_plain = is_least_squares and estimator.get_params() == type(estimator)().get_params()
    return is_plain and not (panel.has_gaps or panel.has_covariates)


def forecast(
    plan_for: Callable[[Panel], Plan], shortest: int, panel: Panel, rows: Panel, fitted_at: Ints, horizon: int
) -> Floats | None:
    """What separate fits would forecast, or None where they would differ in more than their sums."""
    ticks, fit_of_row = np.unique(fitted_at, return_inverse=True)
    first, last = panel.until(ticks[0]), panel.until(ticks[-1])
    if len(first) != len(last) or first.lengths.min() < shortest:
        return None
    earliest, plan = plan_for(first), plan_for(last)
    if plan.tempered or len(plan.steps) > 1 or earliest.steps != plan.steps:
        return None
    if earliest.least_history != plan.least_history:
        return None
    steps = plan.steps[0]
    names = plan.design.names(panel, steps)
    too_large = len(rows) * (len(names) + len(steps)) ** 2 > _MOST_CELLS
    if too_large or last.lengths.sum() > min(plan.most_windows(panel), MOST_WINDOWS):
        return None
    if not len(training := plan.training_rows(last)):
        return None
    X, Y, training, *_ = plan.table(last, training, steps)
    edges = np.append(0, np.searchsorted(training.origin + steps[-1], ticks, "right"))
    if edges[1] < 2 * len(names):  # a nearly singular fit depends on how its sums were gathered
        return None
    offset = np.append(X[0], Y[0])
    sums = np.array(list(accumulate(sums_of_products(X[a:b], Y[a:b], offset) for a, b in pairwise(edges))))
    coef, intercept = solve(sums, offset)
    learner = Learner(_RowWise(coef[fit_of_row], intercept[fit_of_row]), names)
    result = paths.forecast_whole(plan, [learner], rows, horizon)
    return None if np.isnan(result).any() else result
