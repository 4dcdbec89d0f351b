"""Ticks for a time axis that stay readable however narrow the plot is."""

from collections.abc import Sequence
from typing import Any

from matplotlib import dates, ticker

_LETTER_INCHES = 0.075  # the width of a digit in the ticks' font
_GAP_LETTERS = 1.5  # between two labels

# For ticks that are years, months, days, hours, minutes or seconds: their labels, those of a tick that starts the next
# larger unit, and the words at the end of the axis. A day names its month, as the axis may cross into another.
DATE_FORMATS: frozendict[str, Any] = frozendict(
    formats=["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S.%f"],
    zero_formats=["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"],
    offset_formats=["", "%Y", "%Y", "%d %b %Y", "%d %b %Y", "%d %b %Y %H:%M"],
)


class DateLocator(dates.AutoDateLocator):
    """About `most` ticks. Data in `whole_days` gets none between two midnights."""

    def __init__(self, most: int, whole_days: bool) -> None:
        super().__init__(minticks=int(most / 2.3), maxticks=most + 1)  # a range in which some interval always fits
        self.whole_days = whole_days
        self.intervald[dates.DAILY] = [1, 4, 7, 14]  # every other day would put the 31st against the 1st
        if whole_days:
            self.intervald[dates.HOURLY] = [24]


class Spaced(ticker.Formatter):
    """Another formatter's labels, less any that would run into the next one."""

    def __init__(self, formatter: ticker.Formatter) -> None:
        self.formatter = formatter

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.formatter(x, pos)

    def set_axis(self, axis: Any) -> None:
        super().set_axis(axis)
        self.formatter.set_axis(axis)

    def get_offset(self) -> str:
        return self.formatter.get_offset()

    def format_data_short(self, value: float) -> str:
        return self.formatter.format_data_short(value)

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        labels = self.formatter.format_ticks(list(values))
        axis: Any = self.axis
        low, high = axis.get_view_interval()
        inches = axis.axes.bbox.width / axis.figure.dpi
        taken_from = float("inf")
        # From the right, so that the start of a month wins over the last tick of the month before.
        for position in reversed(range(len(labels))):
            centre = inches * (values[position] - low) / abs(high - low)
            half = _LETTER_INCHES * (len(labels[position]) + _GAP_LETTERS) / 2
            if centre + half > taken_from:
                labels[position] = ""
            elif centre <= inches:
                taken_from = centre - half
        return labels
