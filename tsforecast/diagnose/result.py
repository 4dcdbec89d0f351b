"""What every diagnosis starts from and returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tsforecast.core.folds import Folds
from tsforecast.data.tables.columns import DataOptions
from tsforecast.data.tables.dataset import Dataset, load
from tsforecast.support.errors import DataError, listing
from tsforecast.support.limits import MAX_HORIZON, whole_number
from tsforecast.support.notes import Notes


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis:
    """Named tables, the main one first, and their plot. `notes` says what was inferred or left out."""

    tables: dict[str, pd.DataFrame]
    draw: Callable[..., Any]
    notes: Notes

    def to_frame(self, table: str | None = None) -> pd.DataFrame:
        """The main table, or another by its name."""
        if table is not None and table not in self.tables:
            raise ValueError(f"There is no table {table!r}. The tables are {listing(map(repr, self.tables))}.")
        return self.tables[table or next(iter(self.tables))].copy()

    def plot(self, **options: Any) -> Any:
        """Curves and importance take `ax=` and return it. Residuals take `series=`, an id, and return a figure."""
        return self.draw(**options)

    def __repr__(self) -> str:
        return repr(self.to_frame())


def held_out(model: Any, data: Any, horizon: int | None, options: DataOptions) -> Folds:
    """The data split in time. A fitted model supplies whichever of data and horizon is not given."""
    if horizon is None:
        horizon = model.fitted_.fit.horizon if hasattr(model, "fitted_") else 1
    horizon = whole_number("horizon", horizon, most=MAX_HORIZON)
    folds = Folds.inner(dataset_for(model, data, options, horizon).panel, horizon)
    if not len(folds.rows):
        raise DataError("The history is too short to hold any of it out. Use more data.")
    return folds


def dataset_for(model: Any, data: Any, options: DataOptions, reach: int) -> Dataset:
    if data is not None:
        return load(data, options, reach)
    if not hasattr(model, "fitted_") or options:
        raise ValueError("Pass the data as well, or only a fitted model.")
    fitted = model.fitted_.history.dataset
    if fitted.panel.known.names and reach > fitted.reach:
        raise ValueError(f"The model was fitted for {fitted.reach} steps. Pass the data as well to look further.")
    return fitted
