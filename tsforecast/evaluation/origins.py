"""Where a backtest's origins fall, and which fit serves each."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.folds import Folds
from tsforecast.core.panel import Panel
from tsforecast.data.tables.times import times_like
from tsforecast.support.arrays import Ints
from tsforecast.support.errors import DataError
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import note
from tsforecast.time.axis import spell

_MOST_DEFAULT_ORIGINS = 30  # more add little to the test's power
_MOST_DEFAULT_FITS = 5  # fits take nearly all of a backtest's time
_FEW_SERIES = 0.2  # the share of the series that may run on past the rest without setting the origins
_LEAST_GAIN_IN_TESTS = 1.5  # times as many forecasts to score, for which the latest values are given up


def backtest_folds(panel: Panel, horizon: int, origins: Ints, refit: Any, gap: int, history: int | None) -> Folds:
    """The folds at `origins`, refitted as `refit` says. A series that none of them can score is named in a note."""
    folds = Folds.of(panel, horizon, origins, gap, None if history is None else whole_number("history", history))
    if (left_out := ~np.isin(panel.series, folds.rows.series)).any():
        note("not_scored", panel.ids(left_out))
    if not len(folds.rows):
        raise DataError("No origin has both history before it and values after it. Choose other origins=.")
    return replace(folds, fitted_at=fit_origins(folds.origins, refit))


def held_steps(panel: Panel, holdout: float) -> int:
    if not (isinstance(holdout, float) and 0 < holdout < 1):
        raise ValueError(f"holdout= must be a share between 0 and 1, such as 0.2, not {holdout!r}.")
    first, last = _span(panel)
    return max(round(holdout * (last - first + 1)), 1)


def choose_origins(panel: Panel, horizon: int, gap: int, origins: Any, step: int | None, holdout: float | None) -> Ints:
    """Origins as sorted ticks. They count back from the end of the data, unless only a few series get that far."""
    first, last = _span(panel)
    step = horizon if step is None else whole_number("step", step)
    if holdout is not None and origins is not None:
        raise ValueError("Pass either holdout= or origins=, not both.")
    if pd.api.types.is_list_like(origins):
        return _listed(panel, origins, first, last - gap - 1)
    chosen = _counted_back(panel, horizon, gap, origins, step, holdout)
    n_running_on = max(int(_FEW_SERIES * len(panel)), 1)
    if len(panel) > 1 and (shared_end := np.sort(panel.origin)[-1 - n_running_on]) < last:
        with suppress(DataError):  # they may not fit before that end
            earlier = _counted_back(panel.until(shared_end), horizon, gap, origins, step, holdout)
            if _tests_per_origin(panel, earlier, gap) > _LEAST_GAIN_IN_TESTS * _tests_per_origin(panel, chosen, gap):
                end = spell(panel.axis.times(np.array([shared_end]), panel.series[:1])[0])
                note("runs_on", end=end)
                return earlier
    return chosen


def _tests_per_origin(panel: Panel, origins: Ints, gap: int) -> float:
    """How many series have both history and later values, at the average origin."""
    first = np.searchsorted(origins, panel.origin - panel.lengths + 1)
    return (np.searchsorted(origins, panel.origin - gap) - first).clip(0).sum() / max(len(origins), 1)


def _counted_back(panel: Panel, horizon: int, gap: int, origins: Any, step: int, holdout: float | None) -> Ints:
    first, last = _span(panel)
    if holdout is not None:
        return np.arange(last - held_steps(panel, holdout) - gap, last - gap, step)
    latest = last - gap - horizon
    room = (latest - first) // step + 1
    if room < 1:
        raise DataError(
            f"The data spans {last - first + 1} steps, too few to test {gap + horizon} steps ahead. "
            "Use a shorter horizon or more data."
        )
    if origins is None:
        last_third = (last - first + 1) // 3
        origins = int(np.clip((last_third - gap - horizon) // step + 1, 1, _MOST_DEFAULT_ORIGINS))
    if whole_number("origins", origins) > room:
        raise DataError(
            f"{origins} origins {step} steps apart do not fit in the data; at most {room} do. Lower origins= or step=."
        )
    return latest - step * np.arange(origins)[::-1]


def _span(panel: Panel) -> tuple[int, int]:
    return int((panel.origin - panel.lengths + 1).min()), int(panel.origin.max())


def _listed(panel: Panel, origins: Any, first: int, last: int) -> Ints:
    listed = pd.Series(list(origins))
    if listed.empty or listed.isna().any():
        raise ValueError("origins= must be a count, or a list of times like those of the data.")
    times = times_like(listed, panel.axis.encoding, "origins=")
    series = panel.series[:1]
    ticks, exact = panel.axis.locate(times, np.repeat(series, len(times)))
    if len(outside := times[(ticks < first) | (ticks > last)]):
        low, high = map(spell, panel.axis.times(np.array([first, last]), np.repeat(series, 2)))
        raise DataError(f"The origin {spell(outside[0])} leaves nothing to test. Origins may run from {low} to {high}.")
    if not exact.all():
        note("origins_moved")
    return np.unique(ticks)


def fit_origins(origins: Ints, refit: Any) -> Ints:
    if refit is None:
        every = math.ceil(len(origins) / _MOST_DEFAULT_FITS)
    elif not isinstance(refit, str):
        every = min(whole_number("refit", refit), len(origins))
    elif refit in ("once", "always"):
        every = len(origins) if refit == "once" else 1
    else:
        raise ValueError(f"refit= must be 'once', 'always' or a number of origins, not {refit!r}.")
    return origins[np.arange(len(origins)) // every * every]
