"""Forecasts drawn over what was observed. Each table here is one series, indexed by time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from tsforecast.plots import style
from tsforecast.time.axis import spell

_MOST_SERIES = 6  # panels that fit a screen
_MOST_CLASSES = 12  # rows that fit a panel
_MOST_VECTOR_STEPS = 2_000  # a longer band is smaller as pixels
_MOST_NAMED_BARS = 4  # with so few, automatic ticks would fall between the bars


def plot_forecasts(
    observed: pd.Series, forecasts: Sequence[pd.DataFrame], label: str = "forecast", ax: Axes | None = None
) -> Axes:
    """Each of `forecasts` has a `forecast` column, and a band for any `lower_80` and `upper_80` and the like."""
    ax = style.panel(ax)
    # A line cannot show a value that stands between two gaps.
    alone = (observed.notna() & observed.shift().isna() & observed.shift(-1).isna()).to_numpy()
    dots: Any = {"marker": ".", "markevery": alone} if alone.any() else {}
    ax.plot(style.time_axis(ax, observed.index), observed, color=style.INK, linewidth=1, label="actual", **dots)
    # One path with breaks in it draws far faster than a path for each forecast.
    table = pd.concat([part for forecast in forecasts for part in (forecast, forecast.iloc[-1:] * np.nan)])
    times, single = style.time_axis(ax, table.index), len(forecasts[0]) == 1
    line: Any = {"color": style.BLUE, "linewidth": 1.8, "marker": "o" if single else "", "zorder": 3}
    ax.plot(times, table["forecast"], label=style.text(label, 24), **line)
    for rank, level in enumerate(name.removeprefix("lower_") for name in table if name.startswith("lower_")):
        band = times, table[f"lower_{level}"], table[f"upper_{level}"]
        look: Any = {"color": style.BLUE, "alpha": 0.22 / (1 + 0.7 * rank), "label": f"{level}% interval"}
        if single:
            ax.vlines(*band, linewidth=8, **look)
        else:
            ax.fill_between(*band, linewidth=0, rasterized=len(times) > _MOST_VECTOR_STEPS, **look)
    ax.set_ylabel(style.text(observed.name, 32))
    style.value_axis(ax)
    return ax


def plot_probabilities(shares: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Stacked bars of a column for each class. The least likely classes share one colour when colours run out."""
    ax = style.panel(ax)
    if shares.shape[1] > len(style.COLOURS):
        likeliest = shares[shares.sum().nlargest(len(style.COLOURS) - 1).index]
        shares = pd.concat([likeliest, (1 - likeliest.sum(axis=1)).rename("all others")], axis=1)
    times, top = style.time_axis(ax, shares.index), np.zeros(len(shares))
    width = 0.85 * np.diff(times).min() if len(times) > 1 else 0.85
    for (name, share), colour in zip(shares.items(), style.COLOURS, strict=False):
        ax.bar(times, share, width, bottom=top, color=colour, label=style.text(name, 20))
        top = top + share.to_numpy()
    if len(times) <= _MOST_NAMED_BARS:
        ax.set_xticks(times, map(spell, shares.index))
    ax.set(ylabel="probability", ylim=(0, 1))
    ax.yaxis.set_major_formatter("{x:.0%}")
    return ax


def plot_classes(observed: pd.Series, forecast: pd.Series, label: str, ax: Axes | None = None) -> Axes:
    """A row for each class: a dot where it happened and a ring where it was forecast."""
    ax = style.panel(ax)
    classes = pd.Index(list(pd.concat([observed, forecast]).astype(object).value_counts().index[:_MOST_CLASSES]))
    looks: list[dict[str, Any]] = [
        {"marker": ".", "color": style.INK, "markersize": 4, "label": "actual"},
        {"marker": "o", "color": style.BLUE, "fillstyle": "none", "markersize": 6, "label": style.text(label, 24)},
    ]
    for values, look in zip((observed, forecast), looks, strict=True):
        rows = classes.get_indexer(values.astype(object))
        ax.plot(style.time_axis(ax, values.index), np.where(rows < 0, np.nan, rows), linestyle="", **look)
    ax.set_yticks(range(len(classes)), [style.text(name, 16) for name in classes])
    ax.set_ylim(len(classes) - 0.5, -0.5)
    return ax


def plot_each(labels: pd.Index | None, series: Any, draw: Callable[[int, Axes], Any], ax: Axes | None) -> Axes | Figure:
    """Call `draw(position, ax)` for one of `labels`, a list of them, or by default the first few."""
    chosen = _positions(labels, series, _MOST_SERIES if ax is None else 1)
    if ax is not None and len(chosen) > 1:
        raise ValueError("ax= has room for one series. Pass one series=, or leave ax= out.")
    several = len(chosen) > 1
    figure, axes = style.panels(len(chosen), height=0.5 + 1.9 * len(chosen)) if several else (None, [style.panel(ax)])
    for position, panel in zip(chosen, axes, strict=True):
        draw(position, panel)
        if labels is not None:
            some = series is None and len(chosen) < len(labels) and position == 0
            among = f" (showing {len(chosen)} of {len(labels):,} series)" if some else ""
            style.title(panel, style.text(series_name(labels[position])) + among)
    style.legend(panel)
    return figure or panel


def series_name(label: Any) -> str:
    """A series' id, or its several ids in a row."""
    return " / ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _positions(labels: pd.Index | None, series: Any, most: int) -> list[int]:
    if series is None:
        return list(range(1 if labels is None else min(len(labels), most)))
    if labels is None:
        raise ValueError("There is only one series, so leave series= out.")
    known = {label: position for position, label in enumerate(labels)}
    wanted = series if isinstance(series, list) else [series]
    if not wanted or any(label not in known for label in wanted):
        raise ValueError(
            f"series= must be one of the result's ids, such as {labels[:1].tolist()[0]!r}, not {series!r}."
        )
    return [known[label] for label in wanted]
