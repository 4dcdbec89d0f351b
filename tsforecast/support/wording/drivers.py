"""Notes on covariates, events and the calendar."""

from typing import Any

WORDINGS: frozendict[str, Any] = frozendict(
    wild_covariate=(
        "A lone value of {columns} for {series} lies far outside its usual range, and is read as that range's end.",
        "Check it for a typing mistake.",
    ),
    calendar_needs_dates="The {calendar} calendar is not used: holidays need dates, at a step of a quarter or less.",
    calendar_uncovered=(
        "The holidays package lacks some or all {calendar} holidays for {years}, so those pass for ordinary days.",
        "events= can name them.",
    ),
    event_unseen=(
        "The event {name!r} never occurs in the history, so its effect is unknown and is taken as none.",
        "Give events= its past dates too.",
    ),
    closed="Where {flag}, the history of {series} is zero, and so is the forecast.",
    season_borrowed="There is too little history of {series} to show a full season, so that of the others is used.",
)
