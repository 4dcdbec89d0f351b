"""What a fitted regression learnt, in terms that can be read."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from tsforecast.core.panel import Panel
from tsforecast.features.design import Design
from tsforecast.models.regression.learner import Learner
from tsforecast.models.regressors.inference import coefficient_table
from tsforecast.models.regressors.linear import Linear
from tsforecast.plots.diagnosis import plot_tree
from tsforecast.plots.style import text
from tsforecast.support.arrays import Floats, ratio
from tsforecast.support.limits import whole_number

if TYPE_CHECKING:
    from tsforecast.models.regression.model import Regression

_DEEPEST_DRAWING = 4


def summarise(model: Regression, panel: Panel, step: int = 1, robust: bool = False) -> pd.DataFrame:
    """The table of `Regression.summary`. `panel` is what the model was fitted on."""
    learner, steps = _learner_for(model, step)
    plan, estimator, target = model.plan_, learner.estimator, steps.index(step)
    if panel.classes or plan.design.cycles or not hasattr(estimator, "coef_"):
        return _description(model, learner, panel)
    rows = plan.training_rows(panel)
    X, Y, origin = plan.table(panel, rows, steps)
    fitted = np.append(
        np.broadcast_to(estimator.intercept_, len(steps))[target], np.atleast_2d(estimator.coef_)[target]
    )
    is_least_squares = type(estimator) is Linear or (
        type(estimator) is LinearRegression and estimator.fit_intercept and not estimator.positive
    )
    return coefficient_table(
        learner.columns(X),
        learner.rounded(Y[:, target]),
        learner.names,
        fitted=None if is_least_squares else fitted,
        selected=estimator.selected_[target] if hasattr(estimator, "selected_") else None,
        restate=_in_data_units(plan.design, learner, rows.filled(plan.period), steps) if model.normalize else None,
        robust=robust,
        times=origin,
        overlap=step - 1,
    )


def _in_data_units(design: Design, learner: Learner, rows: Panel, steps: list[int]) -> tuple[Floats, Floats]:
    """(A, b) such that A @ coefficients + b, intercept first, are in the target's units for a unit of each feature.

    The fit is (y - c) / s = a + sum(b * (x - c) / s) + ..., where c is the window's centre and s its scale.
    Times s, that gives each x its b, and shares the rest, 1 - sum(b), among the lags in c. Where a conversion
    differs between windows or series, the median is used; it cancels out of the t statistic.
    """
    features, names, series = design.features, design.names(rows, steps), np.unique(rows.series)
    scales = design.inputs(rows, steps).scale[:, 0]
    scale, change = np.median(scales[scales > 0]), np.nanmedian(rows.moments().absolute_change[scales > 0])
    past, known = (np.median(scaling.gain[series], axis=0) for scaling in (design.past, design.known))
    units = np.concatenate(
        [
            np.ones(len(features.own_names(rows)) + 1),
            np.repeat(past, len(features.past_lags)),
            np.tile(known, len(steps) + 2),
            np.full(len(features.time_names()), 2 * change),
            design.static_gain * scale,
        ]
    ).reshape(len(names))
    matrix = np.diag(np.append(scale, (units if learner.kept is None else units[learner.kept]) * learner.gain))
    shift, lags, share = np.zeros(len(matrix)), slice(1, design.anchor + 1), ratio(1.0, design.anchor)
    matrix[lags, 1 + np.flatnonzero(design.is_level)] -= share
    shift[lags] = share
    return matrix, shift


def _description(model: Regression, learner: Learner, panel: Panel) -> pd.DataFrame:
    facts: dict[str, Any] = {
        "strategy": "direct" if model.plan_.direct else "recursive",
        "estimators": len(model.learners_),
        "features": len(learner.names),
        "longest_lag": model.plan_.design.features.lags.max(initial=0),
    }
    chain = _chain(learner.estimator)
    given = getattr(model.plan_.estimator, "regressor", None) if panel.classes else None
    given = (chain[0] if given is None else given).get_params(deep=False)
    for name, value in given.items():
        settled = (getattr(part, key, None) for part in chain for key in (f"{name}_", name))
        facts[name] = next((found for found in settled if found is not None), None) if value is None else value
    if hasattr(chain[-1], "tree_"):
        facts |= {"depth": chain[-1].get_depth(), "leaves": chain[-1].get_n_leaves()}
    shown = {name: [value] for name, value in facts.items() if value is not None and name != "random_state"}
    return pd.DataFrame(shown, index=pd.Index([model.name], name="model"))


def draw_tree(model: Regression, panel: Panel, depth: int, step: int, ax: Any) -> Any:
    depth = whole_number("depth", depth, most=_DEEPEST_DRAWING)
    learner, steps = _learner_for(model, step)
    tree = getattr(_chain(learner.estimator)[-1], "tree_", None)
    if tree is None:
        raise ValueError(f"{model.name} is not a single tree. Fit Regression('tree') to draw one.")

    def outcome(values: Floats) -> str:
        if panel.classes:
            label = panel.classes[learner.estimator.classes_[values.argmax()]]
            return f"{text(label, 12)} {values.max() / values.sum():.0%}"
        return format(values[steps.index(step)], "+.2f" if model.normalize else ".4g")

    caption = f"Shaded boxes give the forecast for step {step}."
    if model.plan_.design.relative:
        caption += " Values are relative: 0 is the window's recent level, and 1 about its typical change."
    elif model.normalize:
        caption += " A lag's column is 1 for that class, and covariates are centred and scaled."
    return plot_tree(tree, learner.names, outcome, depth, caption, ax)


def _learner_for(model: Regression, step: int) -> tuple[Learner, list[int]]:
    for learner, steps in zip(model.learners_, model.plan_.steps, strict=True):
        if whole_number("step", step) in steps:
            return learner, steps
    raise ValueError(f"step= must be at most {steps[-1]}" + ("." if model.plan_.direct else " for a recursive model."))


def _chain(estimator: Any) -> list[Any]:
    """An included estimator and those that it wraps, outermost first."""
    is_wrapper = type(estimator).__module__.startswith("tsforecast.") and hasattr(estimator, "estimator_")
    return [estimator, *(_chain(estimator.estimator_) if is_wrapper else [])]
