"""A ReLU network with a linear skip connection, trained by Adam on absolute error in float32."""

from dataclasses import dataclass
from itertools import pairwise
from math import prod, sqrt
from typing import NamedTuple

import numpy as np

from tsforecast.support.compiled import kernel

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.99  # Adam's; the second is shorter than usual, as training is short
_HUBER_WIDTH = 0.05  # errors below this count as squared, which keeps the loss from rattling around an exact fit


class _Parts(NamedTuple):
    """Views of one flat array."""

    layers: list[np.ndarray]
    skip: np.ndarray
    biases: list[np.ndarray]


@dataclass(frozen=True)
class Network:
    """`sizes` runs from inputs to outputs. `weights` is flat, so a step of the optimiser is a single operation."""

    sizes: tuple[int, ...]
    weights: np.ndarray

    @classmethod
    def starting_as(cls, skip: np.ndarray, hidden: list[int], rng: np.random.Generator) -> Network:
        """The linear model `skip`, (inputs, outputs), beside hidden layers that have no effect yet."""
        sizes = (len(skip), *hidden, skip.shape[1])
        network = cls(sizes, np.zeros(sum(map(prod, _shapes(sizes))), np.float32))
        parts = network.parts(network.weights)
        for layer in parts.layers[:-1]:
            layer[:] = rng.standard_normal(layer.shape) * len(layer) ** -0.5
        parts.skip[:] = skip
        return network

    def predict(self, X: np.ndarray) -> np.ndarray:
        """In the precision of X."""
        return _activations(X, self.parts(self.weights.astype(X.dtype, copy=False)))[-1]

    def parts(self, flat: np.ndarray) -> _Parts:
        shapes = _shapes(self.sizes)
        ends = np.cumsum([prod(shape) for shape in shapes])
        views = [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
        depth = len(self.sizes) - 1
        return _Parts(views[:depth], views[depth], views[depth + 1 :])


class Trainer:
    """Changes a network's weights in place. Each step shrinks them by `decay` times the learning rate."""

    def __init__(self, network: Network, X: np.ndarray, Y: np.ndarray, weight: np.ndarray, decay: float) -> None:
        self.network, self.decay = network, decay
        self.X, self.Y, self.weight = X, Y, weight
        self.gradient, self.mean, self.square = np.zeros((3, len(network.weights)), np.float32)
        self.steps = 0

    def run(self, batches: np.ndarray, rates: np.ndarray) -> None:
        """One step for each row of `batches`, at the matching learning rate."""
        weights, gradient = self.network.parts(self.network.weights), self.network.parts(self.gradient)
        ones = np.ones(batches.shape[1], np.float32)
        for batch, rate in zip(batches, rates, strict=True):
            *inputs, output = _activations(self.X[batch], weights)
            slope = np.clip((output - self.Y[batch]) * (1 / _HUBER_WIDTH), -1, 1) * self.weight[batch]
            np.matmul(inputs[0].T, slope, out=gradient.skip)
            for depth in reversed(range(len(weights.layers))):
                np.matmul(inputs[depth].T, slope, out=gradient.layers[depth])
                np.matmul(ones, slope, out=gradient.biases[depth])
                if depth:
                    slope = slope @ weights.layers[depth].T
                    slope *= inputs[depth] > 0
            self.steps += 1
            unbiased = sqrt(1 - _SQUARE_DECAY**self.steps) / (1 - _MEAN_DECAY**self.steps)
            step, keep = np.float32(rate * unbiased), np.float32(1 - rate * self.decay)
            _adam(self.network.weights, self.gradient, self.mean, self.square, step, keep)


def _shapes(sizes: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Those of the layers' matrices, the skip matrix and the biases."""
    return [*pairwise(sizes), (sizes[0], sizes[-1]), *((size,) for size in sizes[1:])]


def _activations(X: np.ndarray, weights: _Parts) -> list[np.ndarray]:
    values = [X]
    for layer, bias in zip(weights.layers, weights.biases, strict=True):
        values.append(values[-1] @ layer)
        values[-1] += bias
        if len(values) <= len(weights.layers):
            np.maximum(values[-1], 0, out=values[-1])
    values[-1] += X @ weights.skip
    return values


@kernel(fastmath=True)
def _adam(
    weights: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: float, keep: float
) -> None:
    tiny = np.float32(1e-12)  # also keeps the moments of dead units out of the slow denormal range
    for i in range(len(weights)):
        slope = gradient[i]
        mean[i] = np.float32(_MEAN_DECAY) * mean[i] + np.float32(1 - _MEAN_DECAY) * slope + tiny * tiny
        square[i] = np.float32(_SQUARE_DECAY) * square[i] + np.float32(1 - _SQUARE_DECAY) * slope * slope + tiny
        weights[i] = keep * weights[i] - rate * mean[i] / np.sqrt(square[i])
