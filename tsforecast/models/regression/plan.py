"""What a regression learns from: its window, its strategy and its training table."""

from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.columns import Features
from tsforecast.features.design import Design, Form, LongRun
from tsforecast.features.seasons import confirmed_periods
from tsforecast.features.suggest import LONGEST_DENSE, MANY_SERIES, suggest_window
from tsforecast.features.window import Window
from tsforecast.models.regressors.abilities import Abilities
from tsforecast.models.regressors.linear import Linear, Ridge
from tsforecast.models.regressors.neighbours import KNN
from tsforecast.models.regressors.trees import Tree
from tsforecast.support.arrays import Floats, Ints, ratio
from tsforecast.support.errors import DataError
from tsforecast.support.notes import note
from tsforecast.time.steps import Monthly

MOST_WINDOWS = 100_000  # more cost time and add nothing
_MOST_WINDOWS_DIVISOR = 4  # a model for each step multiplies the cost, so those get a quarter as many
_FEWEST_WINDOWS = 2_000  # however wide the table, as fewer could not support the usual lags
_MOST_CELLS = 16_000_000  # of a training table, which bounds memory
# Of all the steps' tables together, past which "auto" is recursive. A tree loses least by that, so it gives way first.
_MOST_DIRECT_CELLS, _MOST_DIRECT_TREE_CELLS = 50_000_000, 5_000_000
_MOST_JOINT_STEPS = 168  # with known covariates a network's size is the square of its steps; this is a week of hours
_CLASS_LAGS = 3  # each takes a column for every class
_SHORTEST_PARTIAL_WINDOW = 3  # values; the fewest that show a level and a scale
_COMPLETE_SHARE = 0.25  # of the windows must have the whole horizon after them, or "auto" is recursive
_WILD = 30  # window scales a step; such a target is a break in the series, and would swamp the rest
_LEAST_TYPICAL_SIZE = 0.01  # of a squared target, for panels where most windows are forecast exactly


class Table(NamedTuple):
    """Training rows, oldest first. `Y` is (rows, steps), with NaN only if the fit can leave out single targets.

    `X` and `Y` are already multiplied by the (rows, 1) `weight`. The last three fields give other steps' columns.
    """

    X: Floats
    Y: Floats
    rows: Panel
    weight: Floats
    scale: Floats
    long_run: LongRun | None


@dataclass(frozen=True)
class Plan:
    estimator: Any  # unfitted
    abilities: Abilities
    design: Design
    direct: bool
    reach: int  # the last step that is learnt
    steps_at_once: int  # for each copy of the estimator
    stepwise: bool  # whether the copies, one for each step, share their work
    least_history: int  # cells behind a training row
    period: int  # for filling gaps
    tempered: bool  # whether rows are weighted for least squares across unlike series

    @classmethod
    def of(
        cls,
        panel: Panel,
        horizon: int,
        estimator: Any,
        window: Window | None,
        strategy: str,
        normalize: bool,
        one_target: bool = False,
    ) -> Plan:
        """With `one_target`, the estimator is never given several steps at once, whatever it claims."""
        abilities = Abilities.of(estimator)
        flexible = abilities.weighs_targets
        periods = panel.seasons or ()
        if panel.seasons is None and panel.has_gaps:  # with a given window, they serve only to fill gaps
            periods = confirmed_periods(panel)
        period = round(periods[0]) if periods and periods[0] <= LONGEST_DENSE else 1
        features = (window or _usual_window(panel, horizon, periods, flexible)).features(panel)
        form = Form(
            normalize,
            shaped=not (abilities.is_linear or flexible),
            context=flexible,
            multiplicative=abilities.needs_positive_target,
        )
        design = Design.of(features, panel, 1 if window else period, form)
        if not design.names(panel, [1]):
            raise ValueError("The window has no features. Give it at least one lag.")
        if design.form.multiplicative and (negative := panel.moments().low < 0).any():
            raise DataError(
                f"The regressor's loss or transform needs values of at least 0, but {panel.name(negative)} has "
                "negative ones. Use another, such as squared error."
            )

        least_history = _least_history(design, panel, flexible)
        multi_output = abilities.multi_output and not (panel.classes or one_target)
        steps_differ = bool(panel.known.names) or (_has_uneven_dates(features, panel) and not flexible)
        at_once = _steps_at_once(estimator, flexible, steps_differ, horizon, normalize) if multi_output else 1
        shares_work = steps_differ and horizon > 1 and _can_share_work(estimator)
        direct = strategy == "direct" or bool(panel.classes)
        if strategy == "auto" and multi_output:
            is_one_table = shares_work or flexible or not steps_differ
            direct = _can_be_direct(estimator, panel, horizon, least_history, len(features.lags), is_one_table)
        reach = horizon if direct else 1
        stepwise = shares_work and direct
        design = replace(design, form=design.form._replace(fixed_waves=stepwise))
        tempered = design.relative and isinstance(estimator, Linear) and len(panel) >= MANY_SERIES
        return cls(estimator, abilities, design, direct, reach, at_once, stepwise, least_history, period, tempered)

    @cached_property
    def steps(self) -> list[range]:
        """Those that each copy of the estimator learns."""
        end = self.reach + 1
        return [range(first, min(first + self.steps_at_once, end)) for first in range(1, end, self.steps_at_once)]

    def most_windows(self, panel: Panel) -> int:
        """The textbook model takes them all."""
        if not self.design.form.normalize:
            return len(panel.values)
        width = len(self.design.names(panel, self.steps[0])) + (self.reach if self.stepwise else len(self.steps[0]))
        if self.stepwise and isinstance(self.estimator, KNN):  # it keeps each step's columns, in half the precision
            width += self.reach * int(self.design.varies_by_step(panel).sum()) // 2
        affordable = max(_MOST_CELLS // width, _FEWEST_WINDOWS)
        return min(MOST_WINDOWS // min(len(self.steps), _MOST_WINDOWS_DIVISOR), affordable)

    def training_rows(self, panel: Panel) -> Panel:
        """A row for each origin to learn from, or for a sample of them."""
        ahead = 1 if self.abilities.weighs_targets else self.reach
        counts = _window_counts(panel, self.least_history, ahead)
        total, most = int(counts.sum()), self.most_windows(panel)
        if total <= most:
            return panel.every_origin(self.least_history, ahead)
        note("windows_sampled", windows=MOST_WINDOWS)
        chosen = np.sort(np.random.default_rng(0).choice(total, most, replace=False))
        ends = np.cumsum(counts)
        row = np.searchsorted(ends, chosen, "right")
        place_in_row = chosen - (ends - counts)[row]
        return panel.cut(row, panel.start[row] + self.least_history + place_in_row)

    def table(self, panel: Panel, rows: Panel, steps: range, ordered: bool = True) -> Table:
        """The `rows` that can be learnt from. Targets never reach past the stops of `panel`.

        For a stepwise plan, `X` has the columns of the first of `steps`.
        """
        # The steps of a stepwise plan share their rows' weights, so those come from the whole horizon.
        targeted = range(1, self.reach + 1) if self.stepwise and self.tempered else steps
        filled = rows.filled(self.period)
        long_run = self.design.long_run(filled)
        X, centre, scale = self.design.inputs(
            filled, steps[:1] if self.stepwise else steps, long_run, centred_for=targeted
        )
        Y = self._targets(panel, rows, targeted, centre, scale)
        weight = _tempering(Y) if self.tempered else np.ones((len(X), 1))
        if self.tempered:
            X *= weight
            Y = Y[:, steps.start - targeted.start : steps.stop - targeted.start] * weight
        missing = np.isnan(Y)
        usable = ~(missing.all(axis=1) if self.abilities.weighs_targets or self.stepwise else missing.any(axis=1))
        if usable.all() and (not ordered or rows.series[0] == rows.series[-1]):
            return Table(X, Y, filled, weight, scale, long_run)
        order = np.flatnonzero(usable)[np.argsort(rows.origin[usable], kind="stable")]
        return Table(
            X[order], Y[order], filled.take(order), weight[order], scale[order], long_run and long_run.take(order)
        )

    def _targets(self, panel: Panel, rows: Panel, steps: range, centre: Floats, scale: Floats) -> Floats:
        before_first = rows.with_rows(rows.series, rows.start, rows.stop + steps.start - 1)
        Y = before_first.ahead(len(steps), within=panel)
        if self.design.relative:
            Y -= centre
            Y *= ratio(1.0, scale)
            if not self.design.form.multiplicative:  # there a large multiple is ordinary, as after a run of zeros
                Y[np.abs(Y) > _WILD * np.array(steps)] = np.nan
        return Y


def _usual_window(panel: Panel, horizon: int, periods: tuple[float, ...], flexible: bool) -> Window:
    return Window(_CLASS_LAGS) if panel.classes else suggest_window(panel, horizon, periods, flexible)


def _least_history(design: Design, panel: Panel, flexible: bool) -> int:
    """Normalised windows may reach before a series' start, where there is no other way or enough to learn that."""
    if not design.form.normalize:
        return design.features.depth
    learns_partial = flexible and len(panel) >= MANY_SERIES
    most = _SHORTEST_PARTIAL_WINDOW if learns_partial else int(panel.lengths.max()) // 2
    return max(min(design.features.depth, most), 2)


def _window_counts(panel: Panel, least_history: int, ahead: int) -> Ints:
    return np.maximum(panel.lengths - least_history - ahead + 1, 0)


def _has_uneven_dates(features: Features, panel: Panel) -> bool:
    """Whether the first step's calendar terms fail to tell those of the later steps, as months differ in length."""
    even = {"hour", "weekday"} | ({"month", "quarter"} if isinstance(panel.axis.rule, Monthly) else set())
    return not even.issuperset(features.dates)


def _steps_at_once(estimator: Any, flexible: bool, steps_differ: bool, horizon: int, normalize: bool) -> int:
    """For an estimator that can learn several. Only a flexible one can tell which covariates belong to which step."""
    if steps_differ:
        return min(horizon, _MOST_JOINT_STEPS) if flexible else 1
    # The textbook direct model learns each step apart, which for least squares comes to the same.
    return horizon if normalize or flexible or isinstance(estimator, Linear) else 1


def _can_share_work(estimator: Any) -> bool:
    if type(estimator) is KNN:
        return estimator.weights == "uniform"
    return type(estimator) is Ridge or (type(estimator) is Linear and estimator.select is None)


def _can_be_direct(estimator: Any, panel: Panel, horizon: int, least: int, n_lags: int, is_one_table: bool) -> bool:
    """Whether the history is long enough to learn every step, and that would not take too long."""
    windows = int(_window_counts(panel, least, 1).sum())
    complete = int(_window_counts(panel, least, horizon).sum())
    if complete < max(_COMPLETE_SHARE * windows, 2 * n_lags):
        return False
    if isinstance(estimator, Tree) and not is_one_table:
        return horizon * windows * n_lags <= _MOST_DIRECT_TREE_CELLS
    return is_one_table or horizon * min(windows, MOST_WINDOWS // _MOST_WINDOWS_DIVISOR) * n_lags <= _MOST_DIRECT_CELLS


def _tempering(Y: Floats) -> Floats:
    """(rows, 1) weights that shrink the rows with large targets, and mirror half of them.

    Otherwise a few erratic series would decide the fit, and the intercept would lend the trend of smooth series to
    noisy ones.
    """
    size = np.nan_to_num(Y**2).mean(axis=1)
    weight = (1 + size / (np.median(size) + _LEAST_TYPICAL_SIZE)) ** -0.25  # a large error then counts about linearly
    weight *= np.random.default_rng(0).choice([-1, 1], len(weight))
    return weight[:, None]
