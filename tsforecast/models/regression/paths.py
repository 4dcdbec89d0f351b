"""From fitted estimators to forecasts, for all rows at once."""

from collections.abc import Sequence

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.design import LongRun
from tsforecast.models.regression.learner import Learner, Stepwise
from tsforecast.models.regression.plan import Plan
from tsforecast.support.arrays import Bools, Floats

_CHUNK_CELLS = 4_000_000  # of the rows' tables and paths that are held at once
_EMA_SPANS = 20  # an EMA has forgotten, to the last bit, what lies this many spans back
_RUNAWAY = 1e30  # times the series' size; many estimators work in float32, which overflows soon after
_ORDINARY_STEPS = 2  # a distance from the mean that this many steps could cover is no sign of a trend
_TREND_ALLOWANCE = 4  # a straight trend has a slope of twice that distance over the length; this leaves as much again
# A known covariate can justify a jump of many times the history's range. Feedback makes a false one likelier.
_DIRECT_RANGES, _RECURSIVE_RANGES = 10_000, 10


def forecast(plan: Plan, learners: Sequence[Learner], rows: Panel, horizon: int) -> Floats:
    """(rows, horizon), with NaN in the rows that exploded."""
    known = len(rows.known.names) * (horizon if plan.stepwise else 1)
    width = len(plan.design.names(rows, plan.steps[0])) + plan.design.features.depth + horizon + known
    chunks = rows.filled(plan.period).chunks(max(_CHUNK_CELLS // width, 1))
    return np.concatenate([forecast_whole(plan, learners, chunk, horizon) for chunk in chunks])


def forecast_whole(plan: Plan, learners: Sequence[Learner], rows: Panel, horizon: int) -> Floats:
    """The same in one piece, for `rows` with no gaps."""
    long_run = plan.design.long_run(rows)
    if isinstance(learners, Stepwise):
        result = _stepwise(plan, learners, rows, horizon, long_run)
    elif plan.direct:
        result = _direct(plan, learners, rows, horizon, long_run)
    else:
        result = _recursive(plan, learners[0], rows, horizon, long_run)
    if plan.design.relative:
        ranges = 1 if not rows.known.names else _DIRECT_RANGES if plan.direct else _RECURSIVE_RANGES
        result[_exploded(rows, result, ranges)] = np.nan
    return result


def _direct(plan: Plan, learners: Sequence[Learner], rows: Panel, horizon: int, long_run: LongRun | None) -> Floats:
    parts = []
    for learner, steps in zip(learners, plan.steps, strict=True):
        if steps.start > horizon:
            break
        X, centre, scale = plan.design.inputs(rows, steps, long_run)
        if rows.classes:
            parts.append(learner.probabilities(X, len(rows.classes))[:, None])
        else:
            parts.append(centre + scale * learner.predict(X))
    return np.concatenate(parts, axis=1)[:, :horizon]


def _stepwise(plan: Plan, learners: Stepwise, rows: Panel, horizon: int, long_run: LongRun | None) -> Floats:
    X, centre, scale = plan.design.inputs(rows, [1], long_run, centred_for=range(1, horizon + 1))
    varying = learners.template.varying(plan.design, rows, long_run, scale)
    return centre + scale * learners.model.predict(learners.template.columns(X), varying, horizon)


def _recursive(plan: Plan, learner: Learner, rows: Panel, horizon: int, long_run: LongRun | None) -> Floats:
    """Each row's latest values and its forecasts share a line of `path`, which is read as a series of its own."""
    features = plan.design.features
    depth = max([features.depth, *(int(_EMA_SPANS * span) + 1 for span in features.spans)])
    path = np.zeros((len(rows), depth + horizon))
    path[:, :depth] = rows.tail(depth)
    origins = np.arange(len(rows)) * path.shape[1] + depth
    starts = origins - np.minimum(rows.lengths, depth)
    lines = rows.with_values(path.ravel())
    limit = _RUNAWAY * np.fmax.reduce(np.abs(path), axis=1, initial=1)
    failed = np.zeros(len(rows), bool)
    for step in range(horizon):
        rolled = lines.with_rows(rows.series, starts, origins + step)
        X, centre, scale = plan.design.inputs(rows, [step + 1], long_run, rolled=rolled)
        values = (centre + scale * learner.predict(X))[:, 0]
        failed |= ~(np.abs(values) < limit)  # one runaway row must not stop the estimator from serving the rest
        path[:, depth + step] = np.where(failed, 0, values)
    return np.where(failed[:, None], np.nan, path[:, depth:])


def _exploded(rows: Panel, forecasts: Floats, ranges: int) -> Bools:
    """Rows whose path leaves the history's range by that many `ranges`, beyond what its trend explains."""
    moments = rows.moments()
    distance = np.abs(rows.last() - moments.mean) - _ORDINARY_STEPS * np.nan_to_num(moments.absolute_change)
    slope = _TREND_ALLOWANCE * np.maximum(distance, 0) / rows.lengths
    margin = (moments.high - moments.low) * ranges
    allowed = margin[:, None] + slope[:, None] * np.arange(1, forecasts.shape[1] + 1)
    too_high = forecasts > moments.high[:, None] + allowed
    too_low = forecasts < moments.low[:, None] - allowed
    return (too_high | too_low).any(axis=1)
