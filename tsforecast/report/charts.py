"""Plots as pictures inside the page."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib

from tsforecast.plots import style

# In inches. A half-width chart also fits a phone; a full-width one is drawn a second time for it.
_HALF, _FULL = 4.5, 9.4
_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "tsforecast"}


class Chart(NamedTuple):
    """`half` and `full` are data addresses of SVG pictures; `full` is empty for a chart that takes half the page."""

    title: str
    caption: str
    half: str
    full: str


def chart(title: str, caption: str, draw: Callable[[], Any], *, full: bool = False) -> Chart:
    """`draw` makes a new figure, and returns it or its axes."""
    return Chart(title, caption, _picture(draw, _HALF), _picture(draw, _FULL) if full else "")


def _picture(draw: Callable[[], Any], width: float) -> str:
    # The page should look the same whatever style the user has set for plots of their own.
    defaults: Any = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
    with matplotlib.rc_context(defaults | _SETTINGS), style.offscreen(width), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing|Matplotlib currently does not support"
        )  # the browser draws text
        figure, svg = draw().figure, io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
