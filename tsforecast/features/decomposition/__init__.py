"""Observed = trend + cycle + seasonal + residual. The filters are two-sided: they describe history, never forecast."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from tsforecast.core.panel import Panel
from tsforecast.data.tables.columns import DataOptions, refuse_unknown, showing_options
from tsforecast.data.tables.dataset import Dataset, load
from tsforecast.features.decomposition.parts import Band, Parts, split
from tsforecast.features.seasons import confirmed_periods, without_cycle
from tsforecast.features.shapes import shortest_history
from tsforecast.support.arrays import Floats, ranges
from tsforecast.support.errors import DataError, count, listing
from tsforecast.support.notes import Notes, gathering, note
from tsforecast.support.progress import working
from tsforecast.time.axis import spell
lazy from tsforecast.plots.decomposition import plot_parts

__all__ = ["Decomposition", "Parts", "decompose", "split"]

PARTS = ("observed", "trend", "cycle", "seasonal", "residual")


@showing_options
@working("Decomposing")
def decompose(
    data: Any, *, cycle: Band = "auto", robust: bool = False, log: bool = False, **options: Unpack[DataOptions]
) -> Decomposition:
    """Split each series into a trend, a cycle, its seasons and a residual, which add up to it.

    cycle: the (shortest, longest) swing that counts as the cycle, in steps, or None for no cycle. By default it runs
        from one and a half seasons to 12 years, or as far as a longer regular cycle in the data needs.
    robust: keep outliers out of the other parts, so that they show whole in the residual.
    log: for swings that grow with the level. The parts are found on the logarithms and given in the data's units.

    >>> decompose([11, 9, 11, 9, 11, 9], period=2).to_frame()["seasonal"].round(6).tolist()
    [1.0, -1.0, 1.0, -1.0, 1.0, -1.0]
    """
    refuse_unknown(**options)
    band = _checked_band(cycle)
    with gathering() as notes:
        dataset = load(data, options)
        panel = dataset.panel
        if panel.classes:
            raise DataError(
                f"{panel.target!r} holds categories, which have no trend or season. Choose another target=."
            )
        additive = _logarithms(panel) if log else panel
        periods = without_cycle(additive, confirmed_periods(additive))
        parts = [split(additive, row, periods, band, robust) for row in range(len(panel))]
        periods = _seasons_used(panel, periods, parts)
        _describe(panel, periods, parts)
    if log:
        parts = [_in_units(part, panel.values[a:b]) for part, a, b in zip(parts, panel.start, panel.stop, strict=True)]
    is_plain = isinstance(data, pd.Series) or np.ndim(data) == 1
    index = data.index if isinstance(data, pd.Series | pd.DataFrame) else dataset.table.index
    if dataset.log is not None:  # the result has a row a period, not a row a record
        index = pd.Index(dataset.table[dataset.columns.time]) if is_plain else dataset.table.index
    return Decomposition(dataset, parts, periods, notes, index, keyed=not is_plain)


@dataclass(frozen=True, repr=False, eq=False)
class Decomposition:
    """The parts of every series. `periods` are the seasons, in steps; `notes` says what was inferred."""

    dataset: Dataset
    parts: list[Parts]  # one for each row of the panel
    periods: tuple[float, ...]
    notes: Notes
    index: pd.Index
    keyed: bool  # whether the input was a table, whose id and time columns are given back

    def to_frame(self, seasons: bool = False) -> pd.DataFrame:
        """The input's rows and index: a table's id and time columns, then observed, trend, cycle, seasonal, residual.

        `seasons=True` adds a column for each season, such as `seasonal_24`.
        """
        table, names = self.dataset.table, self.dataset.columns
        columns = {name: [getattr(part, name) for part in self.parts] for name in PARTS}
        for period in self.periods if seasons else ():
            columns[f"seasonal_{period:g}"] = [part.seasons.get(period, 0 * part.trend) for part in self.parts]
        places, inside = self._places()
        frame = pd.DataFrame({name: np.append(np.concatenate(rows), np.nan)[places] for name, rows in columns.items()})
        frame.loc[~inside, ["observed", "residual"]] = np.nan
        same_rows = len(table) == len(self.index)  # a wide table comes back long
        if self.keyed:
            in_index = self.index.names if same_rows else []
            keys = table[[name for name in (*names.ids, names.time) if name not in in_index]].reset_index(drop=True)
            if clash := [name for name in keys if name in frame]:
                raise DataError(f"The result has its own column called {clash[0]!r}. Rename that column of the data.")
            frame = pd.concat([keys, frame], axis=1)
        return frame.set_axis(self.index) if same_rows else frame

    def plot(self, series: Any = None) -> Figure:
        """A panel for each part of one series: the one with this id, or the first."""
        panel, row = self.dataset.panel, 0
        if series is not None:
            if panel.labels is None or series not in panel.labels.tolist():
                ids = "none" if panel.labels is None else listing(map(repr, panel.labels.tolist()))
                raise ValueError(f"There is no series {series!r}. The ids are: {ids}.")
            row = panel.labels.tolist().index(series)
        parts, steps = self.parts[row], panel.take([row]).every_origin(ahead=0)
        seasons = {f"Season: {_season_name(panel, period)}": values for period, values in parts.seasons.items()}
        name = panel.target if panel.labels is None else f"{panel.target}, {panel.labels[row]}"
        times = panel.axis.times(steps.origin, steps.series)
        return plot_parts(times, name, parts.observed, parts.trend, {"Cycle": parts.cycle} | seasons, parts.residual)

    def __repr__(self) -> str:
        heading = f"Decomposition of {self.dataset.panel.target!r}, {count(len(self.parts), 'series')}"
        return "\n".join([heading, self.to_frame().to_string(max_rows=8), *self.notes])

    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each table row's place among the parts, end to end, and whether it lies within its series' values.

        Empty rows before the first value or after the last take the nearest place; rows of no series take -1.
        """
        panel, cells, table = self.dataset.panel, self.dataset.cells, self.dataset.table
        place = np.full(len(panel.values) + 1, -1)
        place[ranges(panel.start, panel.lengths)] = np.arange(panel.lengths.sum())
        places = pd.Series(place[cells])
        inside = (places >= 0).to_numpy()
        if not inside.all():
            keys = table[[*self.dataset.columns.ids, self.dataset.columns.time]].reset_index(drop=True).dropna()
            keys = keys.sort_values(keys.columns[-1])
            series = [keys[name] for name in self.dataset.columns.ids] or np.zeros(len(keys))
            known = places.where(inside)[keys.index].groupby(series, observed=True)
            places = known.ffill().fillna(known.bfill()).reindex(places.index).fillna(-1)
        return places.to_numpy(np.int64), inside


def _checked_band(cycle: Any) -> Band:
    if cycle is None or cycle is False:
        return None
    if cycle is True or (isinstance(cycle, str) and cycle == "auto"):
        return "auto"
    band = np.asarray(cycle)
    if band.shape != (2,) or band.dtype.kind not in "iuf" or not 2 <= band[0] < band[1] < np.inf:
        raise ValueError(
            f"cycle= must be None or (shortest, longest) in steps, from 2 up, such as (18, 96), not {cycle!r}."
        )
    return float(band[0]), float(band[1])


def _logarithms(panel: Panel) -> Panel:
    if len(cells := np.flatnonzero(panel.values <= 0)[:1]):
        row = np.searchsorted(panel.start, cells, "right") - 1
        time = panel.axis.times(panel.origin[row] - (panel.stop[row] - 1 - cells), panel.series[row])[0]
        raise DataError(
            f"log=True needs values above zero, but {panel.name(row)} is {panel.values[cells[0]]:g} at {spell(time)}. "
            "Leave log out, or add a constant first."
        )
    return panel.with_values(np.log(panel.values))


def _in_units(logs: Parts, observed: Floats) -> Parts:
    """Each part becomes what its factor adds to those before it: trend, cycle, then seasons from the longest."""
    trend = np.exp(logs.trend)
    cycle = trend * np.expm1(logs.cycle)
    level, seasons = trend + cycle, {}
    for period in reversed(logs.seasons):
        seasons[period] = level * np.expm1(logs.seasons[period])
        level = level + seasons[period]
    return Parts(observed, trend, cycle, dict(reversed(seasons.items())), logs.band)


def _season_name(panel: Panel, period: float) -> str:
    name = panel.axis.cycles.get(period)
    return f"{period:g} steps" + (f" (a {name})" if name else "")


def _seasons_used(panel: Panel, periods: tuple[float, ...], parts: list[Parts]) -> tuple[float, ...]:
    for period in periods:
        if (short := panel.lengths < shortest_history(period)).any():
            note("season_too_long", panel.ids(short), period=period)
    return tuple(period for period in periods if any(period in part.seasons for part in parts))


def _describe(panel: Panel, periods: tuple[float, ...], parts: list[Parts]) -> None:
    if periods:
        note("seasons", seasons=listing(_season_name(panel, period) for period in periods))
    elif panel.given_periods is None:
        note("no_season")
    if bands := [part.band for part in parts if part.band]:
        shortest, longest = min(band[0] for band in bands), max(band[1] for band in bands)
        note("cycle_band", shortest=shortest, longest=longest)
    if (flat := np.array([not part.cycle.any() for part in parts])).any():
        note("no_cycle", panel.ids(flat))
