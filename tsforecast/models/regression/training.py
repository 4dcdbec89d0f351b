"""Fit the copies of the estimator that a plan calls for."""

from collections.abc import Sequence
from copy import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from tsforecast.core.contract import TooLittleData
from tsforecast.core.panel import Panel
from tsforecast.models.regression.learner import Learner, Stepwise
from tsforecast.models.regression.plan import Plan, Table
from tsforecast.models.regressors.linear import Linear, Ridge
from tsforecast.models.regressors.neighbours import KNN
from tsforecast.models.regressors.stepwise import StepwiseKNN, StepwiseLinear, Varying
from tsforecast.support.arrays import Bools, Floats, ratio

_CHUNK_CELLS = 500_000  # of a textbook model's table that are held at once
_CHUNK_ROWS_PER_COLUMN = 10  # each chunk ends in a solve, which a wide table must have enough rows to pay for
_WEIGHT_RANGE = 0.25, 4  # around the median, so that no few windows decide the fit
_PENALTY_BAND = 4  # steps within this factor of each other are about as predictable, so they share a ridge penalty


class SeveralTargetsRefused(Exception):
    """An estimator failed when given several steps at once. The cause is its error."""


def learn(plan: Plan, panel: Panel) -> Sequence[Learner]:
    """A learner for each of `plan.steps`. Raises `TooLittleData` if any has too few rows."""
    is_least_squares = type(plan.estimator) is Linear and plan.estimator.select is None
    if is_least_squares and not (plan.design.form.normalize or plan.stepwise):
        return [_learn_in_chunks(plan, panel, steps) for steps in plan.steps]
    rows = plan.training_rows(panel)
    if not len(rows):
        raise TooLittleData
    if plan.stepwise:
        return _learn_stepwise(plan, panel, rows)
    return [_learn(plan, panel, rows, steps) for steps in plan.steps]


def _learn(plan: Plan, panel: Panel, rows: Panel, steps: range) -> Learner:
    X, Y, *_ = plan.table(panel, rows, steps)
    if len(X) < plan.abilities.fewest_rows or (panel.classes and not np.ptp(Y)):
        raise TooLittleData
    learner = _unfitted(plan, panel, X, steps)
    weights = {"target_weight": _target_weights(plan, X, Y)} if plan.abilities.weighs_targets else {}
    targets: np.ndarray
    if panel.classes:
        classes, codes = np.unique(Y.astype(np.int64), return_inverse=True)
        learner, targets = replace(learner, classes=classes), codes.reshape(Y.shape)
    elif plan.design.form.multiplicative:  # rounding could take a small multiple to zero
        targets = Y
    else:
        targets = learner.rounded(np.nan_to_num(Y) if weights else Y)
    is_2d = len(steps) > 1 or (plan.abilities.needs_2d_target and not panel.classes)
    try:
        learner.estimator.fit(learner.columns(X), targets if is_2d else targets[:, 0], **weights)
    except Exception as error:
        if len(steps) > 1:
            raise SeveralTargetsRefused from error
        raise
    if not (panel.classes or _is_included(learner.estimator)):
        _check_width(learner, X[:1], steps)
    return learner


def _is_included(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("tsforecast.")


def _check_width(learner: Learner, X: Floats, steps: range) -> None:
    if (width := learner.predict(X).shape[1]) == len(steps):
        return
    if len(steps) > 1:
        raise SeveralTargetsRefused
    raise ValueError(
        f"The regressor gives {width} values for each row, and a forecast needs one. Ask it for a single quantile; "
        "levels= and quantiles= give the others."
    )


def _learn_in_chunks(plan: Plan, panel: Panel, steps: range) -> Learner:
    """Least squares needs only sums, so the table is never held whole or sorted."""
    estimator, names = clone(plan.estimator), plan.design.names(panel, steps)
    size = max(_CHUNK_CELLS // len(names), _CHUNK_ROWS_PER_COLUMN * len(names))
    for part in panel.chunks(panel.rows_holding(size)):
        for chunk in plan.training_rows(part).chunks(size):
            X, Y, *_ = plan.table(part, chunk, steps, ordered=False)
            if len(X):
                estimator.partial_fit(X, Y if len(steps) > 1 else Y[:, 0])
    if not hasattr(estimator, "coef_"):
        raise TooLittleData
    return Learner(estimator, names)


def _learn_stepwise(plan: Plan, panel: Panel, rows: Panel) -> Stepwise:
    table = plan.table(panel, rows, range(1, plan.reach + 1))
    fewest_rows = int((~np.isnan(table.Y)).sum(axis=0).min())
    if fewest_rows < plan.abilities.fewest_rows:
        raise TooLittleData
    template = _unfitted(plan, panel, table.X, range(1, 2))
    estimator, X = template.estimator, template.columns(table.X)
    varies = plan.design.varies_by_step(panel)
    varies = varies if template.kept is None else varies[template.kept]
    varying = template.varying(
        plan.design, table.rows, table.long_run, table.scale, table.weight if plan.tempered else None
    )
    model: StepwiseLinear | StepwiseKNN
    if isinstance(estimator, KNN):
        n_neighbors = estimator.count_for(fewest_rows, X.shape[1])
        model = StepwiseKNN.fit(X, varies, varying, template.rounded(table.Y), n_neighbors)
    else:
        model = StepwiseLinear.fit(X, varies, varying, table.Y, _penalties(estimator, X, varies, varying, table))
    return Stepwise(template, model, plan.reach)


def _penalties(estimator: Linear, X: Floats, varies: Bools, varying: Varying, table: Table) -> Floats:
    """For each step, the penalty that a ridge regression settles on for the middle step of its band."""
    horizon = table.Y.shape[1]
    penalties = np.zeros(horizon)
    if not isinstance(estimator, Ridge):
        return penalties
    first, X = 0, X.copy()
    while first < horizon:
        last = min(max(first * _PENALTY_BAND, 1), horizon) if estimator.alpha is None else horizon
        middle = (first + last - 1) // 2
        X[:, varies] = varying(range(middle, middle + 1))[:, 0].T
        present = ~np.isnan(table.Y[:, middle])
        penalties[first:last] = clone(estimator).fit(X[present], table.Y[present, middle]).alpha_
        first = last
    return penalties


def _unfitted(plan: Plan, panel: Panel, X: Floats, steps: range) -> Learner:
    """A copy of the estimator, and how to prepare the columns of `X` for it."""
    design, abilities = plan.design, plan.abilities
    names = design.names(panel, steps)
    rounds = design.relative and not isinstance(plan.estimator, Linear)
    learner = Learner(clone(plan.estimator), names, rounds)
    if panel.has_covariates or panel.classes or design.form.multiplicative:
        # A category that has yet to appear must change nothing, so its column goes.
        is_own = np.arange(len(names)) < (0 if panel.classes else len(design.features.is_level))
        kept = is_own | X.any(axis=0)
        # Covariates come in any size. So do lags as shares of the level, where a penalty expects columns of about 1.
        gain = ratio(1.0, np.sqrt(np.einsum("rc,rc->c", X, X) / len(X)), 0.0)
        gain = gain if design.form.multiplicative else np.where(is_own, 1.0, gain)
        kept_names = np.array(names)[kept].tolist()
        learner = replace(learner, names=kept_names, kept=kept, gain=gain[kept] if design.relative else None)
    if abilities.needs_positive_features and design.form.normalize:
        learner = replace(learner, lowest=learner.columns(X).min(axis=0))
    return replace(learner, by_name=abilities.needs_column_names)


def _target_weights(plan: Plan, X: Floats, Y: Floats) -> Floats:
    """Zero for missing targets. The rest count as they would in MASE, so a quiet window's errors are not blown up."""
    present = (~np.isnan(Y)).astype(float)
    if not plan.design.form.context:
        return present
    size = ratio(1.0, X[:, [plan.design.seasonal_change_column]], 1.0)
    return present * np.clip(size / np.median(size), *_WEIGHT_RANGE)
