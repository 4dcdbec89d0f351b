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
from tsforecast.models.names import as_model
from tsforecast.models.regression import Regression
from tsforecast.models.tuned import Scorer, Tuned
from tsforecast.plots.diagnosis import plot_importance
from tsforecast.support.arrays import Floats, spread
from tsforecast.support.errors import DataError
from tsforecast.support.notes import gathering, note

_REPEATS = 3
_MOST_LEARNERS = 3
_MOST_SHUFFLED_ROWS = 15_000  # over all features, as each takes a prediction of every row


def importance(model: Any, data: Any = None, horizon: int | None = None, **options: Unpack[DataOptions]) -> Diagnosis:
    """The rise in error when each feature is shuffled, for a copy of the model that has not seen the latest rows.

    Features that carry the same information cover for each other, so each of them looks less important.
    For `Auto` or an `Ensemble`, the features are those of the regression with the most weight.
    """
    with gathering() as notes:
        trial = held_out(model, data, horizon, options)
        fitted = as_model(model).fit_panel(trial.train, trial.horizon)
        if (regression := regression_in(fitted)) is None:
            raise ValueError(
                f"{fitted.name} has no features to shuffle. Importance needs a Regression, such as 'ridge'."
            )
        if regression.name not in fitted.name:
            note("features_of_member", member=regression.name, model=fitted.name)
        table = importance_table(regression, trial.rows, trial.actual)
    return Diagnosis({"importance": table}, partial(plot_importance, table), notes)


def regression_in(model: Any) -> Regression | None:
    """A fitted model's regression: itself, the winner of a `Tuned`, or the one that a blend weighs most."""
    if isinstance(model, Tuned):
        return regression_in(getattr(model, "model_", None))
    blend = getattr(model, "blends_", {}).get(False) or getattr(model, "blend_", None)
    members = dict(zip(blend.members.values(), blend.weights, strict=True)) if blend else {model: 1}
    regressions = [member for member, weight in members.items() if weight and isinstance(member, Regression)]
    return max(regressions, key=members.__getitem__, default=None)


def importance_table(model: Regression, rows: Panel, actual: Floats) -> pd.DataFrame:
    """`feature`, the rise in error (`mase_rise` or `log_loss_rise`) and its `std` over shuffles, largest first.

    `actual` is (rows, steps), from step 1, and was not in the fit. A recursive model is scored on its first step, and
    one with an estimator for each step on the first, middle and last.
    """
    usable = np.flatnonzero(model.has_state_[rows.series] & (rows.observations >= model.shortest_))
    if len(usable) < 2:
        raise DataError(f"{model.name} has too few rows to learn from and to shuffle. Use more data or fewer lags.")
    plan, rng = model.plan_, np.random.default_rng(0)
    features = [re.sub(r"_step_\d+$", "", name) for name in plan.design.names(rows, plan.steps[0])]
    columns = defaultdict(list)  # a known covariate has a column for each step, and they move together
    for column, feature in enumerate(features):
        columns[feature].append(column)
    usable = usable[spread(len(usable), max(_MOST_SHUFFLED_ROWS // len(columns), 100))]
    rows, actual = rows.take(usable).filled(plan.period), actual[usable]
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
