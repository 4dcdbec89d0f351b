"""Plots that explain a model: error curves, importance, residuals and a fitted tree."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tsforecast.plots.style import BLUE, FAINT, GREY, INK, ORANGE, legend, panel, panels, text, time_axis, title

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ERRORS = {"mase": "MASE", "mae": "MAE", "log_loss": "log loss"}
_MOST_BARS = 15


def plot_curve(table: pd.DataFrame, error: str, heading: str, ax: Axes | None = None) -> Axes:
    """Training and test error against the table's first column, whose values are evenly spaced whatever they are."""
    ax, x, test = panel(ax), np.arange(len(table)), table[f"test_{error}"].to_numpy()
    ax.plot(x, table[f"train_{error}"], "o-", color=GREY, markersize=4, label="training")
    ax.plot(x, test, "o-", color=BLUE, markersize=4, label="test")
    best = np.nanargmin(test)
    ax.plot(best, test[best], "o", color=ORANGE, markersize=11, fillstyle="none", mew=2, label="best")
    labels = [
        "default" if pd.isna(value) is True else text(f"{value:g}" if isinstance(value, float) else value, 14)
        for value in table.iloc[:, 0]
    ]
    every = -(-len(x) // 20)
    ax.set_xticks(x[::every], labels[::every])
    ax.set(xlabel=text(table.columns[0]), ylabel=_ERRORS[error])
    title(ax, text(heading, 80))
    legend(ax)
    return ax


def plot_importance(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Bars for the leading rows of an importance table."""
    top, rise = table.head(_MOST_BARS), table.columns[1]
    ax = panel(ax, height=1.1 + 0.22 * len(top))
    ax.barh(range(len(top)), top[rise], xerr=top["std"], color=BLUE, ecolor=INK, error_kw={"linewidth": 0.8})
    ax.set_yticks(range(len(top)), [text(name) for name in top["feature"]])
    ax.set(ylim=(len(top) - 0.4, -0.6), xlabel=f"rise in {_ERRORS[rise.removesuffix('_rise')]} when shuffled")
    ax.grid(axis="y", visible=False)
    ax.grid(axis="x", color=FAINT)
    title(ax, "Importance on held-out rows" + (f": top {len(top)} of {len(table)}" if len(top) < len(table) else ""))
    return ax


def plot_residuals(tables: dict[str, pd.DataFrame], ids: list[Hashable], name: str, series: Any = None) -> Figure:
    """Fitted values, residuals and their autocorrelation for the series with this id, by default the first."""
    fitted, by_lag = tables["fitted"], tables["autocorrelation"]
    if ids:
        key = tuple(by_lag[ids].iloc[0]) if series is None else series if isinstance(series, tuple) else (series,)
        fitted, by_lag = (frame[(frame[ids] == list(key)).all(axis=1)] for frame in (fitted, by_lag))
        if by_lag.empty:
            raise ValueError(f"series= must be the id of a tested series, not {series!r}.")
        name += f" for {', '.join(map(str, key))}"
    figure, (above, middle, below) = panels(3, height=6.6)
    times = fitted.iloc[:, len(ids)]
    above.plot(time_axis(above, times), fitted["actual"], color=INK, linewidth=0.8, label="actual")
    above.plot(time_axis(above, times), fitted["fitted"], color=BLUE, linewidth=0.8, label="fitted")
    title(above, f"One-step forecasts of {text(name, 60)}")
    legend(above)
    middle.plot(time_axis(middle, times), fitted["residual"], color=BLUE, linewidth=0.6)
    middle.axhline(0, color=GREY, linewidth=0.8)
    title(middle, "Residuals")
    bound, p_value = by_lag["bound_95"].iloc[0], by_lag["p_value"].iloc[-1]
    below.use_sticky_edges = False
    below.axhspan(-bound, bound, color=FAINT, zorder=0)
    below.bar(by_lag["lag"], by_lag["autocorrelation"], width=0.4, color=BLUE)
    below.locator_params(axis="x", integer=True)
    below.set_xlabel("lag (white noise stays in the band 95% of the time)")
    verdict = "p < 0.001" if p_value < 0.001 else "undefined" if np.isnan(p_value) else f"p = {p_value:.3f}"
    title(below, f"Autocorrelation: Ljung-Box {verdict}")
    return figure


def plot_tree(
    tree: Any, names: Sequence[str], outcome: Callable[[np.ndarray], str], depth: int, caption: str, ax: Axes | None
) -> Axes:
    """The top `depth` splits of a scikit-learn `tree_`. `outcome` words a node's values."""
    depth = min(depth, tree.max_depth)
    ax = panel(ax, height=1.5 + 0.85 * depth)
    ends: list[int] = []

    def draw(node: int, level: int) -> float:
        """Returns the node's x: ends take one place each, and a split sits between its children."""
        is_leaf, rows = tree.children_left[node] < 0, f"{tree.n_node_samples[node]:,} rows"
        if is_end := is_leaf or level == depth:
            ends.append(node)
            x, words = float(len(ends)), f"{outcome(tree.value[node].ravel())}\n{rows}" + ("" if is_leaf else "\n…")
        else:
            sides = [draw(children[node], level + 1) for children in (tree.children_left, tree.children_right)]
            x, words = sum(sides) / 2, f"{text(names[tree.feature[node]], 26)}\n≤ {tree.threshold[node]:.4g}"
            ax.plot([sides[0], x, sides[1]], [-level - 1, -level, -level - 1], color=GREY, linewidth=0.8)
        box = {"boxstyle": "round,pad=0.4", "fc": FAINT if is_end else "white", "ec": GREY if is_end else BLUE}
        ax.text(x, -level, words, ha="center", va="center", color=INK, fontsize=min(8, 80 / 2**depth), bbox=box)
        return x

    draw(0, 0)
    ax.set(xlim=(0.4, len(ends) + 0.6), ylim=(-depth - 0.5, 0.4), xticks=[], yticks=[], xlabel=caption)
    ax.spines["bottom"].set_visible(False)
    title(ax, "Fitted tree: left where the test holds")
    return ax
