"""Load data for a backtest, so that no row after the first origin changes how the rows before it are understood."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tsforecast.core.panel import Panel
from tsforecast.data.tables.dataset import Dataset
from tsforecast.support.arrays import Ints
from tsforecast.support.notes import Note, gathering, quietly, relay

_CALENDAR_NOTES = ("closed_times", "step", "gaps", "absent_are_zeros", "later_open_times")


def load_before_origins(
    read: Callable[[], Dataset], choose_origins: Callable[[Panel], Ints], all_times: pd.Index | None = None
) -> tuple[Dataset, Ints]:
    """The dataset, with its closed times and the meaning of absent rows as the first origin knew them, and the origins.

    `all_times` are those of the whole data, if `read` gives a sample of it.
    """
    with gathering() as first_notes:
        dataset = read()
    notes: list[Note] = first_notes
    # Origins are counted in steps, so on another calendar the first may move back, and then knows less again.
    while _has_absent_times(dataset):
        with quietly():
            first = choose_origins(dataset.panel)[:1]
        time = dataset.panel.axis.times(first, dataset.panel.series[:1])[0]
        known_until = dataset.schedule.decisions.known_until
        if known_until is not None and known_until <= time:
            break
        with gathering() as later_notes:
            earlier = dataset.as_known_at(time, all_times)
        if _agree(earlier, dataset):
            break
        dataset = earlier
        notes = [one for one in first_notes if one.code not in _CALENDAR_NOTES]
        notes += [one for one in later_notes if one.code in _CALENDAR_NOTES]
    relay(notes)
    return dataset, choose_origins(dataset.panel)


def _has_absent_times(dataset: Dataset) -> bool:
    has_zeros = dataset.schedule.decisions.zeros and dataset.log is None
    return bool(dataset.panel.has_gaps or dataset.panel.axis.sessions or has_zeros)


def _agree(one: Dataset, other: Dataset) -> bool:
    axis, other_axis = one.panel.axis, other.panel.axis
    if one.schedule.decisions.zeros != other.schedule.decisions.zeros or axis.cycles != other_axis.cycles:
        return False
    if axis.sessions is None or other_axis.sessions is None:
        return axis.sessions is other_axis.sessions
    return np.array_equal(axis.sessions.slots, other_axis.sessions.slots)
