"""The loops behind `Shapes`. None allocates or calls another, so that they are quick to compile.

Run r holds `values[bounds[r]:bounds[r + 1]]`, and its cell c is at position `at[c + offset[r]]` of the season. `cycles`
is (periods of history, positions), and run r has its rows `edges[r]:edges[r + 1]`. Only the given `runs` are touched.
"""

import numpy as np

from tsforecast.support.arrays import Bools, Floats, Ints
from tsforecast.support.compiled import kernel

LEAST_FACTOR = 0.01  # dividing by a smaller seasonal factor would blow up the noise
_SPIKE = 6  # in mean distances from the median of neighbouring periods: about five standard deviations
_LEAST_WEIGHT = 1e-100  # of an old period, so that a position seen only then keeps its value


@kernel(_nrt=False)
def apply_season(
    values: Floats,
    bounds: Ints,
    at: Floats,
    offset: Ints,
    relative: Bools,
    table: Floats,
    series: Ints,
    restore: bool,
    result: Floats,
) -> None:
    """Take one season out of the values, or put it back. Between positions it is interpolated."""
    positions = table.shape[1]
    for run in range(len(series)):
        row = series[run]
        for cell in range(bounds[run], bounds[run + 1]):
            place = at[cell + offset[run]]
            below = min(np.int64(place), positions - 1)
            above = below + 1 if below + 1 < positions else 0
            season = table[row, below] + (place - below) * (table[row, above] - table[row, below])
            if relative[run]:
                factor = max(1 + season, LEAST_FACTOR)
                result[cell] = values[cell] * factor if restore else values[cell] / factor
            else:
                result[cell] = values[cell] + season if restore else values[cell] - season


@kernel(_nrt=False)
def centred_trend(
    values: Floats, bounds: Ints, runs: Ints, span: int, positive: Bools, totals: Floats, trend: Floats
) -> None:
    """The mean of the `span` steps around each value, continued straight to both ends. Gaps are bridged in place."""
    reach = span // 2
    for run in runs:
        first, stop = bounds[run], bounds[run + 1]
        seen = first - 1
        for cell in range(first, stop):
            if not np.isnan(values[cell]):
                for gap in range(seen + 1, cell):
                    rise = values[cell] - values[seen] if seen >= first else 0.0
                    values[gap] = values[cell] - rise * (cell - gap) / (cell - seen)
                seen = cell

        base, total = values[first], 0.0  # summing departures keeps the digits of a high level
        for cell in range(first, stop):
            total += values[min(cell, seen)] - base
            totals[cell] = total
        early_end, late_end = first + reach, stop - reach - 1
        for cell in range(early_end, late_end + 1):
            # Two windows that lie a step apart if the span is even, and are the same if it is odd.
            early, late = cell - reach - 1, cell + reach - span
            early_sum = totals[early + span] - (totals[early] if early >= first else 0.0)
            late_sum = totals[late + span] - (totals[late] if late >= first else 0.0)
            trend[cell] = base + (early_sum + late_sum) / (2 * span)

        steps = min(span, late_end - early_end)
        for side in range(2):
            end, outward = (late_end, 1) if side else (early_end, -1)
            slope = (trend[end] - trend[end - outward * steps]) / steps
            least = trend[end] / 2 if positive[run] else -np.inf  # shares of a level near zero would be huge
            for step in range(1, reach + 1):
                trend[end + outward * step] = max(trend[end] + step * slope, least)


@kernel(_nrt=False)
def departures(
    values: Floats,
    trend: Floats,
    bounds: Ints,
    runs: Ints,
    at: Floats,
    offset: Ints,
    relative: Bools,
    period: float,
    edges: Ints,
    cycles: Floats,
    counts: Floats,
) -> None:
    """Fill `cycles` with the mean departure from the trend at each position, or NaN where there is none."""
    positions = cycles.shape[1]
    for run in runs:
        for cycle in range(edges[run], edges[run + 1]):
            for position in range(positions):
                cycles[cycle, position], counts[cycle, position] = np.nan, 0.0
        for cell in range(bounds[run], bounds[run + 1]):
            departure = values[cell] - trend[cell]
            if relative[run]:
                departure = departure / trend[cell] if trend[cell] > 0 else np.nan
            if not np.isnan(departure):
                cycle = edges[run] + np.int64((bounds[run + 1] - 1 - cell) / period)
                nearest = np.int64(at[cell + offset[run]] + 0.5)
                slot = nearest if nearest < positions else 0
                count, mean = counts[cycle, slot], cycles[cycle, slot]
                cycles[cycle, slot] = mean + (departure - mean) / (count + 1) if count else departure
                counts[cycle, slot] = count + 1


@kernel(_nrt=False)
def pull_in_spikes(cycles: Floats, edges: Ints, runs: Ints, excess: Floats) -> None:
    """Keep each departure near the median of three neighbouring periods, so that a one-off does not recur."""
    for run in runs:
        first, stop = edges[run], edges[run + 1]
        if stop - first < 3:
            continue
        total = seen = 0.0
        for cycle in range(first, stop):
            middle = min(cycle + (cycle == first), stop - 2)
            for position in range(cycles.shape[1]):
                one, two, three = cycles[middle - 1, position], cycles[middle, position], cycles[middle + 1, position]
                excess[cycle, position] = 0.0
                if not np.isnan(one + two + three):
                    median = min(max(two, min(one, three)), max(one, three))
                    excess[cycle, position] = cycles[cycle, position] - median
                    total += abs(excess[cycle, position])
                    seen += 1
        limit = _SPIKE * total / seen
        for cycle in range(first, stop):
            for position in range(cycles.shape[1]):
                size = abs(excess[cycle, position])
                if size > limit:
                    cycles[cycle, position] -= excess[cycle, position] * (1 - limit / size)


@kernel(_nrt=False)
def average_cycles(
    cycles: Floats, edges: Ints, runs: Ints, memory: float, curve: bool, shapes: Floats, kept: Floats
) -> None:
    """Put the periods' centred, weighted mean in `shapes`, and the share of it that recurs in `kept` (James and Stein).

    `cycles` is left holding the scatter about the mean, scaled so that its sum of squares estimates the mean's error.
    """
    positions = shapes.shape[1]
    for run in runs:
        first, stop = edges[run], edges[run + 1]
        total = visits = visited = 0.0
        for position in range(positions):
            weight = 1.0
            weighted_sum = total_weight = 0.0
            for cycle in range(first, stop):
                if not np.isnan(cycles[cycle, position]):
                    weighted_sum += weight * cycles[cycle, position]
                    total_weight += weight
                    visits += 1
                weight = max(weight * memory, _LEAST_WEIGHT)
            shapes[run, position] = weighted_sum / total_weight
            if total_weight:
                total += shapes[run, position]
                visited += 1

        repeats = visits / visited
        effective_size = min(repeats, (1 + memory) / (1 - memory))
        scale = (effective_size * (repeats - 1)) ** -0.5 if repeats > 1 else 0.0
        noise = 0.0
        for cycle in range(first, stop):
            drift = 0.0
            for position in range(positions):
                scatter = (cycles[cycle, position] - shapes[run, position]) * scale
                scatter = 0.0 if np.isnan(scatter) else scatter
                cycles[cycle, position] = scatter
                noise += scatter * scatter
                drift += scatter
            noise -= drift * drift / visited

        # A position that was never seen takes the one before it in a curve, and zero in any other season.
        filler = power = 0.0
        for position in range(positions):
            shapes[run, position] -= total / visited
            if curve and not np.isnan(shapes[run, position]):
                filler = shapes[run, position]
        for position in range(positions):
            season = shapes[run, position]
            if not np.isnan(season):
                power += season * season
                filler = season if curve else 0.0
            shapes[run, position] = (filler if np.isnan(season) else season) if repeats > 1 else 0.0
        kept[run] = 1 - noise / power if power > max(noise, 0.0) else 0.0
