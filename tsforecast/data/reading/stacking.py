"""Give each value of a wide table its own row."""

import re

import numpy as np
import pyarrow as pa

from tsforecast.data.reading.grid import Grid
from tsforecast.data.reading.kinds import TIME, VALUES, WORDS, are_times, kind, mostly, shapes_of
from tsforecast.data.reading.timeline import CLOCK
from tsforecast.support.names import distinct_columns
from tsforecast.support.notes import note
from tsforecast.support.text import sample
from tsforecast.time.parsing.cells import YEAR, days, is_season


def stacked(table: Grid) -> Grid:
    """One `value` column, if the header holds times, or the months, quarters or hours of each row's time."""
    typical = dict(zip(table.names, shapes_of(table.take_rows([len(table) // 2]))[0], strict=True))
    label, spread = _time_header(list(table.names), has_dates=TIME in typical.values())
    if not spread:
        return table
    others = table.drop(spread).names
    if label in ("month", "quarter") and not any(mostly(sample(table[name]), YEAR) for name in others):
        return table

    # Numbers to the right of the spread columns sum them up: annual means, seasons, totals.
    first = table.positions[spread[0]]
    summaries = [name for name in others if table.positions[name] > first and typical[name] != WORDS]
    note("columns_stacked", columns=spread, summaries=summaries)
    table = _without_remarks(table)
    keys = table.drop([*spread, *summaries])
    label, value = distinct_columns([*keys.names, label, "value"])[-2:]
    repeated = keys.take_rows(np.repeat(np.arange(len(table)), len(spread)))
    columns = {name: repeated.select([name]).flat() for name in keys.names}
    columns[label] = pa.array(spread, pa.large_string()).take(np.tile(np.arange(len(spread)), len(table)))
    columns[value] = table.select(spread).flat_by_row()
    return Grid.of_columns(columns, repeated.numbers)


def _time_header(names: list[str], has_dates: bool) -> tuple[str, list[str]]:
    """What the columns named after times stand for, and their names; none if the table is not wide."""
    spread = [name for name in names if kind(name) in VALUES]
    if spread and all(re.fullmatch(CLOCK, name) for name in spread):
        return "hour", spread if has_dates and len(spread) > 2 else []
    if has_dates and not are_times([name for name in spread if kind(name) == TIME]):
        return "time", []
    if [name.lstrip("0") for name in spread] == [str(month) for month in range(1, 13)]:
        return "month", spread
    if are_times(spread, least=2):
        return "year" if all(map(YEAR.fullmatch, spread)) else "time", spread
    seasons = [name for name in names if is_season(name)]
    months = [name for name in seasons if days(f"2000 {name}")[""].span == "month"]
    if len(months) == 12:
        return "month", months
    return "quarter", seasons if len(seasons) == 4 else []


def _without_remarks(table: Grid) -> Grid:
    """A row with nothing but words in its first cell would turn into a series with no values."""
    first = table[table.names[0]]
    is_remark = table.filled().sum(axis=0) == 1
    is_remark[is_remark] = [kind(cell) == WORDS for cell in first[is_remark]]
    if not is_remark.any() or is_remark.all():
        return table
    note("rows_without_values", texts=first[is_remark].tolist())
    return table.take_rows(~is_remark)
