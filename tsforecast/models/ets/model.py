"""The ETS model: which seasons it has, how its candidates are scored, and what it keeps of them."""

import re
from typing import Any

import numpy as np

from tsforecast.core.batches import Batch, in_batches, predict_in_batches
from tsforecast.core.panel import Panel
from tsforecast.features.observed import Observed
from tsforecast.features.seasons import Periods, is_curve, model_periods, nominal_period, without_cycle
from tsforecast.features.shapes import FADING, Shapes, places
from tsforecast.models.adjustment import Adjustment
from tsforecast.models.alphas import check_weights
from tsforecast.models.base import Forecaster
from tsforecast.models.ets.candidates import LONG_HISTORY, draw, grid, search
from tsforecast.models.ets.recursion import (
    ADDITIVE,
    ALPHA,
    BETA,
    DELTA,
    GAMMA,
    LANES,
    MULTIPLICATIVE,
    NO_SEASON,
    PHI,
    RHO,
    SEASON,
    SETTINGS,
    START,
    smooth,
)
from tsforecast.support.arrays import Floats, Ints, ratio
from tsforecast.support.notes import note

_UNSTABLE, _BARRED = 1e30, 1e40  # deviances that lose to any real one; a barred form loses even to an unstable one
_EXACT = 1e-9  # of a series' size; added to the loss so that all fits that are exact but for rounding tie
_FEWEST_VALUES = 3  # a level, a slope and one error
_MOST_FITTED, _MOST_FITTED_PERIODS = 50_000, 10  # of a series, whichever is longer: more would only take longer


class ETS(Forecaster):
    """Exponential smoothing with error, trend and season (Hyndman, Koehler, Ord and Snyder 2008).

    By default each series averages a grid of forms and parameters, weighted by AICc. `form` names one instead: its
    error (A or M), trend (N, A or Ad) and season (N, A or M), as in "MAdM". Then `alpha`, `beta`, `gamma` and `phi`,
    in their state-space meaning, are used if given and otherwise chosen by maximum likelihood.

    `period` is one or more season lengths, or 1 for none; by default they are found. Up to two whole periods adapt
    (one in a named form). Others, such as a year of days or weeks, are a fixed curve. Missing values are skipped. With
    no `form`, so is a gross outlier, and steady percentage growth goes on.

    >>> ETS("ANN", alpha=0.5).fit([1, 2, 3, 4], horizon=1).predict().to_frame()["forecast"].tolist()
    [3.125]
    """

    def __init__(
        self,
        form: str | None = None,
        period: Periods = None,
        alpha: float | None = None,
        beta: float | None = None,
        gamma: float | None = None,
        phi: float | None = None,
    ) -> None:
        self.form = form
        self.period = period
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.phi = phi

    def _shortest(self, panel: Panel) -> int:
        self.given_ = self._given()
        return _FEWEST_VALUES

    def _given(self) -> dict[int, float]:
        """The settings that the arguments fix."""
        check_weights(alpha=self.alpha, beta=self.beta, gamma=self.gamma, phi=self.phi)
        asked = {ALPHA: self.alpha, BETA: self.beta, GAMMA: self.gamma, PHI: self.phi}
        given = {setting: value for setting, value in asked.items() if value is not None}
        if self.form is None:
            if given:
                raise ValueError('alpha, beta, gamma and phi need a named form, such as ETS("AAdA", alpha=0.3).')
            return {}
        if not (isinstance(self.form, str) and re.fullmatch("[AM](N|A|Ad)[NAM]", self.form)):
            raise ValueError(
                f'form= names the error (A, M), trend (N, A, Ad) and season (N, A, M), as in "MAdM", not {self.form!r}.'
            )
        trends: dict[str, dict[int, float]] = {"N": {BETA: 0, PHI: 1, START: 0}, "A": {PHI: 1}, "Ad": {}}
        implied = trends[self.form[1:-1]] | ({GAMMA: 0} if self.form[-1] == "N" else {})
        if implied.keys() & given.keys():
            raise ValueError(f"{self.form} lacks a part: beta needs a trend, phi a damped one and gamma a season.")
        return given | implied

    def _periods(self, panel: Panel) -> tuple[float, ...]:
        if self.form is None:
            return model_periods(panel, self.period)
        if self.form[-1] == "N":
            return ()
        return model_periods(panel, self.period) or model_periods(panel, self.period or nominal_period(panel))

    def _fit(self, panel: Panel, horizon: int) -> None:
        periods = self._once("periods", lambda: self._periods(panel))
        longest = max(periods, default=1)
        panel = panel.recent(max(_MOST_FITTED, _MOST_FITTED_PERIODS * round(longest)))
        seasons = without_cycle(panel, periods) if self.period is None else periods
        most_adapting = 1 if self.form else 2
        self.periods_ = [period for period in seasons if not is_curve(panel, period)][:most_adapting]
        fixed = [period for period in periods if period not in self.periods_]
        self.adjustment_ = Adjustment(panel, fixed, automatic=self.form is None, span=longest)
        # Where the seasons that adapt start from.
        self.terms_, self.shares_ = (Shapes(panel, self.periods_, FADING) for _ in range(2))
        self.slope_ = np.zeros(panel.n_series)
        # Each series forecasts with the mean of its chosen candidates. In a named form it has one of its own.
        self.chosen_ = np.zeros((panel.n_series, LANES), np.int32)
        if self.form is None:
            self.candidates_ = grid(self.periods_, self._once("long", lambda: int(panel.lengths.max()) > LONG_HISTORY))
        else:
            self.candidates_ = np.zeros((panel.n_series, SETTINGS))
            if self.form[-1] != "N" and not periods:
                note("ets_without_season", form=self.form)
            if "M" in self.form and (barred := panel.moments().low <= 0).any():
                note("ets_additive", panel.ids(barred), form=self.form)
        in_batches(panel, self._fit_batch)
        self.adjustment_.describe(self.name, panel)

    def _fit_batch(self, batch: Batch) -> None:
        batch = self.adjustment_.learn(batch)
        self.shares_.learn(batch, relative=True)
        self.slope_[batch.series] = _slopes(self.terms_.learn(batch))
        if self.form is None:
            deviance = self._deviance(batch, self.candidates_[None])
            positions = self.periods_[0] if self.periods_ else 0
            self.chosen_[batch.series] = draw(self.candidates_, deviance, _errors(batch), positions)
            return
        positive, runs = batch.low > 0, np.arange(len(batch.series))
        error = (positive & (self.form[0] == "M")).astype(int)
        if self.periods_:
            kinds, given = np.where(positive & (self.form[-1] == "M"), MULTIPLICATIVE, ADDITIVE), self.given_
        else:
            kinds, given = np.full(len(runs), NO_SEASON), self.given_ | {GAMMA: 0}
        self.candidates_[batch.series] = search(given, kinds, lambda some: self._deviance(batch, some)[runs, error])
        self.chosen_[batch.series] = batch.series[:, None]

    def _deviance(self, batch: Batch, settings: Floats) -> Floats:
        """(runs, 2, candidates): -2 log likelihood, less a constant, with additive and with multiplicative errors."""
        scores = self._smooth(batch, settings, 0)[1]
        first = batch.bounds[:-1]
        power = 2 if self.form else 1  # of the errors in the loss: a Gaussian likelihood, or Laplace's
        size = np.fmax.reduceat(np.abs(batch.values), first)
        with np.errstate(all="ignore"):  # zeros and candidates that blow up are dealt with below
            logs = np.nan_to_num(np.log(batch.values / batch.each_cell(size)))
            logs[first] = 0
            scores[:, 0] /= size[:, None] ** power
            deviance = 2 / power * _errors(batch)[:, None, None] * np.log(scores[:, :2] + _EXACT**power)
            deviance[:, 1] += 2 * (scores[:, 2] + np.add.reduceat(logs, first)[:, None])
        deviance[~np.isfinite(deviance)] = _UNSTABLE
        multiplies = (settings[:, None, :, SEASON] == MULTIPLICATIVE) | np.array([[False], [True]])
        np.copyto(deviance, _BARRED, where=(batch.low <= 0)[:, None, None] & multiplies)
        return deviance

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        def predict(batch: Batch) -> Floats:
            settings = self.candidates_[self.chosen_[batch.series]]
            forecasts = self._smooth(self.adjustment_.remove(batch), settings, horizon)[0]
            return self.adjustment_.restore(batch, forecasts)

        return predict_in_batches(panel, horizon, predict)

    def _smooth(self, batch: Batch, settings: Floats, horizon: int) -> tuple[Floats, Floats]:
        """The forecasts and scores of (runs or 1, candidates, SETTINGS)."""
        forecasts = np.zeros((len(batch.rows), horizon))
        scores = np.empty((len(batch.series), 3, settings.shape[1]))
        by_lane = settings.reshape(len(settings), -1, LANES, SETTINGS).swapaxes(2, 3)
        blocks = np.ascontiguousarray(by_lane).reshape(len(settings), -1, SETTINGS * LANES)
        at = np.zeros((2, len(batch.ticks)), np.int64)
        starts = [np.zeros((3, len(batch.series), 1))] * 2
        for i in range(-len(self.periods_), 0):  # the shorter season and the main one; an absent one is flat
            terms, shares = (shapes.tables[i][batch.series] for shapes in (self.terms_, self.shares_))
            at[i] = places(batch, self.periods_[i])
            starts[i] = np.stack([np.zeros_like(terms), terms, shares])  # by kind of season
        runs = batch.values, batch.bounds, batch.edges, batch.stop, at, batch.offset
        smooth(*runs, blocks, self.slope_[batch.series], *starts, self.form is None, forecasts, scores)
        return forecasts, scores

    def _learnt(self) -> dict[str, Any]:
        """The kinds of trend and season with the most weight, and the mean of each parameter."""
        candidates = self.candidates_
        trend = np.where(candidates[:, PHI] < 1, 2, (candidates[:, BETA] > 0) | (candidates[:, START] != 0))

        def commonest(kinds: np.ndarray, names: list[str]) -> np.ndarray:
            votes = [(kinds == kind)[self.chosen_].sum(axis=1) for kind in range(len(names))]
            return np.array(names)[np.argmax(votes, axis=0)]

        periods = sorted([*self.periods_, *self.adjustment_.shapes.periods])
        means = {"alpha": ALPHA, "beta": BETA, "gamma": GAMMA, "phi": PHI}
        means |= {name: at for name, at in {"delta": DELTA, "rho": RHO}.items() if candidates[:, at].any()}
        return {
            "trend": commonest(trend, ["none", "additive", "damped"]),
            "season": commonest(candidates[:, SEASON], ["none", "additive", "multiplicative"]),
            "periods": ", ".join(f"{period:g}" for period in periods),
        } | {n: candidates[self.chosen_, at].mean(axis=1) for n, at in means.items()}


def _errors(batch: Batch) -> Ints:
    """How many one-step errors each run has."""
    return batch.rows.observations - 1


def _slopes(batch: Batch) -> Floats:
    """The least-squares slope of each run."""
    observed = Observed.of(batch.values, batch.bounds)
    time = observed.cells - observed.each(batch.bounds[:-1])
    time = time - observed.each(observed.total(time) / observed.counts)
    rise = observed.values - observed.each(batch.values[batch.bounds[:-1]])
    return ratio(observed.total(time * rise), observed.total(time**2), 0.0)
