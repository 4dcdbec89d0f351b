"""What `backtest` returns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tsforecast.core.arrays import spread
from tsforecast.core.notes import gathering
from tsforecast.evaluation.calibrated import Calibrated
from tsforecast.evaluation.outcome import Outcome, score

_TRAINING_ROWS = 20_000


@dataclass(frozen=True, repr=False, eq=False)
class Backtest:
    """Every model's forecasts from every origin. `fits` holds each model's last fit."""

    outcome: Outcome
    fits: dict[str, Calibrated]
    notes: list[str]

    @property
    def baseline(self) -> str:
        """The label of the model that the others are tested against."""
        return self.outcome.baseline

    def scores(self, by: str | None = None, *, train: bool = False) -> pd.DataFrame:
        """A row for each model, best first; `by` splits it by "step", "series" or "origin".

        `train` adds the last fit's error on the data that it learnt from. Far below the test error means overfitting.
        """
        scores = self.outcome.scores(by)
        if not train:
            return scores
        if by not in (None, "model"):
            raise ValueError("train=True gives one figure for each model, so it cannot be split with by=.")
        return scores.join(
            pd.DataFrame({label: self._training_scores(label) for label in self.fits}).T.add_prefix("train_")
        )

    def to_frame(self) -> pd.DataFrame:
        """The id columns, origin, time, step, model, actual, forecast and bounds, wherever there is an actual value."""
        return self.outcome.frame()

    def _training_scores(self, label: str) -> dict[str, float]:
        folds = self.outcome.folds
        train = folds.training(folds.fitted_at[-1])
        # The first origins of a series have too little history for a fair comparison.
        rows = train.every_origin(least=max(int(np.median(train.lengths)) // 3, 1))
        rows = rows.take(spread(len(rows), _TRAINING_ROWS))
        actual = rows.ahead(folds.gap + folds.horizon, within=train)
        with gathering():
            columns = {name: values[:, folds.gap :] for name, values in self.fits[label].predict(rows).items()}
        scores = score(rows, actual[:, folds.gap :], columns, self.outcome.period)
        return {
            name: scores[name]
            for name in ("mae", "mse", "rmse", "r2", "mase", "accuracy", "log_loss")
            if name in scores
        }
