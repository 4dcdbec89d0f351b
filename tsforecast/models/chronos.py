"""Amazon's pretrained Chronos models, through the optional package `chronos-forecasting`."""

import os
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
lazy import chronos
lazy import torch

from tsforecast.core.contract import Traits
from tsforecast.core.distribution import Quantiles
from tsforecast.core.panel import Panel
from tsforecast.models.base import Forecaster
from tsforecast.support.arrays import Floats, Ints
from tsforecast.support.limits import whole_number
from tsforecast.support.notes import note

_BATCH_VALUES = 100_000  # of targets and covariates together; attention then takes well under a gigabyte
_MOST_BATCH_ROWS = 128  # the package's own default
_LEAST_RELATIVE_RANGE = 1e-3  # a series that moves less than this share of its level loses digits in single precision
_SAMPLES = 100  # for the first Chronos, which draws paths; its default of 20 cannot place a 95% band
_SAMPLED_PROBABILITIES = np.arange(1, 20) / 20


class Chronos(Forecaster):
    """A Chronos network, which learns nothing from the data and gives its own quantiles. Needs `tsforecast[chronos]`.

    checkpoint: a name on the Hugging Face hub, or a folder: Chronos-3, Chronos-2, Chronos-Bolt or the first Chronos.
        The default is the size that its makers recommend for a CPU with few cores. Chronos-3 and Chronos-2 read past
        and known covariates.
    context: how many of the latest steps it reads. By default as many as the network can; fewer is quicker.
    device: where torch runs it, such as "cuda".

    Each series is forecast by itself, so that no origin of a backtest can see a later one.
    """

    def __init__(
        self,
        checkpoint: str | os.PathLike[str] = "amazon/chronos-3-mini",
        *,
        context: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.checkpoint = checkpoint
        self.context = context
        self.device = device

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        roles = ("past", "known") if _reads_covariates(self._pipeline()) else ()
        return Traits(roles, pooled=True, learns=False, seasonal=False, spread="own")

    def _fit(self, panel: Panel, horizon: int) -> None:
        self._depth()
        note("trained_on_public_data", model=self.name)

    def _distribution(self, panel: Panel, horizon: int) -> Quantiles:
        pipeline, gaps = self._pipeline(), panel.trailing_gap
        # A gap at the end of a row is forecast too, since a long one would leave the network nothing to read.
        rows = panel.cut(np.arange(len(panel)), panel.stop - gaps).recent(self._depth())
        probabilities = np.array(getattr(pipeline, "quantiles", _SAMPLED_PROBABILITIES))
        values = np.empty((len(rows), horizon, len(probabilities)))
        for gap in np.unique(gaps).tolist():
            for batch in _batches(rows, np.flatnonzero(gaps == gap)):
                values[batch] = _quantiles(pipeline, rows.take(batch), gap + horizon)[:, gap:]
        values.sort(axis=-1)  # the networks' quantiles can cross
        return Quantiles(values[..., np.searchsorted(probabilities, 0.5)].copy(), probabilities, values)

    def _depth(self) -> int:
        most = self._pipeline().model_context_length
        return most if self.context is None else min(whole_number("context", self.context), most)

    def _pipeline(self) -> Any:
        if not isinstance(self.checkpoint, str | os.PathLike):
            raise ValueError(f"checkpoint= takes a hub name or a folder, not {self.checkpoint!r}.")
        if not find_spec("chronos"):
            raise ImportError("Chronos needs torch and chronos-forecasting. Run: pip install 'tsforecast[chronos]'")
        folder = Path(self.checkpoint).expanduser()
        if not folder.is_dir():
            return _loaded(os.fspath(self.checkpoint), self.device)
        last_change = max((file.stat().st_mtime_ns for file in folder.iterdir()), default=0)
        return _loaded(str(folder.resolve()), self.device, last_change)


@lru_cache(maxsize=4)  # enough to compare a few sizes in one backtest
def _loaded(checkpoint: str, device: str, last_change: int = 0) -> Any:
    """The network is kept apart from the model, which is copied, saved and sent to workers."""
    try:
        return chronos.BaseChronosPipeline.from_pretrained(checkpoint, device_map=device, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"Chronos could not load {checkpoint!r}. Name a Chronos model that the Hugging Face hub serves here, or a "
            f"folder that holds one. The cause: {cause}"
        ) from error


def _reads_covariates(pipeline: Any) -> bool:
    return isinstance(pipeline, chronos.Chronos2Pipeline | chronos.Chronos3Pipeline)


def _batches(rows: Panel, chosen: Ints) -> Iterator[Ints]:
    """The chosen rows, with those of like length together so that little is padding."""
    width, lengths = 1 + len(rows.past.names) + len(rows.known.names), rows.lengths
    longest_first = chosen[np.argsort(-lengths[chosen], kind="stable")]
    while len(longest_first):
        size = min(max(_BATCH_VALUES // (width * lengths[longest_first[0]]), 1), _MOST_BATCH_ROWS)
        yield np.sort(longest_first[:size])
        longest_first = longest_first[size:]


def _quantiles(pipeline: Any, rows: Panel, horizon: int) -> Floats:
    """(rows, horizon, probabilities). The networks work in single precision, so each row is scaled on the way."""
    moments = rows.moments()
    is_nearly_flat = moments.high - moments.low <= _LEAST_RELATIVE_RANGE * np.abs(moments.mean)
    centre = np.where(is_nearly_flat, moments.mean, 0)[:, None]
    size = np.maximum(moments.high[:, None] - centre, centre - moments.low[:, None])
    padded = (rows.tail(int(rows.lengths.max())) - centre) / np.where(size > 0, size, 1)
    targets = [torch.tensor(row[-length:]).float() for row, length in zip(padded, rows.lengths, strict=True)]
    if _reads_covariates(pipeline):
        inputs = [_with_covariates(target, rows, row, horizon) for row, target in enumerate(targets)]
        scaled = torch.cat(pipeline.predict(inputs, horizon, **_options(pipeline, rows)))
    elif pipeline.forecast_type is chronos.ForecastType.QUANTILES:
        scaled = pipeline.predict(targets, horizon)
    else:
        scaled = torch.stack([_sampled(pipeline, target, horizon) for target in targets])
    return centre[..., None] + size[..., None] * scaled.double().numpy().swapaxes(1, 2)


def _with_covariates(target: Any, rows: Panel, row: int, horizon: int) -> dict[str, Any]:
    start, stop = rows.start[row], rows.stop[row]
    past = {f"past {number}": column[start:stop] for number, column in enumerate(rows.past.values)}
    known = {f"known {number}": column for number, column in enumerate(rows.known.values)}
    return {
        "target": target,
        "past_covariates": past | {name: column[start:stop] for name, column in known.items()},
        "future_covariates": {name: column[stop : stop + horizon] for name, column in known.items()},
    }


def _options(pipeline: Any, rows: Panel) -> dict[str, bool]:
    """Learning across a batch, which Chronos-3 does by default, would show each origin the ones after it."""
    if not isinstance(pipeline, chronos.Chronos3Pipeline):
        return {"cross_learning": False}
    return {
        "cross_learning": False,
        "trend_differencing": rows.axis.rule.days >= 1,  # as the package decides for a table with times
        "clip_nonnegative": False,  # floor= decides this
        "snap_integers": False,  # no other model rounds, and the values have been scaled
    }


def _sampled(pipeline: Any, target: Any, horizon: int) -> Any:
    """(probabilities, horizon). Each row has the same seed, so that its forecast depends on no other."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        paths = pipeline.predict(target, horizon, num_samples=_SAMPLES)[0]
    return torch.quantile(paths.double(), torch.tensor(_SAMPLED_PROBABILITIES), dim=0)
