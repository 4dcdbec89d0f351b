"""A forecast as a CSV file inside the page."""

import base64
import gzip
from typing import NamedTuple

import numpy as np
import pandas as pd

from tsforecast.data.tables.output import csv_text
from tsforecast.support.arrays import Ints

_MOST_PLAIN_VALUES = 40_000  # about 1 MB with every digit
_MOST_PACKED_BYTES = 1_000_000  # the download's part of a 5 MB page
_SAMPLE_ROWS = 3_000  # enough to tell how well the file packs


class Download(NamedTuple):
    """CSV in base64, gzipped if `packed`. `caveat` says what was left out to keep the page small."""

    content: str
    packed: bool
    caveat: str


def download(table: pd.DataFrame, decimals: Ints) -> Download:
    """All of a small forecast. A large one is rounded; if need be it then loses its bounds, then its last series.

    `table` has equally many rows for each series, and `decimals` an entry for each series.
    """
    first = list(table.columns).index("forecast")
    if table.iloc[:, first:].size <= _MOST_PLAIN_VALUES:
        return Download(base64.b64encode(_csv(table)).decode(), False, "")
    n_series = len(decimals)
    horizon = len(table) // n_series

    def packed(series: int) -> bytes:
        part = table[: series * horizon]
        scale = np.repeat(10.0 ** decimals[:series], horizon)
        for name in part.iloc[:, first:].select_dtypes(float):
            part[name] = (part[name] * scale).round() / scale
        return gzip.compress(_csv(part), 6, mtime=0)

    def room() -> int:
        sample = min(max(_SAMPLE_ROWS // horizon, 1), n_series)
        return max(_MOST_PACKED_BYTES * sample // len(packed(sample)), 1)

    caveat = "To keep this page small, the download is rounded to within 1% of each series' usual step"
    if room() < n_series and table.shape[1] > first + 1:
        table = table.iloc[:, : first + 1]
        caveat += " and holds the central forecast only"
    if (series := min(room(), n_series)) < n_series:
        caveat += f", for the first {series:,} of {n_series:,} series"
    return Download(base64.b64encode(packed(series)).decode(), True, f"{caveat}.")


def _csv(table: pd.DataFrame) -> bytes:
    return csv_text(table).encode("utf-8-sig")  # the mark at its start tells Excel the encoding
