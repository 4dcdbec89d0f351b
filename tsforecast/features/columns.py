"""The columns of a window: the one source of features for training and for prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.features.smoothing import at_origins, exponential_average, moving_average, smoothing_weight
from tsforecast.support.arrays import Bools, Floats, Ints
from tsforecast.support.limits import MAX_TABLE_VALUES

STATISTICS = ("mean", "std", "min", "max", "median")
DATE_VALUES = frozendict(hour=range(24), weekday=range(7), day=range(1, 32), month=range(1, 13), quarter=range(1, 5))
_CHUNK_CELLS = 2**20  # of the trailing windows held at once


@dataclass(frozen=True)
class Features:
    """A window's settings, checked and made definite for one panel. Blocks are (rows, columns) unless stated."""

    lags: Ints
    rolling: list[tuple[str, int]]  # statistic and size
    spans: list[float]
    past_lags: Ints
    dates: list[str]
    fourier: list[tuple[float, int]]  # period and number of harmonics

    @property
    def depth(self) -> int:
        """The cells of history that a full row needs."""
        return int(max([1, *self.lags[-1:], *(size for _, size in self.rolling)]))

    @property
    def is_level(self) -> Bools:
        """Which of the target's own columns move with its level. A standard deviation does not."""
        rolling = [statistic != "std" for statistic, _ in self.rolling]
        return np.concatenate([np.ones(len(self.lags), bool), np.array(rolling + [True] * len(self.spans), bool)])

    def own_names(self, panel: Panel) -> list[str]:
        if panel.classes:
            return [f"{panel.target}_{label}_lag_{lag}" for lag in self.lags.tolist() for label in panel.classes]
        names = [f"lag_{lag}" for lag in self.lags.tolist()]
        names += [f"{statistic}_{size}" for statistic, size in self.rolling]
        names += [f"ema_{span:g}" for span in self.spans]
        return [f"{panel.target}_{name}" for name in names]

    def own(self, rows: Panel) -> Floats:
        """Lags, rolling statistics and EMAs of the target, in its units; one-hot lags if it is categorical."""
        lags = rows.lagged(self.lags)
        if rows.classes:
            codes = lags[:, :, None]
            one_hot = np.where(np.isnan(codes), np.nan, codes == np.arange(len(rows.classes)))
            return one_hot.reshape(len(rows), len(self.lags) * len(rows.classes))
        extra = [_rolling(rows, statistic, size) for statistic, size in self.rolling]
        extra += [at_origins(exponential_average, rows, smoothing_weight(None, span)) for span in self.spans]
        return np.column_stack([lags, *extra]) if extra else lags

    def past_names(self, panel: Panel) -> list[str]:
        return [f"{name}_lag_{lag}" for name in panel.past.names for lag in self.past_lags]

    def past(self, rows: Panel) -> Floats:
        """Lags of the past covariates, as they stood at each row's origin."""
        blocks = [rows.with_values(column).lagged(self.past_lags) for column in rows.past.values]
        return np.hstack([np.empty((len(rows), 0)), *blocks])

    def known(self, rows: Panel, steps: Sequence[int]) -> Floats:
        """(covariates, steps, rows): their values that many steps after each origin."""
        if not rows.known.names:
            return np.empty((0, len(steps), len(rows)))
        return rows.known.values.take(np.add.outer(steps, rows.stop - 1), axis=1)

    def static(self, rows: Panel) -> Floats:
        return rows.static.values[:, rows.series].T if rows.static.names else np.empty((len(rows), 0))

    def calendar_names(self) -> list[str]:
        return [f"{name}_{value}" for name in self.dates for value in DATE_VALUES[name]]

    def calendar(self, rows: Panel, step: int) -> Floats:
        """One-hot terms for the date `step` steps after each origin."""
        blocks = [np.empty((len(rows), 0))]
        if self.dates:
            local = pd.DatetimeIndex(rows.axis.local(rows.origin + step, rows.series))
            for name in self.dates:
                field = local.day_of_week if name == "weekday" else getattr(local, name)
                blocks.append(np.asarray(field)[:, None] == np.array(DATE_VALUES[name]))
        return np.hstack(blocks)

    def wave_names(self) -> list[str]:
        return [
            f"{wave}_{period:g}_{harmonic}"
            for period, order in self.fourier
            for wave in ("sin", "cos")
            for harmonic in range(1, order + 1)
        ]

    def waves(self, rows: Panel, step: int) -> Floats:
        """Fourier terms for the time `step` steps after each origin."""
        blocks = [np.empty((len(rows), 0))]
        for period, order in self.fourier:
            turn = rows.axis.turn(rows.origin + step, rows.series, period)
            angles = 2 * np.pi * turn[:, None] * np.arange(1, order + 1)
            blocks += [np.sin(angles), np.cos(angles)]
        return np.hstack(blocks)

    def names(self, panel: Panel) -> list[str]:
        return [
            *self.own_names(panel),
            *self.past_names(panel),
            *panel.known.names,
            *self.calendar_names(),
            *self.wave_names(),
            *panel.static.names,
        ]

    def table(self, rows: Panel) -> Floats:
        """Every feature for the step after each row, in the order of `names`."""
        width = len(self.names(rows))
        if len(rows) * width > MAX_TABLE_VALUES:
            raise ValueError(
                f"{len(rows):,} rows of {width:,} features are past the limit of {MAX_TABLE_VALUES:,} values. "
                "Use fewer lags or fewer series."
            )
        own = self.own(rows)
        if own.shape[1] == width:
            return own
        known = self.known(rows, [1])[:, 0].T
        return np.hstack([own, self.past(rows), known, self.calendar(rows, 1), self.waves(rows, 1), self.static(rows)])


def _rolling(rows: Panel, statistic: str, size: int) -> Floats:
    if statistic == "mean":
        return at_origins(moving_average, rows, size)
    settings = {"ddof": min(size - 1, 1)} if statistic == "std" else {}
    chunks = rows.chunks(_CHUNK_CELLS // size)
    parts = [getattr(np, statistic)(chunk.tail(size), axis=1, **settings) for chunk in chunks]
    return np.concatenate([np.empty(0), *parts])
