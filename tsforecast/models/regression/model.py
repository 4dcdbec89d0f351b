"""The `Regression` model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from tsforecast.core.contract import TooLittleData, Traits, snake_case
from tsforecast.core.panel import Panel
from tsforecast.features.window import Counts, Window
from tsforecast.models.base import Forecaster
from tsforecast.models.regression import paths, refits
from tsforecast.models.regression.learner import Learner, learn
from tsforecast.models.regression.plan import Plan
from tsforecast.models.regression.summary import draw_tree, summarise
from tsforecast.models.regressors.names import classifier, regressor
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.errors import DataError, listing

_ROLES = ("past", "known", "static")


class Regression(Forecaster):
    """One regressor, trained on the windows of all series.

    regressor: a name (see `tsforecast.regressor`) or any scikit-learn regressor.
    lags, window: the number or list of lags, or a whole `Window`. By default they follow the seasons and the history.
    strategy: "recursive" feeds one-step forecasts back in; "direct" learns each step. "auto" is direct if the
        regressor can learn several targets at once and the history is long enough, but for a large tree with known
        covariates.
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
        depth = 4 if window is None else window.features(panel).depth
        return 4 if self.normalize else depth

    def _fit(self, panel: Panel, horizon: int) -> None:
        panel = panel.without_later_covariates()
        plan, learners = self._once("learners", lambda: self._learn(panel, horizon))
        self.plan_ = replace(plan, design=plan.design.for_series(panel))
        self.learners_ = [learner for learner in learners if learner is not None]
        if len(self.learners_) < len(learners):
            raise TooLittleData

    def _learn(self, panel: Panel, horizon: int) -> tuple[Plan, list[Learner | None]]:
        plan = self._plan(panel, horizon)
        return plan, [learn(plan, panel, steps) for steps in plan.steps]

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        width = len(self.learners_[0].names) + self.plan_.design.features.depth + horizon
        chunks = panel.filled(self.plan_.period).chunks(max(4_000_000 // width, 1))
        return np.concatenate([paths.forecast(self.plan_, self.learners_, chunk, horizon) for chunk in chunks])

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
        return summarise(self, self._fitted_rows(), step, robust)

    def plot_tree(self, depth: int = 3, step: int = 1, ax: Any = None) -> Any:
        """Draw the top `depth` splits of the tree that forecasts `step`."""
        if not self._require_fit().fit.served.any():
            raise DataError(f"{self.name} had too little to learn from, so there is no tree. Use more data.")
        return draw_tree(self, self._fitted_rows(), depth, step, ax)

    def _plan(self, panel: Panel, horizon: int) -> Plan:
        return Plan.of(panel, horizon, self._estimator(panel), self._window(panel), self.strategy, self.normalize)

    def _window(self, panel: Panel) -> Window | None:
        if self.window is None:
            return None if self.lags is None else Window(self.lags)
        if not isinstance(self.window, Window):
            raise ValueError(f"window= takes a Window, not {self.window!r}. For a number of lags, use lags=.")
        if named := [f"{role}=" for role in _ROLES if getattr(self.window, role) and not getattr(panel, role).names]:
            raise ValueError(f"The window names {listing(named)} columns. Pass them to fit, forecast or backtest too.")
        return self.window if self.lags is None else clone(self.window).set_params(lags=self.lags)

    def _estimator(self, panel: Panel) -> Any:
        if isinstance(self.regressor, Forecaster) or self.regressor is None:
            raise ValueError(f"regressor= takes a name or a scikit-learn regressor, not {self.regressor!r}.")
        estimator = regressor(self.regressor) if isinstance(self.regressor, str) else clone(self.regressor)
        if any(isinstance(step, Window) for _, step in getattr(estimator, "steps", ())):
            raise ValueError("Take the Window out of the Pipeline, and pass both: Regression(pipeline, window=...).")
        if panel.classes and not is_classifier(estimator):
            estimator = classifier(estimator)
        elif is_classifier(estimator) and not panel.classes:
            raise DataError(f"{self.name} is a classifier, but the target holds numbers. Make it categorical first.")
        unseeded = [
            key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unseeded, 0))
