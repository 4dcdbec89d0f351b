"""Any model, on what a regression on the known covariates leaves unexplained."""

from dataclasses import dataclass, replace
from typing import Any

from tsforecast.core.contract import Traits
from tsforecast.core.distribution import ALL, Distribution
from tsforecast.core.panel import Panel
from tsforecast.models.pretrained.guide import Guide
from tsforecast.models.pretrained.guide.regression import Own, Regression
from tsforecast.models.wrapper import Wrapper
from tsforecast.support.arrays import Floats


class CovariateAdjusted(Wrapper):
    """Takes the known covariates' effects out of each series, forecasts the rest with `model`, and puts them back.

    The effects come from a ridge regression for each series, corrected by boosted trees that all series share. It is
    cross-fitted, so the inner model sees errors as large as those to come.

    model: a name, a model object or a scikit-learn regressor. It sees no known or static covariates.

    >>> import pandas as pd
    >>> sales = pd.DataFrame({"week": range(42), "price": [3, 4, 4, 5, 3, 5, 4] * 6})
    >>> sales["units"] = 100 - 10 * sales.price
    >>> model = CovariateAdjusted("naive").fit(sales[:40], 2, target="units", known="price", future=sales[40:])
    >>> model.predict().to_frame()["forecast"].round().tolist()
    [50.0, 60.0]
    """

    def __init__(self, model: Any = "ets") -> None:
        self.model = model

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        traits = super().traits
        roles = tuple(sorted({*traits.roles, "known", "static"}))
        # The inner fit decides its seasons, from the residuals.
        return replace(traits, roles=roles, pooled=self._wrapped().traits.pooled, seasonal=False)

    def _fit(self, panel: Panel, horizon: int) -> None:
        self.guide_, self.horizon_ = Guide.fit(panel, self._once, horizon), horizon
        super()._fit(panel.without_later_covariates(), horizon)

    def _transform(self, panel: Panel) -> Panel:
        if self.guide_:
            panel = panel.with_values(self.guide_.residuals(panel, self.horizon_))
        return panel.keeping(("past",))

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        return self._restored(Distribution(self.inner_.point(self._transform(panel), horizon)), panel).point

    def _distribution(self, panel: Panel, horizon: int) -> Distribution:
        return self._restored(self.inner_.distribution(self._transform(panel), horizon), panel)

    def _restored(self, inner: Distribution, panel: Panel) -> Distribution:
        if self.guide_ is None:
            return inner
        regression, own = self.guide_.shared, self.guide_.own(panel)
        effects = self.guide_.future_effects(panel, self.horizon_)[:, : inner.point.shape[1]]
        return _WithEffects(regression.restored(inner.point + effects, own), inner, effects, regression, own)


@dataclass(frozen=True, eq=False)
class _WithEffects(Distribution):
    """The distribution of the residuals, with the effects put back and in the target's own units."""

    inner: Distribution
    effects: Floats
    regression: Regression
    own: Own

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        values = self.inner.quantiles(probabilities, rows) + self.effects[rows, :, None]
        return self.regression.restored(values.reshape(len(values), -1), self.own.take(rows)).reshape(values.shape)

    def mean(self) -> Floats:
        if type(self.inner) is Distribution or self.regression.form == "raw":  # it has no spread, or that is no matter
            return self.regression.restored(self.inner.mean() + self.effects, self.own)
        return self.mean_of_quantiles()
