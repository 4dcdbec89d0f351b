"""The page of a forecast that has no backtest."""

from collections.abc import Iterable

import pandas as pd

from tsforecast.data.tables.dataset import Dataset
from tsforecast.page.download import download
from tsforecast.page.explorer import Explorer
from tsforecast.page.html import fill
from tsforecast.page.series import SeriesData, new_rows
from tsforecast.page.text import steps_text
from tsforecast.support.arrays import Floats
from tsforecast.support.notes import Note


def forecast_page(
    dataset: Dataset,
    columns: dict[str, Floats],
    table: pd.DataFrame,
    notes: Iterable[Note],
    model: str,
    title: str | None = None,
) -> str:
    """Each of `columns` is (series, horizon), and `table` holds the same numbers for the download."""
    panel, horizon = dataset.panel, columns["forecast"].shape[1]
    data = SeriesData(panel, columns, horizon, new_rows(dataset, panel))
    return fill(
        "tsforecast.page",
        "forecast.html",
        title=f"Forecast of {panel.target}" if title is None else title,
        model=model,
        n_series=len(panel),
        reach=steps_text(panel.axis, horizon),
        explorer=Explorer(dataset, data).section(),
        download=download(table, data.decimals),
        notes=[note.statement for note in notes],
    )
