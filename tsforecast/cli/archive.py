"""The file in which each run's forecasts are kept, with their origins, until `score` can check them."""

import io
from pathlib import Path
from typing import Any

lazy import pandas as pd

from tsforecast.cli.output import table_file
from tsforecast.support.errors import DataError, listing
lazy from tsforecast.api.scoring import with_origins


def archive_file(name: str | None, forecast: Any) -> dict[str, bytes]:
    """The earlier rows as they were, and the new ones. These replace any of the same series and origin."""
    if name is None:
        return {}
    path, rows = Path(name).expanduser(), _as_text(table_file(name, with_origins(forecast)))
    if path.is_file() and path.stat().st_size:
        earlier, ids = _as_text(path.read_bytes()), list(rows.columns[: len(forecast.dataset.columns.ids)])
        keys = [*ids, "origin"]
        if lacking := [column for column in (*rows.loc[:, :"forecast"], "origin") if column not in earlier]:
            raise DataError(f"archive={name!r} has no column {listing(map(repr, lacking))}. Choose another file.")
        is_replaced = pd.MultiIndex.from_frame(earlier[keys]).isin(pd.MultiIndex.from_frame(rows[keys]))
        rows = pd.concat([earlier[~is_replaced], rows])
    return {name: rows.to_csv(index=False, lineterminator="\n").encode()}


def _as_text(content: bytes) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
