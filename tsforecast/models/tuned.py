"""Choose a model's settings by a backtest on its own training history."""

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from tsforecast.core.contract import Model
from tsforecast.core.folds import Folds, Holdout
from tsforecast.core.panel import Panel
from tsforecast.evaluation.fitting import replay
from tsforecast.evaluation.scales import Scorer
from tsforecast.models.names import as_model
from tsforecast.models.regressors.names import regressor as named_regressor
from tsforecast.models.wrapper import Wrapper
from tsforecast.support.errors import count, listing
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import note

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


class Tuned(Wrapper):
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

    def summary(self) -> pd.DataFrame:
        """A row for each combination tried, best first. The scores chose the winner, so they flatter it.

        A combination that needs more history than the inner backtest has is left without a score.
        """
        self._require_fit()
        return self.tried_.copy()

    def _shortest(self, panel: Panel) -> int:
        return 1  # it depends on the settings, and the winner falls back on its own

    def _choose(self, panel: Panel, horizon: int) -> tuple[Model, Holdout | None]:
        holdout = None if "search" in self.shared_ else self._search(panel, horizon)
        self.best_params_, self.tried_ = self.shared_["search"]
        chosen = listing(f"{key}={value}" for key, value in self.best_params_.items())
        note("choice", model=self.name, choice=f"chose {chosen}")
        # Intervals need more errors than a few chosen origins give.
        return configured(self.model, self.best_params_), holdout if self.origins is None else None

    def _search(self, panel: Panel, horizon: int) -> Holdout | None:
        """Learn the best settings and the table of all tried, as shared state. Returns the winner's forecasts."""
        settings = combinations(default_grid(self.model) if self.grid is None else self.grid)
        candidates = [configured(self.model, setting) for setting in settings]
        origins = None if self.origins is None else whole_number("origins", self.origins)
        folds = Folds.inner(panel, horizon, origins)
        if origins is not None and len(folds.origins) < origins:
            note("fewer_tuning_origins", used=count(len(folds.origins), "origin"), asked=origins)
        scorer, scores = Scorer(folds.first_training), []
        best, least, winning = 0, np.inf, None
        for number, candidate in enumerate(candidates):
            holdout = replay(candidate, folds, fallback=False)  # or the fallback could win in a candidate's name
            is_scored = np.isfinite(holdout.forecasts).any()
            scores.append(
                scorer(folds.rows, folds.actual, holdout.forecasts) if is_scored else {scorer.ranking: np.nan}
            )
            # The margin leaves ties to the order of the grid, not to rounding.
            if (loss := scores[-1][scorer.ranking]) < least * (1 - 1e-9):
                best, least, winning = number, loss, holdout
        if winning is None:
            note("too_short_to_tune", model=self.name)
        tried = pd.DataFrame(settings, dtype=object).infer_objects().join(pd.DataFrame(scores))
        rank = tried[scorer.ranking].mask(tried.index == best, -np.inf)
        tried = tried.loc[rank.sort_values(kind="stable").index].reset_index(drop=True)
        self._once("search", lambda: (settings[best], tried))
        return winning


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
