"""Put the rows of a table in order of time."""

import numpy as np
import pandas as pd
import pyarrow as pa

_HOUR = np.timedelta64(1, "h")
_CLOCK_CHANGE_HOURS = [23, 0, 1, 2, 3]  # every country turns its clocks back within these
_FIRST_ROWS = 10_000  # of a panel go back in time already, which spares it the full test


def oldest_first(frame: pd.DataFrame) -> pd.DataFrame:
    """Sort by the first column. Rows with the same time, as at a clock change, keep their true order."""
    if not frame.iloc[:, 0].is_monotonic_increasing:
        ranks = _ranks(frame.iloc[:, 0])
        is_newest_first = np.count_nonzero(ranks[1:] < ranks[:-1]) > np.count_nonzero(ranks[1:] > ranks[:-1])
        if is_newest_first:
            frame, ranks = frame.iloc[::-1], ranks[::-1]
        if not _only_clocks_go_back(frame.iloc[:, 0]):
            frame = frame.take(np.argsort(ranks, kind="stable"))
    return frame.reset_index(drop=True)


def _ranks(times: pd.Series) -> np.ndarray:
    """A panel has few distinct times, and NumPy sorts small integers in linear time."""
    encoded = pa.array(times).dictionary_encode()
    ranks = encoded.dictionary.to_numpy().argsort().argsort()
    return ranks.astype(np.min_scalar_type(len(ranks)))[encoded.indices.to_numpy()]


def _only_clocks_go_back(times: pd.Series) -> bool:
    """Whether the rows are in order but for an hour of some nights that runs twice."""
    if not pd.api.types.is_datetime64_dtype(times):
        return False
    values = times.to_numpy()
    if (np.diff(values[:_FIRST_ROWS]) <= -_HOUR).any():
        return False
    lag = np.maximum.accumulate(values) - values
    if lag.max() >= _HOUR or np.ptp(values) < 2 * _HOUR:
        return False
    behind = lag > np.timedelta64(0, "s")
    return bool(times[behind].dt.hour.isin(_CLOCK_CHANGE_HOURS).all() and times.duplicated()[behind].all())
