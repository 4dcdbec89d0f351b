"""How much worse a regression forecasts unseen rows when one feature is shuffled (Breiman, 2001)."""

import re
from collections import defaultdict
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables.columns import DataOptions
from tsforecast.diagnose.result import Diagnosis, held_out
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.scales import Scorer
from tsforecast.models.ensemble import Ensemble
from tsforecast.models.names import as_model
from tsforecast.models.regression import Regression
from tsforecast.models.wrapper import Wrapper
from tsforecast.plots.diagnosis import plot_importance
from tsforecast.support.arrays import Floats, spread
from tsforecast.support.errors import DataError
from tsforecast.support.notes import gathering, note
from tsforecast.support.progress import working

_REPEATS = 3
_MOST_LEARNERS = 3
_MOST_SHUFFLED_ROWS = 15_000  # over all features, as each takes a prediction of every row


@working("Diagnosing")
def importance(model: Any, data: Any = None, horizon: int | None = None, **options: Unpack[DataOptions]) -> Diagnosis:
    """The rise in error when each feature is shuffled, for a copy of the model that has not seen the latest rows.

    Features that carry the same information cover for each other, so each of them looks less important.
    For `Auto` or an `Ensemble`, the features are those of the regression with the most weight.
    """
    with gathering() as notes:
        folds = held_out(model, data, horizon, options)
        fit = Fit.of(as_model(model), folds.first_training, folds.horizon)
        if (regression := regression_in(fit)) is None:
            raise ValueError(
                f"{fit.model.name} has no features to shuffle. Importance needs a Regression, such as 'ridge'."
            )
        if regression.model.name not in fit.model.name:
            note("features_of_member", member=regression.model.name, model=fit.model.name)
        table = importance_table(fit, folds.rows, folds.actual)
    return Diagnosis({"importance": table}, partial(plot_importance, table), notes)


def regression_in(fit: Fit) -> Fit | None:
    """A fit's regression: itself, the one that it wraps, or the one that an ensemble weighs most."""
    chain = _chain_to_regression(fit)
    return chain[-1] if chain else None


def _chain_to_regression(fit: Fit) -> list[Fit]:
    """The fits from this one in to its regression; empty if it has none."""
    model, inner = fit.model, []
    if isinstance(model, Regression):
        return [fit]
    if isinstance(model, Wrapper) and fit.served.any():
        inner = [model.inner_]
    elif isinstance(model, Ensemble) and fit.served.any():
        inner = [model.members_[number] for number in np.argsort(-model.weights_) if model.weights_[number]]
    return next(([fit, *chain] for chain in map(_chain_to_regression, inner) if chain), [])


def importance_table(fit: Fit, rows: Panel, actual: Floats) -> pd.DataFrame:
    """`feature`, the rise in error (`mase_rise` or `log_loss_rise`) and its `std` over shuffles, largest first.

    `actual` is (rows, steps), from step 1, and was not in the fit. A recursive model is scored on its first step, and
    one with an estimator for each step on the first, middle and last.
    """
    chain = _chain_to_regression(fit)
    model: Any = chain[-1].model
    usable = np.flatnonzero(np.all([part.serves(rows) for part in chain], axis=0))
    if len(usable) < 2:
        raise DataError(f"{model.name} has too few rows to learn from and to shuffle. Use more data or fewer lags.")
    rows, actual = rows.take(usable), actual[usable]
    for part in chain:
        rows = part.shown(rows)
        if isinstance(part.model, Wrapper) and (transformed := part.model._transform(rows)) is not rows:
            # Errors are measured on the scale that the regression works on.
            cells = rows.stop[:, None] + np.arange(actual.shape[1])
            rows, actual = transformed, np.where(np.isnan(actual), np.nan, transformed.values.take(cells, mode="clip"))
    plan, rng = model.plan_, np.random.default_rng(0)
    features = [re.sub(r"_step_\d+$", "", name) for name in plan.design.names(rows, plan.steps[0])]
    columns = defaultdict(list)  # a known covariate has a column for each step, and they move together
    for column, feature in enumerate(features):
        columns[feature].append(column)
    sampled = spread(len(rows), max(_MOST_SHUFFLED_ROWS // len(columns), 100))
    rows, actual = rows.take(sampled).filled(plan.period), actual[sampled]
    scorer, orders = Scorer(rows), [rng.permutation(len(rows)) for _ in range(_REPEATS)]

    def errors(number: int) -> Floats:
        """(features, repeats) rises in the error of one estimator."""
        learner, steps = model.learners_[number], plan.steps[number]
        X, centre, scale = plan.design.inputs(rows, steps)
        truth = actual[:, steps[0] - 1 : steps[-1]]

        def error(shuffled: list[int], order: Any) -> float:
            changed = X.copy()
            changed[:, shuffled] = X[:, shuffled][order]
            if rows.classes:
                predicted = learner.probabilities(changed, len(rows.classes))[:, None]
            else:
                predicted = (centre + scale * learner.predict(changed))[:, : truth.shape[1]]
            return scorer(rows, truth, predicted)[scorer.ranking]

        return np.array([[error(own, order) for order in orders] for own in columns.values()]) - error([], orders[0])

    scored = [n for n, steps in enumerate(plan.steps) if np.isfinite(actual[:, steps[0] - 1 : steps[-1]]).any()]
    rises = np.mean([errors(scored[n]) for n in spread(len(scored), _MOST_LEARNERS)], axis=0)
    rise = f"{scorer.ranking}_rise"
    table = pd.DataFrame({"feature": list(columns), rise: rises.mean(axis=1), "std": rises.std(axis=1, ddof=1)})
    return table.sort_values(rise, ascending=False, kind="stable", ignore_index=True)
