"""Notes on what a model chose, and what it could not do."""

from typing import Any

WORDINGS: frozendict[str, Any] = frozendict(
    # Any model
    choice="{model} {choice}.",
    covariates_unused="{model} cannot use covariates of this kind and ignores {columns}.",
    too_short="{model} has too little to learn from for {series}; the fallback is naive, the last value.",
    unstable="{model} has no stable forecast for {series}; the fallback is naive, the last value.",
    # Bounds
    floor="Forecasts or bounds were raised to the floor of {floor:g}.",
    floor_at_zero=(
        "Forecasts or bounds were raised to the floor of 0, as the history has no negative value.",
        "floor= overrides this.",
    ),
    ceiling="Forecasts or bounds were lowered to the ceiling of {ceiling:g}.",
    ceiling_inferred=(
        "The history of {series} presses against {ceiling:g} and never passes it, so that is taken as a ceiling.",
        "ceiling= overrides this.",
    ),
    never_falls=("The history of {series} has never fallen, so no fall is forecast.", "floor= overrides this."),
    few_errors="The history gives too few errors for the widest bounds, so these assume a t distribution.",
    # The pretrained network
    intermittent_mean=(
        "The history of {series} is often zero, so the forecast is the expected value, not the median.",
        "point= overrides this.",
    ),
    # Statistical models
    no_season_to_repeat=("seasonal_naive found no season, so it repeats the last value.", "Pass period= to set one."),
    wild_value_skipped="{model} skips a lone value of {series} that lies far outside the range of the others.",
    steady_growth="{model} continues the steady percentage growth of {series}, fading slowly.",
    pulled_to_zero=(
        "With no constant and no difference, arima pulls {series} toward zero, where it has never been.",
        "Allow a constant or a difference.",
    ),
    ets_without_season=(
        "ets has no season to fit {form} with. None was found.",
        "period= sets their length.",
    ),
    ets_additive="ets is additive for {series}, since {form} needs values above zero.",
    # Regression
    windows_sampled="Regressors learn from a seeded sample of at most {windows:,} windows.",
    # Transforms
    log_shifted="There are zeros in {series}, so a tenth of the mean is added before the log or Box-Cox.",
    log_skipped="There are negative values in {series}, so the log or Box-Cox is skipped there.",
    log_clipped=(
        "Values of {series} fell to zero or below after the fit; "
        "the log or Box-Cox takes them as half the lowest fitted value."
    ),
    no_season_to_remove=("No season was found to remove.", "Pass period= to set one."),
    # Tuning
    too_short_to_tune="{model} has too little history to compare settings; the fallback is the first in the grid.",
    fewer_tuning_origins="Tuning used {used}, not {asked:,}: no more fit in the later half of the history.",
)
