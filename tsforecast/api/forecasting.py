"""The `forecast` verb."""

from typing import Any, Unpack

from tsforecast.data.tables.columns import DataOptions, refuse_unknown, showing_options
from tsforecast.data.tables.shapes import is_dask
from tsforecast.evaluation.bounds import Bound
from tsforecast.evaluation.outputs import Outputs, Point, Shares
from tsforecast.models.names import as_model
from tsforecast.models.result import Forecast
from tsforecast.support.limits import MAX_HORIZON, whole_number
from tsforecast.support.progress import working
lazy from tsforecast.api.partitioned import DaskForecast


@showing_options
@working("Forecasting")
def forecast(
    data: Any,
    horizon: int,
    *,
    model: Any = "auto",
    future: Any = None,
    levels: Shares = (80, 95),
    quantiles: Shares = (),
    point: Point = None,
    floor: Bound = "auto",
    ceiling: Bound = "auto",
    hierarchy: Any = None,
    **options: Unpack[DataOptions],
) -> Forecast:
    """Forecast `horizon` steps past the end of the data.

    data: a Series, a 1-D array, or a table that holds one series or many, which may be a Dask DataFrame.
    model: a name, a model object or a scikit-learn regressor. It is copied, not changed.
    future: the values of the `known=` columns at the times to forecast, joined by id and time.
    levels: interval coverages in percent; () skips the work. quantiles: adds columns such as `q_0.5`.
    point: "mean" for forecasts that add up over steps and series, or "median". By default the model's own.
    floor: the lowest value to return. By default 0 for a series with no negative value; None for no floor.
    ceiling: the highest value to return. By default 1 or 100 for a history that presses against it; None for none.
    hierarchy: totals to add, each as the list of id columns that it keeps, such as [[], ["state"]]. All then add up.
    options: which column is which, such as `time`, `target` and `id`, and how to read the times. See `DataOptions`.

    >>> forecast([1, 2, 3, 4], horizon=2, model="drift", levels=()).to_frame()
       time  forecast
    0     4       5.0
    1     5       6.0
    """
    refuse_unknown(**options)
    if is_dask(data):
        horizon = whole_number("horizon", horizon, most=MAX_HORIZON)
        outputs = Outputs.of(levels, quantiles, floor, ceiling, point, hierarchy)
        return DaskForecast.of(data, options, as_model(model), horizon, outputs.for_dask(), future)
    fitted = as_model(model).fit(
        data,
        horizon,
        future=future,
        levels=levels,
        quantiles=quantiles,
        point=point,
        floor=floor,
        ceiling=ceiling,
        hierarchy=hierarchy,
        **options,
    )
    return fitted.predict()
