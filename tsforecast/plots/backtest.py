"""How models compare, and how they were tested."""

from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from tsforecast.plots import style


def plot_lines(table: pd.DataFrame, baseline: str, ylabel: str, xlabel: str, ax: Axes | None = None) -> Axes:
    """A line for each column, the first in bold and the baseline dashed. The index holds steps or times."""
    ax = style.panel(ax, height=3.2)
    times, colours = style.time_axis(ax, table.index), iter(style.COLOURS)
    for rank, (label, values) in enumerate(table.items()):
        look: Any = {"color": style.GREY, "linestyle": "--"} if label == baseline else {"color": next(colours)}
        look |= {"linewidth": 1.1, "zorder": 2} if rank else {"linewidth": 2.2, "zorder": 3}
        ax.plot(times, values, marker="o" if len(table) < 8 else "", markersize=4, label=style.text(label, 20), **look)
    ax.set(xlabel=xlabel, ylabel=ylabel, ylim=(0, 1.08 * table.max(axis=None) or 1))
    style.value_axis(ax)
    style.legend(ax)
    return ax


def plot_skill(table: pd.DataFrame, baseline: str, ax: Axes | None = None) -> Axes:
    """A dot and an interval for each row of `significance.compare`. A filled dot marks a real win."""
    ax = _rows(ax, table.index, f"% less error than {style.text(baseline, 16)}")
    rows, real = np.arange(len(table)), table["beats_baseline"].to_numpy()
    colours = [style.BLUE if win else style.GREY for win in real]
    ax.axvline(0, color=style.INK, linewidth=1)
    ax.hlines(rows, 100 * table["skill_lower"], 100 * table["skill_upper"], colors=colours, linewidth=2)
    ax.scatter(100 * table["skill"], rows, c=np.where(real, style.BLUE, "white"), edgecolors=colours, zorder=3)
    return ax


def plot_bars(values: pd.Series, xlabel: str, errors: Any = None, ax: Axes | None = None) -> Axes:
    """A bar for each entry, from the top down, with whiskers of ± `errors`."""
    ax = _rows(ax, values.index, xlabel)
    ax.barh(range(len(values)), values, 0.65, xerr=errors, color=style.BLUE, error_kw={"linewidth": 0.8})
    return ax


def plot_spread(table: pd.DataFrame, xlabel: str) -> Axes:
    """For each column: its median, its middle half as a bar, and its 5th to 95th percentile as a line."""
    ax, rows = _rows(None, table.columns, xlabel), range(table.shape[1])
    low, lower, median, upper, high = table.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).to_numpy()
    ax.hlines(rows, low, high, color=style.GREY, linewidth=1)
    ax.hlines(rows, lower, upper, color=style.SKY, linewidth=9)
    ax.plot(median, rows, "|", color=style.INK, markersize=11, markeredgewidth=2)
    return ax


def plot_coverage(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The share of values inside each interval (columns, as levels) at each step (rows), against its promise."""
    ax = style.panel(ax, height=3.2)
    steps = style.time_axis(ax, table.index)
    for (level, shares), colour in zip(table.items(), style.COLOURS, strict=False):
        ax.axhline(level, color=colour, linewidth=1.5, linestyle=":")
        ax.plot(steps, 100 * shares, color=colour, marker="o" if len(table) < 8 else "", label=f"{level:g}% interval")
    lowest = min(100 * table.min(axis=None), table.columns.min())
    ax.set(xlabel="steps ahead", ylabel="% of values inside", ylim=(max(lowest - 15, -2), 102))
    style.legend(ax)
    return ax


def plot_folds(folds: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A row for each origin, indexed by its number, with the times `start`, `fitted`, `origin`, `skipped` and `end`."""
    ax = style.panel(ax, height=min(1.7 + 0.12 * len(folds), 3.2))
    thickness = min(90 / len(folds), 7)
    parts = [
        ("start", "fitted", "#b8c2cc", "fitted on"),
        ("fitted", "origin", style.SKY, "seen since the fit"),
        ("skipped", "end", style.RED, "forecast"),
    ]
    for first, last, colour, label in parts:
        if (folds[first] != folds[last]).any():
            edges = style.time_axis(ax, folds[first]), style.time_axis(ax, folds[last])
            ax.hlines(range(len(folds)), *edges, color=colour, linewidth=thickness, label=label)
    # A short horizon would be too thin to see.
    ax.plot(style.time_axis(ax, folds["end"]), range(len(folds)), "|", color=style.RED, markersize=thickness, mew=1.5)
    ax.set_yticks([0, len(folds) - 1], map(str, folds.index[[0, -1]]))
    ax.set(ylabel="origin", ylim=(len(folds), -1))
    ax.grid(False)
    style.legend(ax)
    return ax


def _rows(ax: Axes | None, labels: pd.Index, xlabel: str) -> Axes:
    ax = style.panel(ax, height=0.9 + 0.3 * len(labels))
    ax.set_yticks(range(len(labels)), [style.text(label, 26) for label in labels])
    ax.set(xlabel=xlabel, ylim=(len(labels) - 0.4, -0.6))
    ax.grid(False, axis="y")
    ax.grid(axis="x", color=style.FAINT, linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    return ax
