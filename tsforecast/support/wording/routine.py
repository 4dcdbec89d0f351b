"""Notes on saved models, and on models that were trained by others."""

from typing import Any

WORDINGS: frozendict[str, Any] = frozendict(
    refitted="The saved model was refitted from its settings and history, because {reason}.",
)
