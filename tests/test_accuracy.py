"""A guard on the default's accuracy, on simulated histories from a seed that no training run has used.

The limits lie a little above what was measured. A change that passes one has made the default worse on a whole kind of
data, or has changed the simulator, and then the limits must be measured again.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import tsforecast as tsf
from training import examples
from training.simulator import Dice

SEED = 987_654_321
# Frequency: calendar, series, length of history, horizon, and the most error relative to the seasonal naive forecast.
KINDS = {
    "YS": (examples.YEARLY, 300, 30, 6, 0.775),
    "MS": (examples.MONTHLY, 300, 96, 12, 0.65),
    "W": (examples.WEEKLY, 150, 200, 13, 0.475),
    "D": (examples.DAILY, 150, 500, 28, 0.825),
    "h": (examples.within_day(24), 100, 900, 48, 0.475),
}


@cache
def outcome(freq):
    """The forecasts, with the actual values and the seasonal naive forecast."""
    calendar, count, length, horizon, _ = KINDS[freq]
    history, _, future = examples.histories(Dice(SEED), calendar, count, length, length, horizon)
    times = pd.date_range(end="2020-01-01", periods=history.shape[1], freq=freq)
    table = (
        pd.DataFrame(history.T, times).rename_axis("ds").melt(var_name="unique_id", value_name="y", ignore_index=False)
    )
    frame = tsf.forecast(table.dropna().reset_index(), horizon, freq=freq).to_frame()
    period = round(calendar.short) or 1
    last_cycle = pd.DataFrame(history).ffill(axis=1).to_numpy()[:, -period:]
    return frame.assign(actual=future.ravel(), naive=last_cycle[:, np.arange(horizon) % period].ravel())


def relative_error(frame):
    misses = frame[["forecast", "naive"]].sub(frame.actual, axis=0).abs().groupby(frame.unique_id).mean()
    ratios = (misses.forecast / misses.naive)[misses.naive > 0]
    return np.exp(np.log(ratios.clip(0.1, 10)).mean())


def coverage(frame, level):
    return frame.actual.between(frame[f"lower_{level}"], frame[f"upper_{level}"]).mean()


@pytest.mark.parametrize("freq", KINDS)
def test_the_error_has_not_slipped(freq):
    assert relative_error(outcome(freq)) < KINDS[freq][-1]


@pytest.mark.parametrize(("level", "least", "most"), [(80, 0.77, 0.84), (95, 0.93, 0.975)])
def test_the_coverage_has_not_slipped(level, least, most):
    assert least < np.mean([coverage(outcome(freq), level) for freq in KINDS]) < most
