"""The predictive distribution of each row and step: its point forecast, mean, quantiles and paths.

Quantiles are worked out when they are asked for, a slice of rows at a time, so that memory follows what the caller
keeps and not how finely the distribution is known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import ndtr, ndtri

from tsforecast.support.arrays import Floats, Ints, ratio

ALL = slice(None)
_CHUNK_VALUES = 2_000_000  # 16 MB an array: large enough for NumPy, small enough to hold several
_PATH_SCORES = np.linspace(-3.25, 3.25, 27)  # paths interpolate between these; further out the tails are a guess
_MEAN_PROBABILITIES = (np.arange(50) + 0.5) / 50  # stopping at 1% keeps a heavy tail from ruling the mean


@dataclass(frozen=True, eq=False)
class Distribution:
    """`point` is (rows, horizon), or (rows, horizon, classes) probabilities. Subclasses know the spread around it."""

    point: Floats

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        """(rows, horizon, probabilities), never decreasing with the probability."""
        raise ValueError("With levels=() the fit measured no errors, so it has no intervals. Fit it with levels.")

    def mean(self) -> Floats:
        return self.point

    def paths(self, scores: Floats, rows: slice = ALL) -> Floats:
        """(rows, horizon, paths) values for standard normal `scores` of that shape, which carry the dependence."""
        table = self.quantiles(ndtr(_PATH_SCORES), rows)
        place = (scores.clip(_PATH_SCORES[0], _PATH_SCORES[-1]) - _PATH_SCORES[0]) / np.diff(_PATH_SCORES[:2])
        below = np.minimum(place.astype(np.int64), len(_PATH_SCORES) - 2)
        cells = below + np.arange(0, table.size, table.shape[2]).reshape(*table.shape[:2], 1)
        low, high = table.take(cells), table.take(cells + 1)
        return low + (place - below) * (high - low)

    def slices(self, values_per_step: int) -> Iterator[slice]:
        """Slices that cover the rows, each small enough to hold so many values for every step."""
        n_rows, horizon = self.point.shape[:2]
        size = max(_CHUNK_VALUES // (horizon * max(values_per_step, 1)), 1)
        return (slice(first, min(first + size, n_rows)) for first in range(0, n_rows, size))

    def mean_of_quantiles(self) -> Floats:
        parts = self.slices(len(_MEAN_PROBABILITIES))
        return np.concatenate([self.quantiles(_MEAN_PROBABILITIES, rows).mean(axis=-1) for rows in parts])


@dataclass(frozen=True, eq=False)
class Quantiles(Distribution):
    """Given by `values`, (rows, horizon, probabilities), at increasing `probabilities`, and perhaps by its mean.

    Other quantiles lie on straight lines against the normal score, which is exact for a normal distribution.
    """

    probabilities: Floats
    values: np.ndarray
    expected: Floats | None = None

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        known, wanted = ndtri(self.probabilities), ndtri(probabilities)
        below = (np.searchsorted(known, wanted) - 1).clip(0, len(known) - 2)
        share = (wanted - known[below]) / (known[below + 1] - known[below])
        low, high = self.values[rows][..., below], self.values[rows][..., below + 1]
        return low + share * (high - low)

    def mean(self) -> Floats:
        return self.mean_of_quantiles() if self.expected is None else self.expected


@dataclass(frozen=True, eq=False)
class Average(Distribution):
    """The weighted average of the `parts`' quantiles, moved so that their average point falls on `point`.

    Quantiles between zero and a positive point move in proportion. A band that reached zero still does.
    """

    parts: Sequence[Distribution]
    weights: Floats
    expected: Floats

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        average = np.tensordot(self.weights, [part.quantiles(probabilities, rows) for part in self.parts], axes=1)
        centre = np.tensordot(self.weights, [part.point[rows, :, None] for part in self.parts], axes=1)
        point = self.point[rows, :, None]
        is_positive = (centre > 0) & (point > 0)
        share = ratio(average, centre * is_positive, 1.0).clip(0, 1)
        return average + share * (point - centre)

    def mean(self) -> Floats:
        return self.expected


@dataclass(frozen=True, eq=False)
class Stacked(Distribution):
    """Rows from several distributions. `parts[i]` holds, in order, the rows where `source` is i."""

    parts: Sequence[Distribution]
    source: Ints

    @classmethod
    def of(cls, parts: Sequence[Distribution], source: np.ndarray) -> Stacked:
        return cls(_interleaved([part.point for part in parts], source), parts, source.astype(np.int64))

    def quantiles(self, probabilities: Floats, rows: slice = ALL) -> Floats:
        first, last, _ = rows.indices(len(self.source))
        starts, stops = (np.bincount(self.source[:edge], minlength=len(self.parts)) for edge in (first, last))
        blocks = [
            part.quantiles(probabilities, slice(start, stop)) if stop > start else None
            for part, start, stop in zip(self.parts, starts, stops, strict=True)
        ]
        return _interleaved(blocks, self.source[rows])

    def mean(self) -> Floats:
        return _interleaved([part.mean() for part in self.parts], self.source)


def _interleaved(blocks: Sequence[Floats | None], source: np.ndarray) -> Floats:
    present = {number: block for number, block in enumerate(blocks) if block is not None}
    result = np.empty((len(source), *next(iter(present.values())).shape[1:]))
    for number, block in present.items():
        result[source == number] = block
    return result
