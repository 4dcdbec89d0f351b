"""A shortcut for large, clean CSV files: times and decimals are parsed straight from the bytes, never held as text."""

import copy
import io
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.csv

from tsforecast.data.reading.columns import typed_columns
from tsforecast.data.reading.grid import Grid, lowest_byte
from tsforecast.data.reading.limits import LARGE_BYTES, MANY_COLUMNS, MAX_CELLS, check_size
from tsforecast.data.reading.numbers import NumberSpelling, missing_codes
from tsforecast.support.errors import DataError

# The head that shows what each column holds: enough rows for that, and quick to read by the full rules.
HEAD_BYTES = 50_000
_HEAD_ROWS = 200


def read_large(data: pa.Buffer, read: Callable[[io.BytesIO], pd.DataFrame]) -> pd.DataFrame | None:
    """The table with its time first, if `read` finds nothing to remark on in its head and the rest is alike."""
    if len(data) < LARGE_BYTES:
        return None
    head = b"".join(line + b"\n" for line in bytes(data[:HEAD_BYTES]).split(b"\n")[:-1][:_HEAD_ROWS])
    if head.partition(b"\n")[0].count(b",") > MANY_COLUMNS:
        return None
    try:
        model = read(io.BytesIO(head))
        if model.attrs["notes"] or b'"' in head.partition(b"\n")[2] or model.dtypes.iloc[0] != "M8[us]":
            return None
        time, *others = model.columns
        decimals = [name for name in others if model[name].dtype.kind == "f" and (model[name] % 1 > 0).any()]
        types = dict.fromkeys(others, pa.large_string()) | dict.fromkeys(decimals, pa.float64())
        types[time] = pa.timestamp("us")
        batches = pyarrow.csv.open_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(column_types=types, null_values=[""]),
            memory_pool=pa.system_memory_pool(),  # Arrow's own pool spends longer in page faults.
        )
        if sorted(batches.schema.names) != sorted(model.columns):
            return None
        # Fresh memory costs as much as parsing, so values go straight to their place. Unused room is never touched.
        most_rows = len(data) // (len("2024-01-31") + len(others))
        columns = {name: np.empty(most_rows, model[name].dtype) for name in [time, *decimals]}
        rest, rows = [], 0
        for batch in batches:
            if batch[time].null_count:
                return None
            for name, values in columns.items():
                values[rows : rows + len(batch)] = batch[name].to_numpy(zero_copy_only=False)
            rest.append(batch.drop_columns(list(columns)))
            rows += len(batch)
    except DataError, pa.ArrowInvalid, UnicodeError:
        return None
    check_size(rows * len(model.columns), MAX_CELLS, "cells")

    for values in columns.values():
        values.resize(rows, refcheck=False)
    texts = pa.Table.from_batches(rest)
    grid = Grid.of_columns(dict(zip(texts.column_names, texts.columns, strict=True)), pd.RangeIndex(2, rows + 2))
    del rest, texts
    lowest = lowest_byte(grid.cells)
    if lowest < ord(" ") or any(missing_codes(columns[name]) for name in decimals):
        return None
    if lowest == ord(" "):
        grid = copy.replace(grid, cells=pc.utf8_trim_whitespace(grid.cells))
    typed = typed_columns(grid, [], ",", False, NumberSpelling())
    columns |= dict(typed.copy().items())  # Arrow's arrays are read-only.
    return pd.DataFrame({name: columns[name] for name in model.columns}, copy=False)
