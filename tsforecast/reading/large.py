"""A shortcut for large, clean CSV files: times and decimals are parsed straight from the bytes, never held as text."""

import io
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from tsforecast.core.errors import DataError
from tsforecast.reading.cells import lowest_byte
from tsforecast.reading.job import MAX_CELLS, TEXT, Job, check_size
from tsforecast.reading.numbers import missing_codes, parse_table

LARGE_BYTES = 5_000_000
HEAD_BYTES = 50_000


def read_large(data: bytes, read: Callable[[io.BytesIO], pd.DataFrame], job: Job) -> pd.DataFrame | None:
    """The table with its time first, if `read` finds nothing to remark on in its head and the rest is alike."""
    import pyarrow.csv

    if len(data) < LARGE_BYTES:
        return None
    head = data[: data.rfind(b"\n", 0, HEAD_BYTES) + 1]
    try:
        model = read(io.BytesIO(head))
        if model.attrs["notes"] or b'"' in head or model.dtypes.iloc[0] != "M8[us]":
            return None
        time, *others = model.columns
        decimals = [name for name in others if model[name].dtype.kind == "f" and (model[name] % 1 > 0).any()]
        types = dict.fromkeys(others, pa.large_string()) | dict.fromkeys(decimals, pa.float64())
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=types | {time: pa.timestamp("us")}, null_values=[""]
            ),
            memory_pool=pa.system_memory_pool(),  # Arrow's own pool spends longer in page faults.
        )
        if sorted(table.column_names) != sorted(model.columns) or table[time].null_count:
            return None
    except (DataError, pa.ArrowInvalid, UnicodeError):
        return None
    check_size(table.num_rows * table.num_columns, MAX_CELLS, "cells")

    columns = {name: np.require(table[name].to_numpy(), requirements="W") for name in [time, *decimals]}
    texts = table.drop_columns(list(columns))
    lowest = min(map(lowest_byte, texts.columns), default=127)
    if lowest < ord(" ") or any(missing_codes(columns[name]) for name in decimals):
        return None
    cells = texts.to_pandas(types_mapper=lambda _: TEXT).set_axis(pd.RangeIndex(2, len(texts) + 2))
    if lowest == ord(" "):
        cells = cells.apply(lambda column: column.str.strip())
    columns |= dict(parse_table(cells, [], ",", False, job).items())
    return pd.DataFrame({name: columns[name] for name in model.columns}, copy=False)
