"""A fitted estimator, with the way that its columns were prepared."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.features.design import Design, LongRun
from tsforecast.models.regressors.stepwise import StepwiseKNN, StepwiseLinear, Varying
from tsforecast.support.arrays import Bools, Floats, Ints

_GRID = 2.0**22  # values are rounded to its reciprocal: far below any real effect, and far above rounding noise


@dataclass(frozen=True)
class Learner:
    """`estimator` sees the design's `kept` columns (None for all), times `gain`. `names` are theirs.

    lowest: subtracted from the columns, for an estimator that takes no negative ones.
    by_name: whether it is given a DataFrame.
    classes: the panel's number for each class that it was shown. To the estimator they are 0, 1, 2 and so on.
    """

    estimator: Any
    names: list[str]
    rounds: bool = False
    kept: Bools | None = None
    gain: Floats | None = None
    lowest: Floats | None = None
    by_name: bool = False
    classes: Ints | None = None

    def columns(self, X: Floats) -> Any:
        prepared = X if self.kept is None or self.kept.all() else X.compress(self.kept, axis=1)
        if self.gain is not None:
            prepared = prepared * self.gain
        if self.lowest is not None:
            prepared = np.maximum(prepared - self.lowest, 0)
        X = self.rounded(prepared, in_place=prepared is not X)
        return pd.DataFrame(X, columns=self.names, copy=False) if self.by_name else X

    def rounded(self, values: Floats, in_place: bool = False) -> Floats:
        """Trees and neighbours would otherwise settle ties by rounding noise, which changes with the data's units."""
        if not self.rounds:
            return values
        values = np.multiply(values, _GRID, out=values if in_place else None)
        np.rint(values, out=values)
        values *= 1 / _GRID
        return values

    def predict(self, X: Floats) -> Floats:
        """(rows, steps)."""
        return np.asarray(self.estimator.predict(self.columns(X)), float).reshape(len(X), -1)

    def probabilities(self, X: Floats, n_classes: int) -> Floats:
        """(rows, classes), with zero for the classes that training did not show."""
        shares = np.zeros((len(X), n_classes))
        shares[:, self.classes] = self.estimator.predict_proba(self.columns(X))
        return shares / shares.sum(axis=1, keepdims=True)  # some libraries answer in single precision

    def varying(
        self, design: Design, rows: Panel, long_run: LongRun | None, scale: Floats, weight: Floats | None = None
    ) -> Varying:
        """Gives the columns that differ by step, prepared as `columns` prepares them. `weight` is each row's."""
        varies = design.varies_by_step(rows)
        kept = np.ones(len(varies), bool) if self.kept is None else self.kept
        factor = np.ones((1, 1, 1)) if self.gain is None else self.gain[varies[kept], None, None]
        if weight is not None:
            factor = factor * weight.T

        def columns_of(steps: range) -> Floats:
            block = design.by_step(rows, range(steps.start + 1, steps.stop + 1), long_run, scale)
            if not kept[varies].all():
                block = block[kept[varies]]
            block *= factor
            return self.rounded(block, in_place=True)

        return columns_of


@dataclass(frozen=True)
class Stepwise(Sequence[Learner]):
    """The learners of all steps, fitted together. `template` prepares their columns, and its estimator is unfitted."""

    template: Learner
    model: StepwiseLinear | StepwiseKNN
    horizon: int

    def __len__(self) -> int:
        return self.horizon

    def __getitem__(self, number: Any) -> Any:
        step = range(self.horizon)[number]
        return replace(self.template, estimator=self.model.for_step(step, self.template.estimator))
