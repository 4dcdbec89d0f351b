"""Read a downloaded table into a DataFrame: time column first, oldest row first."""

from os import PathLike
from typing import BinaryIO

import pandas as pd

__all__ = ["parse_times", "read"]


def parse_times(column: pd.Series) -> pd.Series:
    """Turn a column of dates written as text into times."""
    return pd.to_datetime(column)


def read(source: str | PathLike[str] | BinaryIO) -> pd.DataFrame:
    """Read a CSV file whose first column holds the times."""
    frame = pd.read_csv(source)
    time = frame.columns[0]
    frame[time] = parse_times(frame[time])
    frame = frame.sort_values(time, kind="stable", ignore_index=True)
    frame.attrs["notes"] = []
    return frame
