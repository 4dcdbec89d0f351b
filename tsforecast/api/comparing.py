"""Run the models of a backtest, and its baseline, over its folds."""

from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.base import BaseEstimator

from tsforecast.api.baseline import hardest_baseline
from tsforecast.api.replaying import replayed
from tsforecast.core.contract import Shared
from tsforecast.core.folds import Folds
from tsforecast.data.tables.dataset import Dataset
from tsforecast.data.tables.past_forecasts import PastForecasts
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.losses import is_intermittent
from tsforecast.evaluation.outcome import Outcome
from tsforecast.evaluation.outputs import Outputs
from tsforecast.evaluation.rolling import roll
from tsforecast.features.seasons import confirmed_periods, scaling_period
from tsforecast.support.arrays import Floats
from tsforecast.support.limits import refuse_oversized
from tsforecast.support.names import unused
from tsforecast.support.progress import working
lazy from tsforecast.evaluation.hierarchical import SummedFolds


def compare(
    dataset: Dataset,
    folds: Folds,
    entries: dict[str, Any],
    baseline: str | None,
    outputs: Outputs,
    shared: Shared | None = None,
) -> tuple[Outcome, dict[str, Fit]]:
    """The outcome, and each model's last fit.

    entries: label to model, or to forecasts that were made elsewhere. The default baseline is added to it.
    baseline: one of the labels, or None for the hardest simple model.
    shared: gets the shared state of every fit, by label and tick.
    """
    n_models = max(len(entries), 1)  # the baseline may be the only one
    refuse_oversized(len(folds.rows), folds.gap + folds.horizon, n_models * (1 + len(outputs.probabilities)))
    forecasts: dict[str, dict[str, Floats]] = {}
    fits: dict[str, Fit] = {}
    if made := {label: entry for label, entry in entries.items() if isinstance(entry, PastForecasts)}:
        if outputs.hierarchy:
            raise ValueError("External forecasts have no spread to reconcile them by. Omit hierarchy=.")
        forecasts, folds = replayed(made, folds, outputs)
    summed = SummedFolds(dataset, folds, outputs) if outputs.hierarchy else None
    before = folds.first_training
    if not before.axis.is_dated:  # with no calendar, the baselines take their period from the data
        before = replace(before, seasons=confirmed_periods(before))
    period, squared = scaling_period(before), is_intermittent(before)
    if baseline is None:
        baseline = entered(hardest_baseline(before, folds.gap + folds.horizon, period, squared), entries)
    with working("Backtesting", len(entries) - len(made)) as advance:
        for label in (label for label in entries if label not in made):
            step_done = partial(advance, f"Backtesting {label}")
            step_done(0)
            if summed:
                forecasts[label], fits[label] = summed.roll(entries[label], step_done)
            else:
                decisions = None if shared is None else shared.setdefault(label, {})
                forecasts[label], fits[label] = roll(entries[label], folds, outputs, step_done, decisions)
    dataset, folds = (summed.dataset, summed.folds) if summed else (dataset, folds)
    in_order = {label: forecasts[label] for label in entries}
    return Outcome(dataset, folds, in_order, baseline, outputs, period, squared), fits


def entered(model: Any, entries: dict[str, Any]) -> str:
    """The model's label, adding it to the entries unless it is one of them."""
    for label, entry in entries.items():
        if type(entry) is type(model) and _same_settings(entry, model):
            return label
    label = unused(model.name, entries)
    entries[label] = model
    return label


def _same_settings(one: BaseEstimator, other: BaseEstimator) -> bool:
    source: Any = getattr(one, "source", None)  # the repr of a table shows only its ends
    return source.equals(other.source) if hasattr(source, "equals") else repr(one) == repr(other)
