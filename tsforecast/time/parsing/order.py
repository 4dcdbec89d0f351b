"""Settle, from all the dates of a column, the order of day, month and year, and the century of two-digit years."""

import datetime as dt
import re

import numpy as np

from tsforecast.support.arrays import Ints
from tsforecast.support.errors import quoted
from tsforecast.support.notes import note
from tsforecast.time.parsing import cells
from tsforecast.time.parsing.spelling import TimeSpelling
from tsforecast.time.parsing.weeks import with_weeks_dated

NAT = np.datetime64("NaT", "us")
SPANS = ("day", "week", "month", "quarter", "half", "year")
_ORDERS = frozendict(dmy="day first", mdy="month first", ymd="year first")
_NO_DAY = cells.Day(-1, 1, 1, "day")
_MOST_YEARS_AHEAD = 10  # plans and projections reach a few years past today; a later year is last century's
_FEWEST_TO_SHOW_SWAPS = 13  # dates: only a day past the 12th escapes the swap


def settle_days(texts: list[str], intraday: bool, column: object, spelling: TimeSpelling) -> tuple[np.ndarray, Ints]:
    """The day of each distinct date, and its span's place in SPANS, in the one field order that suits them all."""
    texts = with_weeks_dated(_dutch_quarters(_first_of_split_years(texts, column)), column)
    readings = [cells.days(text) for text in texts]
    ambiguous = [text for text, reading in zip(texts, readings, strict=True) if reading and "" not in reading]
    orders = {None: list(_ORDERS), True: ["dmy"], False: ["mdy"]}[spelling.dayfirst]
    fields = {
        order: [reading.get("") or reading.get(order, _NO_DAY) for reading in readings]
        for order in (orders if ambiguous else orders[:1])
    }
    candidates = {order: _calendar(days, spelling) for order, days in fields.items()}
    order = _choose_order(candidates, ambiguous, intraday, column, spelling)
    days = candidates[order]
    if order != "ymd" and (swapped := candidates.get("mdy" if order == "dmy" else "dmy")) is not None:
        _refuse_swapped(days, swapped, texts, column, spelling)

    if ambiguous and spelling.dayfirst is None and not re.search(r"[^\W\d]", ambiguous[0]):
        note("date_order", column=column, order=_ORDERS[order])
    if short := [day for day in fields[order] if 0 <= day.year < 100]:
        _check_short_years(short, column, spelling)
        years = days[~np.isnat(days)].astype("M8[Y]").astype(int) + 1970
        if spelling.century is None and len(years):
            note("century_inferred", column=column, first=int(years.min()), last=int(years.max()))
    return days, np.array([SPANS.index(day.span) for day in fields[order]], dtype=np.int64)


def full_years(short: Ints, century: int | None) -> Ints:
    """Two-digit years as one stretch, which starts after their widest gap."""
    present = np.unique(short)
    first = present[np.diff(present, prepend=present[-1] - 100).argmax()]
    elapsed = (short - first) % 100
    if century:
        return century + first + elapsed
    latest_start = dt.date.today().year + _MOST_YEARS_AHEAD - elapsed.max()
    return latest_start - (latest_start - first) % 100 + elapsed


def _first_of_split_years(texts: list[str], column: object) -> list[str]:
    """2023/24 as 2023, if every such cell names two years in a row."""
    pairs = [cells.SPLIT_YEAR.fullmatch(text) for text in texts]
    in_a_row = [(int(pair[1]) + 1 - int(pair[2])) % 100 == 0 for pair in pairs if pair]
    if len(in_a_row) < 2 or not all(in_a_row):
        return texts
    note("split_years", column=column)
    return [pair[1] if pair else text for pair, text in zip(pairs, texts, strict=True)]


def _dutch_quarters(texts: list[str]) -> list[str]:
    """KW is a week in German, but a quarter in Dutch: then it starts again after 4."""
    numbers = [int(match[1]) for text in texts if (match := re.fullmatch(r"\d{4}.?KW ?(\d{1,2})", text))]
    return [text.replace("KW", "Q") for text in texts] if len(numbers) > 4 and max(numbers) <= 4 else texts


def _calendar(days: list[cells.Day], spelling: TimeSpelling) -> np.ndarray:
    """Days as datetime64, NaT for those that do not exist."""
    year, month, day = np.array([day[:3] for day in days], dtype=int).reshape(-1, 3).T
    is_short = (year >= 0) & (year < 100)
    if is_short.any():
        year[is_short] = full_years(year[is_short], spelling.century)
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    result = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    return np.where((year > 0) & (result.astype("M8[M]") == months), result.astype("M8[us]"), NAT)


def _choose_order(
    candidates: dict[str, np.ndarray], texts: list[str], intraday: bool, column: object, spelling: TimeSpelling
) -> str:
    """The field order under which most dates exist, then they run one way, then they are evenly spaced."""
    valid = {order: days[~np.isnat(days)] for order, days in candidates.items()}
    most = max(map(len, valid.values()))
    orders = [order for order in valid if len(valid[order]) == most]
    has_points = all(cells.DOTTED.match(text) for text in texts)  # Nobody writes the month first with points.
    if {"dmy", "mdy"} <= set(orders) and (has_points or np.array_equal(valid["dmy"], valid["mdy"])):
        orders.remove("mdy")
    if len(orders) == 1 or not most:
        return orders[0]
    orders = [order for order in orders if _runs_one_way(valid[order])] or orders
    if "ymd" in orders and np.ptp(valid["ymd"]) > np.ptp(valid[orders[0]]):
        orders.remove("ymd")
    density = {order: _density(valid[order], intraday) for order in orders}
    best, *others = sorted(orders, key=density.__getitem__, reverse=True)
    # The winner must fill most of its calendar, and twice as much as the next, or chance could have chosen it.
    if not others or (density[best] > 0.5 and density[best] > 2 * density[others[0]]):
        return best
    example = next((text for text in texts if len(set(cells.words(text)[:2])) > 1), texts[0])
    raise spelling.refusal(
        f"The dates in {quoted(column)}, such as {quoted(example)}, could be {_ORDERS[best]} or {_ORDERS[others[0]]}.",
        "Pass dayfirst=True or dayfirst=False, or give date_format=.",
    )


def _density(times: np.ndarray, intraday: bool) -> float:
    """The share of an evenly spaced calendar, in months if possible, that these days occupy."""
    days = np.unique(times.astype("M8[D]"))
    if intraday:  # Hourly readings run on from day to day.
        return len(days) / (np.ptp(days).astype(int) + 1)
    months = days.astype("M8[M]")
    steps = np.diff(months if len(np.unique(days - months)) == 1 else days).astype(int)
    return len(steps) * np.gcd.reduce(steps) / steps.sum() if len(steps) else 1


def _runs_one_way(days: np.ndarray) -> bool:
    return len(np.unique(np.sign(np.diff(days[~np.isnat(days)]).astype(int)))) < 2


def _refuse_swapped(
    days: np.ndarray, swapped: np.ndarray, texts: list[str], column: object, spelling: TimeSpelling
) -> None:
    """A spreadsheet set to another country swaps day and month where it can, and leaves the rest."""
    mended = np.where(np.isnat(swapped), days, swapped)
    if len(days) >= _FEWEST_TO_SHOW_SWAPS and not _runs_one_way(days) and _runs_one_way(mended):
        example = texts[np.argmax(~np.isnat(swapped) & (swapped != days))]
        raise spelling.refusal(
            f"Day and month seem swapped in some dates of {quoted(column)}, such as {quoted(example)}, "
            "as a spreadsheet may save them.",
            "Download the file again, or pass dayfirst= to take them as written.",
        )


def _check_short_years(days: list[cells.Day], column: object, spelling: TimeSpelling) -> None:
    if len({day.year for day in days}) == 100:
        cause = f"The two-digit years in {quoted(column)} span a century or more."
        raise spelling.refusal(cause, "Write them with four digits.")
    # Jan-01, Jan-02, Jan-03 are more likely days with no year than the January of three years.
    could_be_days = len(days) > 1 and all(day.span == "month" and day.year <= 31 for day in days)
    month_changes = np.count_nonzero(np.diff([day.month for day in days]))
    if could_be_days and 2 * month_changes < len(days) - 1:
        cause = f"The dates in {quoted(column)} seem to have no year."
        raise spelling.refusal(cause, "Add it, or pass date_format=, such as '%b-%y'.")
