"""The `Regression` model."""

from collections.abc import Sequence
from contextlib import suppress
from copy import replace
from typing import Any, Self

import pandas as pd
from sklearn.base import clone

from tsforecast.core.contract import Traits, snake_case
from tsforecast.core.panel import Panel
from tsforecast.features.window import Counts, Window
from tsforecast.models.base import Forecaster
from tsforecast.models.regression import paths, refits
from tsforecast.models.regression.learner import Learner
from tsforecast.models.regression.plan import Plan
from tsforecast.models.regression.training import SeveralTargetsRefused, learn
from tsforecast.models.regressors.abilities import is_classifier, is_estimator
from tsforecast.models.regressors.names import NAMES, classifier, regressor
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError, listing
lazy from tsforecast.models.regression.summary import draw_tree, summarise

_ROLES = ("past", "known", "static")
_FEWEST_VALUES = 4  # a window of two, and two targets after it


class Regression(Forecaster):
    """One regressor, trained on the windows of all series.

    regressor: a name (see `tsforecast.regressor`) or any scikit-learn regressor.
    lags, window: the number or list of lags, or a whole `Window`. By default they follow the seasons and the history.
    strategy: "recursive" feeds one-step forecasts back in; "direct" learns each step. "auto" is direct if the
        regressor can learn several targets at once and the history is long enough, unless known covariates would
        call for many large fits.
    normalize: express each window relative to its own level and scale. False gives the textbook model on raw lags,
        with no floor or guard on its output.

    >>> model = Regression("tree").fit(range(1, 101), horizon=3)
    >>> model.predict().to_frame()["forecast"].round().tolist()
    [101.0, 102.0, 103.0]
    """

    def __init__(
        self,
        regressor: Any = "linear",
        lags: Counts | None = None,
        *,
        window: Window | None = None,
        strategy: str = "auto",
        normalize: bool = True,
    ) -> None:
        self.regressor = regressor
        self.lags = lags
        self.window = window
        self.strategy = strategy
        self.normalize = normalize

    @property
    def name(self) -> str:
        if isinstance(self.regressor, str):
            return self.regressor
        final = self.regressor.steps[-1][1] if hasattr(self.regressor, "steps") else self.regressor
        return snake_case(type(final).__name__)

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        suggests_window = self.window is None and self.lags is None
        return Traits(_ROLES, classifies=True, pooled=True, seasonal=suggests_window, bounded=self.normalize)

    def _shortest(self, panel: Panel) -> int:
        if self.strategy not in ("auto", "recursive", "direct"):
            raise ValueError(f"strategy= must be 'recursive', 'direct' or 'auto', not {self.strategy!r}.")
        window = self._window(panel)
        features = None if window is None else window.features(panel)  # also checks the window's settings
        return _FEWEST_VALUES if self.normalize or features is None else features.depth

    def _fit(self, panel: Panel, horizon: int) -> None:
        panel = panel.without_later_covariates()
        plan, self.learners_ = self._once("learners", lambda: self._learn(panel, horizon))
        self.plan_ = replace(plan, design=plan.design.for_series(panel))

    def _learn(self, panel: Panel, horizon: int) -> tuple[Plan, Sequence[Learner]]:
        # Tags overstate this ability, as when a pipeline selects features or a loss serves only one target.
        with suppress(SeveralTargetsRefused):
            plan = self._plan(panel, horizon)
            return plan, learn(plan, panel)
        plan = self._plan(panel, horizon, one_target=True)
        return plan, learn(plan, panel)

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        return paths.forecast(self.plan_, self.learners_, panel, horizon)

    def _predict_refitted(self, panel: Panel, rows: Panel, fitted_at: Ints, horizon: int) -> Floats | None:
        if self._window(panel) is None or not refits.applies(self._estimator(panel), panel):
            return None
        return refits.forecast(
            lambda train: self._plan(train, horizon), self._shortest(panel), panel, rows, fitted_at, horizon
        )

    def summary(self, step: int = 1, *, robust: bool = False) -> pd.DataFrame:
        """For a linear regressor, each feature's coefficient in the forecast of `step`, with its t statistic and
        p-value; `robust` allows for autocorrelated errors. For any other, one row that describes the fit.
        """
        if not self._require_fit().fit.served.any():
            return super().summary()
        return summarise(self.name, self.plan_, self.learners_, self._fitted_rows(), step, robust)

    def plot_tree(self, depth: int = 3, step: int = 1, ax: Any = None) -> Any:
        """Draw the top `depth` splits of the tree that forecasts `step`."""
        if not self._require_fit().fit.served.any():
            raise DataError(f"{self.name} had too little to learn from, so there is no tree. Use more data.")
        return draw_tree(self.name, self.plan_, self.learners_, self._fitted_rows(), depth, step, ax)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, with those of the regressor as `regressor__...` even where it was given by name."""
        settings = super().get_params(deep)
        if deep and self.regressor in NAMES:
            settings |= {f"regressor__{name}": value for name, value in regressor(self.regressor).get_params().items()}
        return settings

    def set_params(self, **settings: Any) -> Self:
        given = settings.get("regressor", self.regressor)
        if isinstance(given, str) and any(name.startswith("regressor__") for name in settings):
            settings["regressor"] = regressor(given)
        if settings.get("window", self.window) is None and any(name.startswith("window__") for name in settings):
            raise ValueError("The window's settings need a window to change. Pass window=Window(...) too.")
        return super().set_params(**settings)

    def _plan(self, panel: Panel, horizon: int, one_target: bool = False) -> Plan:
        estimator, window = self._estimator(panel), self._window(panel)
        return Plan.of(panel, horizon, estimator, window, self.strategy, self.normalize, one_target)

    def _window(self, panel: Panel) -> Window | None:
        if self.window is None:
            return None if self.lags is None else Window(self.lags)
        if not isinstance(self.window, Window):
            raise ValueError(f"window= takes a Window, not {self.window!r}. For a number of lags, use lags=.")
        if named := [f"{role}=" for role in _ROLES if getattr(self.window, role) and not getattr(panel, role).names]:
            raise ValueError(f"The window names {listing(named)} columns. Pass them to fit, forecast or backtest too.")
        return self.window if self.lags is None else clone(self.window).set_params(lags=self.lags)

    def _estimator(self, panel: Panel) -> Any:
        is_usable = isinstance(self.regressor, str) or is_estimator(self.regressor)
        if not is_usable or isinstance(self.regressor, Forecaster):
            raise ValueError(f"regressor= takes a name or a scikit-learn regressor, not {self.regressor!r}.")
        estimator = regressor(self.regressor) if isinstance(self.regressor, str) else clone(self.regressor)
        if any(isinstance(step, Window) for _, step in getattr(estimator, "steps", ())):
            raise ValueError("Take the Window out of the Pipeline, and pass both: Regression(pipeline, window=...).")
        if panel.classes:
            estimator = classifier(estimator)
        elif is_classifier(estimator):
            raise DataError(f"{self.name} is a classifier, but the target holds numbers. Make it categorical first.")
        seeds = {name: value for name, value in estimator.get_params().items() if name.endswith("random_state")}
        unseeded = {name: 0 for name, value in seeds.items() if value is None}
        return estimator.set_params(**unseeded) if unseeded else estimator
