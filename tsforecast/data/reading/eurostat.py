r"""Eurostat's tables, known by a first cell such as `unit,geo\time`.

Their flags cannot be told from units without that: elsewhere, the b of `1.2 b` means billions.
"""

import copy
import re

import pyarrow as pa
lazy import pyarrow.compute as pc

from tsforecast.data.reading.grid import Grid
from tsforecast.support.notes import note

CORNER = r"[^\t;]{1,500}\\(?:time|TIME_PERIOD)"
_FLAGGED = r"^(?P<value>:|-?[\d.]+) +(?P<flags>[A-Za-z@|]{1,5})$"


def without_codes(grid: Grid) -> Grid:
    """Without the flags after values, and the columns for week 99. Any other table comes back as it is."""
    header = grid.take_rows(slice(1)).to_lists()[0] if len(grid) else []
    if not header or not re.fullmatch(CORNER, header[0]):
        return grid
    flags = pc.struct_field(pc.extract_regex(grid.cells, _FLAGGED), "flags").drop_null()
    if len(flags):
        note("flags_dropped", cells=len(flags), flags=sorted(flags.unique().to_pylist()))
    cells = pc.replace_substring_regex(grid.cells, _FLAGGED, r"\1")
    # What follows the backslash describes the other columns.
    is_corner = pc.equal(cells, pa.scalar(header[0], cells.type))
    cells = pc.if_else(is_corner, pa.scalar(header[0].partition("\\")[0], cells.type), cells)
    unknown = [name for name in header if re.fullmatch(r"\d{4}-?W99", name)]
    if unknown:
        note("unknown_weeks", columns=unknown)
    kept = [place for place in range(len(grid.columns)) if place >= len(header) or header[place] not in unknown]
    return copy.replace(grid.take_columns(kept), cells=cells, widths=(grid.widths - len(unknown)).clip(1))
