"""The stretches of a forecast over which a total, a peak or a low is taken."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints, run_starts
from tsforecast.support.errors import DataError, count
from tsforecast.support.limits import whole_number
from tsforecast.time.aliases import offset_of

_OPERATIONS = frozendict(total=np.add, maximum=np.maximum, minimum=np.minimum)


@dataclass(frozen=True, eq=False)
class Spans:
    """Row r has the stretches `edges[layout[r]]`: from each edge, a position in the horizon, up to the next.

    Rows that start at different times may have different numbers of them. `times` dates them, row by row.
    """

    operation: str
    description: str
    edges: list[Ints]
    layout: Ints
    times: pd.Index
    freq: Any = None

    @classmethod
    def of(cls, operation: str, rows: Panel, horizon: int, steps: int | None, freq: Any) -> Spans:
        if rows.classes:
            raise DataError(f"A categorical target has no {operation}. Use its p_ columns, or sample().")
        if freq is not None:
            if steps is not None:
                raise ValueError("Pass either steps= or freq=, not both.")
            return cls._by_calendar(operation, rows, horizon, freq)
        steps = horizon if steps is None else whole_number("steps", steps)
        if steps > horizon:
            raise ValueError(f"steps={steps:,} is longer than the horizon of {horizon:,}. Forecast further ahead.")
        times, description = rows.axis.times(rows.origin + 1, rows.series), f"the first {count(steps, 'step')}"
        return cls(operation, description, [np.array([0, steps])], np.zeros(len(rows), np.int64), times)

    @classmethod
    def _by_calendar(cls, operation: str, rows: Panel, horizon: int, freq: Any) -> Spans:
        if not rows.axis.is_dated:
            raise DataError(f"freq={freq!r} needs dates, but the times are plain numbers. Pass steps= instead.")
        starts = np.column_stack([rows.origin, rows.axis.phase[rows.series]])
        _, examples, layout = np.unique(starts, axis=0, return_index=True, return_inverse=True)
        edges, labels = [], []
        for row in examples:
            # With the step before and the step after, a period is whole if it holds neither of them.
            ticks = rows.origin[row] + np.arange(horizon + 2)
            times = pd.DatetimeIndex(rows.axis.local(ticks, np.full(len(ticks), rows.series[row])))
            if times[0] + 2 * offset_of(freq) <= times[0] + (times[1:] - times[:-1]).min():
                raise ValueError(f"freq={freq!r} is shorter than the data's step of {rows.axis.frequency}.")
            sizes = pd.Series(1, times).resample(offset_of(freq)).size()
            sizes = sizes[sizes > 0]
            edges.append(sizes.cumsum().to_numpy()[:-1] - 1)
            labels.append(sizes.index[1:-1])
        if not any(map(len, labels)):
            raise ValueError(f"The {horizon:,} steps cover no period of freq={freq!r} in full. Forecast further ahead.")
        times = pd.DatetimeIndex(np.concatenate([labels[number].to_numpy() for number in layout]))
        if (zone := rows.axis.encoding.zone) is not None:
            times = times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
        return cls(operation, f"each {offset_of(freq).freqstr} period", edges, layout, times, freq)

    @property
    def counts(self) -> Ints:
        """How many stretches each row has."""
        return np.array([max(len(edges) - 1, 0) for edges in self.edges])[self.layout]

    def reduce(self, values: Floats, rows: slice) -> Floats:
        """(rows, horizon, ...) to (rows, stretches, ...), with NaN where a row has fewer than others."""
        result = np.full((len(values), max(map(len, self.edges)) - 1, *values.shape[2:]), np.nan)
        for number in np.unique(self.layout[rows]):
            if len(edges := self.edges[number]) > 1:
                alike = self.layout[rows] == number
                covered = values[:, : edges[-1]] if alike.all() else values[alike, : edges[-1]]
                result[alike, : len(edges) - 1] = _OPERATIONS[self.operation].reduceat(covered, edges[:-1], axis=1)
        return result

    def of_history(self, observed: pd.Series, following: pd.Index) -> pd.Series:
        """One series' history, summed up in the same way. Stretches with a gap, or cut short, are left empty.

        `following` holds the time of the next step, which shows whether the last period is over.
        """
        if self.freq is None:
            steps = self.edges[0][-1]
            observed = observed.iloc[len(observed) % steps :]
            firsts = np.arange(0, len(observed), steps)
            times = observed.index[firsts]
        else:
            observed = pd.Series(np.append(observed, np.nan), observed.index.append(following), name=observed.name)
            dates = observed.index.to_timestamp() if isinstance(observed.index, pd.PeriodIndex) else observed.index
            groups = pd.Series(1, dates).resample(offset_of(self.freq)).size()
            firsts = run_starts(np.repeat(np.arange(len(groups)), groups))
            times = groups.index[groups > 0]
        reduced = _OPERATIONS[self.operation].reduceat(observed.to_numpy(), firsts) if len(firsts) else None
        history = pd.Series(reduced, times, float, observed.name)
        return history if self.freq is None else history.iloc[1:-1]
