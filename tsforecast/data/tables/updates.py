"""Add rows to a fitted model's data."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.data.tables.dataset import Dataset, reading_notes
from tsforecast.data.tables.shapes import as_frame, as_pandas
from tsforecast.support.errors import DataError
from tsforecast.support.notes import gathering, relay


def with_new_rows(dataset: Dataset, new_rows: Any, n_fitted: int) -> Dataset:
    """`Dataset.updated`, for rows in any shape. The first `n_fitted` series are those that the fit knows."""
    rows = as_pandas(new_rows)
    relay(reading_notes(rows, dataset.columns.ids))
    if isinstance(rows, pd.Series) and not isinstance(new_rows, pd.Series) and not dataset.columns.ids:
        rows = rows.set_axis(_next_times(dataset, len(rows)))
    # Series that came after the fit are numbered afresh, so that the order in which they came changes nothing.
    with gathering() as notes:
        newer = replace(dataset, ids=dataset.ids.iloc[:n_fitted]).updated(rows)
    relay(notes)
    counts_from_zero = isinstance(rows.index, pd.RangeIndex) and rows.index.start == 0 and not _has_times(rows, dataset)
    is_untimed = counts_from_zero or any(note.code == "rows_in_order" for note in notes)
    if is_untimed and len(rows) * max(len(dataset.columns.wide), 1) < len(dataset.table):
        raise DataError(
            "The new rows have no times, so they would replace the first rows of the history. Give them a column "
            f"{dataset.columns.time!r} that counts on from it, or pass the whole history."
        )
    return newer


def plans_ahead(dataset: Dataset, new_rows: Any) -> bool:
    """Whether the rows that were just added give known covariates for steps after their series' last value."""
    panel, table = dataset.panel, dataset.table.tail(len(as_frame(new_rows)))
    cells = dataset.cells[len(dataset.cells) - len(table) :]
    cells = cells[(cells >= 0) & table[dataset.columns.known].notna().any(axis=1).to_numpy()]
    stops = np.zeros(panel.n_series, np.int64)
    stops[panel.series] = panel.stop
    return bool((cells >= stops[panel.series_of(cells)]).any())


def _next_times(dataset: Dataset, count: int) -> pd.Index:
    """Plain values have no times, so they follow the last row, even if that was empty."""
    axis, series = dataset.panel.axis, np.zeros(count, np.int64)
    last_tick = axis.locate(pd.Index([dataset.table[dataset.columns.time].max()]), np.zeros(1, np.int64))[0]
    return axis.times(last_tick + 1 + np.arange(count), series)


def _has_times(rows: pd.DataFrame | pd.Series, dataset: Dataset) -> bool:
    if dataset.panel.axis.is_dated:  # dates cannot have come from the rows' positions
        return True
    return str(dataset.columns.time).casefold() in (str(name).casefold() for name in as_frame(rows))
