"""Windows turn series into tables: the one source of features for training and for prediction."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, Unpack, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tsforecast.core.panel import Panel
from tsforecast.data.tables.columns import DataOptions, Names
from tsforecast.data.tables.dataset import Dataset, load
from tsforecast.data.tables.shapes import as_frame
from tsforecast.features.smoothing import at_origins, exponential_average, moving_average, smoothing_weight
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError, listing
from tsforecast.support.limits import MAX_LAGS, MAX_TABLE_VALUES, whole_number

_STATISTICS = ("mean", "std", "min", "max", "median")
_DATES = {"hour": range(24), "weekday": range(7), "day": range(1, 32), "month": range(1, 13), "quarter": range(1, 5)}
_DATE_OF_CYCLE = {"day": "hour", "week": "weekday", "year": "month"}

Counts = int | Sequence[int]


@dataclass(frozen=True)
class Features:
    """A window's settings, checked and made definite for one panel. Each method gives a (rows, columns) block."""

    lags: Ints
    rolling: list[tuple[str, int]]
    spans: list[float]
    past_lags: Ints
    dates: list[str]
    fourier: dict[float, int]

    @property
    def depth(self) -> int:
        """The cells of history that a full row needs."""
        return max([1, *self.lags[-1:], *(size for _, size in self.rolling)])

    def own_names(self, panel: Panel) -> list[str]:
        if panel.classes:
            return [f"{panel.target}_{label}_lag_{lag}" for lag in self.lags for label in panel.classes]
        names = [f"lag_{lag}" for lag in self.lags] + [f"{name}_{size}" for name, size in self.rolling]
        return [f"{panel.target}_{name}" for name in names + [f"ema_{span:g}" for span in self.spans]]

    def own(self, rows: Panel) -> Floats:
        """Lags, rolling statistics and EMAs of the target, in its units; one-hot lags if it is categorical."""
        lags = rows.lagged(self.lags)
        if rows.classes:
            codes = lags[:, :, None]
            one_hot = np.where(np.isnan(codes), np.nan, codes == np.arange(len(rows.classes)))
            return one_hot.reshape(len(rows), len(self.lags) * len(rows.classes))
        extra = [_rolling(rows, name, size) for name, size in self.rolling]
        extra += [at_origins(exponential_average, rows, smoothing_weight(None, span)) for span in self.spans]
        return np.column_stack([lags, *extra]) if extra else lags

    def past_names(self, panel: Panel) -> list[str]:
        return [f"{name}_lag_{lag}" for name in panel.past.names for lag in self.past_lags]

    def past(self, rows: Panel) -> Floats:
        """Lags of the past covariates, as they stood at each row's origin."""
        blocks = [rows.with_values(column).lagged(self.past_lags) for column in rows.past.values]
        return np.hstack([np.empty((len(rows), 0)), *blocks])

    def known(self, rows: Panel, step: int) -> Floats:
        return rows.known.values[:, rows.stop + step - 1].T if rows.known.names else np.empty((len(rows), 0))

    def static(self, rows: Panel) -> Floats:
        return rows.static.values[:, rows.series].T if rows.static.names else np.empty((len(rows), 0))

    def time_names(self) -> list[str]:
        waves = [
            f"{wave}_{p:g}_{k + 1}"
            for p, order in self.fourier.items()
            for wave in ("sin", "cos")
            for k in range(order)
        ]
        return [f"{name}_{value}" for name in self.dates for value in _DATES[name]] + waves

    def time(self, rows: Panel, step: int) -> Floats:
        """One-hot calendar terms and Fourier terms of the time `step` steps after each origin."""
        blocks = [np.empty((len(rows), 0))]
        if self.dates:
            local = pd.DatetimeIndex(rows.axis.local(rows.origin + step, rows.series))
            for name in self.dates:
                field = local.day_of_week if name == "weekday" else getattr(local, name)
                blocks.append(np.asarray(field)[:, None] == np.array(_DATES[name]))
        for period, order in self.fourier.items():
            angles = (
                2 * np.pi * rows.axis.turn(rows.origin + step, rows.series, period)[:, None] * np.arange(1, order + 1)
            )
            blocks += [np.sin(angles), np.cos(angles)]
        return np.hstack(blocks)

    def names(self, panel: Panel) -> list[str]:
        return [
            *self.own_names(panel),
            *self.past_names(panel),
            *panel.known.names,
            *self.time_names(),
            *panel.static.names,
        ]

    def table(self, rows: Panel) -> Floats:
        """Every feature for the step after each row, in the order of `names`."""
        if len(rows) * (width := len(self.names(rows))) > MAX_TABLE_VALUES:
            raise ValueError(
                f"{len(rows):,} rows of {width:,} features are past the limit of {MAX_TABLE_VALUES:,} values. "
                "Use fewer lags or fewer series."
            )
        blocks = [self.own(rows), self.past(rows), self.known(rows, 1), self.time(rows, 1), self.static(rows)]
        return np.hstack(blocks) if any(block.shape[1] for block in blocks[1:]) else blocks[0]


class Window(TransformerMixin, BaseEstimator):
    """Lagged features of a series, as a scikit-learn transformer. Row t uses only what is known before t.

    lags: how many lags of the target, or a list of them.
    rolling: sizes of trailing windows, each summed up by `statistics` (mean, std, min, max, median).
    ema: spans of exponential moving averages.
    dates: one-hot calendar terms (hour, weekday, day, month, quarter), or True for those that suit the frequency.
    fourier: sine and cosine pairs: how many for every seasonal period, or a dict of period to count.
    past_lags: lags of the `past=` columns; by default those of the target, up to 7.

    The other arguments say how to read the data, for use in a Pipeline.

    >>> X, y = Window(lags=2).table([10, 20, 30, 40])
    >>> X.columns.tolist(), X.to_numpy().tolist(), y.tolist()
    (['value_lag_1', 'value_lag_2'], [[20.0, 10.0], [30.0, 20.0]], [30.0, 40.0])
    """

    def __init__(
        self,
        lags: Counts = 3,
        *,
        rolling: Counts = (),
        statistics: str | Sequence[str] = "mean",
        ema: float | Sequence[float] = (),
        dates: bool | str | Sequence[str] = False,
        fourier: int | Mapping[float, int] = 0,
        past_lags: Counts | None = None,
        time: Hashable = None,
        target: Names = None,
        id: Names = None,
        past: Names = None,
        known: Names = None,
        static: Names = None,
        freq: Any = None,
        period: float | Sequence[float] | None = None,
        calendar: str | None = None,
    ) -> None:
        self.lags, self.rolling, self.statistics, self.ema = lags, rolling, statistics, ema
        self.dates, self.fourier, self.past_lags = dates, fourier, past_lags
        self.time, self.target, self.id, self.past, self.known, self.static = time, target, id, past, known, static
        self.freq, self.period, self.calendar = freq, period, calendar

    def table(self, data: Any, **options: Unpack[DataOptions]) -> tuple[pd.DataFrame, pd.Series]:
        """Features and target, indexed by id and time, without the rows that are warming up or touch a gap."""
        dataset = load(data, self._options(options))
        features = self.features(dataset.panel)
        rows = dataset.panel.every_origin(least=features.depth)
        matrix, target = features.table(rows), rows.values[rows.stop]
        if rows.has_gaps or rows.has_covariates:
            complete = ~(np.isnan(matrix).any(axis=1) | np.isnan(target))
            rows, matrix, target = rows.take(complete), matrix[complete], target[complete]
        if not len(rows):
            raise DataError(
                f"No series has the {features.depth + 1} values in a row that this window needs. Use fewer lags."
            )
        index = _index(dataset, rows)
        y = pd.Series(dataset.decode(target), index, name=dataset.columns.target, copy=False)
        return pd.DataFrame(matrix, index, features.names(rows), copy=False), y

    def fit(self, X: Any, y: Any = None, **options: Unpack[DataOptions]) -> Self:
        """Settle the columns, and remember the history so that `transform` can carry on from it."""
        options = self._options(options)
        if "target" not in options and getattr(y, "name", None) in list(as_frame(X).columns):
            options["target"] = y.name
        self.dataset_ = load(X, options)
        if self.dataset_.columns.wide:
            raise DataError("transform keeps one row for each row of the data, so pass a single target=.")
        self.features_ = self.features(self.dataset_.panel)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """A row of features for every row of X, NaN while warming up."""
        check_is_fitted(self)
        dataset, frame = self.dataset_.continued(X), as_frame(X)
        panel, cells = dataset.panel, dataset.cells[-len(frame) :]
        placed = np.flatnonzero(cells >= 0)
        placed = placed[np.argsort(cells[placed], kind="stable")]
        series = panel.series_of(cells[placed])
        rows = panel.with_rows(series, panel.bounds[series], cells[placed])
        matrix = np.full((len(frame), len(self.get_feature_names_out())), np.nan)
        matrix[placed] = self.features_.table(rows)
        index = X.index if isinstance(X, pd.Series | pd.DataFrame) else frame.index
        return pd.DataFrame(matrix, index, self.get_feature_names_out(), copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.features_.names(self.dataset_.panel), object)

    def features(self, panel: Panel) -> Features:
        lags = _lags("lags", self.lags)
        statistics = _choices("statistics", self.statistics, _STATISTICS)
        rolling = [
            (name, whole_number("rolling", size, 1, MAX_LAGS)) for size in _listed(self.rolling) for name in statistics
        ]
        spans = [float(span) for span in _listed(self.ema) if smoothing_weight(None, span)]
        if max(spans, default=0) > MAX_LAGS:
            raise ValueError(f"ema={max(spans):,.0f} is past the limit of {MAX_LAGS:,}.")
        if panel.classes and (rolling or spans):
            raise DataError("rolling= and ema= need a numeric target; a categorical one has only lags.")
        if self.dates and not panel.axis.is_dated:
            raise DataError("dates= needs a time column of dates, but the times are plain numbers. Use fourier=.")
        suited = [_DATE_OF_CYCLE[name] for name in panel.axis.cycles.values()]
        dates = suited if self.dates is True else self.dates or ()
        orders = self.fourier if isinstance(self.fourier, Mapping) else dict.fromkeys(panel.periods, self.fourier)
        if self.fourier and not orders:
            raise DataError("fourier= needs a seasonal period. Pass period=, or a dict such as fourier={12: 2}.")
        fourier = {
            float(p): min(whole_number("fourier", order, 0, MAX_LAGS), int(p // 2))
            for p, order in orders.items()
            if order
        }
        past_lags = _lags("past_lags", (lags[:7].tolist() or 1) if self.past_lags is None else self.past_lags)
        return Features(lags, rolling, spans, past_lags, _choices("dates", dates, tuple(_DATES)), fourier)

    def _options(self, given: DataOptions) -> DataOptions:
        own = {name: value for name in DataOptions.__annotations__ if (value := getattr(self, name, None)) is not None}
        return cast(DataOptions, own | dict(given))


def _rolling(rows: Panel, statistic: str, size: int) -> Floats:
    if statistic == "mean":
        return at_origins(moving_average, rows, size)
    settings = {"ddof": min(size - 1, 1)} if statistic == "std" else {}
    parts = [getattr(np, statistic)(chunk.tail(size), axis=1, **settings) for chunk in rows.chunks(2**20 // size)]
    return np.concatenate([np.empty(0), *parts])


def _index(dataset: Dataset, rows: Panel) -> pd.Index:
    ticks, time, labels = rows.origin + 1, dataset.columns.time, rows.labels
    if labels is None:
        return rows.axis.times(ticks, rows.series).rename(time)
    first, last = ticks.min(), ticks.max()
    if np.ptp(rows.axis.phase) or last - first > len(ticks):
        return pd.MultiIndex.from_frame(dataset.frame(rows.series, ticks, {}))
    # Series that share their times need each time built only once.
    codes, distinct = ticks - first, np.arange(first, last + 1)
    ids = labels if isinstance(labels, pd.MultiIndex) else pd.MultiIndex.from_arrays([labels])
    levels = [*ids.levels, rows.axis.times(distinct, np.zeros_like(distinct))]
    return pd.MultiIndex(
        levels, [*(c[rows.series] for c in ids.codes), codes], names=[*ids.names, time], verify_integrity=False
    )


def _listed(given: Any) -> list[Any]:
    return list(given) if pd.api.types.is_list_like(given) else [given]


def _lags(name: str, given: Any) -> Ints:
    if pd.api.types.is_list_like(given):
        return np.unique(np.array([whole_number(name, lag, 1, MAX_LAGS) for lag in given], np.int64))
    return np.arange(1, whole_number(name, given, 0, MAX_LAGS) + 1)


def _choices(name: str, given: Any, allowed: tuple[str, ...]) -> list[str]:
    if wrong := [choice for choice in _listed(given) if choice not in allowed]:
        raise ValueError(f"{name}= takes {listing(allowed)}, not {wrong[0]!r}.")
    return _listed(given)
