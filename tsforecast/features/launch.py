"""Tell the zeros with which a table is padded before a launch from steps on which nothing was sold."""

import numpy as np
lazy from scipy.special import gammaln

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints

_CHANCE = 1e-4  # that a series' zeros would all but gather at its start; so small that sparse demand keeps its own
_FEWEST_SALES = 4  # fewer may be a rare event, however long the zeros before them


def since_launch(panel: Panel) -> Panel:
    """Each row from its first value that is not zero, if the zeros before that are too many to be chance."""
    if panel.classes or not (begins_with_zero := panel.values[panel.start] == 0).any():
        return panel
    is_zero = panel.values == 0
    is_sale = ~is_zero & ~np.isnan(panel.values)
    sales = np.append(np.flatnonzero(is_sale), len(is_sale))
    first, last = np.searchsorted(sales, panel.start), np.searchsorted(sales, panel.stop)
    launch = np.minimum(sales[first], panel.stop)
    zeros_before = np.append(0, np.cumsum(is_zero))
    leading = zeros_before[launch] - zeros_before[panel.start]
    zeros = zeros_before[panel.stop] - zeros_before[panel.start]
    # Fisher's exact test: the chance that the first values are all zeros, were the order random.
    log_chance = _log_orderings(zeros, leading) - _log_orderings(zeros + last - first, leading)
    is_padded = begins_with_zero & (last - first >= _FEWEST_SALES) & (log_chance < np.log(_CHANCE))
    return panel.with_rows(panel.series, np.where(is_padded, launch, panel.start), panel.stop)


def _log_orderings(among: Ints, drawn: Ints) -> Floats:
    return gammaln(among + 1) - gammaln(among - drawn + 1)
