"""Which series' recent forecasts have gone wrong by more than chance allows."""

import numpy as np
import pandas as pd
from scipy import special

from tsforecast.evaluation.outcome import Outcome
from tsforecast.evaluation.significance import ALPHA, FEWEST_ORIGINS, holm
from tsforecast.support.arrays import Floats, finite_mean, ratio

_WINDOWS = (3, 6, 12)  # latest origins: a sharp change shows in few, and a mild one only in many
_MOST_ORIGINS = 60  # that give the size of a series' errors
_ROUNDING = 1e-9  # an error so small beside the values is none


def alerts(outcome: Outcome, label: str) -> pd.DataFrame:
    """A row for each problem found, indexed by series number: `problem`, `origins`, `size` and `p_value`.

    Each origin is one piece of evidence: the mean over its steps up to the next origin, so that no time counts twice.
    The p-values are corrected for all the series and tests together.
    """
    folds, columns = outcome.folds, outcome.forecasts[label]
    series, row_series = np.unique(folds.rows.series, return_inverse=True)
    origin = folds.rows.origin
    until_next = np.where(np.diff(row_series, append=-1) == 0, np.diff(origin, append=0), folds.horizon)
    counted = ~np.isnan(folds.actual) & (np.arange(folds.horizon) < until_next[:, None])

    def by_origin(values: Floats) -> Floats:
        """(series, origins), the latest first, with NaN after a series' earliest."""
        means = finite_mean(np.where(counted, values, np.nan), axis=1)
        rows = np.flatnonzero(~np.isnan(means))
        back = np.searchsorted(row_series[rows], row_series[rows], "right") - 1 - np.arange(len(rows))
        table, kept = np.full((len(series), _MOST_ORIGINS), np.nan), back < _MOST_ORIGINS
        table[row_series[rows][kept], back[kept]] = means[rows][kept]
        return table

    errors = columns["forecast"] - folds.actual
    errors[np.abs(errors) <= _ROUNDING * np.abs(folds.actual)] = 0
    tests = [_bias(by_origin(errors), window) for window in _WINDOWS]
    for level in outcome.outputs.levels:
        missed = np.where(np.isnan(columns[f"lower_{level:g}"]), np.nan, outcome.misses(label, level))
        tests += [_misses(by_origin(missed), window, level) for window in _WINDOWS]
    table = pd.concat([test.set_axis(series) for test in tests]).dropna(subset="p_value")
    # A series with few origins gives the same test in several windows.
    table = table[~table.reset_index().duplicated(["index", "problem", "origins"]).to_numpy()]
    table = table.assign(p_value=holm(table["p_value"])).query(f"p_value < {ALPHA}").sort_values("p_value")
    return table[~table.reset_index().duplicated(["index", "problem"]).to_numpy()]


def _bias(errors: Floats, window: int) -> pd.DataFrame:
    """A two-sided t-test of the latest mean error.

    Its spread comes from the changes between neighbouring origins (von Neumann 1941), which a bias hardly moves.
    """
    changes = np.diff(errors)
    variance, freedom = finite_mean(changes**2, axis=1) / 2, np.isfinite(changes).sum(axis=1) * 2 / 3
    mean, origins = finite_mean(errors[:, :window], axis=1), np.isfinite(errors[:, :window]).sum(axis=1)
    statistic = np.where(mean == 0, 0.0, ratio(np.abs(mean) * np.sqrt(origins), np.sqrt(variance), np.inf))
    p_value = np.where(origins >= FEWEST_ORIGINS, 2 * special.stdtr(freedom, -statistic), np.nan)
    problem = np.where(mean > 0, "too high", "too low")
    return pd.DataFrame({"problem": problem, "origins": origins, "size": mean, "p_value": p_value})


def _misses(shares: Floats, window: int, level: float) -> pd.DataFrame:
    """A binomial test in which an origin is one trial, since its steps tend to miss together."""
    missed, origins = np.nansum(shares[:, :window], axis=1), np.isfinite(shares[:, :window]).sum(axis=1)
    chance = np.where(missed > 0, special.betainc(np.maximum(missed, 1e-9), origins - missed + 1, 1 - level / 100), 1.0)
    found = {"origins": origins, "size": ratio(missed, origins), "p_value": np.where(origins > 0, chance, np.nan)}
    return pd.DataFrame({"problem": f"outside the {level:g}% band"} | found)
