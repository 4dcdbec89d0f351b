"""The columns that the guide regresses on: windows of each known covariate, and the seasons."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.blocks import MovingMean, Range, cell_block, row_mean, tick_block, zero_filled
from tsforecast.models.pretrained.guide.scaling import size_and_deviation
from tsforecast.support.arrays import Bools, Floats, Ints, ratio
from tsforecast.support.notes import note
from tsforecast.time.events import distinct_ticks

FOLDS = 4
_PLAIN_SPAN = 4  # steps that stand in for a cycle where the only season is the year
_LEVEL_SPANS, _SHORTEST_LEVEL_SPAN = 8, 7  # the level is a mean over eight cycles on either side, each a week or more
_SLOW_LEVEL_STEPS = 12  # or over this many weeks, months or quarters, whose levels move more from step to step
_FEW_STEPS = 3
_USUAL_SPANS = 7  # a covariate is unusual against the mean of this many cycles before
_HARMONICS, _LONG_HARMONICS = 12, 3  # every hour of a day, and every day of a week
_MOST_WINDOWED = 20  # with more covariates, as from categories, each gives only its own value
_MOST_DEVIATIONS = 12  # standardised covariates are clipped here, so that a line is not followed for ever
_WEEKEND = (2 / 7, 4 / 7)  # weeks turn from a Thursday, as 1970 did


class Units(NamedTuple):
    """How each row's covariates are standardised. All are (covariates, rows)."""

    low: Floats
    high: Floats
    centre: Floats
    scale: Floats


class Columns(NamedTuple):
    """The first three are (columns, rows, steps), in single precision."""

    covariates: np.ndarray  # the first are the covariates themselves
    waves: np.ndarray
    others: np.ndarray  # what only trees can use
    wild: Bools  # (covariates, rows, steps): the values taken for mistakes
    folds: Ints  # (rows, steps)


@dataclass(frozen=True, eq=False)
class Design:
    """What is decided for all series together.

    known: the places of the known covariates that vary. For each, `is_flag` tells whether it is always 0 or 1, `size`
        is its typical root mean square in a series, and `deviation` its typical standard deviation over that.
    cycles: the periods that the regression follows with waves. `periods` are all that the history has been through.
    block: the steps in a row that fall in one fold.
    is_slow: whether steps are longer than a day, or have no cycle.
    lookahead: the most steps after a step that its columns read. A forecast knows no more than its horizon.
    """

    known: Ints
    is_flag: Bools
    size: Floats
    deviation: Floats
    static: Ints
    cycles: tuple[float, ...]
    periods: tuple[float, ...]
    block: int
    is_slow: bool
    lookahead: int

    @classmethod
    def of(cls, rows: Panel, steps: int, horizon: int) -> Design | None:
        """None if no known covariate varies in the rows' last `steps`."""
        values = np.array([cell_block(column, rows, steps, 0) for column in rows.known.values])
        values = Range.of(values).tamed(values)
        size, deviation = size_and_deviation(values)
        varies = deviation > 1e-9
        known = np.flatnonzero(varies.any(axis=1))
        if not len(known):
            return None
        is_flag = np.array([np.isin(column[~np.isnan(column)], (0, 1)).all() for column in values[known]])
        size, deviation = (np.array([np.median(part[i, varies[i]]) for i in known]) for part in (size, deviation))
        static = np.flatnonzero([len(np.unique(column[rows.series])) > 1 for column in rows.static.values])
        # In days or weeks, a year is too long for the level to pass over, so the level holds that season.
        short = [period for period in rows.periods if rows.axis.cycles.get(period) != "year" or period <= 12]
        cycles = tuple(period for period in short if 2 * period <= steps)
        periods = tuple(period for period in rows.periods if 1.1 * period <= steps)
        block = max(min(round(cycles[0]) if cycles else _PLAIN_SPAN, steps // (2 * FOLDS)), 1)
        is_slow = rows.axis.rule.days > 1 or not cycles
        lookahead = min(max(round(cycles[0]) // 2 if cycles else 0, _FEW_STEPS), horizon)
        return cls(known, is_flag, size, deviation, static, cycles, periods, block, is_slow, lookahead)

    @property
    def span(self) -> int:
        return round(self.cycles[0]) if self.cycles else _PLAIN_SPAN

    @property
    def level_reach(self) -> int:
        """The steps on either side of which the level is the mean."""
        return _SLOW_LEVEL_STEPS if self.is_slow else _LEVEL_SPANS * max(self.span, _SHORTEST_LEVEL_SPAN)

    @property
    def lookback(self) -> int:
        """How many steps before a step its columns read."""
        return _USUAL_SPANS * self.span + 1

    def level(self, values: Floats) -> Floats:
        """Of each of (rows, steps): a straight line, and the local mean of the departures from it."""
        time = np.where(np.isnan(values), np.nan, np.arange(values.shape[-1]))
        middle = row_mean(time)[:, None]
        slope = ratio(row_mean((time - middle) * values), row_mean((time - middle) ** 2), 0.0)
        line = slope[:, None] * (np.arange(values.shape[-1]) - middle)
        return line + MovingMean(values - line).between(-self.level_reach, self.level_reach)

    def units(self, rows: Panel, steps: int) -> Units:
        """A covariate is scaled by its size and not by how much it varied, so that effects can be shared."""
        values = self._values(rows, steps, 0)
        usual = Range.of(values)
        values = usual.tamed(values)
        size = size_and_deviation(values)[0]
        scale = np.where(size > 0, size, self.size[:, None]) * self.deviation[:, None]
        is_flag = self.is_flag[:, None]
        low, high = np.where(is_flag, 0.0, usual.low), np.where(is_flag, 1.0, usual.high)
        return Units(low, high, np.where(is_flag, 0.0, row_mean(values)), np.where(is_flag, 1.0, scale))

    def columns(self, rows: Panel, units: Units, steps: int, horizon: int) -> Columns:
        """For each row's last `steps` cells and the `horizon` after them. Nothing later is read."""
        given, usual = self._values(rows, steps, horizon), Range(units.low, units.high)
        values = ratio(usual.tamed(given) - units.centre[..., None], units.scale[..., None])
        values = values.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        covariates, others = list(zero_filled(values)), []
        if len(values) <= _MOST_WINDOWED:
            for column, is_flag in zip(values, self.is_flag, strict=True):
                windows, departures = self._windows(column, is_flag)
                covariates += windows
                others += departures
        ticks = tick_block(rows, steps, horizon)
        waves, dates = self._calendar(rows, ticks)
        others += dates + [rows.static.values[i, rows.series, None] for i in self.static]
        stacks = (_stacked(part, ticks.shape) for part in (covariates, waves, others))
        return Columns(next(stacks), next(stacks), next(stacks), usual.wild(given), ticks // self.block % FOLDS)

    def note_mistakes(self, rows: Panel, wild: Bools) -> None:
        """`wild` is (covariates, rows, steps)."""
        for place, marks in zip(self.known, wild.any(axis=2), strict=True):
            if marks.any():
                note("wild_covariate", rows.ids(marks), columns=rows.known.names[place])

    def _values(self, rows: Panel, steps: int, horizon: int) -> Floats:
        return np.array([cell_block(rows.known.values[i], rows, steps, horizon) for i in self.known])

    def _windows(self, values: Floats, is_flag: bool) -> tuple[list[Floats], list[Floats]]:
        """Means of a covariate around each step, for effects that come early or linger, and departures from them."""
        moving, own = MovingMean(values), zero_filled(values)

        def mean(first: int, last: int) -> Floats:
            means = moving.between(first, min(last, self.lookahead))
            return np.where(np.isnan(means), own, means)

        is_fine = self.span > 12  # steps within a day
        few = max(self.span // 6, _FEW_STEPS)
        around = mean(-(self.span // 2), self.span // 2)
        windows = [mean(-1, -1), mean(1, 1)]
        if is_flag:
            return [*windows, around if is_fine else mean(-3, -2)], []
        windows += [around, np.abs(own)]
        departures = [own - mean(-_USUAL_SPANS * self.span, 0)]
        if is_fine:
            windows += [mean(-few, -1), mean(1, few), mean(-self.span, -1)]
            departures.append(own - around)
        else:
            windows += [mean(-2, -2), mean(-3, -3), mean(-7, -4)]
        return windows, departures

    def _calendar(self, rows: Panel, ticks: Ints) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Waves for the regression, and places in each period for the trees."""
        distinct, places = distinct_ticks(ticks)
        series = np.zeros(len(distinct), np.int64)
        turns = {period: rows.axis.turn(distinct, series, period) for period in self.periods}
        waves: list[Floats] = []
        for number, period in enumerate(self.cycles):
            harmonics = min(int(period / 2), _LONG_HARMONICS if number else _HARMONICS)
            angles = 2 * np.pi * np.arange(1, harmonics + 1)[:, None] * turns[period]
            waves += [*np.cos(angles), *np.sin(angles[: int((period - 1) / 2)])]
        dates = list(turns.values())
        if [rows.axis.cycles.get(period) for period in self.cycles] == ["day", "week"]:
            day, week = (turns[period] for period in self.cycles)
            is_weekend = (week >= _WEEKEND[0] - 1e-9) & (week < _WEEKEND[1] - 1e-9)
            daily = [np.ones(len(distinct)), *waves[: -2 * _LONG_HARMONICS]]
            waves += [wave * (is_weekend - 2 / 7) for wave in daily]
            dates[1] = (np.floor(7 * week + 1e-9) + 3) % 7  # from Monday, so that one split finds the weekend
            dates.append((day + 0.5) % 1)  # and one the night
        elif rows.axis.is_dated and rows.axis.rule.days == 1:
            days = rows.axis.local(distinct, series).astype("M8[D]")
            dates.append((days - days.astype("M8[M]")).astype(float))
        return [wave.astype(np.float32)[places] for wave in waves], [date.astype(np.float32)[places] for date in dates]


def _stacked(columns: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    stack = np.empty((len(columns), *shape), np.float32)
    for place, column in zip(stack, columns, strict=True):
        place[...] = column
    return np.nan_to_num(stack, copy=False)
