"""Notes on saved models, and on models that were trained by others."""

from typing import Any

WORDINGS: frozendict[str, Any] = frozendict(
    refitted="The saved model was refitted from its settings and history, because {reason}.",
    log_rows_replaced=(
        "The new rows replace {rows} of the log with the same ids and times.",
        "To add to those, pass them again with the new ones.",
    ),
    trained_on_public_data=(
        "{model} was trained by its makers, partly on public data. If these series are public, it may have seen the "
        "very values that it is scored on, and will do worse on new ones."
    ),
)
