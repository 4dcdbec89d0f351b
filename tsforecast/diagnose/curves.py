"""Training and test error as the history grows, or as one setting changes."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tsforecast.core.folds import Folds
from tsforecast.core.panel import Panel
from tsforecast.data.tables.columns import DataOptions
from tsforecast.diagnose.result import Diagnosis, held_out
from tsforecast.evaluation.fitting import Fit
from tsforecast.evaluation.scales import Scorer
from tsforecast.models.names import as_model
from tsforecast.models.tuned import combinations, configured, default_grid
from tsforecast.plots.diagnosis import plot_curve
from tsforecast.support.arrays import spread
from tsforecast.support.errors import DataError
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import Notes, gathering, note, quietly, relay
from tsforecast.support.progress import working

_TRAINING_ROWS = 2_000
_PARTS = ("train", "test")


@working("Diagnosing")
def learning_curve(
    model: Any,
    data: Any = None,
    horizon: int | None = None,
    *,
    lengths: Sequence[int] | None = None,
    **options: Unpack[DataOptions],
) -> Diagnosis:
    """Errors against `history`, the number of latest steps learnt from. Every fit is tested on the same later rows.

    A test error that still falls at the right means that more history would help.
    """
    with gathering() as notes:
        folds = held_out(model, data, horizon, options)
        longest, scorer = int(folds.first_training.lengths.max()), Scorer(folds.first_training)
        if lengths is None:
            shortest = min(max(longest // 16, 3 * folds.horizon, 12), max(longest // 2, 1))
            lengths = np.geomspace(shortest, longest, 7).round().astype(int).tolist()
        lengths = sorted({whole_number("lengths", length) for length in lengths})
        if not lengths or lengths[-1] > longest:
            raise DataError(f"{longest:,} steps come before the test rows. Choose lengths= from 1 to {longest:,}.")
        errors = [
            _errors(
                as_model(model), folds.first_training.recent(n), folds.rows.recent(n), folds, scorer, f"history {n}"
            )
            for n in lengths
        ]
    return _curve(
        pd.Series(lengths, name="history"), errors, scorer, f"Learning curve of {as_model(model).name}", notes
    )


@working("Diagnosing")
def validation_curve(
    model: Any,
    data: Any = None,
    horizon: int | None = None,
    *,
    setting: str | None = None,
    values: Sequence[Any] | None = None,
    **options: Unpack[DataOptions],
) -> Diagnosis:
    """Errors against the `values` of one `setting`, named as in `Tuned`; by default the model's default grid.

    Where both errors are high the model underfits. Where only the test error is, it overfits.
    """
    if (setting is None) != (values is None):
        raise ValueError("Pass setting= and values= together, such as setting='lags', values=[3, 7, 14].")
    settings = combinations(default_grid(model) if setting is None else {setting: values})
    with gathering() as notes:
        folds = held_out(model, data, horizon, options)
        scorer = Scorer(folds.first_training)
        errors = [
            _errors(configured(model, one), folds.first_training, folds.rows, folds, scorer, str(one))
            for one in settings
        ]
    tried = pd.DataFrame(settings, dtype=object).infer_objects().iloc[:, 0]
    return _curve(tried, errors, scorer, f"Validation curve of {as_model(model).name}", notes)


def learnt_rows(train: Panel, horizon: int) -> Panel:
    """Origins at which to measure the training error.

    The first origins of a series have too little history for a fair comparison, and the last were not learnt from.
    """
    length = int(np.median(train.lengths))
    rows = train.every_origin(least=max(length // 3, 1), ahead=max(min(horizon, length // 2), 1))
    return rows.take(spread(len(rows), _TRAINING_ROWS))


def _errors(model: Any, train: Panel, test: Panel, folds: Folds, scorer: Scorer, label: str) -> dict[str, float]:
    with gathering() as notes:
        fit = Fit.of(model, train, folds.horizon)
        scores = {"test": scorer(test, folds.actual, fit.point(test, folds.horizon))}
    for said in notes:
        if said.code in ("too_short", "unstable"):
            note("with_setting", said.labels, setting=label, sentence=str(said))
        else:
            relay([said])
    if len(seen := learnt_rows(train, folds.horizon)):
        with quietly():
            predicted = fit.point(seen, folds.horizon)
        scores["train"] = scorer(seen, seen.ahead(folds.horizon, within=train), predicted)
    return {f"{part}_{name}": scores.get(part, {}).get(name, np.nan) for name in scores["test"] for part in _PARTS}


def _curve(x: pd.Series, errors: list[dict[str, float]], scorer: Scorer, heading: str, notes: Notes) -> Diagnosis:
    table = x.to_frame().join(pd.DataFrame(errors))
    return Diagnosis({"errors": table}, partial(plot_curve, table, scorer.ranking, heading), notes)
