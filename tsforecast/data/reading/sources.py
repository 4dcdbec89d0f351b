"""The bytes of a path or an open file, and the table in a Parquet file."""

import io
import os
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
lazy import pyarrow.parquet

from tsforecast.data.reading.limits import LARGE_BYTES, MAX_BYTES, MAX_CELLS, check_size
from tsforecast.support.errors import DataError, quoted
from tsforecast.support.names import distinct_columns


def load(source: str | os.PathLike[str] | BinaryIO) -> pa.Buffer:
    if isinstance(source, str | os.PathLike):
        path = os.path.expanduser(source)
        with open(path, "rb") as file:
            size = os.path.getsize(path)
            check_size(size, MAX_BYTES, "bytes")
            return pa.memory_map(path).read_buffer() if size >= LARGE_BYTES else load(file)
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise ValueError("read takes a path or a file opened in binary mode.")
    chunks, size = [], 0
    while chunk := source.read(MAX_BYTES + 1 - size):
        chunks.append(chunk)
        size += len(chunk)
        check_size(size, MAX_BYTES, "bytes")
    return pa.py_buffer(b"".join(chunks))


def parquet_frame(data: bytes) -> pd.DataFrame:
    """The stored index and columns, under distinct names, with rows numbered from 1."""
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_size(file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
        table = file.read()
        table.validate(full=True)
        frame = table.to_pandas(date_as_object=False)
    except DataError:
        raise
    except Exception as error:  # Damage surfaces as many types, from Arrow and from pandas' stored metadata.
        raise DataError(f"The Parquet file is damaged ({quoted(error)}). Download it again.") from error
    for name, column_type in zip(table.column_names, table.schema.types, strict=True):
        if pa.types.is_decimal(column_type) and name in frame:
            frame[name] = frame[name].astype(float)
    bare_index = frame.index.names == [None] and frame.index.dtype.kind == "i"
    frame = frame.reset_index(drop=bare_index or frame.index.name in frame.columns, allow_duplicates=True)
    frame.columns = distinct_columns(str(name).strip() for name in frame.columns)
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.PeriodDtype):  # Its label would mislead: a fiscal 2020Q1 may start in April 2019.
            frame[name] = frame[name].dt.start_time
    return frame.set_axis(range(1, len(frame) + 1))
