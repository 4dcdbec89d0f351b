"""The one policy for seasons: the calendar and the autocorrelation propose periods, and one test confirms them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
lazy from scipy.special import bdtrc

from tsforecast.core.panel import Panel
from tsforecast.data.tables.dataset import checked_periods
from tsforecast.features.periodicity import detrended, repeating_periods, seasonal_p_values, steadied
from tsforecast.support.arrays import Floats, finite_mean, spread

type Periods = float | Sequence[float] | None

SIGNIFICANCE = 0.005  # one or two in a hundred series of noise or random walks then get a season
_FAINT = 0.1  # the p-value under which a series counts toward a season that none shows clearly
_FAINT_SIGNIFICANCE = 0.001  # strict, since the series of a panel are seldom independent
_SEARCH_SIGNIFICANCE = 1e-6  # a period that was picked for its looks needs far more evidence
_SHARE_OF_SERIES = 0.05  # that must show a season of the calendar; the others shrink it away
_SEARCH_SHARE_OF_SERIES = 0.3  # unrelated series each have their own cycle, and none is the panel's
_FEWEST_VALUES = 8  # the test spends six on its filters, the trend and one wave
_FEWEST_SEARCHED_CYCLES = 3  # a random walk often seems to swing twice
_SAME_PERIOD = 0.1  # periods that differ by a smaller share are not told apart
_OWN_HARMONICS = 4  # what a season leaves behind peaks at one of its first few harmonics
SHORTEST_CYCLE = 1.5  # seasons; anything shorter would be taken for the season
_NO_SEASON = 4  # stands in where there is none, for the usual lower limit of 6 steps
_LONGEST_SCALING_YEAR = 50  # steps; by custom, weekly and daily errors are scaled by the change over one step

# Limits on the work, which runs in every fit.
_SAMPLED_SERIES = 60  # three of them make the least share
_FEW_SERIES, _MOST_OF_A_FEW = 10, 0.5  # enough to settle a plain season, or to search for a shared cycle
_SAMPLED_CELLS = 500_000  # long series are sampled more thinly
_MOST_BLOCKS = 1_000  # these show a season that holds 3% of the variance
_MOST_SEARCHED_STEPS = 4_000  # so the longest period found without a calendar is 1,333 steps
_BLOCKS_A_PERIOD = 24  # a slow swing is lost in step-to-step noise, so a long period is averaged into blocks
_MOST_IN_A_YEAR = 200  # steps; each day of the year comes round too seldom to be learnt by itself
_LONGEST_EXACT = 2_016  # a week of five-minute steps


def confirmed_periods(panel: Panel) -> tuple[float, ...]:
    """The periods, shortest first, that the series show. The user's own are taken on trust.

    These are the calendar's days, weeks and years, for which a little over one cycle can be enough, and at most one
    period that the calendar does not suggest, which must have come round three times.
    """
    if panel.seasons is not None:  # a fit has decided already
        return panel.seasons
    if panel.given_periods is not None:
        return panel.given_periods
    seasons = list(_calendar_seasons(panel))
    return tuple(sorted([*seasons, *panel.once("other period", lambda: _other_period(panel, seasons))]))


def scaling_period(panel: Panel) -> int:
    """The lag that scales MASE: the shortest season, or 1 for none, a cycle, or a year in daily or weekly data."""
    if panel.axis.is_dated and panel.seasons is None and panel.given_periods is None:
        period = next(_calendar_seasons(panel), 1.0)  # which spares the tests of the longer ones
    else:
        period = next((p for p in confirmed_periods(panel) if p in panel.periods or not panel.axis.is_dated), 1.0)
    return 1 if panel.axis.cycles.get(period) == "year" and period > _LONGEST_SCALING_YEAR else round(period)


def nominal_period(panel: Panel) -> float:
    """For a method that is told to be seasonal: the user's or the calendar's shortest period, shown or not; else 1.

    Series without dates have no calendar, so there it is the period that they show.
    """
    return next(iter(panel.periods if panel.axis.is_dated else confirmed_periods(panel)), 1.0)


def model_periods(panel: Panel, own: Periods) -> tuple[float, ...]:
    """A model's own `period=`, or else the confirmed periods, if any series is longer than they are."""
    periods = confirmed_periods(panel) if own is None else checked_periods(own)
    return tuple(period for period in periods or () if period < panel.lengths.max())


def shortest_cycle(panel: Panel, seasons: Sequence[float]) -> float:
    """The shortest swing that counts as a cycle. A long curve does not set it, as a cycle may be under a year."""
    whole = [season for season in seasons if not is_curve(panel, season)]
    return SHORTEST_CYCLE * max(whole, default=_NO_SEASON)


def is_curve(panel: Panel, period: float) -> bool:
    """Whether a season is a smooth curve, since its positions do not recur exactly or are too many to learn."""
    is_year = period > _MOST_IN_A_YEAR and round(period * (panel.axis.rule.days or 1)) in (364, 365, 366)
    return is_year or period % 1 > 0 or period > _LONGEST_EXACT


def without_cycle(panel: Panel, periods: Sequence[float]) -> tuple[float, ...]:
    """The confirmed periods less any cycle: a swing of dated series that is off the calendar, as the lynx's is.

    A period that is shorter than a season of the calendar, such as an hour within a day, is a season too.
    """
    longest = max((period for period in periods if period in panel.periods and not is_curve(panel, period)), default=0)
    return tuple(period for period in periods if period in panel.periods or period < longest or not panel.axis.is_dated)


def p_values_of(rows: Panel, period: float) -> Floats:
    """Each row's own evidence for a period: the chance of so clear a pattern if it had none, or NaN if too short."""
    return _p_values(rows, steadied(rows.tail(int(rows.lengths.max()))), period)


def _calendar_seasons(panel: Panel) -> Iterator[float]:
    shorter = 1
    for period in panel.periods:
        if panel.once(f"shows {period} beyond {shorter}", partial(_shows, panel, period, shorter)):
            yield period
            shorter = round(period)


def _shows(panel: Panel, period: float, shorter: int) -> bool:
    """Whether the season is clear in some of the series, or faint in too many of them for chance."""

    def p_values(series: int) -> Floats:
        rows, values = _sample(panel, series, period, _MOST_BLOCKS * _block_width(period, shorter))
        return _p_values(rows, values, period, shorter)

    if len(panel) > _FEW_SERIES and _is_shared(p_values(_FEW_SERIES), SIGNIFICANCE, _MOST_OF_A_FEW):
        return True  # a plain season needs no larger sample
    sampled = p_values(_SAMPLED_SERIES)
    chance = bdtrc((sampled < _FAINT).sum() - 1, np.isfinite(sampled).sum(), _FAINT)
    return _is_shared(sampled, SIGNIFICANCE, _SHARE_OF_SERIES) or chance < _FAINT_SIGNIFICANCE


def _other_period(panel: Panel, seasons: list[float]) -> list[float]:
    """The period of what repeats once the calendar's seasons are out, if anything does."""
    rows, values = _sample(panel, _FEW_SERIES, _FEWEST_VALUES, _MOST_SEARCHED_STEPS)
    if not len(rows):
        return []
    values = detrended(values)
    for season in seasons:
        if not is_curve(panel, season) and 2 * season <= values.shape[1]:
            values = _without_mean_season(values, int(season))
    longest = int(min(np.median(rows.lengths), values.shape[1])) // _FEWEST_SEARCHED_CYCLES
    explained = np.divide.outer(seasons, np.arange(1, _OWN_HARMONICS + 1))
    for period in repeating_periods(values, longest):
        if period in panel.periods or (np.abs(explained / period - 1) < _SAME_PERIOD).any():
            continue
        if _is_shared(_p_values(rows, values, period), _SEARCH_SIGNIFICANCE, _SEARCH_SHARE_OF_SERIES):
            return [period]
    return []


def _sample(panel: Panel, series: int, period: float, steps: int) -> tuple[Panel, Floats]:
    """Some of the rows that are longer than a period, and their latest values, (rows, at most `steps`)."""
    rows = panel.take((panel.lengths > period) & (panel.observations >= _FEWEST_VALUES) & (not panel.classes))
    if not len(rows):
        return rows, np.empty((0, 0))
    affordable = max(_SAMPLED_CELLS // min(int(rows.lengths.mean()), steps), 1)
    rows = rows.take(spread(len(rows), min(series, affordable)))
    return rows, steadied(rows.tail(min(int(rows.lengths.max()), steps)))


def _block_width(period: float, shorter: int) -> int:
    """A whole number of the shorter season, so that it cancels."""
    return max(int(period / _BLOCKS_A_PERIOD / shorter), 1) * shorter


def _p_values(rows: Panel, values: Floats, period: float, shorter: int = 1) -> Floats:
    """Each series' evidence for a period, beyond a confirmed season of length `shorter`."""
    width = _block_width(period, shorter)
    count = min(values.shape[1] // width, _MOST_BLOCKS)
    if count < _FEWEST_VALUES - 1:
        return np.full(len(rows), np.nan)
    blocks = values[:, -count * width :].reshape(len(rows), count, width)
    ticks = rows.origin[:, None] - width * np.arange(count)[::-1]
    ticks = np.maximum(ticks, (rows.origin + 1 - rows.lengths)[:, None])
    phases = rows.axis.turn(ticks.ravel(), np.repeat(rows.series, count), period).reshape(ticks.shape)
    harmonics = max(round(period / width) // 2, 1)
    means = finite_mean(blocks, axis=2)
    p_values = seasonal_p_values(means, phases, harmonics, long=width > 1 and period in rows.periods)
    if width == shorter > 1:  # weekends may differ from weekdays in the shape of the day alone
        spreads = np.sqrt(finite_mean((blocks - means[..., None]) ** 2, axis=2))
        p_values = 2 * np.fmin(p_values, seasonal_p_values(spreads, phases, harmonics))
    return p_values


def _is_shared(p_values: Floats, significance: float, least_share: float) -> bool:
    """Whether Benjamini and Hochberg's (1995) rule finds the season in a large enough share of the series."""
    p_values = np.sort(p_values[~np.isnan(p_values)])
    shares = np.arange(1, len(p_values) + 1) / max(len(p_values), 1)
    return bool(((p_values <= significance * shares) & (shares >= least_share)).any())


def _without_mean_season(values: Floats, period: int) -> Floats:
    padding = -values.shape[1] % period
    cycles = np.pad(values, ((0, 0), (padding, 0)), constant_values=np.nan).reshape(len(values), -1, period)
    return (cycles - finite_mean(cycles, axis=1)[:, None]).reshape(len(values), -1)[:, padding:]
