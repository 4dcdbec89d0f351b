"""Notes on backtests, scores and diagnoses."""

from typing import Any

WORDINGS: frozendict[str, Any] = frozendict(
    # Backtests
    origins_moved="Origins that fall between steps were moved back to the step before.",
    not_scored="Not scored, having no history or no later values at any origin: {series}.",
    runs_on=("Only a few series run on past {end}, so the tests end there.", "Pass origins= to test at other times."),
    no_season_to_average=("seasonal_mean found no season, so it is the mean.", "Pass period= to set one."),
    last_choice="In its last fit, {model} {choice}.",
    column_renamed="The data has a column called {name!r}, so the backtest's own is {own!r}.",
    mape_undefined="MAPE is NaN, as some actual values are zero. WAPE and MASE still apply.",
    mase_undefined="MASE is undefined for {series} where its history is constant or too short to scale by.",
    fit_used="The model {how}.",
    # Forecasts that were made elsewhere
    forecasts_without_series="Left out the forecasts of {series}, which the data lacks.",
    forecasts_off_the_axis="Left out {values} for times that are no step of the data, the first at {first}.",
    forecasts_with_hindsight="Left out {values} for a time at or before the origin, when the value was already known.",
    forecasts_not_due="Left out {values} whose time has not come yet.",
    forecasts_undated=(
        "The forecasts of {model} do not say when they were made, so they are taken as known at every origin.",
        "An origin column settles it.",
    ),
    forecasts_in_one_go=(
        "The forecasts do not say when they were made, so each series' are taken as made at once, before the first.",
        "Add an origin column, or pass horizon= if they were made every so many steps.",
    ),
    values_not_forecast="No model is scored on {values} of {series} that an external forecast lacks.",
    external_incomplete="The external forecasts lack some steps of {series}.",
    alerts=(
        "The recent errors of {model} are biased, or outside their bands, by more than chance allows for {series}.",
        "alerts() has the details.",
    ),
    # Dask
    sampled="Seasons, pooled models, weights, intervals, the baseline, outlier checks and plots come from {scope}.",
    # Diagnoses
    with_setting="With {setting}: {sentence}",
    features_of_member="These are the features of {member}, the regression with the most weight in {model}.",
    autocorrelation_sampled="Autocorrelation was tested in {tested:,} of the series, evenly spread.",
)
