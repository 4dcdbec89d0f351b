"""Notes on files, columns, times and values."""

from typing import Any

from tsforecast.support.errors import count, listing


def _outliers(opening: str) -> Any:
    def statement(labels: Any, values: Any, times: Any, **figures: Any) -> str:
        ids = [] if labels is None else [f" in series {label!r}" for label in labels[:5].tolist()]
        places = (f"{values[i]:.10g} at {times[i]}{ids[i] if ids else ''}" for i in range(len(values)))
        return f"{opening.format_map(figures)} {count(len(values), 'likely outlier')}: {listing(places, len(values))}."

    return statement


_OUTLIER_ADVICE = "The data is left as it is; to replace them, use Transformed(model, 'outliers')."

WORDINGS: frozendict[str, Any] = frozendict(
    # Files
    reading="{sentence}",
    not_forecastable="{error}",
    columns_not_examined=("Only the first {columns} columns of numbers were examined.", "target= picks others."),
    # Columns
    index_is_time=("No time column was found, so the index is taken as the time.", "Pass time= if there is one."),
    rows_in_order=(
        "No time column was found, so rows are taken in order, oldest first.",
        "Pass time= if there is one.",
    ),
    columns_are_series=("Each column is taken as a series.", "Pass target= to forecast only one."),
    id_inferred="Times repeat, so {column!r} is taken as the series id.",
    # Times
    numbers_are_dates="The numbers in {column!r} are read as dates.",
    # Values
    empty_series="Left out, having no values: {series}.",
    outliers=(_outliers("Found"), _OUTLIER_ADVICE),
    outliers_in_sample=(_outliers("A sample of {sampled:,} series shows"), _OUTLIER_ADVICE),
    latest_break=(
        "The latest values of {series} jump far from its usual course, like a break or a typo.",
        "Check them before you rely on the forecast.",
    ),
    outliers_replaced=_outliers("Replaced"),
    later_outliers_replaced=_outliers("After the fit, replaced"),
    # Covariates
    covariates_filled="Missing values of {columns} take the value before them, where there is one.",
    new_categories=(
        "The future values have categories of {column!r} that the history lacks; they count as none of the known ones."
    ),
    # Newer data
    history_replaced="The new data replaces the fitted history, as it begins no later. New rows need later times.",
    unseen_series="Not in the fitted data: {series}.",
    absent_from_new_data="Not forecast, having no values in the new data: {series}.",
    # Decomposition
    seasons="Seasons: {seasons}.",
    no_season=("No season was found, so the seasonal part is zero.", "Pass period= to set one."),
    season_too_long="A season of {period:g} steps needs well over one period of history; it is zero for {series}.",
    cycle_band=(
        "The cycle holds swings of {shortest:,.0f} to {longest:,.0f} steps.",
        "Pass cycle= to change that band.",
    ),
    no_cycle="No cycle was found in {series}, so that part is zero.",
)
