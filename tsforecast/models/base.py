"""The public face of every model: tables in, a Forecast out."""

import os
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from tsforecast.core.contract import Model
from tsforecast.core.panel import Panel
from tsforecast.data.tables.ahead import Ahead, look_ahead
from tsforecast.data.tables.columns import DataOptions, refuse_unknown
from tsforecast.data.tables.dataset import Dataset, load
from tsforecast.data.tables.hierarchy import Hierarchy
from tsforecast.data.tables.shapes import as_frame
from tsforecast.data.tables.updates import plans_ahead, with_new_rows
from tsforecast.evaluation.ahead import distribution_ahead
from tsforecast.evaluation.bounds import Bound
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.outputs import Outputs, Point, Shares
from tsforecast.evaluation.paths import Paths
from tsforecast.features.outliers import note_outliers
from tsforecast.models.fitted import Fitted, History, fit_history
from tsforecast.models.result import Forecast
from tsforecast.support.limits import MAX_HORIZON, refuse_oversized, whole_number
from tsforecast.support.notes import Note, Notes, gathering, quietly
from tsforecast.support.progress import working
lazy from tsforecast.evaluation.hierarchical import with_totals
lazy from tsforecast.models.saving import save_fitted


class Forecaster(Model):
    """Subclass this and write `_fit` and `_predict` to get intervals, backtests and the methods below."""

    fitted_: Fitted

    @working("Fitting")
    def fit(
        self,
        data: Any,
        horizon: int,
        *,
        future: Any = None,
        levels: Shares = (80, 95),
        quantiles: Shares = (),
        point: Point = None,
        floor: Bound = "auto",
        ceiling: Bound = "auto",
        hierarchy: Any = None,
        **options: Unpack[DataOptions],
    ) -> Self:
        """Learn to forecast up to `horizon` steps ahead. The arguments are those of `tsforecast.forecast`."""
        refuse_unknown(**options)
        horizon = whole_number("horizon", horizon, most=MAX_HORIZON)
        outputs = Outputs.of(levels, quantiles, floor, ceiling, point, hierarchy)
        future = None if future is None else as_frame(future).copy()
        with gathering() as notes:
            dataset = load(data, options, horizon)
            note_outliers(dataset.panel)
        if outputs.hierarchy:  # a mistake in it, or in the future, should show before the slow part
            Hierarchy.of(dataset, outputs.hierarchy)
        if future is not None:
            with quietly():
                look_ahead(dataset, future, horizon)
        self.fitted_ = fit_history(self, History(dataset, future, tuple(notes)), horizon, outputs)
        return self

    @working("Forecasting")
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

        `data` may be the whole history or only its new rows, and may hold new series. `horizon` may be shorter than
        the fitted one. `levels` and `quantiles` are by default those given to `fit`.
        """
        fitted = self._require_fit() if data is None else self._require_whole_history("given new data")
        fit, history, outputs = fitted.fit, fitted.history, fitted.outputs.giving(levels, quantiles)
        horizon = fit.horizon if horizon is None else whole_number("horizon", horizon)
        if horizon > fit.horizon:
            raise ValueError(f"The model was fitted for {fit.horizon} steps. Fit it with horizon={horizon} first.")
        refuse_oversized(len(history.dataset.panel), horizon, 1 + len(outputs.probabilities))
        with gathering() as notes:
            dataset = history.dataset if data is None else history.dataset.continued(data)
            ahead = look_ahead(dataset, history.future if future is None else future, horizon)
        data_notes = history.notes if data is None else ()
        return forecast_from(replace(fitted, outputs=outputs), ahead, horizon, [*data_notes, *fitted.notes, *notes])

    @working("Updating")
    def update(self, new_rows: Any, *, future: Any = None) -> Self:
        """Remember new times, corrections and new series, with no refit. `predict` then starts after them.

        A new row replaces an old one of the same id and time, and plain values with no times follow the last row.
        `future` replaces the one given earlier.
        """
        fitted = self._require_whole_history("updated")
        history = fitted.history
        with gathering() as notes:
            dataset = with_new_rows(history.dataset, new_rows, len(fitted.fit.served))
        if future is not None:
            future = as_frame(future).copy()
        elif history.future is not None and not plans_ahead(dataset, new_rows):  # an old plan must not hide a new one
            future = history.future
        self.fitted_ = replace(fitted, history=replace(history, dataset=dataset, future=future, notes=tuple(notes)))
        return self

    @working("Saving")
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings, what was learnt and the history to one file, which `tsforecast.load` reads.

        The file is written whole or not at all.
        """
        save_fitted(self._require_whole_history("saved"), path)

    @working("Forecasting the history")
    def fitted(self) -> pd.DataFrame:
        """The one-step forecast of each observation but the first: ids, time, `actual`, `fitted` and `residual`."""
        fitted = self._require_fit()
        dataset = fitted.history.dataset
        return one_step_table(fitted.fit, dataset, dataset.panel.every_origin())

    def summary(self) -> pd.DataFrame:
        """What the model learnt or chose, as a table."""
        fit = self._require_fit().fit
        if fit.served.any() and (learnt := fit.model._learnt()):
            return self._by_series(learnt)
        state = vars(fit.model)
        settings = {name: state.get(f"{name}_", value) for name, value in fit.model.get_params(deep=False).items()}
        return pd.DataFrame([settings], index=pd.Index([fit.model.name], name="model"))

    def __getattr__(self, name: str) -> Any:
        """What `_fit` set, such as `best_params_`, can be read from the model that `fit` was called on."""
        fitted = vars(self).get("fitted_")
        if fitted is None or name not in vars(fitted.fit.model):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return vars(fitted.fit.model)[name]

    def _by_series(self, learnt: dict[str, Any]) -> pd.DataFrame:
        """A row for each fitted series, empty for those that got the fallback."""
        panel, served = self.fitted_.history.dataset.panel, self.fitted_.fit.served
        labels = pd.Index([panel.target], name="series") if panel.labels is None else panel.labels[: len(served)]
        table = pd.DataFrame(learnt, index=labels)
        return table if served.all() else table[served].reindex(labels)

    def _fitted_rows(self) -> Panel:
        """The history as the model sees it."""
        fitted = self._require_fit()
        panel = fitted.history.dataset.panel
        panel = panel.take(panel.series < len(fitted.fit.served)).first_series(len(fitted.fit.served))
        return fitted.fit.shown(panel.take(fitted.fit.serves(panel)))

    def _require_fit(self) -> Fitted:
        if "fitted_" not in vars(self):
            raise NotFittedError(f"Call fit on this {type(self).__name__} first.")
        return self.fitted_

    def _require_whole_history(self, action: str) -> Fitted:
        fitted = self._require_fit()
        if fitted.history.is_derived:
            raise ValueError(
                f"This {self.name} was fitted inside another model, on changed data, so it cannot be {action} alone. "
                "Use the model around it."
            )
        if fitted.history.dataset.is_part:
            raise ValueError(f"A model of Dask data holds only a sample of its series, so it cannot be {action}.")
        return fitted


def forecast_from(fitted: Fitted, ahead: Ahead, horizon: int, notes: list[Note]) -> Forecast:
    """The forecast of the series that `look_ahead` chose. `notes` are those made so far."""
    fit, outputs = fitted.fit, fitted.outputs
    dataset, rows = ahead.dataset, ahead.dataset.panel
    with gathering() as later_notes:
        # The first steps must not depend on how many are asked for, so all are forecast.
        distribution = outputs.bounded(distribution_ahead(fit, ahead), rows, fit.traits, horizon)
        paths = Paths(fit, rows, distribution)
        if outputs.hierarchy:
            dataset, paths, columns = with_totals(ahead.history, dataset, paths, outputs)
        else:
            columns = outputs.columns(distribution, rows)
    all_notes = Notes([*notes, *later_notes], dataset.columns.ids)
    return Forecast(dataset, columns, all_notes, holding(fitted), paths=paths, ahead=ahead)


def holding(fitted: Fitted) -> Any:
    """A new model object with this fit, which answers `predict` and `summary`."""
    model = clone(fitted.fit.model)
    model.fitted_ = fitted
    return model


def on_panel(fit: Fit, history: History, panel: Panel, outputs: Outputs) -> Any:
    """A model object for a fit that was made on `panel`, which is the history's own cut short or transformed."""
    own = history.dataset.panel
    is_unchanged = np.may_share_memory(panel.values, own.values) and np.isin(panel.stop, own.stop).all()
    dataset, is_derived = replace(history.dataset, panel=panel), history.is_derived or not is_unchanged
    return holding(Fitted(fit, replace(history, dataset=dataset, notes=(), is_derived=is_derived), outputs))


def one_step_table(fit: Fit, dataset: Dataset, rows: Panel) -> pd.DataFrame:
    """The table of `Forecaster.fitted` for those of `rows` that a value follows."""
    rows = rows.take(~np.isnan(rows.values[rows.stop]))
    actual = rows.values[rows.stop]
    predicted = fit.point(rows, 1)[:, 0] if len(rows) else actual
    if rows.classes and len(rows):
        columns = {"actual": dataset.decode(actual), "fitted": dataset.decode(predicted.argmax(axis=-1).astype(float))}
    else:
        columns = {"actual": actual, "fitted": predicted, "residual": actual - predicted}
    return dataset.frame(rows.series, rows.origin + 1, columns)
