"""Plots that explain a model: error curves, importance, residuals and a fitted tree."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from tsforecast.plots import style
from tsforecast.plots.backtest import plot_bars
from tsforecast.plots.forecast import series_name
from tsforecast.plots.style import BLUE, FAINT, GREY, INK, ORANGE

_ERRORS = {"mase": "MASE", "mae": "MAE", "log_loss": "log loss"}
_MOST_BARS = 12


def plot_curve(table: pd.DataFrame, error: str, heading: str, ax: Axes | None = None) -> Axes:
    """Training and test error against the table's first column, whose values are evenly spaced whatever they are."""
    ax, x, test = style.panel(ax), np.arange(len(table)), table[f"test_{error}"].to_numpy()
    ax.plot(x, table[f"train_{error}"], "o-", color=GREY, markersize=4, label="training")
    ax.plot(x, test, "o-", color=BLUE, markersize=4, label="test")
    best = np.nanargmin(test)
    ax.plot(best, test[best], "o", color=ORANGE, markersize=11, fillstyle="none", mew=2, label="best")
    labels = [
        "default" if pd.isna(value) is True else style.text(f"{value:g}" if isinstance(value, float) else value, 14)
        for value in table.iloc[:, 0]
    ]
    every = -(-len(x) // 20)
    ax.set_xticks(x[::every], labels[::every])
    ax.set(xlabel=style.text(table.columns[0]), ylabel=_ERRORS[error])
    style.title(ax, style.text(heading, 80))
    style.legend(ax)
    return ax


def plot_importance(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Bars for the leading rows of an importance table."""
    top, rise = table.head(_MOST_BARS).set_index("feature"), table.columns[1]
    ax = plot_bars(top[rise], f"rise in {_ERRORS[rise.removesuffix('_rise')]} when shuffled", top["std"], ax)
    style.title(ax, f"Top {len(top)} of {len(table)} inputs" if len(top) < len(table) else "All inputs")
    return ax


def plot_residuals(tables: dict[str, pd.DataFrame], ids: list[Hashable], name: str, series: Any = None) -> Figure:
    """Fitted values, residuals and their autocorrelation for the series with this id, by default the first."""
    fitted, by_lag = tables["fitted"], tables["autocorrelation"]
    if ids:
        key = tuple(by_lag[ids].iloc[0]) if series is None else series if isinstance(series, tuple) else (series,)
        fitted, by_lag = (frame[(frame[ids] == list(key)).all(axis=1)] for frame in (fitted, by_lag))
        if by_lag.empty:
            raise ValueError(f"series= must be the id of a tested series, not {series!r}.")
        name += f" for {series_name(key)}"
    figure, (above, middle, below) = style.panels(3, height=6.6)
    middle.sharex(above)
    times = style.time_axis(above, fitted.iloc[:, len(ids)])
    above.plot(times, fitted["actual"], color=INK, linewidth=0.8, label="actual")
    above.plot(times, fitted["fitted"], color=BLUE, linewidth=0.8, label="fitted")
    style.title(above, f"One-step forecasts of {style.text(name, 60)}")
    style.legend(above)
    middle.plot(times, fitted["residual"], color=BLUE, linewidth=0.6)
    middle.axhline(0, color=GREY, linewidth=0.8)
    style.title(middle, "Residuals")
    style.value_axis(above)
    style.value_axis(middle)
    bound, p_value = by_lag["bound_95"].iloc[0], by_lag["p_value"].iloc[-1]
    below.use_sticky_edges = False
    below.axhspan(-bound, bound, color=FAINT, zorder=0)
    below.bar(by_lag["lag"], by_lag["autocorrelation"], width=0.4, color=BLUE)
    below.locator_params(axis="x", integer=True)
    below.set_xlabel("lag (white noise stays in the band 95% of the time)")
    verdict = "p < 0.001" if p_value < 0.001 else "undefined" if np.isnan(p_value) else f"p = {p_value:.3f}"
    style.title(below, f"Autocorrelation: Ljung-Box {verdict}")
    return figure


def plot_tree(
    tree: Any, names: Sequence[str], outcome: Callable[[np.ndarray], str], depth: int, caption: str, ax: Axes | None
) -> Axes:
    """The top `depth` splits of a scikit-learn `tree_`. `outcome` words a node's values."""
    depth = min(depth, tree.max_depth)
    ax = style.panel(ax, height=1.5 + 0.85 * depth)
    ends: list[int] = []

    def draw(node: int, level: int) -> float:
        """Returns the node's x: ends take one place each, and a split sits between its children."""
        is_leaf, rows = tree.children_left[node] < 0, f"{tree.n_node_samples[node]:,} rows"
        if is_end := is_leaf or level == depth:
            ends.append(node)
            x, words = float(len(ends)), f"{outcome(tree.value[node].ravel())}\n{rows}" + ("" if is_leaf else "\n…")
        else:
            sides = [draw(children[node], level + 1) for children in (tree.children_left, tree.children_right)]
            x, words = sum(sides) / 2, f"{style.text(names[tree.feature[node]], 26)}\n≤ {tree.threshold[node]:.4g}"
            ax.plot([sides[0], x, sides[1]], [-level - 1, -level, -level - 1], color=GREY, linewidth=0.8)
        box = {"boxstyle": "round,pad=0.4", "fc": FAINT if is_end else "white", "ec": GREY if is_end else BLUE}
        ax.text(x, -level, words, ha="center", va="center", color=INK, fontsize=min(8, 80 / 2**depth), bbox=box)
        return x

    draw(0, 0)
    ax.set(xlim=(0.4, len(ends) + 0.6), ylim=(-depth - 0.5, 0.4), xticks=[], yticks=[], xlabel=caption)
    ax.spines["bottom"].set_visible(False)
    style.title(ax, "Fitted tree: left where the test holds")
    return ax
