"""What the caller says about how times are written."""

from dataclasses import dataclass

from tsforecast.support.errors import DataError


@dataclass(frozen=True)
class TimeSpelling:
    """The options of `read` for times. `advice` replaces an error's own, for callers who have no such options."""

    dayfirst: bool | None = None
    date_format: str | None = None
    century: int | None = None
    advice: str | None = None

    def refusal(self, cause: str, advice: str) -> DataError:
        return DataError(f"{cause} {self.advice or advice}")
