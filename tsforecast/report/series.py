"""A backtest series by series, as the page's explorer takes it."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.models.result import Forecast
from tsforecast.page.explorer import Explorer
from tsforecast.page.series import SeriesData, Tests, new_rows
from tsforecast.report import tables
from tsforecast.report.findings import Findings
from tsforecast.report.future import with_ended_series
from tsforecast.support.arrays import Ints


def explorer(findings: Findings, forecast: Forecast | None) -> Explorer:
    """The winner's test forecasts, scores and forecast. A series may lack any of them."""
    dataset = findings.outcome.dataset if forecast is None else forecast.dataset
    history, columns = (dataset.panel, {}) if forecast is None else with_ended_series(forecast)
    horizon = findings.folds.gap + findings.folds.horizon
    data = SeriesData(history, columns, horizon, new_rows(dataset, history), _tests(findings, history))
    scores = findings.series_scores().reindex(tested_as(findings, history))
    return Explorer(dataset, data, tables.series_columns(findings, scores), scores[findings.measure.score].to_numpy())


def tested_as(findings: Findings, history: Panel) -> Ints:
    """Each row's series number in the backtest, or -1. A forecast may number its series otherwise."""
    if history.labels is None or findings.rows.labels is None:
        return history.series
    return findings.rows.labels.get_indexer(history.labels[history.series])


def _tests(findings: Findings, history: Panel) -> Tests:
    numbers = tested_as(findings, history)
    row_of = np.full(findings.rows.n_series, -1)
    row_of[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
    chosen = findings.separate_rows()
    chosen = chosen[row_of[findings.rows.series[chosen]] >= 0]
    tested = findings.rows.take(chosen)
    series, step = (part.ravel() for part in np.broadcast_arrays(tested.series[:, None], findings.steps))
    ticks = (tested.origin[:, None] + findings.steps).ravel()
    if history.axis.sessions is not None or tested.axis.sessions is not None:
        # The backtest knew only the closed times of its first origin, so its ticks may count other steps.
        ticks = history.axis.locate(tested.axis.times(ticks, series), history.series[row_of[series]])[0]
    return Tests(row_of[series], ticks, step, findings.outcome.forecasts[findings.winner]["forecast"][chosen].ravel())
