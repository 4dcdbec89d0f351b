"""The long jobs. Each runs in a process of its own, beside its peer or beside another checkout of the package.

The jobs keep to calls that earlier releases have too.
"""

import tempfile
from copy import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import tsforecast as tsf
from benchmarks import data
from benchmarks.measure import Case, Row, Run, apart, peak_megabytes, timed
lazy from benchmarks.backtests import Folds, included
lazy from benchmarks.processes import first_forecast


class Job(NamedTuple):
    """`setup(size, folder)` gives a `Case`. The targets are for the whole process, and beside the other checkout."""

    words: str
    setup: Any
    size: int
    has_peer: bool = False
    megabytes: float | None = None
    speedup: float | None = None


def cases(settings):
    jobs = [
        Job("default backtest, {:,} hours with a known covariate", hourly_backtest, 8_760, megabytes=600, speedup=10),
        Job("default forecast, {:,} quarter hours with a known covariate", quarter_hours, 35_040, speedup=10),
        Job(
            "default forecast, hourly, horizon {:,}, twice as much history",
            long_horizon,
            8_760,
            megabytes=600,
            speedup=5,
        ),
        Job("naive, intervals, {:,} × 100, horizon 2,000", many_values, 5_000, megabytes=2_000),
        Job("linear with a known covariate, {:,} hours, horizon 24", partial(linear, 24), 17_520, has_peer=True),
        Job("linear with a known covariate, {:,} hours, horizon 168", partial(linear, 168), 17_520, has_peer=True),
        Job("`read`, CSV of {:,} columns × 365", many_columns, 5_000, has_peer=True),
        Job("backtest of the included knn, 3,650 days, {} origins", partial(origins, "knn"), 200, has_peer=True),
        Job("backtest of the included linear, 3,650 days, {} origins", partial(origins, "linear"), 200, has_peer=True),
    ]
    for job in jobs:
        job = job._replace(size=settings.size(job.size))
        if settings.wants(work := job.words.format(job.size)):
            yield _row(work, job, settings)
    if settings.wants(work := "`tsforecast forecast`, weather file, the first after an install"):
        first = apart(first_forecast, settings)
        row = Row(work, first, targets={"4 s": first.seconds <= 4}, checks=first.answer)
        yield _beside(row, apart(first_forecast, settings, checkout=settings.beside)) if settings.beside else row


def _row(work, job, settings):
    if job.has_peer and not settings.beside:
        return replace(apart(_with_peer, job, settings), work=work)
    row = Row(work, apart(_alone, job, settings))
    if job.megabytes and row.ours.megabytes:
        row.targets[f"{job.megabytes:,} MB"] = row.ours.megabytes <= job.megabytes
    if settings.beside:
        row = _beside(row, apart(_alone, job, settings, checkout=settings.beside))
        if job.speedup:
            row.targets[f"{job.speedup}×"] = row.ratio >= job.speedup
    return row


def _beside(row, other):
    return replace(row, peer="the other checkout", theirs=other, ratio=other.seconds / row.ours.seconds)


def _alone(job, settings):
    """The run, with the peak memory of the whole process."""
    with tempfile.TemporaryDirectory() as folder:
        job.setup(job.size // 10, folder).ours()  # loads the compiled code
        seconds = timed(job.setup(job.size, folder).ours, settings).seconds
    return Run(seconds, peak_megabytes())


def _with_peer(job, settings):
    with tempfile.TemporaryDirectory() as folder:
        job.setup(job.size // 10, folder).theirs()  # imports the peer
        return job.setup(job.size, folder).measure(settings)


def hourly_backtest(length, _):
    table = data.with_temperature(max(length, 200))
    return Case("", lambda: tsf.backtest(table, 24, target="y", known="temperature").scores())


def quarter_hours(length, _):
    table = data.with_temperature(length + 96, "15min")
    return Case("", lambda: tsf.forecast(table[:length], 96, target="y", known="temperature", future=table).to_frame())


def long_horizon(horizon, _):
    table = data.single(2 * horizon, "h")
    return Case("", lambda: tsf.forecast(table, horizon).to_frame())


def many_values(n_series, _):
    table = data.panel(n_series, 100)
    return Case("", lambda: len(tsf.forecast(table, 2_000, model="naive").to_frame()))


def linear(horizon, length, _):
    table = data.with_temperature(length + horizon)

    def forecast(**options):
        return tsf.forecast(table[:length], horizon, model="linear", target="y", **options).to_frame()

    return Case("", partial(forecast, known="temperature", future=table), "without it", forecast, speedup=1 / 3)


def many_columns(n_series, folder):
    path, table = Path(folder, "columns.csv"), data.panel(n_series, 365).round({"y": 3})
    table.pivot(index="ds", columns="unique_id", values="y").add_prefix("series ").to_csv(path)

    def check(ours, theirs):
        return {"same values": np.array_equal(ours.iloc[:, 1:], theirs.iloc[:, 1:])}

    return Case("", partial(tsf.read, path), "pandas", partial(pd.read_csv, path, parse_dates=["ds"]), check, 1 / 5)


def origins(name, count, _):
    return included(Folds(3_650, count), name, speedup=2)
