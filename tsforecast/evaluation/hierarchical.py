"""Forecasts and backtests with `hierarchy=`: the totals get a fit of their own, and all are then reconciled."""

from dataclasses import replace

import numpy as np

from tsforecast.core.contract import Model
from tsforecast.core.distribution import Stacked
from tsforecast.core.folds import Folds
from tsforecast.core.panel import Panel
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.hierarchy import Hierarchy, Summed
from tsforecast.evaluation.bounds import Bounded, Bounds
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.outputs import Outputs
from tsforecast.evaluation.paths import Paths
from tsforecast.evaluation.reconciliation import SPREAD_PROBABILITIES, Shifted, SummedPaths, reconciled, shifted
from tsforecast.evaluation.rolling import Advance, roll
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import DataError
from tsforecast.support.notes import quietly


def with_totals(
    history: Dataset, dataset: Dataset, parts: Paths, outputs: Outputs
) -> tuple[Summed, SummedPaths, dict[str, Floats]]:
    """A forecast's dataset, paths and columns, with its totals. `history` also has the series that have ended."""
    assert outputs.hierarchy and isinstance(parts.distribution, Bounded)
    fit, rows, base = parts.fit, parts.rows, parts.distribution
    if np.ptp(rows.origin):
        raise DataError("hierarchy= needs all series forecast for the same times. Pass start='shared'.")
    hierarchy = Hierarchy.of(dataset, outputs.hierarchy)
    every = rows.with_missing_series(history.panel)
    totals = hierarchy.totals(every, every.series >= len(history.ids))
    totals = totals.take(np.isin(totals.series, hierarchy.parents[:, rows.series]))
    summing, total_outputs = hierarchy.summing_matrix(rows.series)[totals.series], _for_totals(outputs)
    with quietly():  # whatever there is to say of the totals has been said of their parts
        total_fit = Fit.of(fit.model, totals, fit.horizon, intervals=True)
        raw = total_fit.distribution(totals, fit.horizon)
        total_base = total_outputs.bounded(raw, totals, total_fit.traits, base.point.shape[1])
        assert isinstance(total_base, Bounded)
        means = reconciled(summing, base.point, total_base.point, _widths(base), _widths(total_base), base.bounds)
        moved, moved_totals = Shifted.bounded(means, base), Shifted.bounded(summing @ means, total_base)
        total_columns = total_outputs.columns(moved_totals, totals)
    columns = {name: np.vstack([own, total_columns[name]]) for name, own in outputs.columns(moved, rows).items()}
    summed = hierarchy.joined(dataset, totals)
    both = Stacked.of([moved, moved_totals], np.repeat([0, 1], [len(rows), len(totals)]))
    edges = np.searchsorted(totals.series, hierarchy.edges)
    paths = SummedPaths(fit, summed.panel, both, Paths(fit, rows, moved), moved_totals, summing, edges)
    return summed, paths, columns


class SummedFolds:
    """A backtest's folds with its totals: `dataset` and `folds` hold the parts, then the totals."""

    def __init__(self, dataset: Dataset, parts: Folds, outputs: Outputs) -> None:
        assert outputs.hierarchy
        self.hierarchy, self.parts, self.outputs = Hierarchy.of(dataset, outputs.hierarchy), parts, outputs
        totals = self.hierarchy.totals(_running_on(dataset))
        self.totals = self._like_parts(totals)
        self.dataset = self.hierarchy.joined(dataset, totals)
        self.folds = self._like_parts(self.dataset.panel)

    def roll(self, model: Model, advance: Advance) -> tuple[dict[str, Floats], Fit]:
        """As `rolling.roll`, reconciled at each origin. The fit is that of the parts."""
        outputs, lowest, highest = self.outputs, *(f"q_{share:g}" for share in SPREAD_PROBABILITIES)
        wider = outputs.giving(None, (*outputs.quantiles, *SPREAD_PROBABILITIES))
        parts, fit = roll(model, self.parts, wider, advance)
        with quietly():
            totals = roll(model, self.totals, _for_totals(wider))[0]
        part_rows, total_rows = self.parts.rows, self.totals.rows
        bounds = Bounds.of(part_rows, outputs.floor, outputs.ceiling, fit.traits)
        part_widths, total_widths = (columns[highest] - columns[lowest] for columns in (parts, totals))
        means, total_means = parts["forecast"].copy(), totals["forecast"].copy()
        for origin in self.parts.origins:
            own, above = part_rows.origin == origin, total_rows.origin == origin
            summing = self.hierarchy.summing_matrix(part_rows.series[own])[total_rows.series[above]]
            held = Bounds._make(side[own] for side in bounds)
            means[own] = reconciled(
                summing, means[own], total_means[above], part_widths[own], total_widths[above], held
            )
            total_means[above] = summing @ means[own]
        total_bounds = Bounds.of(total_rows, _for_totals(outputs).floor, None, fit.traits)

        def moved(columns: dict[str, Floats], name: str, new: Floats, bounds: Bounds) -> Floats:
            return bounds.hold(shifted(columns[name], columns["forecast"], new, bounds.low[:, None]))

        columns = {"forecast": np.vstack([means, total_means])}
        for name in outputs.probabilities:
            columns[name] = np.vstack(
                [moved(parts, name, means, bounds), moved(totals, name, total_means, total_bounds)]
            )
        return outputs.holding_forecast(columns), fit

    def _like_parts(self, panel: Panel) -> Folds:
        parts = self.parts
        folds = Folds.of(panel, parts.horizon, parts.origins, parts.gap, parts.history)
        return replace(folds, origins=parts.origins, fitted_at=parts.fitted_at)


def _running_on(dataset: Dataset) -> Panel:
    """The series, with those that only lack their latest values continued by a gap: they still count in a total."""
    panel, extended = dataset.panel, dataset.schedule.extended(dataset.panel)
    return panel.cut(np.arange(len(panel)), np.where(dataset.schedule.ended[panel.series], panel.stop, extended.stop))


def _for_totals(outputs: Outputs) -> Outputs:
    """A floor or ceiling that was given is that of the parts."""
    return replace(outputs, floor=None if outputs.floor is None else "auto", ceiling=None)


def _widths(distribution: Bounded) -> Floats:
    probabilities = np.array(SPREAD_PROBABILITIES)
    ends = np.concatenate([distribution.quantiles(probabilities, rows) for rows in distribution.slices(2)])
    return ends[..., 1] - ends[..., 0]
