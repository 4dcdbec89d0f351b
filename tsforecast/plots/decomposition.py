"""The plot of a decomposition."""

from typing import Any

lazy from matplotlib.figure import Figure

from tsforecast.plots import style
from tsforecast.support.arrays import Floats


def plot_parts(
    times: Any, name: str, observed: Floats, trend: Floats, swings: dict[str, Floats], residual: Floats
) -> Figure:
    """The observations with their trend, a panel for each of `swings` that is not all zero, and the residual."""
    below = {heading: values for heading, values in swings.items() if values.any()} | {"Residual": residual}
    heights = [2.2] + [1.25] * len(below)
    figure, axes = style.panels(len(heights), height=sum(heights), sharex=True, height_ratios=heights)
    x = style.time_axis(axes[-1], times)
    width = 1.0 if len(x) < 1_000 else 0.6
    axes[0].plot(x, observed, color=style.INK, linewidth=width, marker="." if len(x) < 30 else "")
    axes[0].plot(x, trend, color=style.ORANGE, linewidth=1.8)
    style.title(axes[0], f"{style.text(name)}: observed, and the trend in orange")
    style.value_axis(axes[0])
    for ax, (heading, values) in zip(axes[1:], below.items(), strict=True):
        ax.axhline(0, color=style.GREY, linewidth=0.6)
        ax.plot(x, values, color=style.GREY if values is residual else style.BLUE, linewidth=width)
        style.title(ax, heading)
        style.value_axis(ax)
    return figure
