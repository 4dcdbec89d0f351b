"""What a fitted model holds beside its settings."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from tsforecast.core.contract import Model
from tsforecast.data.tables.dataset import Dataset
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.outputs import Outputs
from tsforecast.support.limits import refuse_oversized
from tsforecast.support.notes import Note, gathering

_FOR_BACKTESTS_ONLY = frozenset({"trained_on_public_data"})  # no one has seen the values that a forecast is of


@dataclass(frozen=True, eq=False)
class History:
    """The data that a fitted model forecasts from, the future of its known covariates, and the notes on both.

    reading: the options of `read` with which the command read the data, and will read later files.
    is_derived: the panel is no longer what the dataset's table gives, as inside a wrapper that transforms it.
    """

    dataset: Dataset
    future: pd.DataFrame | None = None
    notes: tuple[Note, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)
    is_derived: bool = False


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that a model holds beside its settings. An update makes a new one, so earlier forecasts keep theirs."""

    fit: Fit
    history: History
    outputs: Outputs
    notes: tuple[Note, ...] = ()  # those of the fit


def fit_history(model: Model, history: History, horizon: int, outputs: Outputs) -> Fitted:
    refuse_oversized(len(history.dataset.panel), horizon, 1 + len(outputs.probabilities))
    with gathering() as notes:
        fit = Fit.of(model, history.dataset.panel, horizon, outputs.needs_intervals)
    return Fitted(fit, history, outputs, tuple(note for note in notes if note.code not in _FOR_BACKTESTS_ONLY))
