"""The `load` verb."""

from typing import Any

from tsforecast.data.saving.archive import FilePath
from tsforecast.models.base import Forecaster, holding
from tsforecast.models.saving import load_fitted
from tsforecast.support.progress import working


@working("Loading")
def load(path: FilePath, *, trusted: Any = (), refit: bool = False) -> Forecaster:
    """A fitted model from a file that its `save` wrote, in this release or any earlier one. No code in the file is run.

    Where what the model learnt cannot be used, as after an upgrade, it is refitted from the saved settings and
    history, and its forecasts carry a note.

    trusted: other people's classes that the file may use, or their full names: your own `Forecaster`, or an estimator
        from outside scikit-learn.
    refit: learn afresh from the saved history, updates included. Use it too on a file whose source you do not trust.
    """
    return holding(load_fitted(path, trusted, refit))
