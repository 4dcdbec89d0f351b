"""Choose a model's settings by a backtest on its own training history."""

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from tsforecast import metrics
from tsforecast.core.panel import Panel
from tsforecast.evaluation.trial import Trial
from tsforecast.features.seasons import scaling_period
from tsforecast.models.base import Forecaster
from tsforecast.models.names import as_model
from tsforecast.models.regressors.names import regressor as named_regressor
from tsforecast.support.arrays import Floats, Ints, ranges, ratio
from tsforecast.support.errors import count, listing
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import note, quietly

_MOST_CANDIDATES = 2_000
_ALIASES = {"k": "n_neighbors", "depth": "max_depth", "layers": "hidden_layer_sizes"}
# By the name of the innermost model. None leaves the setting to the model's own rule.
_GRIDS: dict[str, dict[str, Any]] = {
    "linear": {"lags": [None, 1, 2, 3, 5, 7, 12, 14, 24, 28]},
    "ridge": {"alpha": [0.01, 0.1, 1.0, 10.0, 100.0, 1_000.0, 10_000.0]},
    "polynomial": {"degree": [1, 2, 3, 4]},
    "local": {"n_neighbors": [10, 20, 50, 100, 200, 400]},
    "knn": {"n_neighbors": range(1, 21)},
    "tree": {"max_depth": [1, 2, 3, 4, 6, 8, 12]},
    "boosting": {"max_depth": [1, 2, 4, 8]},
    "mlp": {"hidden_layer_sizes": [(16,), (64,), (64, 64), (128, 128)]},
    "sma": {"window": [1, 2, 3, 5, 7, 12, 14, 24, 28, 52]},
    "ema": {"alpha": [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0]},
}


class Tuned(Forecaster):
    """`model` with the settings from `grid` that forecast the end of the history best, refitted on all of it.

    The choice is part of the fit, so a backtest of a `Tuned` is nested cross-validation.

    grid: setting to values; every combination is tried. A setting may belong to the model (`lags`) or to the
        regressor or model inside it (`n_neighbors` or `k`, `max_depth`, `degree`, `alpha`). The included regressors,
        SMA and EMA have a default grid.
    origins: how many inner origins, one horizon apart. By default up to 400, within the last third of the history.

    After the fit, `best_params_` is the choice, `model_` the fitted winner and `summary()` all that was tried.

    >>> Tuned("sma", {"window": [1, 5, 9]}).fit(range(60), horizon=2).best_params_
    {'window': 1}
    """

    def __init__(
        self, model: Any = "ridge", grid: Mapping[str, Any] | None = None, *, origins: int | None = None
    ) -> None:
        self.model = model
        self.grid = grid
        self.origins = origins

    @property
    def name(self) -> str:
        return f"tuned_{as_model(self.model).name}"

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        return as_model(self.model).roles

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return as_model(self.model).classifies

    @property
    def pooled(self) -> bool:  # type: ignore[override]
        return as_model(self.model).pooled

    @property
    def floored(self) -> bool:
        return getattr(self, "model_", as_model(self.model)).floored

    @property
    def trial_(self) -> tuple[Trial, Floats]:
        """The winner's forecasts, for intervals. These need more errors than a few chosen `origins` give."""
        trial, forecasts = self.tested_
        return trial, trial.run(self.model_) if forecasts is None else forecasts

    def error_scale(self, values: Floats, series: Ints, inverse: bool = False) -> Floats:
        return self.model_.error_scale(values, series, inverse) if hasattr(self, "model_") else values

    def _fit(self, panel: Panel, horizon: int) -> None:
        panel = panel.keeping(self.roles)  # or the winner would repeat the note about the others
        self.best_params_ = self._once("settings", lambda: self._choose(panel, horizon))
        self.model_ = configured(self.model, self.best_params_).fit_panel(panel, horizon, self._once("model", dict))

    def _choose(self, panel: Panel, horizon: int) -> dict[str, Any]:
        settings = combinations(default_grid(self.model) if self.grid is None else self.grid)
        candidates = [configured(self.model, setting) for setting in settings]
        usual = Trial.of(panel, horizon)
        trial = usual if self.origins is None else _spaced(panel, horizon, whole_number("origins", self.origins))
        scorer, scores = Scorer(trial.train), []
        best, least, forecasts = 0, np.inf, None
        for number, candidate in enumerate(candidates):
            predicted = _forecasts(trial, candidate)
            scores.append(
                {scorer.ranking: np.nan} if predicted is None else scorer(trial.rows, trial.actual, predicted)
            )
            # The margin leaves ties to the order of the grid, not to rounding.
            if (loss := scores[-1][scorer.ranking]) < least * (1 - 1e-9):
                best, least, forecasts = number, loss, predicted
        if forecasts is None:
            note("too_short_to_tune", model=self.name)
        self.tested_ = usual, forecasts if trial is usual else None
        tried = pd.DataFrame(settings, dtype=object).infer_objects().join(pd.DataFrame(scores))
        self.tried_ = tried.sort_values(
            scorer.ranking, key=lambda loss: loss.mask(loss.index == best, -np.inf), kind="stable", ignore_index=True
        )
        return settings[best]

    def _predict(self, panel: Panel, horizon: int) -> Floats:
        return self.model_.predict_panel(panel, horizon)

    def adopt(self, *fit: Any) -> Self:
        if hasattr(self, "model_"):  # the winner can then describe itself and forecast, as if fitted directly
            self.model_.adopt(*fit)
        return super().adopt(*fit)

    def choice(self) -> str:
        settings = getattr(self, "best_params_", {})
        return f"chose {listing(f'{key}={value}' for key, value in settings.items())}" if settings else ""

    def summary(self) -> pd.DataFrame:
        """A row for each combination tried, best first. The scores chose the winner, so they flatter it.

        A combination that needs more history than the inner backtest has is left without a score.
        """
        self._fitted_data()
        return self.tried_.copy()


class Scorer:
    """Scores forecasts of the series in `history`, each on one scale whatever the origin. `ranking` orders them."""

    def __init__(self, history: Panel) -> None:
        self.scale = np.full(history.n_series, np.nan)
        if len(history) and not history.classes:
            latest = history.take(history.runs()[1:] - 1)
            self.scale[latest.series] = latest.moments(scaling_period(latest)).absolute_change
        self.ranking = "log_loss" if history.classes else "mase" if (self.scale > 0).any() else "mae"

    def __call__(self, rows: Panel, actual: Floats, predicted: Floats) -> dict[str, float]:
        if rows.classes:
            likeliest = predicted.argmax(axis=-1).astype(float)
            return {"log_loss": metrics.log_loss(actual, predicted), "accuracy": metrics.accuracy(actual, likeliest)}
        scale = self.scale[rows.series, None]
        return {
            "mase": metrics.mae(ratio(actual, scale), ratio(predicted, scale)),
            "mae": metrics.mae(actual, predicted),
        }


def default_grid(model: Any) -> dict[str, Any]:
    model = as_model(model)
    if "model" in model.get_params(deep=False):
        return default_grid(model.model)
    if model.name not in _GRIDS:
        raise ValueError(f"{model.name} has no default grid. Say which settings to try, and their values.")
    return _GRIDS[model.name]


def combinations(grid: Any) -> list[dict[str, Any]]:
    if not (isinstance(grid, Mapping) and grid):
        raise ValueError(f"grid= must map settings to values, such as {{'lags': [3, 7]}}, not {grid!r}.")
    choices = [list(values) if pd.api.types.is_list_like(values) else [values] for values in grid.values()]
    if not 0 < (total := prod(map(len, choices))) <= _MOST_CANDIDATES:
        raise ValueError(f"The grid has {count(total, 'combination')}. It needs from 1 to {_MOST_CANDIDATES:,}.")
    return [dict(zip(grid, values, strict=True)) for values in product(*choices)]


def configured(model: Any, settings: Mapping[str, Any]) -> Any:
    """A fresh copy of the model, with each setting given to the outermost part that has it."""
    model = as_model(model)
    for key, value in settings.items():
        part, offered = model, []
        while not (names := [name for name in (key, _ALIASES.get(key)) if name in part.get_params()]):
            offered += part.get_params(deep=False)
            if (part := _inner(part)) is None:
                raise ValueError(f"{model.name} has no setting {key!r}. It has {listing(offered, most=40)}.")
        part.set_params(**{str(names[0]): value})
    return model


def _inner(part: Any) -> Any:
    """What a model or Pipeline wraps, or None. A name is replaced by its object, so that it can take settings."""
    own = part.get_params(deep=False)
    if "steps" in own:
        return part.steps[-1][1]
    if "regressor" in own:
        part.regressor = named_regressor(part.regressor) if isinstance(part.regressor, str) else clone(part.regressor)
        return part.regressor
    if "model" in own:
        part.model = as_model(part.model)
        return part.model
    return None


def _forecasts(trial: Trial, model: Any) -> Floats | None:
    """As `trial.run`, but None where the model cannot be fitted: its fallback must not win in its name."""
    if not np.isfinite(trial.actual).any():
        return None
    with quietly():
        fitted = clone(model).fit_panel(trial.train, trial.horizon)
        return fitted.predict_panel(trial.rows, trial.horizon) if fitted.has_state_.any() else None


def _spaced(panel: Panel, horizon: int, origins: int) -> Trial:
    """Origins as a backtest places them, as far as they fit in the later half of each series."""
    panel = panel.take(panel.observations >= 2)
    counts = np.clip(panel.lengths // 2 // horizon, 1, origins)
    if (most := counts.max(initial=0)) < origins:
        note("fewer_tuning_origins", used=count(int(most), "origin"), asked=origins)
    held, each = np.minimum(counts * horizon, panel.lengths // 2), np.arange(len(panel))
    train, row = panel.cut(each, panel.stop - held), np.repeat(each, counts)
    rows = panel.cut(row, train.stop[row] + horizon * ranges(np.zeros_like(counts), counts))
    return Trial(train, rows, rows.ahead(horizon, within=panel), held)
