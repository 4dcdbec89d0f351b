"""What a decision needs of a forecast, read off its paths: samples, totals and extremes, and probabilities."""

from numbers import Real

import numpy as np

from tsforecast.evaluation.outputs import Outputs
from tsforecast.evaluation.paths import Paths, unchanged
from tsforecast.models.spans import Spans
from tsforecast.support.arrays import Floats
from tsforecast.support.errors import DataError
from tsforecast.support.notes import quietly

_SEED = 0  # so that the same question always gets the same answer


@quietly()
def sample(paths: Paths, spans: Spans | None, n_paths: int, seed: int | None) -> Floats:
    """(rows, steps or stretches, paths)."""
    return np.concatenate([values for _, values in paths.joint(n_paths, seed, spans.reduce if spans else unchanged)])


@quietly()
def columns(paths: Paths, spans: Spans, outputs: Outputs) -> dict[str, Floats]:
    """The output columns of each stretch. The forecast is the median of its paths, unless means were asked for."""
    probabilities, blocks = [0.5, *outputs.probabilities.values()], []
    for rows, values in paths.joint(paths.enough, _SEED, spans.reduce):
        block = np.quantile(values, probabilities, axis=-1, method="inverted_cdf")  # so that counts stay whole
        if outputs.point == "mean":  # a sum of means is known exactly
            is_sum = spans.operation == "total"
            block[0] = spans.reduce(paths.distribution.point[rows], rows) if is_sum else values.mean(axis=-1)
        blocks.append(block)
    names = ["forecast", *outputs.probabilities]
    return outputs.holding_forecast(dict(zip(names, np.concatenate(blocks, axis=1), strict=True)))


@quietly()
def probability(paths: Paths, spans: Spans | None, above: float | None, below: float | None) -> Floats:
    """(rows, steps or stretches)."""
    if paths.rows.classes:
        raise DataError("A categorical target has no order. The p_ columns of to_frame() give each class's chance.")
    if above is None and below is None:
        raise ValueError("Pass above= or below=, or both for the chance of a value between them.")
    for name, level in (("above", above), ("below", below)):
        if level is not None and not (isinstance(level, Real) and np.isfinite(level)):
            raise ValueError(f"{name}= must be a number, not {level!r}.")
    low, high = -np.inf if above is None else above, np.inf if below is None else below
    if low >= high:
        raise ValueError(f"No value is both above {above:g} and below {below:g}.")
    blocks = paths.marginal() if spans is None else paths.joint(paths.enough, _SEED, spans.reduce)
    return np.concatenate([((values > low) & (values < high)).mean(axis=-1) for _, values in blocks])
