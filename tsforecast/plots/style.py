"""The look that every plot shares. Nothing here changes matplotlib's global settings.

A plot of one panel takes `ax=None`, starts with `ax = panel(ax)` and returns `ax`. A plot of several starts with
`figure, axes = panels(rows)` and returns `figure`. Times go through `time_axis`, and users' words through `text`.
New figures belong to pyplot, so `plt.show()` and Jupyter show them, except inside `with offscreen():`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib import dates, pyplot, ticker
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.transforms import ScaledTranslation

lazy from tsforecast.plots import ticks

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
INK, GREY, FAINT = "#1f2933", "#7b8794", "#e4e7eb"  # observed values, reference lines, the grid
WIDTH = 9.0  # inches
_TICKS_TO_THE_INCH, _FEWEST_TICKS = 1.5, 6  # on a time axis; with fewer, a span can fall between two date intervals
_KEY_INCHES, _KEY_LETTER_INCHES = 0.42, 0.07  # the width of a legend's entry: its mark, and each letter
_KEY_DROP, _LABEL_DROP = 0.34, 0.14  # inches from the axis down to the legend, and more where the axis has a label

_offscreen_width: ContextVar[float | None] = ContextVar("offscreen_width", default=None)


@contextmanager
def offscreen(width: float = WIDTH) -> Iterator[None]:
    """Figures made in here are `width` inches wide and unknown to pyplot: they need no display and no closing."""
    token = _offscreen_width.set(width)
    try:
        yield
    finally:
        _offscreen_width.reset(token)


def panels(rows: int = 1, *, height: float = 3.6, **grid: Any) -> tuple[Figure, list[Axes]]:
    """A new figure, `height` inches tall in all, and its styled axes from the top. `grid` goes to `subplots`."""
    if width := _offscreen_width.get():
        figure = Figure(figsize=(width, height), layout="constrained")
    else:
        figure = pyplot.figure(figsize=(WIDTH, height), layout="constrained")
        vars(figure)["_ipython_display_"] = partial(_show_once, figure)
    return figure, [panel(ax) for ax in figure.subplots(rows, squeeze=False, **grid).flat]


def panel(ax: Axes | None = None, *, height: float = 3.6) -> Axes:
    """`ax` in the shared style, or the one panel of a new figure."""
    if ax is None:
        return panels(height=height)[1][0]
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=9)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color=FAINT, linewidth=0.8)
    ax.set_axisbelow(True)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set(size=9, color=INK)
        axis.get_offset_text().set(size=9, color=INK)
    return ax


def text(value: Any, longest: int = 40) -> str:
    """A user's words on one line, cut in the middle to `longest` characters, and never read as mathematics."""
    words = "".join(letter if letter.isprintable() else " " for letter in str(value))
    if len(words) > longest:
        words = words[: longest // 2] + "…" + words[len(words) - (longest - 1) // 2 :]
    # A legend leaves out any label that starts with an underscore.
    return (" " if words.startswith("_") else "") + words.replace("$", r"\$")


def title(ax: Axes, words: str) -> None:
    """A heading at the panel's top left."""
    ax.set_title(words, loc="left", fontsize=10, fontweight="bold", color=INK)


def legend(ax: Axes) -> None:
    """The key, in rows under the panel's time axis, where it covers no data."""
    longest = max(map(len, ax.get_legend_handles_labels()[1]), default=0)
    columns = max(int(inches(ax) / (_KEY_INCHES + _KEY_LETTER_INCHES * longest)), 1)
    below = _KEY_DROP + (_LABEL_DROP if ax.get_xlabel() else 0)
    drop = ScaledTranslation(0, -below, ax.figure.dpi_scale_trans)
    place: Any = {
        "loc": "upper left",
        "bbox_to_anchor": (0, 0),
        "bbox_transform": ax.transAxes + drop,
        "borderaxespad": 0,
    }
    ax.legend(ncols=columns, frameon=False, fontsize=9, labelcolor=INK, handlelength=1.6, columnspacing=1.2, **place)


def time_axis(ax: Axes, times: Any) -> np.ndarray:
    """Dates, periods, durations or numbers as values to draw at, with tidy ticks for them on `ax`."""
    index = pd.Index(times)
    if isinstance(index, pd.PeriodIndex):
        index = pd.DatetimeIndex(index.asfreq("s", "start").asi8.astype("M8[s]"))
    most = max(int(_TICKS_TO_THE_INCH * inches(ax)), _FEWEST_TICKS)
    locator: ticker.Locator = ticker.MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    formatter: ticker.Formatter
    if isinstance(index, pd.DatetimeIndex):
        local = index.tz_localize(None)
        whole_days = local.is_normalized and getattr(ax.xaxis.get_major_locator(), "whole_days", True)
        locator = ticks.DateLocator(most, whole_days)
        formatter, values = dates.ConciseDateFormatter(locator, **ticks.DATE_FORMATS), local
    elif isinstance(index, pd.TimedeltaIndex):
        formatter = ticker.FuncFormatter(lambda seconds, _: str(pd.Timedelta(seconds=seconds)).removeprefix("0 days "))
        values = index.total_seconds()
    else:
        formatter, values = ticker.StrMethodFormatter("{x:.12g}"), index
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ticks.Spaced(formatter))
    return values.to_numpy()


def value_axis(ax: Axes) -> None:
    """Whole values on the y axis, such as 1,250,000, with no offset or power of ten to be overlooked."""
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10], min_n_ticks=3)
    ax.yaxis.set_major_formatter(lambda value, _: f"{value + 0:,.12g}".replace("-", "−"))


def inches(ax: Axes) -> float:
    """Roughly how wide the panel is."""
    return ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi


def _show_once(figure: Figure) -> None:
    """Jupyter draws open figures when a cell ends, so one that is the cell's value must close as it is shown."""
    if "inline" in pyplot.get_backend():
        pyplot.close(figure)
    raise NotImplementedError  # IPython's signal to display it the usual way
