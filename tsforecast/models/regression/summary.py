"""What a fitted regression learnt, in terms that can be read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from tsforecast.core.panel import Panel
from tsforecast.features.design import TIME_GAIN, Design
from tsforecast.models.regression.learner import Learner
from tsforecast.models.regression.plan import Plan
from tsforecast.models.regressors.inference import coefficient_table
from tsforecast.models.regressors.linear import Linear
from tsforecast.plots.diagnosis import plot_tree
from tsforecast.plots.style import text
from tsforecast.support.arrays import Floats, ratio
from tsforecast.support.limits import whole_number

_DEEPEST_DRAWING = 4  # the next level's 32 boxes cannot be read


def summarise(
    name: str, plan: Plan, learners: Sequence[Learner], panel: Panel, step: int = 1, robust: bool = False
) -> pd.DataFrame:
    """The table of `Regression.summary`. `panel` is what the model was fitted on."""
    learner, steps = _learner_for(plan, learners, step)
    design, estimator, target = plan.design, learner.estimator, steps.index(step)
    is_additive = not (panel.classes or design.cycles or plan.abilities.needs_positive_target)
    if not (is_additive and hasattr(estimator, "coef_") and hasattr(estimator, "intercept_")):
        return _description(name, plan, learner, panel)
    rows = plan.training_rows(panel)
    table = plan.table(panel, rows, steps)
    intercept = np.broadcast_to(estimator.intercept_, len(steps))[target]
    is_least_squares = type(estimator) is Linear or (
        type(estimator) is LinearRegression and estimator.fit_intercept and not estimator.positive
    )
    return coefficient_table(
        np.asarray(learner.columns(table.X)),
        learner.rounded(table.Y[:, target]),
        learner.names,
        fitted=None if is_least_squares else np.append(intercept, np.atleast_2d(estimator.coef_)[target]),
        selected=estimator.selected_[target] if hasattr(estimator, "selected_") else None,
        restate=_in_data_units(design, learner, rows.filled(plan.period), steps) if design.relative else None,
        robust=robust,
        times=table.rows.origin,
        overlap=step - 1,
    )


def _in_data_units(design: Design, learner: Learner, rows: Panel, steps: range) -> tuple[Floats, Floats]:
    """(A, b) such that A @ coefficients + b, intercept first, are in the target's units for a unit of each feature.

    The fit is (y - c) / s = a + sum(b * (x - c) / s) + ..., where c is the window's centre and s its scale.
    Times s, that gives each x its b, and shares the rest, 1 - sum(b), among the lags in c. Where a conversion
    differs between windows or series, the median is used; it cancels out of the t statistic.
    """
    features = design.features
    scales = design.inputs(rows, steps).scale[:, 0]
    scale = np.median(scales[scales > 0])
    change = np.nanmedian(rows.moments().absolute_change[scales > 0])
    past, known = (np.median(scaling.gain[np.unique(rows.series)], axis=0) for scaling in (design.past, design.known))
    units = np.concatenate(
        [
            np.ones(len(features.is_level) + 1),  # the target's own columns, and its long-run mean
            np.repeat(past, len(features.past_lags)),
            np.tile(known, len(steps) + 2),  # at each step, at the origin and over the window
            np.full(len(features.calendar_names() + features.wave_names()), TIME_GAIN * change),
            design.static_gain * scale,
        ]
    )
    if learner.kept is not None:
        units = units[learner.kept] * learner.gain
    matrix = np.diag(np.append(scale, units))
    shift = np.zeros(len(matrix))
    anchoring, share = slice(1, design.anchor + 1), ratio(1.0, design.anchor)
    matrix[anchoring, 1 + np.flatnonzero(features.is_level)] -= share
    shift[anchoring] = share
    return matrix, shift


def _description(name: str, plan: Plan, learner: Learner, panel: Panel) -> pd.DataFrame:
    facts: dict[str, Any] = {
        "strategy": "direct" if plan.direct else "recursive",
        "estimators": len(plan.steps),
        "features": len(learner.names),
        "longest_lag": plan.design.features.lags.max(initial=0),
    }
    chain = _chain(learner.estimator)
    given = getattr(plan.estimator, "regressor", None) if panel.classes else None
    given = (chain[0] if given is None else given).get_params(deep=False)
    for setting, value in given.items():
        settled = (getattr(part, key, None) for part in chain for key in (f"{setting}_", setting))
        facts[setting] = next((found for found in settled if found is not None), None) if value is None else value
    if hasattr(chain[-1], "tree_"):
        facts |= {"depth": chain[-1].get_depth(), "leaves": chain[-1].get_n_leaves()}
    shown = {fact: [value] for fact, value in facts.items() if value is not None and fact != "random_state"}
    return pd.DataFrame(shown, index=pd.Index([name], name="model"))


def draw_tree(name: str, plan: Plan, learners: Sequence[Learner], panel: Panel, depth: int, step: int, ax: Any) -> Any:
    depth = whole_number("depth", depth, most=_DEEPEST_DRAWING)
    learner, steps = _learner_for(plan, learners, step)
    tree = getattr(_chain(learner.estimator)[-1], "tree_", None)
    if tree is None:
        raise ValueError(f"{name} is not a single tree. Fit Regression('tree') to draw one.")

    def outcome(values: Floats) -> str:
        if panel.classes:
            label = panel.classes[np.asarray(learner.classes)[values.argmax()]]
            return f"{text(label, 12)} {values.max() / values.sum():.0%}"
        return format(values[steps.index(step)], "+.2f" if plan.design.form.normalize else ".4g")

    caption = f"Shaded boxes give the forecast for step {step}."
    if plan.design.relative:
        caption += " Values are relative: 0 is the window's recent level, and 1 about its typical change."
    elif plan.design.form.normalize:
        caption += " A lag's column is 1 for that class, and covariates are centred and scaled."
    return plot_tree(tree, learner.names, outcome, depth, caption, ax)


def _learner_for(plan: Plan, learners: Sequence[Learner], step: int) -> tuple[Learner, range]:
    if whole_number("step", step) > plan.reach:
        raise ValueError(f"step= must be at most {plan.reach}" + ("." if plan.direct else " for a recursive model."))
    number = (step - 1) // plan.steps_at_once
    return learners[number], plan.steps[number]


def _chain(estimator: Any) -> list[Any]:
    """An included estimator and those that it wraps, outermost first."""
    is_wrapper = type(estimator).__module__.startswith("tsforecast.") and hasattr(estimator, "estimator_")
    return [estimator, *(_chain(estimator.estimator_) if is_wrapper else [])]
