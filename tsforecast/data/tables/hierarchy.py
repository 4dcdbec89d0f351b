"""The totals that `hierarchy=` asks for: which series each adds up, and their histories as a panel."""

from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from tsforecast.core.panel import Covariates, Panel
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.rows import labels_of
from tsforecast.support.arrays import Bools, Floats, Ints, ranges, ratio
from tsforecast.support.errors import DataError, listing

type Levels = tuple[tuple[Hashable, ...], ...]

ALL_IDS = "(all)"
_MOST_FILLED = 0.1  # a total that owes more than this share to its parts' filled gaps is itself a gap


def checked_levels(hierarchy: Any) -> Levels | None:
    """The `hierarchy=` argument as a tuple of levels. A lone name stands for the level that keeps only that column."""
    if hierarchy is None:
        return None
    if not isinstance(hierarchy, list | tuple) or not hierarchy:
        raise ValueError(
            f"hierarchy= lists the id columns that each level keeps, such as [[], ['state']], not {hierarchy!r}."
        )
    return tuple(tuple(level) if isinstance(level, list | tuple) else (level,) for level in hierarchy)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Totals are numbered level by level, the coarsest first.

    parents: (levels, series), the total that each of the data's own series is part of at each level.
    ids: a row for each total. edges: where each level's totals begin, and where the last end.
    """

    names: list[str]
    parents: Ints
    ids: pd.DataFrame
    edges: Ints

    @classmethod
    def of(cls, dataset: Dataset, levels: Levels) -> Hierarchy:
        ids = dataset.ids
        kept = _kept_columns(dataset, levels)
        numbers = [ids.groupby(level, observed=True).ngroup().to_numpy() if level else 0 * ids.index for level in kept]
        order = np.argsort([np.max(groups) for groups in numbers], kind="stable")
        tables = []
        for position in order:
            totals = ids.take(np.unique(numbers[position], return_index=True)[1]).astype(object)
            totals.loc[:, ~ids.columns.isin(kept[position])] = ALL_IDS
            tables.append(totals)
        edges = np.cumsum([0, *map(len, tables)])
        parents = np.array([numbers[position] for position in order], np.int64) + edges[:-1, None]
        names = [_level_name(level) for level in (*(kept[position] for position in order), list(ids))]
        return cls(names, parents, pd.concat(tables, ignore_index=True), edges)

    def summing_matrix(self, series: Ints) -> csr_array:
        """(totals, series), sparse: 1 where the series is part of the total."""
        columns = np.tile(np.arange(len(series)), len(self.parents))
        cells = self.parents[:, series].ravel(), columns
        return csr_array((np.ones(len(columns)), cells), shape=(len(self.ids), len(series)))

    def totals(self, parts: Panel, is_stand_in: Bools | None = None) -> Panel:
        """The totals of a panel with one row a series. Their covariates are the means of their parts'.

        A part counts as zero outside its row, and a gap inside it is filled from its past. A stand-in's history counts
        only for totals that have no other.
        """
        n_totals, series = len(self.ids), parts.series
        parents, sizes = self.parents[:, series], np.diff(parts.bounds)[series]
        first_tick, end_tick, origin = (np.full(n_totals, tick) for tick in (2**62, -(2**62), -(2**62)))
        phase = np.zeros(n_totals, np.int64)
        for level in parents:
            np.minimum.at(first_tick, level, parts.first_tick[series])
            np.maximum.at(end_tick, level, parts.first_tick[series] + sizes)
            np.maximum.at(origin, level, parts.origin)
            phase[level] = parts.axis.phase[series]
        first_tick[end_tick < first_tick] = end_tick[end_tick < first_tick] = 0
        bounds = np.append(0, np.cumsum(end_tick - first_tick))
        # Where each part's first cell falls among the totals' cells, at each level.
        offsets = (bounds[:-1] - first_tick)[parents] + parts.first_tick[series]
        counted = np.ones(parents.shape, bool)
        if is_stand_in is not None:
            counted = ~is_stand_in | ~np.isin(parents, parents[:, ~is_stand_in])
        values = _summed_values(parts, offsets, counted, bounds[-1])

        def averaged(covariates: Covariates) -> Covariates:
            if not covariates.names:
                return covariates
            cells, places = ranges(parts.bounds[series], sizes), [ranges(level, sizes) for level in offsets]
            return covariates._replace(values=_means(covariates.values[:, cells], places, bounds[-1]))

        static = parts.static
        if static.names:
            static = static._replace(values=_means(static.values[:, series], list(parents), n_totals))
        seen = np.flatnonzero(~np.isnan(values))
        start = np.append(seen, len(values))[np.searchsorted(seen, bounds[:-1])]
        present = np.flatnonzero(start < bounds[1:])
        return replace(
            parts.with_values(values),
            series=present,
            start=start[present],
            stop=(bounds[:-1] + origin + 1 - first_tick)[present],
            bounds=bounds,
            first_tick=first_tick,
            axis=replace(parts.axis, phase=phase),
            labels=labels_of(self.ids),
            past=averaged(parts.past),
            known=averaged(parts.known),
            static=static,
        )

    def joined(self, dataset: Dataset, totals: Panel) -> Summed:
        """The dataset's series, then the totals."""
        ids = pd.concat([dataset.ids.astype(object), self.ids], ignore_index=True).infer_objects()
        own = {field.name: getattr(dataset, field.name) for field in fields(Dataset)}
        own |= {"panel": stacked(dataset.panel, totals, labels_of(ids)), "ids": ids, "n_new": 0}
        level = np.repeat([len(self.parents), *range(len(self.parents))], [len(dataset.ids), *np.diff(self.edges)])
        return Summed(**own, parts=dataset, level=level, level_names=self.names)


@dataclass(frozen=True, eq=False, kw_only=True)
class Summed(Dataset):
    """The series of `parts` and their totals, for results. `level` gives each one's place in `level_names`."""

    parts: Dataset
    level: Ints
    level_names: list[str]

    def history(self, panel: Panel | None = None) -> pd.DataFrame:
        panel, n_parts = self.panel if panel is None else panel, len(self.parts.ids)
        return super().history(panel.take((panel.series < n_parts - self.parts.n_new) | (panel.series >= n_parts)))


def stacked(first: Panel, second: Panel, labels: pd.Index | None) -> Panel:
    """The series and rows of one panel, then those of another."""
    cells = len(first.values)

    def both(one: Covariates, other: Covariates) -> Covariates:
        return one._replace(values=np.hstack([one.values, other.values])) if one.names else one

    return replace(
        first.with_values(np.append(first.values, second.values)),
        series=np.append(first.series, second.series + first.n_series),
        start=np.append(first.start, second.start + cells),
        stop=np.append(first.stop, second.stop + cells),
        bounds=np.append(first.bounds, second.bounds[1:] + cells),
        first_tick=np.append(first.first_tick, second.first_tick),
        axis=replace(first.axis, phase=np.append(first.axis.phase, second.axis.phase)),
        labels=labels,
        past=both(first.past, second.past),
        known=both(first.known, second.known),
        static=both(first.static, second.static),
    )


def _kept_columns(dataset: Dataset, levels: Levels) -> list[list[Hashable]]:
    """The id columns of each level, without repeats or the data's own level."""
    ids = dataset.ids
    if dataset.panel.classes:
        raise DataError(f"hierarchy= adds series up, but {dataset.columns.target!r} holds classes. Omit it.")
    if not ids.shape[1]:
        raise DataError("hierarchy= adds series up, but the data has only one. Name the columns of its series in id=.")
    spellings = {str(name).casefold(): name for name in ids} | {name: name for name in ids}
    kept = {}
    for level in levels:
        names = [spellings.get(name, spellings.get(str(name).casefold())) for name in level]
        if None in names:
            raise DataError(
                f"The level {list(level)} of hierarchy= has {level[names.index(None)]!r}, which is not an id column. "
                f"They are {listing(map(repr, ids))}; add it to id= if it is a column of the data."
            )
        kept[frozenset(names)] = [name for name in ids if name in names]
    kept.pop(frozenset(ids), None)
    if not kept:
        raise DataError("hierarchy= keeps every id column, so it adds nothing up. Add [] for the grand total.")
    if taken := [name for name in ids if ALL_IDS in ids[name].tolist()]:
        raise DataError(f"{taken[0]!r} already holds {ALL_IDS!r}, which marks a total. Drop the rows of totals.")
    return list(kept.values())


def _level_name(columns: list[Hashable]) -> str:
    return "/".join(map(str, columns)) or ALL_IDS


def _summed_values(parts: Panel, offsets: Ints, counted: Bools, n_cells: int) -> Floats:
    total, filled_in = np.zeros((2, n_cells))
    is_seen, filled = np.zeros(n_cells, bool), parts.filled().values
    size = parts.rows_holding(2_000_000)  # keeps the arrays of places small
    for first in range(0, len(parts), size):
        for offset, is_counted in zip(offsets, counted, strict=True):
            chosen = first + np.flatnonzero(is_counted[first : first + size])
            rows = parts.take(chosen)
            cells = ranges(rows.start, rows.lengths)
            places = ranges(offset[chosen] + rows.start - rows.bounds[rows.series], rows.lengths)
            is_gap = np.isnan(parts.values[cells])
            np.add.at(total, places, filled[cells])
            np.add.at(filled_in, places[is_gap], np.abs(filled[cells[is_gap]]))
            is_seen[places[~is_gap]] = True
    return np.where(is_seen & (filled_in <= _MOST_FILLED * np.abs(total)), total, np.nan)


def _means(columns: Floats, places: list[Ints], size: int) -> Floats:
    """(columns, size): the mean of the values that go to each place, over all levels."""
    means = np.empty((len(columns), size))
    for column, mean in zip(columns, means, strict=True):
        given = ~np.isnan(column)
        sums = sum(np.bincount(level[given], column[given], size) for level in places)
        mean[:] = ratio(sums, sum(np.bincount(level[given], minlength=size) for level in places))
    return means
