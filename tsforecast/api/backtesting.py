"""The `backtest` verb."""

from functools import partial
from typing import Any, Unpack

from tsforecast.api.backtest_result import Backtest
from tsforecast.api.comparing import compare, entered
from tsforecast.api.replaying import read_external
from tsforecast.core.contract import Shared
from tsforecast.data.tables.columns import DataOptions, refuse_unknown, showing_options
from tsforecast.data.tables.dataset import load
from tsforecast.data.tables.hindsight import load_before_origins
from tsforecast.data.tables.shapes import is_dask
from tsforecast.evaluation.bounds import Bound
from tsforecast.evaluation.origins import backtest_folds, choose_origins, held_steps
from tsforecast.evaluation.outputs import Outputs, Point, Shares
from tsforecast.models.names import as_model, as_models
from tsforecast.support.limits import MAX_HORIZON, whole_number
from tsforecast.support.notes import gathering, quietly
from tsforecast.support.progress import working
lazy from tsforecast.api.partitioned import DaskBacktest, Partitions

DEFAULT_MODELS = ("auto", "linear", "knn", "tree", "mlp")


@showing_options
def backtest(
    data: Any,
    horizon: int | None = None,
    *,
    models: Any = DEFAULT_MODELS,
    baseline: Any = None,
    origins: Any = None,
    step: int | None = None,
    refit: int | str | None = None,
    gap: int = 0,
    history: int | None = None,
    holdout: float | None = None,
    levels: Shares = (80, 95),
    quantiles: Shares = (),
    point: Point = None,
    floor: Bound = "auto",
    ceiling: Bound = "auto",
    hierarchy: Any = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Backtest:
    """Forecast from past origins, each seeing only its own history, and compare with what happened.

    models: a list of names, model objects or scikit-learn regressors, or a dict of label to model.
    baseline: always scored. By default whichever of naive, mean, seasonal_naive and seasonal_mean did best before
        the first origin.
    origins, step: how many origins (or a list of times) and how far apart. By default one horizon apart, as many as
        fit in the last third of the data, at most 30.
    refit: "once", "always" or every n origins. By default at most five fits, evenly spread.
    gap: steps skipped after each origin. history: a sliding length of history, in steps.
    holdout: test on this final share of the data, with one fit. Without a horizon it is forecast in one go.
    progress: show a progress bar; by default on long runs in a terminal or notebook.

    The other arguments are those of `forecast`.

    >>> backtest(range(40), horizon=2, models=["drift"], origins=5).scores()["mae"].to_dict()
    {'drift': 0.0, 'naive': 1.5}
    """
    refuse_unknown(**options)
    if horizon is not None or holdout is None:
        horizon = whole_number("horizon", horizon, most=MAX_HORIZON)
    gap = whole_number("gap", gap, 0, MAX_HORIZON)
    outputs, labelled = Outputs.of(levels, quantiles, floor, ceiling, point, hierarchy), as_models(models)
    with gathering() as notes, working("Backtesting", show=progress):
        source = None
        if is_dask(data):  # backtest a sample here; the partitions then take over what its fits decided
            outputs, source = outputs.for_dask(), Partitions(data, options)
        read = source.load if source else partial(load, data, options)
        if horizon is None and holdout is not None:
            with quietly():
                horizon = whole_number("horizon", held_steps(read(gap + 1).panel, holdout), most=MAX_HORIZON)
        assert horizon is not None
        choose = partial(choose_origins, horizon=horizon, gap=gap, origins=origins, step=step, holdout=holdout)
        dataset, ticks = load_before_origins(
            partial(read, gap + horizon), choose, source.whole.times if source else None
        )
        refit = "once" if holdout and refit is None else refit
        folds = backtest_folds(dataset.panel, horizon, ticks, refit, gap, history)
        folds = source.widened(folds, ticks, refit) if source else folds
        baseline_label = None if baseline is None else entered(as_model(baseline), labelled)
        entries = read_external(labelled, data, dataset, baseline_label)
        shared: Shared = {}
        outcome, fits = compare(dataset, folds, entries, baseline_label, outputs, shared if source else None)
    result = Backtest(outcome, fits, notes)
    return DaskBacktest.of(source, result, entries, shared) if source else result
