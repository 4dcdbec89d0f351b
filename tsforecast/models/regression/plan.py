"""What a regression learns from: its window, its strategy and its training table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from tsforecast.core.panel import Panel
from tsforecast.features.design import Design
from tsforecast.features.seasons import confirmed_periods
from tsforecast.features.suggest import LONGEST_DENSE, MANY_SERIES, suggest_window
from tsforecast.features.window import Window
from tsforecast.models.regressors.linear import Linear
from tsforecast.models.regressors.trees import Tree
from tsforecast.support.arrays import Floats, Ints, ratio
from tsforecast.support.notes import note

MOST_WINDOWS = 100_000
_MOST_CELLS = 16_000_000  # of a training matrix
_MOST_TREE_CELLS = 5_000_000  # of all the steps' matrices together
_WILD = 30  # window scales a step; such a target is a break in the series, and would swamp the rest


class Table(NamedTuple):
    """Training rows, oldest first. `Y` is (rows, steps), with NaN only if the estimator can weigh each target."""

    X: Floats
    Y: Floats
    origin: Ints


@dataclass(frozen=True)
class Plan:
    estimator: Any  # unfitted
    design: Design
    direct: bool
    steps: list[list[int]]  # the steps that each copy of the estimator learns
    least: int  # cells of history behind a training row
    period: int  # for filling gaps
    masks: bool  # whether the estimator can learn from rows that have only some of their targets
    tempered: bool  # whether rows are weighted for least squares across unlike series

    @classmethod
    def of(
        cls, panel: Panel, horizon: int, estimator: Any, window: Window | None, strategy: str, normalize: bool
    ) -> Plan:
        masks = has_fit_parameter(estimator, "target_weight")
        periods = confirmed_periods(panel) if window is None or panel.has_gaps else ()
        period = round(periods[0]) if periods and periods[0] <= LONGEST_DENSE else 1
        chosen = window or (Window(3) if panel.classes else suggest_window(panel, horizon, periods, flexible=masks))
        is_linear = isinstance(estimator, Linear) or type(estimator).__module__.startswith("sklearn.linear_model")
        shaped = not (is_linear or masks)
        design = Design(chosen.features(panel), panel, normalize, 1 if window else period, shaped, context=masks)
        if not design.names(panel, [1]):
            raise ValueError("The window has no features. Give it at least one lag.")
        least = design.features.depth
        if normalize:  # windows may reach before a series' start, where there is no other way or enough to learn that
            least = max(min(least, 3 if masks and len(panel) >= MANY_SERIES else int(panel.lengths.max()) // 2), 2)

        at_once = get_tags(estimator).target_tags.multi_output and not panel.classes
        windows, complete = (np.maximum(panel.lengths - least - ahead + 1, 0).sum() for ahead in (1, horizon))
        enough = complete >= max(windows / 4, 2 * len(design.features.lags))
        # Known covariates need a copy of the estimator for each step, and a large tree is slow to grow.
        cells = horizon * windows * len(design.features.lags)
        affordable = not (isinstance(estimator, Tree) and panel.known.names and cells > _MOST_TREE_CELLS)
        direct = bool(
            panel.classes or strategy == "direct" or (strategy == "auto" and at_once and enough and affordable)
        )
        joint = at_once and (masks or ((normalize or isinstance(estimator, Linear)) and not panel.known.names))
        ahead = list(range(1, horizon + 1))
        steps = [[1]] if not direct else [ahead] if joint else [[step] for step in ahead]
        tempered = design.relative and isinstance(estimator, Linear) and len(panel) >= MANY_SERIES
        return cls(estimator, design, direct, steps, least, period, masks, tempered)

    def most_windows(self, panel: Panel) -> int:
        """Past this many, more windows cost time and add nothing. The textbook model still takes them all."""
        if not self.design.normalize:
            return len(panel.values)
        share = MOST_WINDOWS // min(len(self.steps), 4)  # an estimator for each step multiplies the cost
        return min(share, _MOST_CELLS // (len(self.design.names(panel, self.steps[0])) + len(self.steps[0])))

    def training_rows(self, panel: Panel) -> Panel:
        """A row for each origin to learn from, or for a sample of them."""
        ahead = 1 if self.masks else self.steps[-1][-1]
        counts = np.maximum(panel.lengths - self.least - ahead + 1, 0)
        total, most = int(counts.sum()), self.most_windows(panel)
        if total <= most:
            return panel.every_origin(self.least, ahead)
        note("windows_sampled", windows=MOST_WINDOWS)
        chosen = np.sort(np.random.default_rng(0).choice(total, most, replace=False))
        row = np.searchsorted(np.cumsum(counts), chosen, "right")
        return panel.cut(row, (panel.start + self.least - np.cumsum(counts) + counts)[row] + chosen)

    def table(self, panel: Panel, rows: Panel, steps: list[int], ordered: bool = True) -> Table:
        """The `rows` that can be learnt from. Targets never reach past the stops of `panel`."""
        X, centre, scale = self.design.inputs(rows.filled(self.period), steps)
        Y = rows.ahead(steps[-1], within=panel)[:, steps[0] - 1 :]
        if self.design.relative:
            Y -= centre
            Y *= ratio(1.0, scale)
            Y[np.abs(Y) > _WILD * np.array(steps)] = np.nan
        if self.tempered:
            X, Y = _tempered(X, Y)
        missing, origin = np.isnan(Y), rows.origin
        usable = ~(missing.all(axis=1) if self.masks else missing.any(axis=1))
        if usable.all() and (not ordered or rows.series[0] == rows.series[-1]):
            return Table(X, Y, origin)
        order = np.flatnonzero(usable)[np.argsort(origin[usable], kind="stable")]
        return Table(X[order], Y[order], origin[order])


def _tempered(X: Floats, Y: Floats) -> tuple[Floats, Floats]:
    """Shrink the rows with large targets, and mirror half of them.

    Otherwise a few erratic series would decide the fit, and the intercept would lend the trend of smooth series to
    noisy ones.
    """
    size = np.nan_to_num(Y**2).mean(axis=1)
    weight = (1 + size / (np.median(size) + 0.01)) ** -0.25
    weight *= np.random.default_rng(0).choice([-1, 1], len(weight))
    return X * weight[:, None], Y * weight[:, None]
