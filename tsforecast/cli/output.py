"""What leaves the command: messages in its own terms, tables that fit the screen, and files checked before the work."""

import io
import math
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

lazy from tsforecast.data.tables.output import csv_text, printable, write_whole
lazy from tsforecast.plots.style import offscreen

OPTION_NAMES: set[str] = set()  # filled as the commands are declared
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# Quoted text is the user's own, and is matched only to be passed over.
_KEYWORD = re.compile(rf"{_QUOTED}|(?<![^\s(])(\w+)=(True|False|\[(?:{_QUOTED}|, )+\]|{_QUOTED}|-?\d+|(?![^\s.,;)]))")
_SUFFIXES = {"plot": (".png", ".svg", ".pdf"), "report": (".html", ".htm", "")}
_STDOUT = ("-", "/dev/stdout")
_MOST_ROWS = 60


def tell(*messages: str) -> None:
    """A line each on standard error, with the library's `wide=False` or `decimal=','` spelled as options."""

    def respell(match: re.Match[str]) -> str:
        if match[1] not in OPTION_NAMES:
            return match[0]
        name, value = match[1].replace("_", "-"), match[2]
        if value in ("", "True", "False"):
            return f"--no-{name}" if value == "False" else f"--{name}"
        return " ".join(f"--{name} {item}" for item in re.findall(_QUOTED, value) or [value])

    sys.stderr.writelines(printable(_KEYWORD.sub(respell, message)) + "\n" for message in messages)


def working(activity: str) -> Any:
    return Console(stderr=True).status(activity) if sys.stderr.isatty() else nullcontext()


def check_destinations(*inputs: str | None, **outputs: str | None) -> None:
    """Refuse a file that cannot be written, or that is an input or another output under any of its names."""
    taken = {_identity(name): "an input" for name in inputs if name}
    for option, name in outputs.items():
        if name is None or (option == "output" and name in _STDOUT):
            continue
        path, label = Path(os.path.realpath(os.path.expanduser(name))), f"{option}={name!r}"
        suffixes = _SUFFIXES.get(option, (".csv", ".parquet", ".txt", ""))
        if _identity(name) in taken:
            raise ValueError(f"{label} would overwrite {taken[_identity(name)]}. Choose another name.")
        if name in _STDOUT or name.endswith("/") or path.is_dir() or Path(name).suffix.lower() not in suffixes:
            raise ValueError(f"{label} must name a file that ends in {' or '.join(filter(None, suffixes))}.")
        folder = next(folder for folder in path.parents if folder.exists())
        needed = [folder, path] if path.is_file() else [name] if os.path.exists(name) else [folder]
        if not folder.is_dir() or not all(os.access(str(place), os.W_OK) for place in needed):
            raise ValueError(f"{label} cannot be written. Choose a folder and file that you may write to.")
        taken[_identity(name)] = f"{option}="


def _identity(name: str) -> Any:
    path = os.path.realpath(os.path.expanduser(name))
    try:
        status = os.fstat(sys.stdin.fileno()) if name == "-" else os.stat(path)
    except OSError:
        return path
    return status.st_dev, status.st_ino


def table_file(name: str, table: Any) -> bytes:

    if name.lower().endswith(".parquet"):
        return table.to_parquet(index=False)
    # Shell tools would take the carriage return that ends a row for part of its last cell.
    return re.sub(r'("[^"]*")|\r', r"\1", csv_text(table)).encode()


def plot_file(name: str | None, draw: Callable[[], Any]) -> dict[str, bytes]:

    if name is None:
        return {}
    with offscreen():
        draw().figure.savefig(picture := io.BytesIO(), format=Path(name).suffix[1:].lower(), dpi=150)
    return {name: picture.getvalue()}


def deliver(heading: str, table: Any, notes: Sequence[str], output: str | None, files: dict[str, bytes]) -> None:
    """Write the files, and the table: to `output`, else to a terminal for reading or to a pipe as CSV."""

    if output and output not in _STDOUT:
        files = {output: table_file(output, table)} | files
    for name, content in files.items():
        try:
            write_whole(name, content)
        except OSError as error:  # It would name the temporary file.
            raise ValueError(f"Could not write {name!r}: {error.strerror}.") from error
    if on_screen := output is None and sys.stdout.isatty():
        _show(heading, table)
    remarks = [*(f"Note: {note}" for note in notes), *(f"Wrote {name!r}." for name in files)]
    tell(*(remarks if on_screen else [heading, *remarks]))
    if output in (None, *_STDOUT) and not on_screen:
        sys.stdout.buffer.write(table_file("", table))
        sys.stdout.buffer.flush()


def _show(heading: str, table: Any) -> None:
    """Whole rows and columns are left out to fit the screen, so that no number is ever cut short."""

    console = Console(markup=False, emoji=False, highlight=False)
    shown = table.iloc[[*range(10), *range(-10, 0)]] if len(table) > _MOST_ROWS else table
    grid, width = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False), -3
    columns: list[list[str]] = []
    for name, column in shown.items():
        header, *cells = map(printable, [name, *_texts(column)])
        if (width := width + min(max(map(cell_len, [header, *cells])), 30) + 3) > console.width and columns:
            break
        grid.add_column(header, justify="right" if column.dtype.kind in "iuf" else "left", max_width=30, no_wrap=True)
        columns.append(cells if shown is table else [*cells[:10], "...", *cells[10:]])
    for row in zip(*columns, strict=True):
        grid.add_row(*row)
    console.print(printable(heading), "", grid, "", sep="\n")
    if (len(shown), len(columns)) != table.shape:
        extent = f"{len(shown)} of {len(table):,} rows and {len(columns)} of {table.shape[1]} columns"
        console.print(f"Showing {extent}; --output FILE saves them all.", style="dim")


def _texts(column: Any) -> list[str]:
    if column.dtype.kind != "f":
        return column.astype(str).where(column.notna(), "").tolist()
    size = column.abs().max()
    style = f",.{max(3 - int(math.log10(size)), 2 if size < 1e5 else 0)}f" if 1e-4 <= size < 1e15 else ".4g"
    return ["" if math.isnan(value) else format(value, style) for value in column]
