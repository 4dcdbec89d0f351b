"""Date numbered weeks that are not ISO's, which shows when a year has a week 53 that ISO does not give it."""

import datetime as dt

from tsforecast.support.notes import note
from tsforecast.time.parsing import cells


def with_weeks_dated(texts: list[str], column: object) -> list[str]:
    """A column's distinct dates. If they are weeks but not ISO's, each is rewritten as the date on which it begins."""
    extra = {text: week for text in texts if (week := _extra_week(text))}
    if not extra:
        return texts
    weeks = {text: week for text in texts if (week := _iso_week(text))} | extra
    long_years = {year for year, number in weeks.values() if number == 53}
    years = range(min(weeks.values())[0], max(weeks.values())[0] + 1)
    if all(_first_sunday(year + 1) - _first_sunday(year) == dt.timedelta(weeks=53) for year in long_years):
        numbering, openings = "epidemiological", {year: _first_sunday(year) for year in years}
    elif any(year + 1 in long_years for year in long_years):
        numbering, openings = "from_new_year", {year: dt.date(year, 1, 1) for year in years}
    else:  # a firm's own calendar: its weeks follow each other, wherever it puts the extra one
        numbering, openings = "consecutive", {years[0]: dt.date.fromisocalendar(years[0], 1, 1)}
        for year in years:
            openings[year + 1] = openings[year] + dt.timedelta(weeks=52 + (year in long_years))
    note("weeks_not_iso", column=column, example=next(iter(extra)), numbering=numbering)
    dates = {text: openings[year] + dt.timedelta(weeks=number - 1) for text, (year, number) in weeks.items()}
    return [dates[text].isoformat() if text in dates else text for text in texts]


def _iso_week(text: str) -> tuple[int, int] | None:
    day = cells.days(text).get("")
    return dt.date(*day[:3]).isocalendar()[:2] if day and day.span == "week" else None


def _extra_week(text: str) -> tuple[int, int] | None:
    if not cells.WEEK_53.search(text) or cells.days(text) or not (before := _iso_week(cells.WEEK_53.sub("52", text))):
        return None
    return before[0], 53


def _first_sunday(year: int) -> dt.date:
    """The start of week 1 in the CDC's calendar: weeks run from Sunday, and the first holds 4 January."""
    fourth = dt.date(year, 1, 4)
    return fourth - dt.timedelta(days=fourth.isoweekday() % 7)
