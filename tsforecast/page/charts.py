"""Plots as pictures inside the page."""

import base64
import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

lazy import matplotlib

from tsforecast.plots import style

# In inches. A half-width chart also fits a phone; a full-width one is drawn a second time for it.
_HALF, _FULL = 4.5, 9.4
_SETTINGS = frozendict({"svg.fonttype": "none", "svg.hashsalt": "tsforecast"})

# matplotlib has one set of settings for the whole process, so only one thread at a time may borrow them.
_settings_lock = threading.RLock()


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
    with _page_settings(), style.offscreen(width), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, svg = draw().figure, io.BytesIO()
        # Laying out here, once, spares `savefig` a whole trial drawing.
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(svg, format="svg", transparent=True, metadata=metadata)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


@contextmanager
def _page_settings() -> Iterator[None]:
    """The page looks the same whatever style the user has set. Only the settings that differ are touched."""
    current: Any = matplotlib.rcParams
    wanted: Any = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
    wanted.update(_SETTINGS)
    with _settings_lock:
        borrowed = {name: current[name] for name, value in wanted.items() if current[name] != value}
        current.update({name: wanted[name] for name in borrowed})
        try:
            yield
        finally:
            current.update(borrowed)
