"""A shortcut for tables of many columns: those that hold only plain numbers are converted together."""

from itertools import batched

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.compute as pc

from tsforecast.data.reading.grid import Grid
from tsforecast.data.reading.numbers import CODES, MISSING, NumberSpelling, missing_codes
from tsforecast.support.arrays import Bools, Floats

type MarksFound = dict[str, tuple[str, ...]]  # for a column, the marks in it that were taken as missing

_WHOLE = r"-?(0|[1-9]\d{0,14})"  # with no leading zero, and few enough digits to be exact, so not an id
_FRACTIONS = frozendict({".": r"(\.\d{1,30})?([eE][-+]?\d\d?)?", ",": r"(,\d{1,30})?", None: ""})
_BATCH_CELLS = 500_000  # keep the working copies within the processor's cache


def plain_columns(table: Grid, mark: str | None, spelling: NumberSpelling) -> tuple[list[pd.DataFrame], MarksFound]:
    """Blocks of the columns that need no judgement, typed as they would be one by one. The others are left out."""
    blocks, marks_found = [], {}
    for names in batched(table.names, max(_BATCH_CELLS // len(table), 1), strict=False):
        cells, labels = table.select(names).flat(), np.array(names, dtype=object)
        is_number = pc.match_substring_regex(cells, f"^{_WHOLE}{_FRACTIONS[mark]}$")
        values = _values(cells, is_number, mark).reshape(len(names), len(table))
        is_plain, columns_with = _other_cells(cells, values, spelling)
        is_plain &= ~_may_hold_codes(values, spelling)
        for column in np.flatnonzero(is_plain & np.any([*columns_with.values()], axis=0)):
            marks_found[names[column]] = tuple(text for text, found in columns_with.items() if found[column])
        is_integer = is_plain & (values == np.trunc(values)).all(axis=1)
        if is_integer.any():  # 1.0 is a float, as it is for pandas.
            has_only_digits = pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-")).to_numpy(zero_copy_only=False)
            is_integer &= has_only_digits.reshape(values.shape).all(axis=1)
        for chosen, dtype in ((is_integer, np.int64), (is_plain & ~is_integer, np.float64)):
            if chosen.any():
                block = values[chosen].astype(dtype, copy=False)
                blocks.append(pd.DataFrame(block.T, columns=labels[chosen], copy=False))
    return blocks, marks_found


def _values(cells: pa.Array, is_number: pa.Array, mark: str | None) -> Floats:
    numbers = cells.filter(is_number) if is_number.false_count else cells
    if mark == ",":
        numbers = pc.replace_substring(numbers, ",", ".")
    values = np.full(len(cells), np.nan)
    values[is_number.to_numpy(zero_copy_only=False)] = numbers.cast(pa.float64()).to_numpy()
    return values


def _other_cells(cells: pa.Array, values: Floats, spelling: NumberSpelling) -> tuple[Bools, dict[str, Bools]]:
    """Which columns have numbers and otherwise only missing cells, and for each missing mark, which columns have it."""
    is_other = np.isnan(values)
    places = np.flatnonzero(is_other)
    others = cells.take(places).dictionary_encode()
    codes, columns = others.indices.to_numpy(), places // values.shape[1]
    texts = others.dictionary.to_pylist()
    is_empty = np.array([not text or text in spelling.na_values for text in texts], dtype=bool)
    # Arrow reads "nan" as a number, so it would be no mark in a column by itself.
    is_empty |= np.array([text.lower() == "nan" for text in texts], dtype=bool)
    is_mark = np.array([spelling.keep_default_na and bool(MISSING.fullmatch(text)) for text in texts], dtype=bool)
    is_plain = ~is_other.all(axis=1)
    is_plain[columns[~(is_empty | is_mark)[codes]]] = False
    columns_with = {
        texts[code]: np.bincount(columns[codes == code], minlength=len(values)) > 0
        for code in sorted(np.flatnonzero(is_mark & ~is_empty), key=texts.__getitem__)
    }
    return is_plain, columns_with


def _may_hold_codes(values: Floats, spelling: NumberSpelling) -> Bools:
    holds = np.isin(values, spelling.given_codes).any(axis=1)
    if spelling.keep_default_na:
        for column in np.flatnonzero(np.isin(values, CODES).any(axis=1)):
            holds[column] |= bool(missing_codes(values[column]))
    return holds
