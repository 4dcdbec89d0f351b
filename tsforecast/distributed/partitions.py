"""Bring each series into one partition, and take the bounded sample from which shared decisions are made."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import dask
import numpy as np
import pandas as pd
from dask.base import get_scheduler
from dask.dataframe import from_pandas
from dask.dataframe.dispatch import concat
from dask.dataframe.utils import clear_known_categories
from pandas.api import types

from tsforecast.core.folds import Folds
from tsforecast.data.tables.columns import Columns, DataOptions, find, resolve
from tsforecast.data.tables.covariates import has_any
from tsforecast.data.tables.dataset import Dataset, Whole, check_options, load
from tsforecast.data.tables.rows import sortable
from tsforecast.data.tables.shapes import as_frame, is_dask
from tsforecast.data.tables.times import is_time_type
from tsforecast.data.tables.values import categories_of, has_value
from tsforecast.evaluation.origins import fit_origins
from tsforecast.support.arrays import Ints, spread
from tsforecast.support.errors import DataError
from tsforecast.support.limits import MAX_CATEGORIES

MOST_SERIES, MOST_ROWS = 5_000, 1_000_000  # of the sample
KEY = "__series_hash"
_PEEKED_PARTITIONS, _PEEKED_ROWS = 20, 1_000
_FAN_IN = 8


class Partitions:
    """`tables` are lazy long tables of whole series, which `options` describes. `sample` holds a few of the series."""

    def __init__(self, data: Any, options: DataOptions) -> None:
        check_options(options)
        if options.get("aggregate"):
            raise DataError(
                "aggregate= does not take Dask data. Sum the log by id and period first, as in "
                "log.groupby([id, log[time].dt.floor('D')])[target].sum().reset_index(), and pass absent='zero'."
            )
        head = _peek(data.partitions[spread(data.npartitions, _PEEKED_PARTITIONS).tolist()])
        table, columns = _roles(head if len(head) else _peek(data), options)
        roles: DataOptions = {"time": columns.time, "target": columns.wide or columns.target}
        given = options | roles | {"id": columns.ids[: -1 if columns.wide else None]}
        self.columns, self.options = columns, options | roles | {"target": columns.target, "id": columns.ids}
        blank = _keyed(table.iloc[:0].reset_index(drop=True), columns.ids)
        long = data.map_partitions(_long, given, blank, meta=clear_known_categories(blank), clear_divisions=True)
        long = long.shuffle(KEY)
        # A cluster has the room to keep the shuffle. One machine may be reading more than it can hold.
        on_cluster = hasattr(get_scheduler(), "__self__")
        self.tables = list((long.persist() if on_cluster else long).to_delayed())
        limits = MOST_SERIES, MOST_ROWS
        census = reduce(self.tables, lambda table: _Census.of(table, columns, limits), _Census.merged)
        self.sample, self.n_series = census.rows, census.n_series
        self.whole = Whole({name: categories_of(labels) for name, labels in census.labels.items()}, census.times)

    def load(self, reach: int) -> Dataset:
        """The sample, with the categories and the closed times of all the data."""
        if self.sample.empty:
            raise DataError(f"{self.columns.target!r} has no values. Choose another target=.")
        return read(self.sample, self.options, reach, self.whole)

    def scope(self, sample: Dataset) -> str:
        """The sample in words, or nothing if it holds every series."""
        return f"a sample of {len(sample.panel):,} of {self.n_series:,} series" * (len(sample.panel) < self.n_series)

    def widened(self, folds: Folds, ticks: Ints, refit: Any) -> Folds:
        """The sample's folds, with those of `ticks` too at which only other series can be scored."""
        if len(folds.panel) >= self.n_series:
            return folds
        axis = folds.panel.axis
        seen = np.sort(axis.ticks(axis.slots(self.whole.times)))
        before, until = (np.searchsorted(seen, ticks + folds.gap + ahead, "right") for ahead in (0, folds.horizon))
        origins = ticks[(ticks >= seen[0]) & (until > before)]
        return replace(folds, origins=origins, fitted_at=fit_origins(origins, refit))

    def align(self, future: Any) -> tuple[list[Any], pd.DataFrame | None]:
        """The rows of `future` that go with each table, and with the sample."""
        if future is None or not self.columns.known:
            return [None] * len(self.tables), None if future is None else pd.DataFrame()
        ids, sampled = self.columns.ids, self.sample[KEY].unique()
        with dask.config.set({"dataframe.convert-string": False}):
            future = future if is_dask(future) else from_pandas(as_frame(future), len(self.tables), sort=False)
        if not has_any(future._meta.reset_index(), ids):  # it applies to every series
            for_all = future.compute()
            return [for_all] * len(self.tables), for_all
        future = future.map_partitions(_keyed, ids, meta=_keyed(future._meta, ids), clear_divisions=True)
        parts = future.shuffle(KEY, npartitions=len(self.tables)).to_delayed()
        return list(parts), reduce(parts, lambda part: part[part[KEY].isin(sampled)], joined)


def read(table: pd.DataFrame, options: DataOptions, reach: int, whole: Whole) -> Dataset:
    """`load`, without row numbers in its errors: they would count rows of a partition that the caller never saw."""
    try:
        return load(table.reset_index(drop=True), options, reach, whole)
    except DataError as error:
        raise DataError(re.sub(r"row \d+ (?=\(time )", "the row ", str(error))) from None


def reduce(parts: Any, summarise: Callable[[Any], Any], merge: Callable[[list[Any]], Any]) -> Any:
    """Merge the parts' summaries a few at a time on the workers, so that only the last reaches the driver."""
    level = [dask.delayed(summarise)(part) for part in parts]
    while len(level) > 1:
        level = [dask.delayed(merge)(level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
    return level[0].compute()


@dataclass
class _Census:
    """What some partitions hold. `spans` has the size and ends of each sampled series, and `rows` their rows."""

    spans: pd.DataFrame
    rows: pd.DataFrame
    times: pd.Index
    labels: dict[Hashable, pd.Series]
    n_series: int
    limits: tuple[int, int]

    @classmethod
    def of(cls, table: pd.DataFrame, columns: Columns, limits: tuple[int, int]) -> _Census:
        seen = table[has_value(table[columns.target])]
        times = pd.Index(seen[columns.time])
        spans = pd.Series(sortable(times)).groupby(seen[KEY].to_numpy()).agg(["min", "max"])
        spans["size"] = table[KEY].value_counts().reindex(spans.index)
        labels = {name: table[name] for name in (columns.target, *columns.past, *columns.known, *columns.static)}
        return cls.merged([cls(spans, table, times, labels, len(spans), limits)])

    @classmethod
    def merged(cls, parts: list[_Census]) -> _Census:
        """Keeps the series with the lowest hashes, which no layout of the data changes, and three that set the scene:
        the first to begin, the last to end and the longest.
        """
        parts = [part for part in parts if len(part.rows) or part.n_series] or parts[:1]
        most_series, most_rows = limits = parts[0].limits
        spans = pd.concat([part.spans for part in parts]).sort_index()
        chosen = (np.arange(len(spans)) < most_series) & (spans["size"].cumsum() - spans["size"] < most_rows).to_numpy()
        if len(spans):
            chosen[[spans["min"].argmin(), spans["max"].argmax(), (spans["max"] - spans["min"]).argmax()]] = True
        rows = joined([part.rows[part.rows[KEY].isin(spans.index[chosen])] for part in parts])
        times = parts[0].times.append([part.times for part in parts[1:]]).unique().dropna()
        labels = {
            name: joined([part.labels[name] for part in parts]).drop_duplicates().head(2 * MAX_CATEGORIES)
            for name in parts[0].labels
        }
        return cls(spans[chosen], rows, times, labels, sum(part.n_series for part in parts), limits)


def _peek(data: Any) -> Any:
    return reduce(data.to_delayed(), lambda part: part.head(_PEEKED_ROWS), joined)


def _roles(head: Any, options: DataOptions) -> tuple[pd.DataFrame, Columns]:
    table, columns = resolve(head, options)
    frame, time = as_frame(head), columns.time
    if not columns.ids:
        raise DataError("Dask data is divided by series, so pass id=. For a single series, call .compute() first.")
    if time not in frame and time != frame.index.name and not is_time_type(frame.index):
        raise DataError("The rows of Dask data have no fixed order, so it needs a time column. Pass time=.")
    written = pd.Series(frame.get(time, frame.index)).dropna().astype(object)
    if types.infer_dtype(written) == "string" and not written.str.match(r"\s*(\d{4}|$)").all():
        raise DataError(
            f"{time!r} holds text such as {written.iloc[0]!r}, which partitions could read in different ways. "
            "Convert it with dask.dataframe.to_datetime(column, format=...)."
        )
    return table, columns


def _long(part: Any, options: DataOptions, blank: pd.DataFrame) -> pd.DataFrame:
    if not len(part):
        return blank
    kind = blank[options["time"]].dtype
    table, columns = resolve(part, options, numbered=kind.kind != "M")
    table = table.astype({columns.time: kind}) if kind.kind == "M" else table
    return _keyed(table.reset_index(drop=True), columns.ids)


def _keyed(table: pd.DataFrame, ids: list[Hashable]) -> pd.DataFrame:
    """The table with a hash of its ids. It is the same however they are stored, so `future` follows the data."""
    table = as_frame(table)
    table = table.reset_index() if table.index.name in ids and table.index.name not in table else table
    key: Ints = np.zeros(len(table), np.int64)
    for name in find(table, ids, "id"):
        codes, labels = pd.factorize(table[name])
        labels = pd.Index(np.asarray(labels, object)).infer_objects()
        plain = labels.to_numpy(float) if types.is_numeric_dtype(labels) else labels.astype(str).to_numpy(object)
        key = pd.util.hash_array(key + np.append(pd.util.hash_array(plain).view(np.int64), 0)[codes]).view(np.int64)
    table = table.copy(deep=False)
    table[KEY] = key
    return table


def joined(parts: list[Any]) -> Any:
    """Dask's concat unites the categories. Empty parts are left out, as their types are only a guess."""
    return concat([part for part in parts if len(part)] or parts[:1])
