"""A different model for each series."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tsforecast.core.contract import Traits
from tsforecast.core.distribution import Distribution, Stacked
from tsforecast.core.panel import Panel
from tsforecast.evaluation.fitting import Fit
from tsforecast.models.base import Forecaster
from tsforecast.models.names import as_models
from tsforecast.support.errors import listing


class BySeries(Forecaster):
    """Forecasts each series with the model that is named for it. `Backtest.best_by_series` makes these choices.

    models: a list of names or model objects, or a dict of label to model. The first serves any series with no choice.
    choices: a dict of series id to label.

    >>> import pandas as pd
    >>> data = pd.DataFrame({"a": [0, 0, 6], "b": [0, 0, 6]})
    >>> model = BySeries(["naive", "mean"], {"b": "mean"}).fit(data, 1, target=["a", "b"])
    >>> model.predict().to_frame()["forecast"].tolist()
    [6.0, 2.0]
    """

    def __init__(self, models: Any = ("auto",), choices: Mapping[Any, str] | None = None) -> None:
        self.models = models
        self.choices = choices

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        members = [model.traits for model in as_models(self.models).values()]
        have_quantiles = all(member.spread == "own" for member in members)
        return replace(Traits.together(members), spread="own" if have_quantiles else "inner")

    def _fit(self, panel: Panel, horizon: int) -> None:
        members, choices = as_models(self.models), self.choices or {}
        if unknown := sorted(set(choices.values()) - set(members)):
            raise ValueError(f"choices= names {unknown[0]!r}, but the models are {listing(map(repr, members))}.")
        self.labels_ = list(members)
        numbers = {label: number for number, label in enumerate(members)}
        ids = [None] if panel.labels is None else panel.labels.tolist()
        self.chosen_ = np.array([numbers[choices[one]] if one in choices else 0 for one in ids])
        # Each model sees every series, as it did when it was chosen: it may pool them, or their errors.
        self.members_ = {
            number: Fit.of(model, panel.keeping(model.traits.roles), horizon, self.intervals_, self._once(number, dict))
            for number, model in enumerate(members.values())
            if not number or self.labels_[number] in choices.values()
        }

    def _distribution(self, panel: Panel, horizon: int) -> Distribution:
        used, source = np.unique(self.chosen_[panel.series], return_inverse=True)
        parts = [self.members_[number].distribution(panel.take(source == i), horizon) for i, number in enumerate(used)]
        return Stacked.of(parts, source)

    def _learnt(self) -> dict[str, Any]:
        return {"model": np.array(self.labels_)[self.chosen_]}
