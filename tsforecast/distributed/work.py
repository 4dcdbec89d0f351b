"""Run a job on every partition, and merge what each has to say."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import dask
import numpy as np
import pandas as pd
from dask.dataframe import from_delayed
from dask.dataframe.utils import clear_known_categories
from sklearn.base import clone

from tsforecast.core.contract import Model, Shared
from tsforecast.core.panel import Covariates
from tsforecast.data.tables.ahead import look_ahead
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.rows import labels_of
from tsforecast.data.tables.values import has_value
from tsforecast.distributed.partitions import KEY, Partitions, read, reduce
from tsforecast.evaluation.ahead import distribution_ahead
from tsforecast.evaluation.fitting import Fit, copied
from tsforecast.evaluation.origins import backtest_folds
from tsforecast.evaluation.outcome import Outcome
from tsforecast.evaluation.outputs import Outputs
from tsforecast.evaluation.rolling import output_columns, roll
from tsforecast.models.result import Forecast
from tsforecast.support.errors import DataError
from tsforecast.support.notes import Note, Notes, gathering, note

Job = Callable[[Dataset, Any], Any]  # from a partition and its future to a result, or None


def forecast_job(sample: Fit, outputs: Outputs) -> Job:
    model, horizon, shared = clone(sample.model), sample.horizon, sample.shared

    def job(dataset: Dataset, future: Any) -> Forecast | None:
        ahead = look_ahead(dataset, future, horizon)
        if not len(ahead.rows):  # all these series have ended, which is in the notes
            return None
        fit = Fit.of(model, dataset.panel, horizon, outputs.needs_intervals, copied(shared))
        columns = output_columns(fit, ahead.rows, outputs, distribution_ahead(fit, ahead))
        return Forecast(ahead.dataset, columns, Notes(), None)

    return job


def backtest_job(sample: Outcome, models: dict[str, Model], shared: dict[str, Shared]) -> Job:
    plan = sample.folds
    horizon, origins, fitted_at, gap, history = plan.horizon, plan.origins, plan.fitted_at, plan.gap, plan.history
    baseline, outputs, period = sample.baseline, sample.outputs, sample.period

    def job(dataset: Dataset, future: Any) -> Outcome | None:
        try:
            folds = backtest_folds(dataset.panel, horizon, origins, None, gap, history)
        except DataError:  # none of these series can be scored, which is in the notes
            return None
        folds = replace(folds, origins=origins, fitted_at=fitted_at)
        forecasts = {label: roll(models[label], folds, outputs, shared=copied(shared[label]))[0] for label in models}
        outcome = Outcome(dataset, folds, forecasts, baseline, outputs, period)
        outcome.describe_undefined()
        return outcome

    return job


@dataclass
class _Done:
    result: Any
    notes: Notes


def run(job: Job, source: Partitions, sample: Dataset, futures: list[Any], notes: Notes) -> tuple[Any, Notes]:
    """The job's results, left where they were made, and the sample's `notes` brought up to all the series."""
    columns, options, reach, known = source.columns, source.options, sample.reach, sample.panel.known.names
    whole = source.whole._replace(axis=sample.panel.axis, decisions=sample.schedule.decisions)

    def work(table: pd.DataFrame, future: Any) -> _Done:
        # Tasks may be threads, and the first lookup in a pandas Index is not safe for them to share.
        own = whole._replace(categories=deepcopy(whole.categories))
        with gathering() as notes:
            used = table[KEY].isin(table.loc[has_value(table[columns.target]), KEY].unique())
            if len(empty := table.loc[~used, columns.ids].dropna().drop_duplicates().sort_values(columns.ids)):
                note("empty_series", labels_of(empty))
            if not used.any():
                return _Done(None, notes)
            dataset = read(table[used], options, reach, own)
            panel = dataset.panel
            if panel.known.names != known:  # only some of the series' dates hold a holiday
                have = dict(zip(*panel.known, strict=True))
                values = np.array([have.get(name, np.zeros(len(panel.values))) for name in known])
                panel = replace(panel, known=Covariates(known, values))
            # Results are kept, so they must not keep the table too.
            dataset = replace(dataset, panel=panel, table=pd.DataFrame(), cells=np.empty(0, np.int64))
            return _Done(job(dataset, future if future is not None and len(future) else None), notes)

    # As one node of the graph, what is shared is sent once, and sent again if a worker is lost. Its size is bounded.
    node = dask.delayed(_Done(work, Notes()), traverse=False)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        done = dask.persist(*(dask.delayed(_call)(node, *part) for part in zip(source.tables, futures, strict=True)))
    said = reduce(done, lambda part: part.notes, lambda parts: Notes(chain.from_iterable(parts)))
    # The partitions speak for every series, the sampled ones included, but only the sample is checked for outliers.
    kept = [one for one in notes if one.labels is None or one.code.startswith("outliers")]
    first = [Note("sampled", None, {"scope": scope})] if (scope := source.scope(sample)) else []
    place = {one.code: position for position, one in enumerate(notes)}
    ordered = sorted([*kept, *said], key=lambda one: place.get(one.code, len(notes)))
    return done, Notes([*first, *ordered], columns.ids)


def lazy_frame(done: Any, table: Callable[[Any], pd.DataFrame], like: pd.DataFrame, ids: list[Any]) -> Any:
    """A Dask DataFrame of each result's `table`, with the columns and types of `like`."""
    blank = like.iloc[:0].copy()
    make = dask.delayed(lambda part: blank if part.result is None else table(part.result))
    meta = clear_known_categories(blank, [name for name in ids if blank[name].dtype == "category"])
    with dask.config.set({"dataframe.convert-string": False}):
        return from_delayed([make(part) for part in done], meta, verify_meta=False)


def _call(node: _Done, table: pd.DataFrame, future: Any) -> _Done:
    return node.result(table, future)
