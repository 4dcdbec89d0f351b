"""The base of every model that is built around another. It forwards all that the inner model can do."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.contract import Model, Shared, Traits
from tsforecast.core.distribution import ALL, Distribution
from tsforecast.core.folds import Holdout
from tsforecast.core.panel import Panel
from tsforecast.evaluation.fitting import Fit
from tsforecast.models.base import Forecaster, on_panel
from tsforecast.models.names import as_model
from tsforecast.support.arrays import Floats
from tsforecast.support.notes import quietly


class Wrapper(Forecaster):
    """A model around the one in its `model` setting: a name, a model object or a scikit-learn regressor.

    To change the data that the inner model sees, write `_transform` and `_restore`, and `_learn` if they need state.
    To pick the inner model from the data, write `_choose`. Covariates, classes, quantiles, notes, `summary` and the
    inner model's own methods come through unchanged. After the fit, `model_` is the inner model, fitted.
    """

    model: Any
    inner_: Fit

    def _learn(self, panel: Panel) -> None:
        """Learn what `_transform` needs, from a panel with one row a series."""

    def _transform(self, panel: Panel) -> Panel:
        """The same origins as the inner model is to see them. A cell may depend only on the cells up to it."""
        return panel

    def _restore(self, forecasts: Floats, panel: Panel) -> Floats:
        """The inner model's (rows, horizon) forecasts in the units of `panel`.

        Quantiles go through it too, so it must be increasing and treat each step alone. If it does not, give the
        wrapper the trait `spread="errors"`.
        """
        return forecasts

    def _choose(self, panel: Panel, horizon: int) -> tuple[Model, Holdout | None]:
        """The inner model, and its forecasts in an inner backtest if choosing it took one."""
        return self._wrapped(), None

    def _wrapped(self) -> Model:
        return as_model(self.model)

    @property
    def name(self) -> str:
        return f"{super().name}_{self._wrapped().name}"

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        inner = self.inner_.traits if "inner_" in vars(self) else self._wrapped().traits
        learns_by_series = type(self)._learn is not Wrapper._learn
        changes_values = type(self)._transform is not Wrapper._transform
        return replace(
            inner,
            learns=True,
            pooled=inner.pooled and not learns_by_series,
            classifies=inner.classifies and not changes_values,
            spread="own" if inner.spread == "own" else "inner",
        )

    @property
    def model_(self) -> Any:
        fitted = self._require_fit()
        if "inner_" not in vars(fitted.fit.model):
            raise AttributeError(f"{self.name} had too little data to fit its inner model.")
        with quietly():
            panel = fitted.fit.model._transform(self._fitted_rows())
        return on_panel(self.inner_, fitted.history, panel, fitted.outputs)

    def summary(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        """The inner model's summary, with what the wrapper itself learnt of each series."""
        fit = self._require_fit().fit
        if not fit.served.any():
            return super().summary()
        inner = self.model_.summary(*arguments, **options)
        if not (learnt := fit.model._learnt()):
            return inner
        own = self._by_series(learnt)
        if inner.index.equals(own.index):
            return pd.concat([own, inner], axis=1)
        if len(own) == 1:
            return inner.assign(**own.iloc[0])
        if len(inner) == 1:
            return own.assign(**{name: [value] * len(own) for name, value in inner.iloc[0].items()})
        return pd.concat([inner, own.set_axis(own.index.to_flat_index())])

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or name in ("model_", "inner_") or "fitted_" not in vars(self):
                raise
        return getattr(self.model_, name)

    def _shortest(self, panel: Panel) -> int:
        return self._once("shortest", lambda: self._wrapped()._shortest(panel))

    def _fit(self, panel: Panel, horizon: int) -> Holdout | None:
        self._learn(panel)
        transformed = self._transform(panel)
        model, holdout = self._choose(transformed, horizon)
        intervals = self.intervals_ and self.traits.spread != "errors"
        shared: Shared = self._once("inner", dict)
        self.inner_, holdout = Fit.with_holdout(model, transformed, horizon, intervals, shared, holdout)
        return holdout and self._restored_holdout(holdout, panel)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        return self._restore(self.inner_.point(self._transform(panel), horizon), panel)

    def _distribution(self, panel: Panel, horizon: int) -> Distribution:
        inner = self.inner_.distribution(self._transform(panel), horizon)
        if type(self)._restore is Wrapper._restore:
            return inner
        return _Restored(self._restore(inner.point, panel), inner, self, panel)

    def _restored_holdout(self, holdout: Holdout, panel: Panel) -> Holdout:
        """The inner model's backtest as one of the wrapper, which saves fitting it all again."""
        inner, forecasts = holdout
        rows = panel.cut(np.searchsorted(panel.series, inner.rows.series), inner.rows.stop)
        folds = replace(inner, panel=panel, rows=rows, actual=rows.ahead(inner.horizon, within=panel))
        return Holdout(folds, self._restore(forecasts, rows) if len(rows) else forecasts)


@dataclass(frozen=True, eq=False)
class _Restored(Distribution):
    """An inner model's distribution, in the units of its wrapper's `panel`."""

    inner: Distribution
    wrapper: Wrapper
    panel: Panel

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        panel, inner = self.panel.take(rows), self.inner.quantiles(probabilities, rows)
        return np.stack([self.wrapper._restore(one, panel) for one in np.moveaxis(inner, -1, 0)], axis=-1)

    def mean(self) -> Floats:
        """The inner mean, restored, plus what the transform's curvature adds. That is measured on the quantiles."""
        curvature = self.mean_of_quantiles() - self.wrapper._restore(self.inner.mean_of_quantiles(), self.panel)
        return self.wrapper._restore(self.inner.mean(), self.panel) + curvature
