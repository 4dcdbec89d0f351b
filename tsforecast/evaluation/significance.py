"""Whether a model's lead over the baseline is more than luck.

Everything here takes one loss for each origin, oldest first, added up over steps and series. Series that move together
and the steps of one forecast then count as the one piece of evidence that they are.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from tsforecast.support.arrays import Floats, Ints, ratio

ALPHA = 0.05  # the usual level of a test
FEWEST_ORIGINS = 3  # that do not overlap
_DRAWS = 2000  # which give the standard error to within 2%


def overlap(origins: Ints, reach: int) -> int:
    """The most forecasts that are under way at once, given sorted origins that each look `reach` steps ahead."""
    return int((np.searchsorted(origins, origins + reach) - np.arange(len(origins))).max())


def compare(
    losses: Mapping[str, ArrayLike],
    baseline: str,
    overlap: int = 1,
    fewest: int = FEWEST_ORIGINS,
    against: Mapping[str, ArrayLike] | None = None,
) -> pd.DataFrame:
    """A row for each model: `skill`, its 95% interval, and the `p_value` of its lead, corrected for the other models.

    Skill is the share of the baseline's loss that the model removes. It alone is given for fewer than `fewest` origins'
    worth of separate forecasts. `against` gives each model the baseline's losses, if they are weighed anew for each.

    >>> compare({"good": [1, 2, 1, 2, 1, 2], "naive": [4, 4, 3, 5, 4, 4]}, "naive").loc["good", "skill"].item()
    0.625
    """
    table = pd.DataFrame(losses, dtype=float)
    reference = pd.DataFrame(dict.fromkeys(table, table[baseline]) if against is None else against)[table.columns]
    rivals = table.columns.drop(baseline)
    result = pd.DataFrame(np.nan, table.columns.rename("model"), ["skill", "skill_lower", "skill_upper", "p_value"])
    result["skill"] = skill(table.to_numpy().sum(axis=0), reference.to_numpy().sum(axis=0))
    if len(table) >= fewest * overlap and len(rivals):
        pairs = [(table[label], reference[label]) for label in rivals]
        result.loc[rivals, ["skill_lower", "skill_upper"]] = [skill_interval(*pair, overlap) for pair in pairs]
        result.loc[rivals, "p_value"] = holm([diebold_mariano(*pair, overlap) for pair in pairs])
    return result.assign(beats_baseline=result["p_value"] < ALPHA)


def diebold_mariano(loss: ArrayLike, baseline: ArrayLike, overlap: int = 1) -> float:
    """The one-sided p-value of `loss` being lower than `baseline` (Diebold and Mariano, 1995).

    It has the small-sample factor of Harvey, Leybourne and Newbold (1997) and two more cautions: autocorrelation may
    only raise the variance, and only origins that do not overlap count as degrees of freedom. With no overlap it is
    the paired t-test.
    """
    lead = np.asarray(baseline, float) - np.asarray(loss, float)
    if np.abs(lead).max() <= 1e-9 * np.abs(baseline).max():  # the same forecasts, but for rounding
        return 1.0
    lead = lead / np.abs(lead).max()
    n, centred = len(lead), lead - lead.mean()
    covariances = np.array([centred[lag:] @ centred[: n - lag] for lag in range(overlap)]) / n
    variance = (2 * np.cumsum(covariances) - covariances[0]).max()
    size = n + 1 - 2 * overlap + overlap * (overlap - 1) / n
    statistic = ratio(lead.mean() * np.sqrt(size), np.sqrt(variance), otherwise=np.copysign(np.inf, lead.mean()))
    return float(special.stdtr(n / overlap - 1, -statistic))


def holm(p_values: ArrayLike) -> Floats:
    """Raise p-values so that the chance of any false win among them stays at the level tested (Holm, 1979)."""
    raw = np.asarray(p_values, float)
    order = np.argsort(raw)
    return np.minimum(np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)), 1)[np.argsort(order)]


def skill_interval(loss: ArrayLike, baseline: ArrayLike, overlap: int = 1) -> tuple[float, float]:
    """A 95% interval for skill, from a seeded circular block bootstrap of the origins.

    Percentiles of a few blocks cannot pass their extremes, so it is the bootstrap's standard error times a t quantile.
    """
    pair = np.array([loss, baseline], float)
    n = pair.shape[1]
    block = max(2 * overlap - 1, int(n ** (1 / 3)))
    blocks = max(n // block, 2)
    running = np.cumsum(np.hstack([np.zeros((2, 1)), pair, pair[:, :block]]), axis=1)
    sums = running[:, block : block + n] - running[:, :n]
    drawn = skill(*sums[:, np.random.default_rng(0).integers(n, size=(_DRAWS, blocks))].sum(axis=-1))
    margin = drawn.std() * blocks / np.sqrt((blocks - 1) * n / block) * special.stdtrit(blocks - 1, 1 - ALPHA / 2)
    centre = skill(*pair.sum(axis=1))
    return float(centre - margin), float(np.minimum(centre + margin, 1))


def skill(loss: Floats | float, baseline: Floats | float) -> Floats:
    """The share of the baseline's loss that is removed: 0 for equal losses, and NaN against a perfect baseline."""
    return np.where(loss == baseline, 0.0, 1 - ratio(loss, baseline))
