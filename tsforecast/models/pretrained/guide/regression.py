"""The guide's model: a ridge regression for each series, corrected by trees that all series share."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.features.blocks import Range, row_mean, zero_filled
from tsforecast.models.pretrained.guide.design import FOLDS, Columns, Design, Units
from tsforecast.models.pretrained.guide.lines import MOST_SPREADS, Table, predict_lines
from tsforecast.models.pretrained.guide.scaling import FORMS, from_form, to_form
from tsforecast.models.pretrained.guide.trees import FEWEST_ROWS, Trees, bin_columns, boost
from tsforecast.support.arrays import Floats, ratio, spread

MOST_STEPS = 40_000  # of a series: over a year of quarter hours
_MOST_SHARED_CELLS, _FEWEST_SHARED_SERIES = 60_000, 8  # the sample from which the shared part is learnt
_SCATTERED_ZEROS = 0.2  # of the values above zero are followed by a zero in intermittent demand; nights come less often
_PRIOR_STEPS = 10  # a series' spread starts from the typical one, with the weight of this many steps
_MOST_TREE_WEIGHT = 1.2  # boosting stops early, so a little more than the trees' own answer is often best


class Own(NamedTuple):
    """What is learnt of each series. The first axis of `size` and `spread` is the series, and the second elsewhere."""

    units: Units
    size: Floats  # the mean size of the target
    spread: Floats  # the typical departure from the level, in the chosen form
    slopes: Floats  # (folds, series, columns)

    def take(self, series: np.ndarray | slice) -> Own:
        units = Units(*(part[:, series] for part in self.units))
        return Own(units, self.size[series], self.spread[series], self.slopes[:, series])

    @classmethod
    def joined(cls, parts: list[Own]) -> Own:
        units, size, spreads, slopes = zip(*parts, strict=True)
        return cls(Units(*np.concatenate(units, 2)), np.hstack(size), np.hstack(spreads), np.concatenate(slopes, 1))


@dataclass(frozen=True, eq=False)
class Regression:
    """What all series share. There are pooled slopes, (folds, 1, columns), and trees for each fold."""

    design: Design
    form: str
    spread: float
    pooled: Floats
    penalty: float
    trees: tuple[Trees, ...] = ()
    tree_weight: float = 0.0

    @classmethod
    def fit(cls, panel: Panel, horizon: int) -> Regression | None:
        """None if no known covariate varies."""
        rows = panel.take(spread(len(panel), max(panel.rows_holding(_MOST_SHARED_CELLS), _FEWEST_SHARED_SERIES)))
        steps = min(int(rows.lengths.max()), MOST_STEPS, 2 * _MOST_SHARED_CELLS // len(rows))
        if (design := Design.of(rows, steps, horizon)) is None:
            return None
        history = _History(design, rows, steps)
        forms = FORMS[:1] if _is_intermittent(history.values) else FORMS  # only the raw form estimates the mean
        best = min((history.fit_lines(form) for form in forms), key=history.error)
        return history.with_trees(best)

    def learn(self, rows: Panel) -> Own:
        history = _History(self.design, rows, min(int(rows.lengths.max()), MOST_STEPS))
        self.design.note_mistakes(rows, history.columns.wild)
        return history.own(self)

    def transformed(self, values: Floats, own: Own) -> Floats:
        return to_form(values / own.size[:, None], self.form) / own.spread[:, None]

    def restored(self, values: Floats, own: Own) -> Floats:
        return own.size[:, None] * from_form(values * own.spread[:, None], self.form)

    def effects(self, columns: Columns, own: Own, horizon: int) -> Floats:
        """(rows, steps), without the level. A step of the history is estimated by the model that left its fold out,
        and the last `horizon` steps by the mean of all.
        """
        lines, seasons = predict_lines(columns, own.slopes)
        weights = (columns.folds == np.arange(FOLDS)[:, None, None]).astype(np.float32)
        weights[..., weights.shape[2] - horizon :] = 1 / FOLDS
        total = (weights * lines).sum(0, dtype=np.float64)
        for fold, trees in enumerate(self.trees):
            chosen = weights[fold] > 0
            table = np.vstack([_shared_table(columns, own, chosen), lines[fold][chosen], seasons[fold][chosen]])
            total[chosen] += self.tree_weight * weights[fold][chosen] * trees.predict(table)
        return total * own.slopes.any(axis=(0, 2))[:, None]


class _History:
    """The last `steps` of some rows, ready to be fitted."""

    def __init__(self, design: Design, rows: Panel, steps: int) -> None:
        self.design, self.units = design, design.units(rows, steps)
        self.columns = design.columns(rows, self.units, steps, 0)
        values = rows.tail(steps)
        self.used = ~(np.isnan(values) | self.columns.wild.any(axis=0))
        self.values = np.where(self.used, values, np.nan)
        self.is_wild = Range.of(values).wild(values)  # they may be true effects, but they set no level and no scale
        size = self._mean_size(self.values)
        self.size = np.where(size > 0, size, 1.0)
        self.table = Table(design, self.columns, self.used)

    def fit_lines(self, form: str) -> Regression:
        departures = self._departures(form)
        spreads = self._mean_size(departures)
        typical = float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0
        sums = self.table.sums(self._standardised(departures, typical)[0])
        pooled = self.table.pooled_slopes(sums)
        return Regression(self.design, form, typical, pooled, self.table.own_penalty(sums, pooled))

    def own(self, model: Regression) -> Own:
        target, spreads = self._standardised(self._departures(model.form), model.spread)
        slopes = self.table.own_slopes(self.table.sums(target), model.pooled, model.penalty)
        slopes[:, ~zero_filled(self.values).any(axis=1)] = (
            0  # a series of zeros has no size to scale the others' effects
        )
        return Own(self.units, self.size, spreads, slopes)

    def error(self, model: Regression) -> float:
        """The cross-fitted mean absolute error in the target's own units, by which forms can be compared."""
        own = self.own(model)
        effects = model.effects(self.columns, own, 0)
        estimates = model.restored(effects + self._level(model.transformed(self.values, own) - effects), own)
        return float(row_mean(np.abs(estimates - self.values) / self.size[:, None]).mean())

    def with_trees(self, model: Regression) -> Regression:
        """Add trees for what the lines leave, weighted by how well they estimate the folds that they did not see."""
        own, used = self.own(model), self.used
        folds = self.columns.folds[used]
        if len(folds) - np.bincount(folds, minlength=FOLDS).max() < FEWEST_ROWS:
            return model
        target, linear = model.transformed(self.values, own), model.effects(self.columns, own, 0)
        target = zero_filled(target - self._level(target - linear))[used]
        lines, seasons = predict_lines(self.columns, own.slopes)
        table = _shared_table(self.columns, own, used)
        shared_thresholds, shared_bins = bin_columns(table)
        forest, corrections = [], np.zeros(len(folds))
        for fold in range(FOLDS):
            estimates, seen = np.array([lines[fold][used], seasons[fold][used]]), folds != fold
            thresholds, bins = bin_columns(estimates)
            bins = np.vstack([shared_bins, bins]).compress(seen, axis=1)
            forest.append(boost(np.vstack([shared_thresholds, thresholds]), bins, (target - estimates[0])[seen], fold))
            corrections[~seen] = forest[-1].predict(np.vstack([part.compress(~seen, 1) for part in (table, estimates)]))
        residuals = (target - linear[used]).clip(-MOST_SPREADS, MOST_SPREADS)
        weight = float(ratio(corrections @ residuals, corrections @ corrections, 0.0))
        return replace(model, trees=tuple(forest), tree_weight=min(weight, _MOST_TREE_WEIGHT)) if weight > 0 else model

    def _level(self, values: Floats) -> Floats:
        return self.design.level(np.where(self.is_wild, np.nan, values))

    def _mean_size(self, values: Floats) -> Floats:
        return row_mean(np.where(self.is_wild, np.nan, np.abs(values)))

    def _departures(self, form: str) -> Floats:
        values = to_form(self.values / self.size[:, None], form)
        return values - self._level(values)

    def _standardised(self, departures: Floats, typical: float) -> tuple[Floats, Floats]:
        """The departures over each row's spread, and that spread."""
        count = self.used.sum(axis=1)
        spreads = (count * self._mean_size(departures) + _PRIOR_STEPS * typical) / (count + _PRIOR_STEPS)
        spreads *= np.sqrt(np.pi / 2)  # a standard deviation, if they are normal
        return self.table.winsorised(departures / spreads[:, None]), spreads


def _is_intermittent(values: Floats) -> bool:
    is_positive = values[:, :-1] > 0
    return bool((is_positive & (values[:, 1:] == 0)).sum() > _SCATTERED_ZEROS * is_positive.sum())


def _shared_table(columns: Columns, own: Own, chosen: np.ndarray) -> np.ndarray:
    """(features, chosen steps): the trees' features that are alike in all folds. Size and spread tell series apart."""
    places = np.flatnonzero(chosen)
    by_step = [part.reshape(len(part), chosen.size).take(places, 1) for part in (columns.covariates, columns.others)]
    by_row = np.array([np.log(own.size), own.spread], np.float32).take(places // chosen.shape[1], 1)
    return np.vstack([*by_step, by_row])
