"""Notes on covariates, events and the calendar."""

from typing import Any

WORDINGS: frozendict[str, Any] = frozendict(
    wild_covariate=(
        "A lone value of {columns} for {series} lies far outside its usual range, and is read as that range's end.",
        "Check it for a typing mistake.",
    ),
)
