"""What leaves the command: messages in its own terms, tables that fit the screen, and files checked before the work."""

import io
import math
import os
import re
import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

lazy from tsforecast.data.tables.output import csv_text, printable, write_whole
lazy from tsforecast.data.tables.workbook import workbook_bytes
lazy from tsforecast.plots.style import offscreen

OPTION_NAMES: set[str] = set()  # filled as the commands are declared
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# Quoted text is the user's own, and is matched only to be passed over.
_KEYWORD = re.compile(rf"{_QUOTED}|(?<![^\s(])(\w+)=(True|False|\[(?:{_QUOTED}|, )+\]|{_QUOTED}|-?\d+|(?![^\s.,;)]))")
_TABLE_SUFFIXES = ".csv", ".xlsx", ".parquet", ".txt", ""
_SUFFIXES = frozendict(plot=(".png", ".svg", ".pdf"), report=(".html", ".htm", ""), save=(".tsf",), archive=(".csv",))
_STDOUT = "-", "/dev/stdout"
_MOST_ROWS = 60  # about a screen; a longer table shows only its ends
_END_ROWS = 10
_WIDEST_COLUMN = 30  # characters, so that a long id leaves room for the numbers
_COLUMN_GAP = 3  # characters that the table's style puts between columns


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


def check_destinations(*inputs: str | None, **outputs: str | None) -> None:
    """Refuse a file that cannot be written, or that is an input or another output under any of its names."""
    taken = {_identity(name): "an input" for name in inputs if name}
    for option, name in outputs.items():
        if name is None or (option == "output" and name in _STDOUT):
            continue
        path, label = Path(os.path.realpath(os.path.expanduser(name))), f"{option}={name!r}"
        suffixes = _SUFFIXES.get(option, _TABLE_SUFFIXES)
        if _identity(name) in taken:
            raise ValueError(f"{label} would overwrite {taken[_identity(name)]}. Choose another name.")
        if name in _STDOUT or name.endswith("/") or path.is_dir() or Path(name).suffix.lower() not in suffixes:
            raise ValueError(f"{label} must name a file that ends in {' or '.join(filter(None, suffixes))}.")
        folder = next(folder for folder in path.parents if folder.exists())
        is_device = os.path.exists(name) and not path.is_file()  # It is written to, where a file is replaced.
        needed = [name] if is_device else [folder, *filter(Path.is_file, [path])]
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
    """The table in the format that the name's ending asks for, by default CSV."""
    if name.lower().endswith(".xlsx"):
        return workbook_bytes(table)
    if name.lower().endswith(".parquet"):
        mixed = [name for name, column in table.items() if column.dtype == object and len(set(map(type, column))) > 1]
        return table.astype(dict.fromkeys(mixed, "str")).to_parquet(index=False)  # Ids such as 2 and 1A need one type.
    # Shell tools would take the carriage return that ends a row for part of its last cell.
    return re.sub(r'("[^"]*")|\r', r"\1", csv_text(table)).encode()


def plot_file(name: str | None, draw: Callable[[], Any]) -> dict[str, bytes]:
    """The chart's file by its name, or nothing if none was asked for."""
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
        _write_to_stdout(table_file("", table))


def _write_to_stdout(content: bytes) -> None:
    """One write may take only a part, as on a full disk. That is an error, and a file gives the part back."""
    sys.stdout.flush()
    stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)  # A buffer would try again at exit.
    written = 0
    try:
        while written < len(content):
            written += stream.write(memoryview(content)[written:]) or 0
    except BrokenPipeError:
        raise  # The reader has seen enough, as `head` has.
    except OSError as error:
        with suppress(OSError):
            status = os.fstat(stream.fileno())
            if stat.S_ISREG(status.st_mode) and stream.tell() == status.st_size:  # Nobody else has written since.
                stream.truncate(stream.seek(-written, os.SEEK_CUR))
        raise ValueError(f"Could not write the table to standard output: {error.strerror}.") from error


def _show(heading: str, table: Any) -> None:
    """Whole rows and columns are left out to fit the screen, so that no number is ever cut short."""
    console = Console(markup=False, emoji=False, highlight=False)
    is_long = len(table) > _MOST_ROWS
    shown = table.iloc[[*range(_END_ROWS), *range(-_END_ROWS, 0)]] if is_long else table
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    columns: list[list[str]] = []
    width = -_COLUMN_GAP
    for name, column in shown.items():
        header, *cells = map(printable, [name, *_texts(column)])
        width += _COLUMN_GAP + min(max(map(cell_len, [header, *cells])), _WIDEST_COLUMN)
        if width > console.width and columns:
            break
        justify: Any = "right" if column.dtype.kind in "iuf" else "left"
        grid.add_column(header, justify=justify, max_width=_WIDEST_COLUMN, no_wrap=True)
        columns.append([*cells[:_END_ROWS], "...", *cells[_END_ROWS:]] if is_long else cells)
    for row in zip(*columns, strict=True):
        grid.add_row(*row)
    console.print(printable(heading), "", grid, "", sep="\n")
    if (len(shown), len(columns)) != table.shape:
        extent = f"{len(shown)} of {len(table):,} rows and {len(columns)} of {table.shape[1]} columns"
        console.print(f"Showing {extent}; --output FILE saves them all.", style="dim")


def _texts(column: Any) -> list[str]:
    if column.dtype.kind != "f":
        return column.astype(str).where(column.notna(), "").tolist()
    style = _number_style(column.abs().max())
    return ["" if math.isnan(value) else format(value, style) for value in column]


def _number_style(largest: float) -> str:
    """Four significant digits of the largest value, and cents below 100,000. Extreme sizes get an exponent."""
    if not 1e-4 <= largest < 1e15:
        return ".4g"
    fewest_decimals = 2 if largest < 1e5 else 0
    return f",.{max(3 - int(math.log10(largest)), fewest_decimals)}f"
