"""A shortcut for large, clean CSV files: times and decimals are parsed straight from the bytes, never held as text."""

import io
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.csv

from tsforecast.data.reading.cells import lowest_byte
from tsforecast.data.reading.job import LARGE_BYTES, MAX_CELLS, TEXT, Job, check_size
from tsforecast.data.reading.numbers import missing_codes, parse_table
from tsforecast.support.errors import DataError

HEAD_BYTES = 50_000
_HEAD_ROWS = 200


def read_large(data: pa.Buffer, read: Callable[[io.BytesIO], pd.DataFrame], job: Job) -> pd.DataFrame | None:
    """The table with its time first, if `read` finds nothing to remark on in its head and the rest is alike."""

    if len(data) < LARGE_BYTES:
        return None
    head = b"".join(line + b"\n" for line in bytes(data[:HEAD_BYTES]).split(b"\n")[:-1][:_HEAD_ROWS])
    try:
        model = read(io.BytesIO(head))
        if model.attrs["notes"] or b'"' in head or model.dtypes.iloc[0] != "M8[us]":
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
    texts = pa.Table.from_batches(rest).combine_chunks(pa.system_memory_pool())
    del rest
    lowest = min(map(lowest_byte, texts.columns), default=127)
    if lowest < ord(" ") or any(missing_codes(columns[name]) for name in decimals):
        return None
    cells = texts.to_pandas(types_mapper=lambda _: TEXT).set_axis(pd.RangeIndex(2, len(texts) + 2))
    if lowest == ord(" "):
        cells = cells.apply(lambda column: column.str.strip())
    columns |= dict(parse_table(cells, [], ",", False, job).copy().items())  # Arrow's arrays are read-only.
    return pd.DataFrame({name: columns[name] for name in model.columns}, copy=False)
