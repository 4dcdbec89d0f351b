"""A progress bar on standard error, which appears only once a call has proved slow."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_PATIENCE = 1.0  # seconds


class _Bar:
    """Drawn from a timer's thread, so that it appears even in the middle of one long step."""

    def __init__(self, activity: str, transient: bool) -> None:
        self.activity, self.transient = activity, transient
        self.done: float = 0.0
        self.total: float | None = None
        self.progress: Progress | None = None

    def show(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        console = Console(stderr=True)
        progress = Progress(*columns, console=console, transient=self.transient, redirect_stdout=False)
        progress.add_task(self.activity, total=self.total, completed=int(self.done))
        progress.start()
        self.progress = progress

    def advance(self, activity: str, amount: float) -> None:
        self.activity, self.done = activity, self.done + amount
        if self.progress is not None:
            self.progress.update(self.progress.task_ids[0], description=activity, total=self.total, completed=self.done)


_current: ContextVar[_Bar | None] = ContextVar("progress", default=None)


@contextmanager
def working(
    activity: str, total: int | None = None, show: bool | None = None
) -> Iterator[Callable[[str, float], None]]:
    """Yields `advance(activity, amount)`, towards `total`. It is a decorator too.

    By default the bar is for terminals and notebooks, not logs. A call within another uses the outer one's bar.
    """
    if (outer := _current.get()) is not None:
        outer.total = outer.total or total
        yield outer.advance
        return
    bar = _Bar(activity, transient=not show)
    bar.total, token, timer = total, _current.set(bar), None
    try:
        if show:
            bar.show()
        elif show is None and sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            timer = threading.Timer(_PATIENCE, bar.show)
            timer.start()
        yield bar.advance
    finally:
        _current.reset(token)
        if timer is not None:
            timer.cancel()
            timer.join()
        if bar.progress is not None:
            bar.progress.stop()
