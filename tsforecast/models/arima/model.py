"""The ARIMA forecaster: its arguments, its regressors and its state."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from tsforecast.core.batches import Batch, in_batches, predict_in_batches
from tsforecast.core.contract import Traits
from tsforecast.core.panel import Panel
from tsforecast.features.seasons import confirmed_periods, nominal_period, without_cycle
from tsforecast.features.shapes import YOUNG_HARMONICS, shortest_history
from tsforecast.models.adjustment import Adjustment
from tsforecast.models.arima.filters import (
    AR,
    CONSTANT,
    DIFFERENCES,
    MA,
    PERIOD,
    SEASONAL_AR,
    SEASONAL_DIFFERENCES,
    SEASONAL_MA,
    add_forecasts,
)
from tsforecast.models.arima.selection import KEPT, Fit, select
from tsforecast.models.base import Forecaster
from tsforecast.support.arrays import Bools, Floats, Ints
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import note

_ORDER, _SEASONAL_ORDER = [AR, DIFFERENCES, MA], [SEASONAL_AR, SEASONAL_DIFFERENCES, SEASONAL_MA]
_TERM_NAMES = ("ar", "ma", "seasonal_ar", "seasonal_ma")
_LONGEST_LAGGED_PERIOD = 52  # the filter's cost grows with the lag, so longer seasons get Fourier terms
_HARMONICS = 10  # of a Fourier season: detail down to a tenth of the period
_HIGHEST_SEARCHED = (3, 2, 3)  # (p, d, q); higher orders seldom win, and cost the most
_MOST_TERMS = 50  # of a given order; the fit's time grows with their square
_LONGEST_LAG = 1_100  # three years of days; the filter's memory grows with its square
_SPARE_VALUES = 3  # beyond the parameters, for the variance and the correction in AICc
_COST = 20  # of a cell, beside exponential smoothing
_MOST_FITTED = 50_000  # values of a series, when orders are searched: more would only take longer


class ARIMA(Forecaster):
    """Seasonal ARIMA by exact maximum likelihood; with `known` covariates, a regression with ARIMA errors.

    With no `order`, each series is differenced as tests suggest, orders are searched by AICc, and the forecasts of the
    best few are averaged. Seasons that are long, fractional or beyond the first become Fourier terms.

    `order` is (p, d, q) and `seasonal_order` is (P, D, Q). An `order` with neither `seasonal_order` nor `period` has no
    season. `constant` is the mean, or after one difference the drift a step; by default a given order has a mean but no
    drift. `coefficients` fixes every coefficient, named as in `summary`, with the signs of statsmodels and R.

    >>> model = ARIMA((1, 0, 0), coefficients={"ar1": 0.5, "constant": 10})
    >>> model.fit([9, 12, 14], horizon=2).predict().to_frame()["forecast"].round(6).tolist()
    [12.0, 11.0]
    """

    traits = Traits(roles=("known",))

    def __init__(
        self,
        order: Sequence[int] | None = None,
        seasonal_order: Sequence[int] | None = None,
        period: float | None = None,
        constant: bool | None = None,
        coefficients: Mapping[str, float] | None = None,
    ) -> None:
        self.order = order
        self.seasonal_order = seasonal_order
        self.period = period
        self.constant = constant
        self.coefficients = coefficients

    def _shortest(self, panel: Panel) -> int:
        period, self.smooth_periods_ = self._once("seasons", lambda: self._seasons(panel))
        self.known_names_ = panel.known.names
        self.low_, self.high_ = self._bounds(period)
        if self.coefficients is not None:
            self.given_ = self._given()
            return 1
        lost = self.low_[DIFFERENCES] + period * self.low_[SEASONAL_DIFFERENCES]
        slopes = self._once("slopes", lambda: _in_use(panel.without_later_covariates().known.values).sum())
        return int(lost + self.low_[: CONSTANT + 1].sum() + slopes) + _SPARE_VALUES

    def _seasons(self, panel: Panel) -> tuple[int, tuple[float, ...]]:
        """The period of the seasonal lags, or 1, and the periods left to Fourier terms."""
        if self.period is not None and not (isinstance(self.period, Real) and 1 <= self.period < np.inf):
            raise ValueError(f"period must be a number of steps, at least 1, not {self.period!r}.")
        periods: Sequence[float] = () if self.period is None else (self.period,)
        if self.seasonal_order is not None:
            if not _three("seasonal_order", self.seasonal_order).any():
                return 1, ()
            period = round(self.period or nominal_period(panel))
            if period < 2:
                raise ValueError("seasonal_order needs a season of at least 2 steps. Pass period=.")
            return period, ()
        if self.order is None and not periods:
            periods = without_cycle(panel, confirmed_periods(panel))  # AR terms make a cycle
            if periods and panel.lengths.max(initial=0) < 2 * periods[0]:  # a seasonal lag needs two cycles
                return 1, periods
        if periods and periods[0] <= _LONGEST_LAGGED_PERIOD and periods[0] % 1 == 0:
            return int(periods[0]), tuple(periods[1:])
        return 1, tuple(periods)

    def _bounds(self, period: int) -> tuple[Ints, Ints]:
        """The smallest and largest form to consider."""
        bounds = np.zeros((2, PERIOD + 1), np.int64)
        low, high = bounds
        high[_ORDER] = _HIGHEST_SEARCHED
        high[_SEASONAL_ORDER] = period > 1
        high[CONSTANT] = 1
        bounds[:, PERIOD] = period
        if self.order is not None:
            bounds[:, _ORDER] = _three("order", self.order)
        if self.seasonal_order is not None:
            bounds[:, _SEASONAL_ORDER] = _three("seasonal_order", self.seasonal_order)
        if self.constant is not None:
            if self.constant not in (True, False):
                raise ValueError(f"constant must be True, False or None, not {self.constant!r}.")
            bounds[:, CONSTANT] = self.constant
        elif self.coefficients is not None:
            bounds[:, CONSTANT] = "constant" in self.coefficients
        elif np.array_equal(low[DIFFERENCES:], high[DIFFERENCES:]):
            bounds[:, CONSTANT] = low[DIFFERENCES] + low[SEASONAL_DIFFERENCES] == 0
        if (reach := period * max(high[SEASONAL_AR] + high[SEASONAL_DIFFERENCES], high[SEASONAL_MA])) > _LONGEST_LAG:
            raise ValueError(
                f"seasonal_order reaches {reach} steps back; the limit is {_LONGEST_LAG}. "
                "Leave it out, and the season gets Fourier terms."
            )
        return low, high

    def _term_names(self) -> dict[str, tuple[int, int]]:
        return {f"{name}{j + 1}": (part, j) for part, name in enumerate(_TERM_NAMES) for j in range(self.high_[part])}

    def _blank(self, n_series: int) -> Fit:
        kept = 1 if np.array_equal(self.low_, self.high_) else KEPT
        shape, width = (n_series, kept), max(self.high_[:CONSTANT].max(), 1)
        regressors = (n_series, len(self.known_names_) + 2 * sum(map(_harmonics, self.smooth_periods_)))
        forms = np.zeros((*shape, PERIOD + 1), np.int64)
        sizes: tuple[Any, ...] = (*shape, 4, width), shape, shape, regressors, regressors
        return Fit(forms, *(np.zeros(size) for size in sizes))

    def _given(self) -> Fit:
        """The user's coefficients, checked, as the state of one series."""
        given = dict(self.coefficients or {})
        if not np.array_equal(self.low_, self.high_) or self.smooth_periods_:
            raise ValueError("coefficients needs order=, and seasonal_order= if there is a period.")
        slopes = [f"slope_{name}" for name in self.known_names_]
        names = [*self._term_names(), *["constant"] * self.low_[CONSTANT], *slopes]
        if set(given) != set(names) or not np.isfinite(np.array(list(given.values()), float)).all():
            raise ValueError(f"coefficients must give a number for exactly these: {', '.join(names) or 'nothing'}.")
        fit = self._blank(1)
        fit.forms[:], fit.weights[:], fit.constants[:] = self.low_, 1, given.get("constant", 0)
        fit.slopes[:] = [given[name] for name in slopes]
        for name, place in self._term_names().items():
            fit.terms[0, 0][place] = given[name]
        for part in (AR, SEASONAL_AR):
            if (np.abs(np.roots([1, *-fit.terms[0, 0, part]])) > 1 - 1e-8).any():
                raise ValueError(f"The {_TERM_NAMES[part]} coefficients are not stationary. Use a difference instead.")
        return fit

    def _design(self, panel: Panel, row: int, steps: int) -> Floats:
        """(regressors, steps) from a row's start: the known covariates, then sine and cosine pairs."""
        series, start = panel.series[row], panel.start[row]
        design = np.full((self.fit_.slopes.shape[1], steps), np.nan)
        filled = len(self.known_names_)
        if filled:
            known = panel.known.values[:, start : min(start + steps, panel.bounds[series + 1])]
            design[:filled, : known.shape[1]] = known
        for period in self.smooth_periods_:
            ticks = panel.first_tick[series] + start - panel.bounds[series] + np.arange(steps)
            turn = panel.axis.turn(ticks, np.full(steps, series), period)
            for harmonic in range(1, _harmonics(period) + 1):
                design[filled : filled + 2] = np.sin(2 * np.pi * (harmonic * turn + [[0], [0.25]]))
                filled += 2
        return design

    def _fit(self, panel: Panel, horizon: int) -> None:
        searches = self.order is None
        panel = panel.recent(_MOST_FITTED) if searches else panel
        # A covariate may explain what looks like a wild value or growth.
        self.adjustment_ = Adjustment(panel, (), searches and not self.known_names_, self.low_[PERIOD])
        if self.coefficients is not None:
            self.fit_ = Fit._make(np.repeat(field, panel.n_series, axis=0) for field in self.given_)
            return
        self.fit_ = self._blank(panel.n_series)
        needed = _history_needed(self.smooth_periods_)

        def work(batch: Batch) -> None:
            observations = batch.runs.observations
            for run, values in enumerate(np.split(self.adjustment_.learn(batch).values, batch.bounds[1:-1])):
                design = self._design(batch.runs, run, len(values))
                design[len(self.known_names_) :][observations[run] < needed] = 0
                used = np.append(_in_use(design[: len(self.known_names_)]), np.ones(len(needed), bool))
                fit = self._fit_of(batch.series[run])
                part = fit._replace(slopes=fit.slopes[used], centres=fit.centres[used])
                select(values, design[used], len(needed), self.low_, self.high_, part)
                fit.slopes[used], fit.centres[used] = part.slopes, part.centres

        in_batches(panel, work, _COST)
        self.adjustment_.describe(self.name, panel)
        if not (self.high_[[CONSTANT, DIFFERENCES, SEASONAL_DIFFERENCES]].any() or self.known_names_):
            moments = panel.moments()
            if (far := (moments.low > 0) | (moments.high < 0)).any():
                note("pulled_to_zero", panel.ids(far))

    def _fit_of(self, series: int) -> Fit:
        return Fit._make(field[series] for field in self.fit_)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        def predict(batch: Batch) -> Floats:
            result = np.zeros((len(batch.rows), horizon))
            for run, errors in enumerate(np.split(self.adjustment_.remove(batch).values, batch.bounds[1:-1])):
                fit, rows = self._fit_of(batch.series[run]), slice(batch.edges[run], batch.edges[run + 1])
                stops = batch.stop[rows] - batch.bounds[run]
                if fit.slopes.any():
                    design = self._design(batch.runs, run, len(errors) + horizon).T
                    regression = (np.where(np.isnan(design), fit.centres, design) * fit.slopes).sum(axis=1)
                    errors = errors - regression[: len(errors)]
                    result[rows] = regression[stops[:, None] + np.arange(horizon)]
                add_forecasts(errors, stops, fit.forms, fit.terms, fit.constants, fit.weights, result[rows])
            return self.adjustment_.restore(batch, result)

        return predict_in_batches(panel, horizon, predict, _COST)

    def _learnt(self) -> dict[str, Any]:
        """The best candidate of each series, and its weight in the forecast."""
        fit = self.fit_
        forms = fit.forms[:, 0]
        numbers = {name: fit.terms[:, 0, part, j] for name, (part, j) in self._term_names().items()}
        numbers["constant"] = fit.constants[:, 0]
        numbers |= {f"slope_{name}": fit.slopes[:, i] for i, name in enumerate(self.known_names_)}
        orders = {"order": _ORDER, "seasonal_order": _SEASONAL_ORDER}
        return {
            **{name: [tuple(order) for order in forms[:, at].tolist()] for name, at in orders.items()},
            "period": np.full(len(forms), self.low_[PERIOD]),
            "fourier_periods": [self.smooth_periods_] * len(forms),
            "weight": fit.weights[:, 0],
            **numbers,
        }


def _three(name: str, order: Any) -> Ints:
    if np.shape(order) != (3,):
        raise ValueError(f"{name} must be three whole numbers, such as (0, 1, 1), not {order!r}. A season is period=.")
    limits = (_MOST_TERMS, 2, _MOST_TERMS)
    return np.array([whole_number(f"{name}[{i}]", order[i], least=0, most=most) for i, most in enumerate(limits)])


def _in_use(covariates: Floats) -> Bools:
    """A category that has yet to appear is all zeros, and must change nothing."""
    return np.count_nonzero(np.nan_to_num(covariates), axis=1) > 0


def _history_needed(periods: Sequence[float]) -> Floats:
    """The observations that each Fourier term needs. The finer ones must have been seen to repeat."""
    pairs = [
        shortest_history(period) if harmonic < YOUNG_HARMONICS else 2 * period
        for period in periods
        for harmonic in range(_harmonics(period))
    ]
    return np.repeat(pairs, 2)


def _harmonics(period: float) -> int:
    return min(int(np.ceil(period / 2)) - 1, _HARMONICS)
