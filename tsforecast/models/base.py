"""The public face of every model: tables in, a Forecast out."""

from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from tsforecast.core.contract import Model
from tsforecast.data.tables.columns import DataOptions
from tsforecast.data.tables.dataset import Dataset, load
from tsforecast.evaluation.calibrated import Calibrated, Floor, Outputs, Shares
from tsforecast.features.outliers import note_outliers
from tsforecast.models.result import Forecast
from tsforecast.support.limits import MAX_HORIZON, whole_number
from tsforecast.support.notes import Note, Notes, gathering, note


class Forecaster(Model):
    """Subclass this and write `_fit` and `_predict` to get intervals, backtests and the methods below."""

    def fit(
        self,
        data: Any,
        horizon: int,
        *,
        future: Any = None,
        levels: Shares = (80, 95),
        quantiles: Shares = (),
        floor: Floor = "auto",
        **options: Unpack[DataOptions],
    ) -> Self:
        """Learn to forecast up to `horizon` steps ahead. The arguments are those of `tsforecast.forecast`."""
        horizon = whole_number("horizon", horizon, most=MAX_HORIZON)
        outputs = Outputs.of(levels, quantiles, floor)
        with gathering() as data_notes:
            dataset = load(data, options, horizon)
            note_outliers(dataset.panel)
            if future is not None:  # a mistake in it should show before the slow part
                dataset.with_future(future, horizon)
        return self.fit_dataset(dataset, horizon, outputs, future, data_notes)

    def fit_dataset(self, dataset: Dataset, horizon: int, outputs: Outputs, future: Any, notes: list[Note]) -> Self:
        with gathering() as fit_notes:
            calibrated = Calibrated(self, dataset.panel, horizon, outputs)
            if choice := self.choice():
                note("choice", model=self.name, choice=choice)
        return self.adopt(calibrated, dataset, future, notes, fit_notes)

    def adopt(
        self, fit: Calibrated, dataset: Dataset, future: Any, data_notes: list[Note], fit_notes: list[Note]
    ) -> Self:
        """Keep what `predict` and `summary` need beside the parameters, once `fit_panel` has learnt those."""
        self.calibrated_, self.dataset_, self.future_ = fit, dataset, future
        self.data_notes_, self.fit_notes_ = data_notes, fit_notes
        return self

    def predict(
        self,
        horizon: int | None = None,
        *,
        data: Any = None,
        future: Any = None,
        levels: Shares = None,
        quantiles: Shares = None,
    ) -> Forecast:
        """Forecast from the end of the fitted data, or of `data`, with no refit.

        `data` may be the whole history or only its new rows. `horizon` may be shorter than the fitted one.
        `levels` and `quantiles` are by default those given to `fit`.
        """
        dataset, fitted = self._fitted_data(), self.calibrated_.giving(levels, quantiles)
        horizon = fitted.horizon if horizon is None else whole_number("horizon", horizon)
        if horizon > fitted.horizon:
            raise ValueError(f"The model was fitted for {fitted.horizon} steps. Fit it with horizon={horizon} first.")
        with gathering() as notes:
            dataset = dataset if data is None else dataset.continued(data)
            columns = fitted.predict(dataset.with_future(self.future_ if future is None else future, horizon))
        notes = Notes([*(self.data_notes_ if data is None else []), *self.fit_notes_, *notes], dataset.columns.ids)
        return Forecast(dataset, {name: values[:, :horizon] for name, values in columns.items()}, notes, self)

    def fitted(self) -> pd.DataFrame:
        """The one-step forecast of each observation but the first: ids, time, `actual`, `fitted` and `residual`."""
        dataset = self._fitted_data()
        rows = dataset.panel.every_origin()
        rows = rows.take(~np.isnan(rows.values[rows.stop]))
        actual = rows.values[rows.stop]
        fitted = self.predict_panel(rows, 1)[:, 0] if len(rows) else actual
        if rows.classes and len(rows):
            columns = {"actual": dataset.decode(actual), "fitted": dataset.decode(fitted.argmax(axis=-1).astype(float))}
        else:
            columns = {"actual": actual, "fitted": fitted, "residual": actual - fitted}
        return dataset.frame(rows.series, rows.origin + 1, columns)

    def summary(self) -> pd.DataFrame:
        """What the model learnt or chose, as a table."""
        panel = self._fitted_data().panel
        learnt = self._learnt()
        if not learnt:
            settings = {name: getattr(self, f"{name}_", value) for name, value in self.get_params(deep=False).items()}
            return pd.DataFrame([settings], index=pd.Index([self.name], name="model"))
        return pd.DataFrame(
            learnt, index=pd.Index([panel.target], name="series") if panel.labels is None else panel.labels
        )

    def _learnt(self) -> dict[str, Any]:
        """Columns for `summary`, each with an entry a series."""
        return {}

    def _fitted_data(self) -> Dataset:
        if not hasattr(self, "dataset_"):
            raise NotFittedError(f"Call fit on this {type(self).__name__} first.")
        return self.dataset_
