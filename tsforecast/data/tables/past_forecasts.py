"""Forecasts that were made elsewhere: from their table to series, ticks and origins on a panel's axis."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables import values
from tsforecast.data.tables.columns import find
from tsforecast.data.tables.rows import labels_of
from tsforecast.data.tables.shapes import as_frame
from tsforecast.data.tables.times import is_time_type, looks_like_dates, times_like
from tsforecast.support.arrays import Bools, Floats, Ints
from tsforecast.support.errors import DataError, count, listing
from tsforecast.support.notes import note
from tsforecast.time.axis import spell

_BOUND = re.compile(r"(lower|upper)_\d+(\.\d+)?|q_0\.\d+")
_UNDATED = -(2**40)  # the origin of a forecast that does not say when it was made: before all others


@dataclass(frozen=True, eq=False)
class PastForecasts:
    """An entry for each forecast value, sorted by series, tick and origin. `columns` has `forecast` and any bounds.

    With `exact`, a forecast counts only at its own origin. Otherwise it stands until a newer one replaces it.
    """

    series: Ints
    tick: Ints
    origin: Ints
    columns: dict[str, Floats]
    exact: bool = False

    @property
    def has_origins(self) -> bool:
        return bool((self.origin != _UNDATED).any())

    @property
    def levels(self) -> list[float]:
        """Those for which there are both bounds."""
        lowers = [name.removeprefix("lower_") for name in self.columns if name.startswith("lower_")]
        return [float(level) for level in lowers if f"upper_{level}" in self.columns]

    def take(self, chosen: Bools | Ints) -> PastForecasts:
        columns = {name: column[chosen] for name, column in self.columns.items()}
        return replace(
            self, series=self.series[chosen], tick=self.tick[chosen], origin=self.origin[chosen], columns=columns
        )

    def in_blocks(self, horizon: int | None) -> PastForecasts:
        """Undated forecasts, taken as made every `horizon` steps; by default once, before each series' first."""
        if horizon is not None:
            first = self.tick.min()
            return replace(self, origin=first - 1 + (self.tick - first) // horizon * horizon)
        return replace(self, origin=self.tick[np.searchsorted(self.series, self.series)] - 1)

    def at(self, rows: Panel, steps: Ints) -> dict[str, Floats]:
        """(rows, steps) columns: the latest forecast made by each row's origin, or NaN."""
        wanted = pd.DataFrame(
            {
                "series": np.repeat(rows.series, len(steps)),
                "tick": (rows.origin[:, None] + steps).ravel(),
                "origin": np.repeat(rows.origin, len(steps)),
            }
        ).sort_values("origin", kind="stable")
        made = pd.DataFrame({"series": self.series, "tick": self.tick, "origin": self.origin} | self.columns)
        found = pd.merge_asof(
            wanted, made.sort_values("origin"), on="origin", by=["series", "tick"], tolerance=0 if self.exact else None
        )
        found = found.set_axis(wanted.index).sort_index()
        return {name: found[name].to_numpy(float, copy=True).reshape(len(rows), len(steps)) for name in self.columns}


def read_forecasts(table: Any, panel: Panel) -> dict[str | None, PastForecasts]:
    """Each model's forecasts, by the table's `model` column; under None if it has none.

    Rows that cannot be placed or scored are counted in notes.
    """
    ids = [] if panel.labels is None else list(panel.labels.names)
    frame = _with_known_names(table, ids, panel.target)
    times = times_like(frame["time"], panel.axis.encoding, "The forecasts' time column")

    def place(row: int) -> str:
        return f"the forecast for {spell(times[row])}"

    names = ["forecast", *(name for name in frame if _BOUND.fullmatch(str(name)))]
    columns = {name: values.bounded(frame[name], place) for name in names}
    series = np.zeros(len(frame), np.int64)
    if panel.labels is not None:
        labels = labels_of(frame[ids])
        assert labels is not None
        series = panel.labels.get_indexer(labels)
        if (series < 0).all():
            raise DataError(
                f"No id of the forecasts, such as {labels.tolist()[0]!r}, is among the data's, such as "
                f"{panel.labels.tolist()[0]!r}. Convert them to the same type and spelling."
            )
        if (series < 0).any():
            note("forecasts_without_series", labels[series < 0].unique())
    tick, is_on_axis = panel.axis.locate(times, series)
    usable = (series >= 0) & ~np.isnan(columns["forecast"])
    if (astray := usable & ~is_on_axis).any():
        if not (usable & is_on_axis).any():
            example = spell(panel.axis.times(panel.origin[:1], panel.series[:1])[0])
            raise DataError(
                f"No forecast is dated like the data: {spell(times[astray][0])} beside {example}. Date them alike."
            )
        note("forecasts_off_the_axis", values=count(int(astray.sum()), "forecast"), first=spell(times[astray][0]))
    usable &= is_on_axis
    origin = np.full(len(frame), _UNDATED)
    if "origin" in frame:
        if frame["origin"].hasnans:
            raise DataError(f"The origin of {place(int(frame['origin'].isna().argmax()))} is empty. Fill it in.")
        origin = panel.axis.locate(times_like(frame["origin"], panel.axis.encoding, "The forecasts' origin"), series)[0]
        if (hindsight := usable & (tick <= origin)).any():
            note("forecasts_with_hindsight", values=count(int(hindsight.sum()), "forecast"))
        usable &= tick > origin
    if not usable.any():
        raise DataError(
            "No forecast is for a time after its origin. The origin is the last time whose value was known."
        )
    models = frame["model"].astype(str) if "model" in frame else pd.Series(None, frame.index, object)
    keys = pd.DataFrame({"model": models.to_numpy(), "series": series, "tick": tick, "origin": origin})[usable]
    if (repeated := keys.duplicated()).any():
        raise DataError(
            f"There is more than one of {place(int(repeated.idxmax()))}. "
            "Add an origin or a model column that tells them apart, or keep one."
        )
    keys = keys.sort_values(["series", "tick", "origin"])
    whole, groups = PastForecasts(series, tick, origin, columns), keys.groupby("model", dropna=False)
    return {str(model) if "model" in frame else None: whole.take(part.index.to_numpy()) for model, part in groups}


def _with_known_names(table: Any, ids: list[Hashable], target: str) -> pd.DataFrame:
    """The rows that have a time, with the ids as the data spells them, `time`, and our own columns in lower case."""
    frame = as_frame(table)
    if not isinstance(frame.index, pd.RangeIndex) and (any(frame.index.names) or is_time_type(frame.index)):
        frame = frame.reset_index()
    try:
        spellings: dict[Hashable, Hashable] = dict(zip(find(frame, ids, "id"), ids, strict=True))
    except DataError:
        raise DataError(f"The forecasts need the id columns {ids}, but have {list(frame.columns)}.") from None
    others = {str(name).strip().casefold(): name for name in frame if name not in spellings}
    spellings |= {
        name: plain for plain, name in others.items() if plain in ("origin", "model") or _BOUND.fullmatch(plain)
    }
    others = {plain: name for plain, name in others.items() if name not in spellings}
    dated = [plain for plain, name in others.items() if is_time_type(frame[name]) or looks_like_dates(frame[name])]
    time_names = ["time", *(dated if len(dated) == 1 else ())]
    spellings[others.pop(_first_of(time_names, others, "a time column, named as in the data", frame))] = "time"
    value_names = ["forecast", target.casefold(), *(others if len(others) == 1 else ())]
    spellings[others[_first_of(value_names, others, "a column called 'forecast'", frame)]] = "forecast"
    return frame[list(spellings)].rename(columns=spellings).dropna(subset="time").reset_index(drop=True)


def _first_of(wanted: list[str], present: dict[str, Hashable], what: str, frame: pd.DataFrame) -> str:
    for name in wanted:
        if name in present:
            return name
    raise DataError(f"The forecasts need {what}. They have {listing(map(repr, frame.columns), most=12)}.")
