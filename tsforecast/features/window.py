"""`Window` turns series into tables, for a `Regression` or as a scikit-learn transformer."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self, Unpack, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tsforecast.core.panel import Panel
from tsforecast.data.tables.columns import DataOptions, Names
from tsforecast.data.tables.dataset import Dataset, load
from tsforecast.data.tables.shapes import as_frame
from tsforecast.features.columns import DATE_VALUES, STATISTICS, Features
from tsforecast.features.smoothing import smoothing_weight
from tsforecast.support.arrays import Ints
from tsforecast.support.errors import DataError, listing
from tsforecast.support.limits import MAX_LAGS, whole_number

_DATE_OF_CYCLE = frozendict(day="hour", week="weekday", year="month")
_USUAL_PAST_LAGS = 7  # each covariate multiplies them, and its older values seldom add to the target's own

type Counts = int | Sequence[int]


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
        self.lags = lags
        self.rolling = rolling
        self.statistics = statistics
        self.ema = ema
        self.dates = dates
        self.fourier = fourier
        self.past_lags = past_lags
        self.time = time
        self.target = target
        self.id = id
        self.past = past
        self.known = known
        self.static = static
        self.freq = freq
        self.period = period
        self.calendar = calendar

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
        statistics = _choices("statistics", self.statistics, STATISTICS)
        sizes = [whole_number("rolling", size, 1, MAX_LAGS) for size in _listed(self.rolling)]
        rolling = [(statistic, size) for size in sizes for statistic in statistics]
        spans = [float(span) for span in _listed(self.ema) if smoothing_weight(None, span)]
        if max(spans, default=0) > MAX_LAGS:
            raise ValueError(f"ema={max(spans):,.0f} is past the limit of {MAX_LAGS:,}.")
        if panel.classes and (rolling or spans):
            raise DataError("rolling= and ema= need a numeric target; a categorical one has only lags.")
        usual_past_lags = lags[:_USUAL_PAST_LAGS].tolist() or 1
        past_lags = _lags("past_lags", usual_past_lags if self.past_lags is None else self.past_lags)
        return Features(lags, rolling, spans, past_lags, self._dates(panel), self._fourier(panel))

    def _dates(self, panel: Panel) -> list[str]:
        if not self.dates:
            return []
        if not panel.axis.is_dated:
            raise DataError("dates= needs a time column of dates, but the times are plain numbers. Use fourier=.")
        if self.dates is True:
            return [_DATE_OF_CYCLE[cycle] for cycle in panel.axis.cycles.values()]
        return _choices("dates", self.dates, tuple(DATE_VALUES))

    def _fourier(self, panel: Panel) -> list[tuple[float, int]]:
        orders = self.fourier if isinstance(self.fourier, Mapping) else dict.fromkeys(panel.periods, self.fourier)
        if self.fourier and not orders:
            raise DataError("fourier= needs a seasonal period. Pass period=, or a dict such as fourier={12: 2}.")
        # Harmonics past half the period only repeat the earlier ones.
        return [
            (float(period), min(whole_number("fourier", order, 0, MAX_LAGS), int(period // 2)))
            for period, order in orders.items()
            if order
        ]

    def _options(self, given: DataOptions) -> DataOptions:
        own = {name: value for name in DataOptions.__annotations__ if (value := getattr(self, name, None)) is not None}
        return cast(DataOptions, own | dict(given))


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
    id_codes = [level[rows.series] for level in ids.codes]
    return pd.MultiIndex(levels, [*id_codes, codes], names=[*ids.names, time], verify_integrity=False)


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
