"""Notes on the time axis, on logs, and on series that start, stop and skip."""

from calendar import day_name, month_name
from typing import Any

from tsforecast.support.errors import count


def _closed_times(weekdays: Any, hours: bool, months: Any, calendar: str | None, other_days: int, **_: Any) -> str:
    closed = [f"{day_name[day]}s" for day in weekdays] + [month_name[month + 1] for month in months]
    if hours:
        closed.append("hours outside the daily session")
    if calendar:
        closed.append(f"{calendar} holidays" + (f" and {count(other_days, 'other day')}" if other_days else ""))
    elif other_days:
        closed.append(count(other_days, "holiday"))
    return f"Left off the time axis, as they have no observations: {', '.join(closed)}."


def _closed_times_advice(calendar: str | None, other_days: int, **_: Any) -> str:
    return "Pass calendar= to skip future holidays too." if other_days and not calendar else ""


def _snapped(rows: int, farthest: str, by: str, **_: Any) -> str:
    return f"Moved {count(rows, 'time')} to the nearest regular step; the farthest, {farthest}, by {by}."


def _fiscal_calendar(weeks: tuple[int, ...], has_week_53: bool, **_: Any) -> str:
    pattern = "-".join(map(str, weeks[:3])) if len(weeks) == 12 else weeks[0]
    years = "with a 53rd week in some years" if has_week_53 else "with 52 weeks in every year, as the history has"
    return f"Times follow a fiscal calendar of {pattern} weeks, {years}."


def _weeks_not_iso(column: Any, example: str, numbering: str, **_: Any) -> str:
    dated = {
        "epidemiological": "as epidemiological (MMWR) weeks, which begin on Sunday",
        "from_new_year": "by counting weeks from each 1 January",
        "consecutive": "one after another, from the first year's ISO week 1",
    }
    return f"{example!r} in {column!r} is no ISO week, so the weeks are dated {dated[numbering]}."


def _aggregated(how: str, rows: int, periods: int, **_: Any) -> str:
    empty = {"mean": "is a gap", "last": "keeps the value before it"}.get(how, "is zero")
    return f"Gathered {count(rows, 'row')} into {count(periods, 'period')} by {how!r}; an empty period {empty}."


def _partial_period(which: str, period: str, time: str, **_: Any) -> str:
    verb = "begins" if which == "first" else "ends"
    return f"The {which} period, {period}, is left out as incomplete: the log {verb} at {time}."


def _gaps(series: str, steps: Any, first: Any, forecasting: bool, **_: Any) -> str:
    found = f"Missing values in {series}: {count(int(steps.sum()), 'step')}, the first at {first[0]}."
    if not forecasting:
        return found
    return f"{found} Gaps keep their place in time, are filled only from earlier values, and are never scored."


def _absent_are_zeros(series: str, steps: Any, **_: Any) -> str:
    return (
        f"Times with no row are taken as zeros, as in a table of sales: {count(int(steps.sum()), 'step')} in {series}."
    )


def _ended_left_out(series: str, last: Any, **_: Any) -> str:
    when = f", whose last value is at {last[0]}" if len(last) == 1 else ""
    return f"Not forecast, having ended: {series}{when}."


def _ended_advice(may_force: bool, **_: Any) -> str:
    return "Pass start='shared' to forecast all series." if may_force else "Give it rows in future= to forecast it."


def _later_open_times(rows: int, first: str, **_: Any) -> str:
    return (
        f"Left out {count(rows, 'row')}, the first at {first}, at times that were closed until the first origin. "
        "An origin must not know of opening times that change later."
    )


WORDINGS: frozendict[str, Any] = frozendict(
    # The axis
    step="The step is {frequency}.",
    step_assumed=("One time cannot show the frequency; a step of {frequency} is assumed.", "Pass freq=."),
    weekday_of_month="Times are taken as the {which} weekday of their month.",
    times_snapped=_snapped,
    fiscal_calendar=_fiscal_calendar,
    weeks_not_iso=_weeks_not_iso,
    clock_changes="The times follow the clock changes of {zone}, and so do days and future times.",
    repeated_hour="An hour is repeated on {days}, as when clocks go back; {outcome}.",
    closed_times=(_closed_times, _closed_times_advice),
    later_open_times=(_later_open_times, "To score them, choose origins= after the change."),
    # Logs
    aggregated=_aggregated,
    partial_period=_partial_period,
    # Series that start, stop and skip
    gaps=_gaps,
    trailing_empty_rows="Empty rows follow the last value of {series}; the forecast starts right after that value.",
    absent_are_zeros=(_absent_are_zeros, "Pass absent='missing' if their values are unknown."),
    closed_series=(
        "Forecast as zero at the times of the week that never have a row: {series}.",
        "Pass absent='missing' if those values are only unknown.",
    ),
    starts_after_gap="The latest steps of {series} are missing or ignored; the forecast still starts after them.",
    own_starts=(
        "Most series end at different times, so each is forecast from its own end.",
        "Pass start='shared' to forecast all for the same times.",
    ),
    ended="Seems to have ended, but is forecast for the same times as the rest: {series}.",
    ended_left_out=(_ended_left_out, _ended_advice),
    new_series="New, and so forecast from the other series, with wide bands: {series}.",
    new_series_left_out=(
        "Not forecast, having no history: {series}.",
        "A new series is forecast from its siblings only in pandas data, not on Dask.",
    ),
    nothing_to_ignore="The data has no row in the ignored period {stretch}.",
)
