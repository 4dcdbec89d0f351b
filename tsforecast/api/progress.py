"""A progress bar on standard error, which appears only once a run has proved slow."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_PATIENCE = 1.0  # seconds


@contextmanager
def progress_bar(total: int, show: bool | None) -> Iterator[Callable[[str, float], None]]:
    """Yields `advance(label, amount)`. By default the bar is for terminals and notebooks, not logs."""
    interactive = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    due = time.monotonic() + (0 if show else _PATIENCE if show is None and interactive else float("inf"))
    bar, done = None, 0.0

    def advance(label: str, amount: float) -> None:
        nonlocal bar, done
        done += amount
        if bar is None and time.monotonic() >= due:
            columns = (
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
                TimeElapsedColumn(),
            )
            bar = stack.enter_context(
                Progress(*columns, console=Console(stderr=True), transient=not show, redirect_stdout=False)
            )
            bar.add_task("", total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done, description=f"Backtesting {label}")

    with ExitStack() as stack:
        yield advance
