"""Regular cycles, as sine waves that can be continued into the future."""

import numpy as np

from tsforecast.core.panel import Panel
from tsforecast.support.arrays import Floats, Ints, ratio

_MOST_STEPS = 4_096
_REPEATS = 3
_SHARE = 0.8  # of all the swings slower than the season that one wave must hold; a random walk's seldom does


class Waves:
    """For each series, the one wave of a period over `shortest` that dominates its swings, if any."""

    def __init__(self, panel: Panel, shortest: float) -> None:
        self.speed, self.amplitude, self.phase = np.zeros((3, panel.n_series))  # radians a step; radians at tick 0
        sizes = 2 ** np.ceil(np.log2(np.minimum(panel.lengths, _MOST_STEPS))).astype(int)
        for size in np.unique(sizes[panel.observations >= max(_REPEATS * shortest, 30)]):
            for rows in panel.take((sizes == size) & (panel.observations >= 30)).chunks(100_000 // size):
                self._fit(rows, int(size), shortest)

    def at(self, series: Ints, ticks: Ints) -> Floats:
        return self.amplitude[series] * np.cos(self.speed[series] * ticks + self.phase[series])

    def _fit(self, rows: Panel, size: int, shortest: float) -> None:
        values, time = rows.tail(size) - rows.last()[:, None], np.arange(1 - size, 1)
        trend = np.broadcast_to(np.vander(time / size, 3), (len(rows), size, 3))
        rest = _regress(values, trend)[1]
        speeds = np.linspace(0, np.pi, 2 * size + 1)
        power = np.abs(np.fft.rfft(rest, 4 * size)) ** 2 * (speeds <= 2 * np.pi / shortest)
        speed = speeds[power.argmax(axis=1)]
        lengths = np.minimum(rows.lengths, size)
        peak = (power * (np.abs(speeds - speed[:, None]) < 2 * np.pi / lengths[:, None])).sum(axis=1)
        stands_out = power.max(axis=1) > 12 * (rest**2).sum(axis=1) + 1e-18 * size * rows.last() ** 2
        found = (ratio(peak, power.sum(axis=1)) > _SHARE) & (speed * lengths > 2 * np.pi * _REPEATS) & stands_out
        values, trend, speed, rows = values[found], trend[found], speed[found], rows.take(found)
        for refining in (True, True, False):
            waves = np.stack([np.cos(speed[:, None] * time), np.sin(speed[:, None] * time)], axis=-1)
            basis = [waves, *([waves * (time / size)[:, None]] if refining else []), trend]
            terms = _regress(values, np.concatenate(basis, axis=-1))[0]
            wave = terms[:, 0] - 1j * terms[:, 1]
            if refining:  # a phase that creeps forward means that the wave is a little faster
                speed = speed + ((terms[:, 2] - 1j * terms[:, 3]) / wave).imag / size
        self.speed[rows.series], self.amplitude[rows.series] = speed, np.abs(wave)
        self.phase[rows.series] = np.angle(wave) - speed * rows.origin


def _regress(values: Floats, basis: Floats) -> tuple[np.ndarray, Floats]:
    """Least squares of each row on its own (steps, terms) basis: the coefficients, and residuals (0 in gaps)."""
    basis, values = basis * ~np.isnan(values)[..., None], np.nan_to_num(values)[..., None]
    terms = np.linalg.solve(basis.mT @ basis + 1e-12 * np.eye(basis.shape[-1]), basis.mT @ values)
    return terms[..., 0], (values - basis @ terms)[..., 0]
