"""Put `calendar=` and `events=` on a panel, and give them known covariates for the models that read those."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from tsforecast.core.panel import Covariates, Panel
from tsforecast.data.tables.times import times_like
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import note
from tsforecast.time import calendars
from tsforecast.time.axis import Axis
from tsforecast.time.events import (
    HOLIDAYS,
    LONGEST_STEP,
    Event,
    Events,
    SpecialDays,
    count_within,
    days_covered,
    distinct_ticks,
)

_MOST_EVENT_STEPS = 400  # of all events together; each is a covariate
_EXAMPLE = "such as {'sale': ['2024-11-29', '2025-11-28']} or {'sale': (dates, 2, 1)}"


def with_special_days(panel: Panel, calendar: str | None, events: Events | None) -> Panel:
    if calendar is None and events is None:
        return panel
    placed = _placed(events, panel.axis)
    series = panel.cell_series()
    cell_ticks = np.arange(len(series)) + (panel.first_tick - panel.bounds[:-1])[series]
    ticks, places = distinct_ticks(cell_ticks)

    columns = list(_holiday_columns(calendar, panel.axis, ticks).items())
    groups = [(name, HOLIDAYS) for name, _ in columns]
    if panel.axis.sessions and panel.axis.sessions.calendar:  # holidays are closed, so few or none are on the axis
        columns = [(name, values) for name, values in columns if values.any()]
    in_history = np.zeros(len(ticks), bool)
    in_history[places[~np.isnan(panel.values)]] = True
    for event in placed:
        offsets = event.offsets(ticks)
        if not (offsets[in_history] == 0).any():
            note("event_unseen", name=event.name)
        for offset in range(-event.before, event.after + 1):
            name = f"{event.name}{offset:+}" if offset else event.name
            columns.append((name, (offsets == offset).astype(float)))
            groups.append((name, event.name))

    names = [*panel.known.names, *(name for name, _ in columns)]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise DataError(f"{twice!r} would name both a covariate and an event or holiday. Rename one.")
    values = [*panel.known.values[: len(panel.known.names)], *(values[places] for _, values in columns)]
    has_holidays = calendar and panel.axis.is_dated and panel.axis.rule.days <= LONGEST_STEP
    special = SpecialDays(calendar if has_holidays else None, placed, tuple(groups))
    known = Covariates(tuple(names), np.array(values)) if names else panel.known
    return replace(panel, known=known, special_days=special)


def _holiday_columns(calendar: str | None, axis: Axis, ticks: Ints) -> dict[str, Floats]:
    """The holidays in each step; and for weeks and months, whether a step holds each festival that moves."""
    if not calendar:
        return {}
    if not axis.is_dated or axis.rule.days > LONGEST_STEP:
        calendars.holidays_between(calendar, 0, 0)  # a wrong code is an error here too
        note("calendar_needs_dates", calendar=calendar)
        return {}
    first, following = days_covered(axis, ticks)
    span = int(first.min()), int(following.max()) - 1
    if years := calendars.uncovered_years(calendar, *span):
        note("calendar_uncovered", calendar=calendar, years=_spans(years))
    days = {"holiday": np.array(sorted(calendars.holidays_between(calendar, *span)), np.int64)}
    if axis.rule.days > 1:
        festivals = calendars.festivals_between(calendar, *span)
        days |= {name: festivals.get(name, np.zeros(0, np.int64)) for name in calendars.moving_festivals(calendar)}
    return {f"{calendar}_{name}": count_within(dates, first, following).astype(float) for name, dates in days.items()}


def _spans(years: list[int]) -> str:
    runs = np.split(years, np.flatnonzero(np.diff(years) > 1) + 1)
    return " and ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _placed(events: Events | None, axis: Axis) -> tuple[Event, ...]:
    if events is None:
        return ()
    if not isinstance(events, Mapping) or not all(isinstance(name, str) and name for name in events):
        raise ValueError(f"events= must give each event's name its dates, {_EXAMPLE}.")
    if HOLIDAYS in events:
        raise ValueError(f"events= cannot use the name {HOLIDAYS!r}, which stands for those of calendar=. Rename it.")
    placed = tuple(_event(name, given, axis) for name, given in events.items())
    if (steps := sum(event.before + 1 + event.after for event in placed)) > _MOST_EVENT_STEPS:
        raise ValueError(
            f"events= has {steps:,} steps with effects of their own, past the limit of {_MOST_EVENT_STEPS}."
        )
    return placed


def _event(name: str, given: Any, axis: Axis) -> Event:
    before = after = 0
    if isinstance(given, tuple | list) and len(given) == 3:
        has_reach = types.is_list_like(given[0]) or (axis.is_dated and all(isinstance(n, Integral) for n in given[1:]))
        if has_reach:
            given, before, after = given
    before, after = (
        whole_number(f"In events[{name!r}], {side}", n, 0) for side, n in (("before", before), ("after", after))
    )
    dates = pd.Series(list(given) if types.is_list_like(given) else [given]).dropna()
    if dates.empty:
        raise ValueError(f"The event {name!r} has no dates. Give events= its past and coming ones.")
    first, last = _ticks(times_like(dates, axis.encoding, f"The event {name!r}"), axis)
    first, kept = np.unique(first, return_index=True)
    return Event(name, first, np.maximum.accumulate(last[kept]), before, after)


def _ticks(times: pd.Index, axis: Axis) -> tuple[Ints, Ints]:
    """The first and last tick of each occurrence. A date is its whole day, and a closed day counts as the next open."""
    series = np.zeros(len(times), np.int64)
    times = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    ticks, is_exact = axis.locate(times, series)
    if not axis.is_dated:
        return ticks, ticks
    local = times if times.tz is None else times.tz_localize(None)
    if axis.rule.days > 1:
        days = local.to_numpy().astype("M8[D]").astype(np.int64)
        ticks = ticks + (days >= days_covered(axis, ticks + 1)[0]) - (days < days_covered(axis, ticks)[0])
        return ticks, ticks
    if axis.rule.days == 1 or (local == local.normalize()).all():
        ticks, is_exact = axis.locate(local.normalize(), series)
        last, ends_exactly = axis.locate(local.normalize() + pd.Timedelta(days=1), series)
        first, last = ticks + ~is_exact, last - ends_exactly
    else:
        first = last = ticks
    kept = last >= axis.sessions.first_tick if axis.sessions else slice(None)  # earlier sessions are not known
    return first[kept], np.maximum(first, last)[kept]
