"""A backtest series by series, as the page's explorer takes it."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.models.result import Forecast
from tsforecast.page.explorer import Explorer
from tsforecast.page.series import SeriesData, Tests
from tsforecast.report import tables
from tsforecast.report.findings import Findings
from tsforecast.support.arrays import Floats, Ints


def explorer(findings: Findings, forecast: Forecast | None) -> Explorer:
    """The winner's test forecasts, scores and forecast. A series may lack any of them."""
    dataset, folds = findings.outcome.dataset, findings.folds
    history = dataset.panel
    columns: dict[str, Floats] = {}
    if forecast is not None:
        history, columns = _with_forecast(findings, forecast)
    data = SeriesData(history, columns, folds.gap + folds.horizon, _tests(findings, history.series))
    scores = findings.series_scores().reindex(history.series)
    return Explorer(dataset, data, tables.series_columns(findings, scores), scores[findings.measure.score].to_numpy())


def _with_forecast(findings: Findings, forecast: Forecast) -> tuple[Panel, dict[str, Floats]]:
    """A row for each series, which ends where its forecast begins, and the forecast's columns for those rows."""
    history, forecast_rows = findings.outcome.dataset.panel, forecast.dataset.panel
    if history.labels is None or forecast_rows.labels is None:
        return forecast_rows, forecast.columns
    position = forecast_rows.labels[forecast_rows.series].get_indexer(history.labels[history.series])
    if (position == np.arange(len(history))).all() and len(history) == len(forecast_rows):
        return forecast_rows, forecast.columns
    is_forecast = (position >= 0)[:, None]
    return history, {name: np.where(is_forecast, values[position], np.nan) for name, values in forecast.columns.items()}


def _tests(findings: Findings, series: Ints) -> Tests:
    rows = findings.separate_rows()
    tested = findings.rows.take(rows)
    forecasts = findings.outcome.forecasts[findings.winner]["forecast"][rows]
    row, step = np.broadcast_arrays(np.searchsorted(series, tested.series)[:, None], findings.steps)
    return Tests(row.ravel(), (tested.origin[:, None] + step).ravel(), step.ravel(), forecasts.ravel())
