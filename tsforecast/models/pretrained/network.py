"""The network: a small transformer over patches of the past, which mixes and corrects the candidate forecasts.

It is written once, for NumPy arrays and for the trainer's tensors alike. `Operations` holds what they do differently.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any

import numpy as np

from tsforecast.models.pretrained import inputs as layout
from tsforecast.models.pretrained.experts import ERRORS
from tsforecast.models.pretrained.inputs import Inputs
from tsforecast.models.pretrained.layout import (
    FUTURE,
    FUTURE_PATCHES,
    MEDIAN,
    PAST_PATCHES,
    future_patches,
    past_patches,
)

type Array = Any

_HEAD_WIDTH, _EXPANSION = 32, 3
# Only the first blocks work on the past tokens. Later ones just read them, which halves the cost of a short forecast.
_JOINT_BLOCKS = 2
# For each step: a vote for each candidate, trust in their errors, pulls, other numbers, and the quantiles' gaps.
_PULLS, _OTHERS = layout.ANCHORS + layout.SLOPES + 4, 6
_OUTPUTS = (layout.CANDIDATES, ERRORS, _PULLS, _OTHERS, 2 * MEDIAN)
_EXCLUDED = 1e4  # taken from a score, leaves no weight


def shapes(width: int, blocks: int) -> dict[str, tuple[int, ...]]:
    """The name and shape of each weight. A layer's matrix is (inputs, outputs)."""
    step_code = width // 8  # what a token tells each of its steps
    step_width = 2 * width // 3  # of the layers that run on each step
    layers = {
        "facts": (layout.FACTS + layout.CANDIDATES * layout.RECORD, 2 * width),
        "facts_out": (2 * width, width),
        **{f"read{size}": (size * layout.PAST_CHANNELS, width) for size in sorted(set(PAST_PATCHES))},
        **{f"write{size}": (width, size * step_code) for size in sorted(set(FUTURE_PATCHES))},
        "token": (width, step_width),
        "step": (step_code + layout.FUTURE_CHANNELS, step_width),
        "step_hidden": (step_width, step_width),
        "step_out": (step_width, sum(_OUTPUTS)),
    }
    result: dict[str, tuple[int, ...]] = {"position": (len(PAST_PATCHES) + len(FUTURE_PATCHES), width)}
    result |= layers
    result |= {f"{name}.bias": layers[name][1:] for name in ("facts", "token", "step_hidden", "step_out")}
    for block in range(blocks):
        result |= {f"block{block}.{name}": (width, width) for name in ("query", "key", "value", "attention_out")}
        result[f"block{block}.expand"] = (width, _EXPANSION * width)
        result[f"block{block}.expand_out"] = (_EXPANSION * width, width)
    return result


class Operations:
    """In NumPy."""

    attention_scale = 1.5 * _HEAD_WIDTH**-0.5  # queries and keys are normalised, so they need more than usual
    exp: Any = staticmethod(np.exp)
    squash: Any = staticmethod(np.arcsinh)
    tanh: Any = staticmethod(np.tanh)
    dot: Any = staticmethod(np.vecdot)
    join: Any = staticmethod(np.concatenate)

    def repeat(self, tokens: Array, times: int) -> Array:
        return np.repeat(tokens, times, axis=1)

    def constant(self, values: np.ndarray) -> Array:
        return values.astype(np.float32)

    def linear(self, x: Array, matrix: Array, bias: Array | None = None, precise: bool = False) -> Array:
        result = x.reshape(-1, x.shape[-1]) @ matrix
        if bias is not None:
            result += bias
        return result.reshape(*x.shape[:-1], -1)

    def normalise(self, x: Array) -> Array:
        return x * (np.vecdot(x, x) / x.shape[-1] + 1e-6)[..., None] ** -0.5

    def activate(self, x: Array) -> Array:
        """May overwrite `x`."""
        return np.square(np.maximum(x, 0, out=x), out=x)

    def softmax(self, x: Array) -> Array:
        # Scores are capped, which is far quicker than finding the largest of each short row.
        weights = np.exp(x.clip(-60, 60))
        return weights / (weights @ np.ones(x.shape[-1], np.float32))[..., None]

    def softplus(self, x: Array) -> Array:
        return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))

    def attend(self, query: Array, key: Array, value: Array, bias: Array) -> Array:
        return self.softmax(query @ key.swapaxes(-1, -2) * self.attention_scale + bias) @ value

    def fixed(self, x: Array) -> Array:
        """The same values, through which training learns nothing."""
        return x


class Network:
    def __init__(self, weights: Mapping[str, Array], operations: Operations | None = None) -> None:
        self.weights = weights
        self.ops = operations or Operations()

    def __call__(self, inputs: Inputs) -> tuple[Array, Array]:
        """Quantiles (series, horizon, QUANTILES) and means (series, horizon), in units above the baseline."""
        past, future = past_patches(inputs.past.shape[1]), future_patches(inputs.future.shape[1])
        tokens, bias = self._tokens(inputs, past, len(future))
        memory = None
        for block in range(sum(name.endswith(".query") for name in self.weights)):
            if block == _JOINT_BLOCKS:
                memory = self.ops.normalise(tokens[:, : len(past)])
                tokens, bias = tokens[:, len(past) :], bias[:, :, len(past) :]
            tokens = self._block(f"block{block}", tokens, memory, bias)
        return self._distribution(self._steps(self.ops.normalise(tokens), future, inputs), inputs)

    def _layer(self, name: str, x: Array, precise: bool = False) -> Array:
        return self.ops.linear(x, self.weights[name], self.weights.get(f"{name}.bias"), precise)

    def _tokens(self, inputs: Inputs, past: Sequence[int], future_count: int) -> tuple[Array, Array]:
        """Tokens (series, tokens, width), and what is added to their attention scores (series, 1, tokens, tokens)."""
        ops, count = self.ops, len(inputs.past)
        facts = ops.squash(ops.join([inputs.facts, inputs.records.reshape(count, -1)], 1))
        summary = self._layer("facts_out", ops.activate(self._layer("facts", facts)))[:, None]

        steps, first, patches, presence = ops.squash(inputs.past), 0, [], []
        for size, number in _runs(past):
            part = slice(first, first + size * number)
            patches.append(self._layer(f"read{size}", steps[:, part].reshape(count, number, -1)))
            presence.append(inputs.past[:, part, 0].reshape(count, number, size).sum(-1).clip(0, 1))
            first = part.stop
        blank = ops.constant(np.zeros((1, future_count, 1))) * summary
        positions = self.weights["position"][len(PAST_PATCHES) - len(past) : len(PAST_PATCHES) + future_count]
        tokens = ops.join([*patches, blank], 1) + positions + summary

        # A future token sees the past and earlier future tokens, so the horizon asked for changes nothing.
        order = np.arange(len(past) + future_count).clip(len(past) - 1)
        present = ops.join([*presence, ops.fixed(blank[..., 0]) + 1], 1)
        allowed = ops.constant(order[:, None] >= order) * present[:, None, None]
        return tokens, (allowed - 1) * _EXCLUDED

    def _block(self, name: str, tokens: Array, memory: Array | None, bias: Array) -> Array:
        ops = self.ops

        def heads(layer: str, x: Array) -> Array:
            return self._layer(f"{name}.{layer}", x).reshape(*x.shape[:2], -1, _HEAD_WIDTH)

        own = ops.normalise(tokens)
        read = own if memory is None else ops.join([memory, own], 1)
        parts = ops.normalise(heads("query", own)), ops.normalise(heads("key", read)), heads("value", read)
        query, key, value = (part.swapaxes(1, 2) for part in parts)
        attended = ops.attend(query, key, value, bias).swapaxes(1, 2).reshape(tokens.shape)
        tokens = tokens + self._layer(f"{name}.attention_out", attended)
        expanded = ops.activate(self._layer(f"{name}.expand", ops.normalise(tokens)))
        return tokens + self._layer(f"{name}.expand_out", expanded)

    def _steps(self, tokens: Array, future: Sequence[int], inputs: Inputs) -> Array:
        """The outputs of each step, from its token and its own channels. No step sees another's."""
        ops, (count, horizon, _) = self.ops, inputs.future.shape
        channels, shared = ops.squash(inputs.future), self._layer("token", tokens)
        first_token, first_step, hidden = 0, 0, []
        for size, number in _runs(future):
            steps = min(size * number, horizon - first_step)
            chosen = slice(first_token, first_token + number)
            codes = self._layer(f"write{size}", tokens[:, chosen]).reshape(count, size * number, -1)
            own = self._layer("step", ops.join([codes[:, :steps], channels[:, first_step : first_step + steps]], 2))
            hidden.append(own + ops.repeat(shared[:, chosen], size)[:, :steps])
            first_token, first_step = chosen.stop, first_step + steps
        if horizon > FUTURE:  # later steps are treated like the last one that was trained
            last_code = ops.repeat(codes[:, -1:], horizon - FUTURE)
            hidden.append(self._layer("step", ops.join([last_code, channels[:, FUTURE:]], 2)) + shared[:, -1:])
        x = ops.activate(ops.join(hidden, 1))
        x = x + ops.activate(self._layer("step_hidden", ops.normalise(x)))
        return self._layer("step_out", x, precise=True) / 4

    def _distribution(self, outputs: Array, inputs: Inputs) -> tuple[Array, Array]:
        ops, future = self.ops, inputs.future
        edges = [0, *accumulate(_OUTPUTS)]
        votes, trust, pulls, others, gaps = (outputs[..., edges[i] : edges[i + 1]] for i in range(len(_OUTPUTS)))
        shift, shift_size, scaling, decline, width, skew = (others[..., i] for i in range(_OTHERS))
        exist, errors = inputs.records[:, None, :, 0], inputs.records[..., 1 : 1 + ERRORS]
        scores = 2 * votes - (3 + 3 * trust) @ (errors - errors[:, -2:-1]).swapaxes(1, 2)
        weights = ops.softmax(scores.clip(-30, 30) + (exist - 1) * _EXCLUDED)
        mixed = ops.dot(weights, future[..., : layout.CANDIDATES])
        anchors = weights @ inputs.records[..., 1 + ERRORS :]

        # Untrained, the forecast starts at the last value and soon falls back to the level.
        step = ops.constant(np.arange(1, future.shape[1] + 1).clip(max=FUTURE))
        anchor_pulls, slope_pulls = pulls[..., : layout.ANCHORS], pulls[..., layout.ANCHORS : -4]
        season_pull, echo_pull, repeat_pull, clipped_pull = (pulls[..., i] for i in range(-4, 0))
        level = ops.dot(anchor_pulls, anchors) + anchors[..., 0] / (1 + step / 4)
        # The shorter a slope's memory, the sooner it fades.
        lives = ops.constant(np.array([400, 40, 15, 5]))
        runs = lives * (1 - ops.exp(-step[:, None] / lives))
        level = level + ops.dot(slope_pulls, inputs.facts[:, None, : layout.SLOPES] * runs)
        level = level + shift * ops.exp(shift_size.clip(-8, 8))
        level = level + clipped_pull * inputs.facts[:, layout.CLIPPED, None] / 4
        # A change of level may move each step in proportion to its season.
        median = mixed + level * (1 + (0.5 + scaling) * future[..., layout.RELATIVE_HEIGHT])
        median = median + season_pull * (mixed + future[..., layout.SEASON]) / 4
        median = median + echo_pull * future[..., layout.ECHO] + repeat_pull * future[..., layout.REPEAT]
        towards_zero = (1 + ops.tanh(3 * decline - 4)) / 2
        median = median - towards_zero * (median + future[..., layout.HEIGHT])

        # Untrained, the bands grow nearly as the history's changes did.
        log_width = 2 * width + 0.8 * future[..., layout.STRAYING]
        spacing = ops.softplus(2 * gaps) * ops.exp(log_width.clip(-9, 9))[..., None] * 0.5
        # Column q adds up the gaps between the median and quantile q.
        above = np.triu(np.ones((MEDIAN, MEDIAN)))
        sums = np.zeros((2 * MEDIAN, 2 * MEDIAN + 1))
        sums[:MEDIAN, :MEDIAN], sums[MEDIAN:, MEDIAN + 1 :] = -above[:, ::-1], above
        distances = ops.linear(spacing, ops.constant(sums), precise=True)
        mean = ops.fixed(median) + skew * ops.fixed(distances[..., -1] - distances[..., 0]) / 8
        return median[..., None] + distances, mean


def _runs(patches: Sequence[int]) -> list[tuple[int, int]]:
    """Each size of patch, and how many of it follow one another."""
    return [(size, len(list(run))) for size, run in groupby(patches)]
