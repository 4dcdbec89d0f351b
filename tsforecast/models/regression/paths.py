"""From fitted estimators to forecasts, for all rows at once."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.design import LongRun
from tsforecast.models.regression.learner import Learner
from tsforecast.models.regression.plan import Plan
from tsforecast.support.arrays import Bools, Floats


def forecast(plan: Plan, learners: list[Learner], rows: Panel, horizon: int) -> Floats:
    """(rows, horizon), with NaN in the rows that exploded. `rows` has no gaps."""
    long_run = plan.design.long_run(rows) if plan.design.relative else None
    result = (_direct if plan.direct else _recursive)(plan, learners, rows, horizon, long_run)
    # Only a known covariate can justify a jump far outside the history.
    if plan.design.relative and not (plan.direct and rows.known.names):
        result[_exploded(rows, result)] = np.nan
    return result


def _direct(plan: Plan, learners: list[Learner], rows: Panel, horizon: int, long_run: LongRun | None) -> Floats:
    parts = []
    for learner, steps in zip(learners[:horizon], plan.steps, strict=False):
        X, centre, scale = plan.design.inputs(rows, steps, long_run)
        if rows.classes:
            parts.append(learner.probabilities(X, len(rows.classes))[:, None])
        else:
            parts.append(centre + scale * learner.predict(X))
    return np.concatenate(parts, axis=1)[:, :horizon]


def _recursive(plan: Plan, learners: list[Learner], rows: Panel, horizon: int, long_run: LongRun | None) -> Floats:
    features = plan.design.features
    # An EMA has forgotten, to the last bit, what lies 20 spans back.
    depth = max([features.depth, *(int(20 * span) + 1 for span in features.spans)])
    path = np.zeros((len(rows), depth + horizon))
    path[:, :depth] = rows.tail(depth)
    ends = np.arange(len(rows)) * path.shape[1] + depth
    rolled, starts = rows.with_values(path.ravel()), ends - np.minimum(rows.lengths, depth)
    failed = np.zeros(len(rows), bool)
    for step in range(horizon):
        history = rolled.with_rows(rows.series, starts, ends + step)
        X, centre, scale = plan.design.inputs(rows, [step + 1], long_run, history)
        values = (centre + scale * learners[0].predict(X))[:, 0]
        failed |= ~(np.abs(values) < 1e150)  # one runaway row must not stop the estimator from serving the rest
        path[:, depth + step] = np.where(failed, 0, values)
    return np.where(failed[:, None], np.nan, path[:, depth:])


def _exploded(rows: Panel, forecasts: Floats) -> Bools:
    """Rows whose path leaves the history's range by more than that range again, beyond what its trend explains."""
    moments = rows.moments()
    # A distance from the mean that two ordinary steps could cover is no sign of a trend.
    distance = np.abs(rows.last() - moments.mean) - 2 * np.nan_to_num(moments.absolute_change)
    trend = 4 * np.maximum(distance, 0) / rows.lengths
    reach = (moments.high - moments.low) * (10 if rows.known.names else 1)
    allowed = reach[:, None] + trend[:, None] * np.arange(1, forecasts.shape[1] + 1)
    return ((forecasts > moments.high[:, None] + allowed) | (forecasts < moments.low[:, None] - allowed)).any(axis=1)
