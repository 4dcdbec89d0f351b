"""Notes on how a file was read. Text from the file is quoted, so that it is short and holds no control characters."""

from collections.abc import Callable, Iterable
from typing import Any

from tsforecast.support.errors import count, listing, quoted


def _names(names: Iterable[object], most: int = 5) -> str:
    return listing(map(quoted, names), most=most)


def _on_column(sentence: str) -> Callable[..., str]:
    return lambda column, **figures: sentence.format(column=quoted(column), **figures)


def _in_columns(clause: str) -> Callable[..., str]:
    """What was done in any number of columns. `texts` are the cells or codes that it was done to."""
    return lambda columns, texts, **_: f"In {_names(columns)}, {clause.format(texts=_names(texts))}."


def _stacked(columns: list[str], summaries: list[str], **_: Any) -> str:
    stacked = f"Stacked the {count(len(columns), 'column')} {quoted(columns[0])} to {quoted(columns[-1])} into 'value'."
    return f"{stacked} Left out {_names(summaries)}." if summaries else stacked


def _timeless_rows(rows: dict[int, str], **_: Any) -> str:
    shown = listing((f"row {number} ({quoted(text)})" for number, text in rows.items()), len(rows), most=3)
    return f"Skipped {count(len(rows), 'row')} without a time: {shown}."


def _stray_text(strays: list[tuple[str, int, str, int]], **_: Any) -> str:
    places = (
        f"{quoted(column)} in {count(rows, 'row')}, first {quoted(text)} in row {row}"
        for column, rows, text, row in strays
    )
    return f"There is text among the numbers of {listing(places, len(strays))}."


def _time_column(column: str, others: list[str], **_: Any) -> str:
    return f"Took the time from {quoted(column)}, not {_names(others)}."


def _longer_spans(span: str, rows: int, example: str, **_: Any) -> str:
    return f"Kept the rows by {span} and left out {count(rows, 'row')} for longer spans, such as {quoted(example)}."


_OTHER_TIME = "Pass time= to pick another column."

WORDINGS: frozendict[str, Any] = frozendict(
    # The file
    encoding_assumed=(
        "The file is not UTF-8, so it was read as {encoding} (Western European).",
        "If names look garbled, pass encoding=, such as 'cp949', 'shift_jis', 'gbk' or 'cp1251'.",
    ),
    sheet_chosen=(
        lambda sheet, others, **_: f"Read the sheet {quoted(sheet)}, not {_names(others)}.",
        "Pass sheet_name= to pick another.",
    ),
    merged_cells="A merged cell was read as standing in each row and column that it covers, as in row {row}.",
    drift_removed="The times in column {column} drift by milliseconds, as when filled down, and were put right.",
    # The table
    rows_above_table=(
        lambda rows, first, **_: f"Skipped {count(rows, 'row')} above the table, from {quoted(first)}.",
        "Pass skiprows= to start elsewhere.",
    ),
    no_header=("No header row was found, so the columns are numbered from 'column 1'.", "Pass names= to name them."),
    short_rows=lambda rows, **_: f"Rows that end early were filled up with missing values: {listing(rows)}.",
    rows_without_time=_timeless_rows,
    rows_without_values=lambda texts, **_: f"Skipped rows without values: {_names(texts, most=3)}.",
    row_numbers="Left out the first column, which only numbers the rows.",
    columns_stacked=(_stacked, "Pass wide=False to keep them apart."),
    flags_dropped=lambda cells, flags, **_: (
        f"Dropped the flags {_names(flags)} from {count(cells, 'cell')}, and kept the values. "
        "Eurostat marks provisional values with p, estimates with e and breaks with b."
    ),
    unknown_weeks=lambda columns, **_: f"Left out {_names(columns)}, which hold the figures of no known week.",
    # Times
    time_column_chosen=(_time_column, _OTHER_TIME),
    time_from_parts=(lambda columns, **_: f"Put the time together from {_names(columns)}.", _OTHER_TIME),
    time_from_numbers=(_on_column("Took the numbers in {column} as the time."), _OTHER_TIME),
    date_order=(_on_column("Read the dates in {column} {order}."), "Pass dayfirst= or date_format= to change that."),
    century_inferred=(_on_column("Read the years in {column} as {first} to {last}."), "Pass century= to change that."),
    epoch_times=_on_column("Read {column} as {unit} since 1970, in UTC."),
    serial_dates=_on_column("Read {column} as spreadsheet serial dates, counted from 30 December 1899."),
    decimal_years=_on_column("Read {column} as years with a fraction for the month."),
    split_years=_on_column("{column} holds split years; each is dated 1 January of its first year."),
    time_ranges=_on_column("{column} holds ranges; each row is dated by its start."),
    local_dates_kept=_on_column("{column} has one time of day at changing UTC offsets; kept the local dates."),
    longer_spans_left_out=(_longer_spans, "Pass skiprows= and skipfooter= to choose another block."),
    # Numbers
    missing_marks=_in_columns("took {texts} as missing"),
    missing_codes=(_in_columns("took the code {texts} as missing"), "Pass keep_default_na=False to keep it."),
    unit_dropped=_in_columns("dropped the unit {texts}"),
    sign_dropped=_in_columns("dropped the sign {texts} and kept the numbers as written"),
    numbers_scaled=(_in_columns("multiplied out numbers such as {texts}"), "Pass text= to keep them as labels."),
    decimal_comma=("Took the comma as the decimal mark.", "Pass decimal='.' to change that."),
    comma_groups_digits=(
        _in_columns("took the comma as a thousands separator"),
        "Pass decimal=',' if it is the decimal mark.",
    ),
    text_among_numbers=(
        _stray_text,
        "Correct it, or pass it to na_values= to take it as missing. For a column of labels, pass text=.",
    ),
)
