"""Regular cycles, as sine waves that can be continued into the future."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Bools, Floats, Ints, ratio

_MOST_STEPS = 4_096  # the phase of an older stretch says little about the present one
_FEWEST_CYCLES = 3  # a random walk often seems to swing twice
_FEWEST_VALUES = 30  # fewer cannot fix a period, an amplitude, a phase and a trend
_LEAST_SHARE = 0.8  # of all the swings slower than the season that one wave must hold; a random walk's seldom does
_LEAST_PEAK = 12  # times the mean power; the highest of thousands of frequencies of noise seldom reaches this
_OVERSAMPLING = 4  # of the periodogram, so that the first frequency is near enough for the refinement
_REFINEMENTS = 2  # Gauss-Newton steps on the frequency
_CHUNK_CELLS = 100_000  # keeps the regressions' arrays in the processor's cache


class Waves:
    """For each series, the one wave of a period over `shortest` that dominates its swings, if any."""

    def __init__(self, panel: Panel, shortest: float) -> None:
        self.frequency, self.amplitude, self.phase = np.zeros((3, panel.n_series))  # radians a step; radians at tick 0
        sizes = 2 ** np.ceil(np.log2(np.minimum(panel.lengths, _MOST_STEPS))).astype(int)
        for size in np.unique(sizes[panel.observations >= max(_FEWEST_CYCLES * shortest, _FEWEST_VALUES)]):
            alike = panel.take((sizes == size) & (panel.observations >= _FEWEST_VALUES))
            for rows in alike.chunks(_CHUNK_CELLS // size):
                self._fit(rows, int(size), shortest)

    def at(self, series: Ints, ticks: Ints) -> Floats:
        return self.amplitude[series] * np.cos(self.frequency[series] * ticks + self.phase[series])

    def _fit(self, rows: Panel, size: int, shortest: float) -> None:
        values = rows.tail(size) - rows.last()[:, None]
        time = np.arange(1 - size, 1)
        trend = np.broadcast_to(np.vander(time / size, 3), (len(rows), size, 3))
        frequency, found = _dominant_frequency(rows, _regress(values, trend)[1], shortest)
        values, trend, frequency, rows = values[found], trend[found], frequency[found], rows.take(found)

        def waves() -> Floats:
            return np.stack([np.cos(frequency[:, None] * time), np.sin(frequency[:, None] * time)], axis=-1)

        for _ in range(_REFINEMENTS):  # a phase that creeps forward means that the wave is a little faster
            terms = _regress(values, np.concatenate([waves(), waves() * (time / size)[:, None], trend], axis=-1))[0]
            wave, creep = terms[:, 0] - 1j * terms[:, 1], terms[:, 2] - 1j * terms[:, 3]
            frequency += (creep / wave).imag / size
        terms = _regress(values, np.concatenate([waves(), trend], axis=-1))[0]
        wave = terms[:, 0] - 1j * terms[:, 1]
        self.frequency[rows.series] = frequency
        self.amplitude[rows.series] = np.abs(wave)
        self.phase[rows.series] = np.angle(wave) - frequency * rows.origin


def _dominant_frequency(rows: Panel, detrended: Floats, shortest: float) -> tuple[Floats, Bools]:
    """Where each row's periodogram peaks, and whether that peak is a regular cycle."""
    size = detrended.shape[1]
    lengths = np.minimum(rows.lengths, size)
    power = np.abs(np.fft.rfft(detrended, _OVERSAMPLING * size)) ** 2
    frequencies = np.linspace(0, np.pi, power.shape[1])
    power[:, frequencies > 2 * np.pi / shortest] = 0
    frequency = frequencies[power.argmax(axis=1)]
    in_peak = np.abs(frequencies - frequency[:, None]) < 2 * np.pi / lengths[:, None]
    dominates = ratio((power * in_peak).sum(axis=1), power.sum(axis=1)) > _LEAST_SHARE
    repeats = frequency * lengths > 2 * np.pi * _FEWEST_CYCLES
    rounding = 1e-18 * size * rows.last() ** 2
    stands_out = power.max(axis=1) > _LEAST_PEAK * (detrended**2).sum(axis=1) + rounding
    return frequency, dominates & repeats & stands_out


def _regress(values: Floats, basis: Floats) -> tuple[np.ndarray, Floats]:
    """Least squares of each row on its own (steps, terms) basis: the coefficients, and residuals (0 in gaps)."""
    basis, values = basis * ~np.isnan(values)[..., None], np.nan_to_num(values)[..., None]
    terms = np.linalg.solve(basis.mT @ basis + 1e-12 * np.eye(basis.shape[-1]), basis.mT @ values)
    return terms[..., 0], (values - basis @ terms)[..., 0]
