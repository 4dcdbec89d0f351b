"""Run a job on every partition, and merge what each has to say."""

from __future__ import annotations

import re
from ast import literal_eval
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from dask.dataframe import from_delayed
from dask.dataframe.utils import clear_known_categories
from sklearn.base import clone

from tsforecast.core.errors import DataError, count, listing
from tsforecast.core.model import Model, Shared
from tsforecast.core.notes import gathering, note
from tsforecast.core.panel import Covariates
from tsforecast.distributed.partitions import KEY, Partitions, read, reduce
from tsforecast.evaluation.calibrated import Calibrated
from tsforecast.evaluation.folds import Folds
from tsforecast.evaluation.outcome import Outcome
from tsforecast.evaluation.rolling import roll
from tsforecast.models.result import Forecast
from tsforecast.tables.dataset import Dataset
from tsforecast.tables.values import has_value

Job = Callable[[Dataset, Any], Any]  # from a partition and its future to a result, or None

_MOST_NOTES = 100
_LABEL = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.]*\([^()]*\)|-?\d+(?:\.\d+)?"""
_NAMED = re.compile(rf"(?:([\d,]+) series \(((?:(?:{_LABEL})(?:, )?)+)[^)]*\)|series ({_LABEL}))(?:: ([\d,]+) steps?)?")


def forecast_job(fitted: Calibrated) -> Job:
    model, horizon, outputs, shared = clone(fitted.model), fitted.horizon, fitted.outputs, fitted.model.shared_

    def job(dataset: Dataset, future: Any) -> Forecast:
        own = Calibrated(clone(model), dataset.panel, horizon, outputs, _copied(shared))
        return Forecast(dataset, own.predict(dataset.with_future(future, horizon)), [], None)

    return job


def backtest_job(sample: Outcome, models: dict[str, Model], shared: dict[str, Shared]) -> Job:
    plan = sample.folds
    horizon, origins, fitted_at, gap, history = plan.horizon, plan.origins, plan.fitted_at, plan.gap, plan.history
    baseline, outputs, period = sample.baseline, sample.outputs, sample.period

    def job(dataset: Dataset, future: Any) -> Outcome | None:
        try:
            folds = Folds.of(dataset.panel, horizon, origins, None, gap, history)
        except DataError:  # none of these series can be scored, which is in the notes
            return None
        folds = replace(folds, origins=origins, fitted_at=fitted_at)
        forecasts = {label: roll(models[label], folds, outputs, shared=_copied(shared[label]))[0] for label in models}
        outcome = Outcome(dataset, folds, forecasts, baseline, outputs, period)
        outcome.describe_undefined()
        return outcome

    return job


@dataclass
class _Done:
    result: Any
    notes: list[str]


def run(job: Job, source: Partitions, sample: Dataset, futures: list[Any], notes: list[str]) -> tuple[Any, list[str]]:
    """The job's results, left where they were made, and the sample's `notes` brought up to all the series."""
    columns, options, reach, known = source.columns, source.options, sample.reach, sample.panel.known.names
    whole = source.whole._replace(axis=sample.panel.axis)

    def work(table: pd.DataFrame, future: Any) -> _Done:
        with gathering() as notes:
            used = table[KEY].isin(table.loc[has_value(table[columns.target]), KEY].unique())
            if len(empty := table.loc[~used, columns.ids].dropna().drop_duplicates().sort_values(columns.ids)):
                labels = [repr(row[0] if len(row) == 1 else row) for row in empty.head().itertuples(False, None)]
                note(f"Left out, having no values: {_names(len(empty), labels)}.")
            if not used.any():
                return _Done(None, notes)
            dataset = read(table[used], options, reach, whole)
            panel = dataset.panel
            if panel.known.names != known:  # only some of the series' dates hold a holiday
                have = dict(zip(*panel.known, strict=True))
                values = np.array([have.get(name, np.zeros(len(panel.values))) for name in known])
                panel = replace(panel, known=Covariates(known, values))
            # Results are kept, so they must not keep the table too.
            dataset = replace(dataset, panel=panel, table=pd.DataFrame(), cells=np.empty(0, np.int64))
            return _Done(job(dataset, future if future is not None and len(future) else None), notes)

    # As one node of the graph, what is shared is sent once, and sent again if a worker is lost. Its size is bounded.
    node = dask.delayed(_Done(work, []), traverse=False)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        done = dask.persist(*(dask.delayed(_call)(node, *part) for part in zip(source.tables, futures, strict=True)))
    said = reduce(done, lambda part: _parsed(part.notes), _merged)
    own = _parsed(notes)
    ordered = {key: said.get(key, entry) for key, entry in own.items() if key in said or not entry.total} | said
    scope = source.scope(sample)
    first = f"Seasons, pooled models, weights, intervals, outlier checks, plots and summaries come from {scope}."
    return done, [first] * bool(scope) + [str(entry) for entry in ordered.values()]


def lazy_frame(done: Any, table: Callable[[Any], pd.DataFrame], like: pd.DataFrame, ids: list[Any]) -> Any:
    """A Dask DataFrame of each result's `table`, with the columns and types of `like`."""
    blank = like.iloc[:0].copy()
    make = dask.delayed(lambda part: blank if part.result is None else table(part.result))
    meta = clear_known_categories(blank, [name for name in ids if blank[name].dtype == "category"])
    with dask.config.set({"dataframe.convert-string": False}):
        return from_delayed([make(part) for part in done], meta, verify_meta=False)


def _call(node: _Done, table: pd.DataFrame, future: Any) -> _Done:
    return node.result(table, future)


def _copied(shared: Any) -> Any:
    """A fit adds whatever the sample left undecided, and that must not pass to the next partition."""
    return {key: _copied(value) for key, value in shared.items()} if type(shared) is dict else shared


class _Note(NamedTuple):
    """A sentence, split around the series that it names and their count of steps, so that these can be added up."""

    before: str
    total: int = 0
    labels: tuple[str, ...] = ()
    steps: int = 0
    after: str = ""

    def __str__(self) -> str:
        steps = f": {count(self.steps, 'step')}" if self.steps else ""
        return f"{self.before}{_names(self.total, self.labels)}{steps}{self.after}" if self.total else self.before


def _parsed(notes: list[str]) -> dict[str, _Note]:
    """Notes by kind. Where several fits say the same of different series, the one that names most is kept."""
    kinds: dict[str, _Note] = {}
    for sentence in notes:
        key, entry = sentence, _Note(sentence)
        if "likely outlier" not in sentence and (match := _NAMED.search(sentence)):
            total, steps = (int((number or "0").replace(",", "")) for number in match.group(1, 4))
            labels = tuple(re.findall(_LABEL, match[2] or match[3]))
            entry = _Note(sentence[: match.start()], total or 1, labels, steps, sentence[match.end() :])
            key = entry.before + ("" if steps else entry.after)  # after the steps comes the time of the first
        kinds[key] = max(kinds.get(key, entry), entry, key=lambda entry: entry.total)
    return kinds


def _merged(parts: list[dict[str, _Note]]) -> dict[str, _Note]:
    merged = {}
    for key in list(dict.fromkeys(key for part in parts for key in part))[:_MOST_NOTES]:
        entries = [part[key] for part in parts if key in part]
        labels = sorted(label for entry in entries for label in entry.labels)
        with suppress(ValueError, SyntaxError, TypeError):
            labels = sorted(labels, key=literal_eval)
        first = next(entry for entry in entries if not labels or labels[0] in entry.labels)
        total, steps = sum(entry.total for entry in entries), sum(entry.steps for entry in entries)
        merged[key] = first._replace(total=total, labels=tuple(labels[:5]), steps=steps)
    return merged


def _names(total: int, labels: Any) -> str:
    return f"series {labels[0]}" if total == 1 else f"{count(total, 'series')} ({listing(labels, total)})"
