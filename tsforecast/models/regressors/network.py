"""A ReLU network with a linear skip connection, trained by Adam on absolute error in float32."""

from itertools import pairwise

import numpy as np

from tsforecast.support.compiled import kernel


class Network:
    """All weights live in one flat array, so a step of the optimiser or a snapshot is a single operation."""

    def __init__(self, sizes: list[int], skip: np.ndarray, decay: float, rng: np.random.Generator) -> None:
        """`sizes` runs from inputs to outputs. The network starts out as the linear model `skip`.

        Each step shrinks the weights by `decay` times the learning rate.
        """
        self.decay = decay
        self.shapes = [*pairwise(sizes), (sizes[0], sizes[-1]), *((size,) for size in sizes[1:])]
        self.weights = np.zeros(sum(np.prod(shape) for shape in self.shapes), np.float32)
        layers, direct, _ = self._parts(self.weights)
        for layer in layers[:-1]:
            layer[:] = rng.standard_normal(layer.shape) * len(layer) ** -0.5
        direct[:] = skip
        self.optimiser = np.zeros((3, len(self.weights)), np.float32)  # gradient, and its first two moments
        self.steps = 0

    def predict(self, X: np.ndarray) -> np.ndarray:
        """In the precision of X."""
        return self._forward(X, *self._parts(self.weights.astype(X.dtype, copy=False)))[-1]

    def train(self, X: np.ndarray, Y: np.ndarray, weight: np.ndarray, batches: np.ndarray, rates: np.ndarray) -> None:
        """One step for each row of `batches`, at the matching learning rate."""
        layers, direct, biases = self._parts(self.weights)
        layer_slopes, direct_slope, bias_slopes = self._parts(self.optimiser[0])
        ones = np.ones(batches.shape[1], np.float32)
        for batch, rate in zip(batches, rates, strict=True):
            *inputs, output = self._forward(X[batch], layers, direct, biases)
            # A rounded tip keeps the loss from rattling around an exact fit.
            slope = np.clip((output - Y[batch]) * 20, -1, 1) * weight[batch]
            np.matmul(inputs[0].T, slope, out=direct_slope)
            for depth in reversed(range(len(layers))):
                np.matmul(inputs[depth].T, slope, out=layer_slopes[depth])
                np.matmul(ones, slope, out=bias_slopes[depth])
                if depth:
                    slope = slope @ layers[depth].T
                    slope *= inputs[depth] > 0
            self.steps += 1
            unbiased = np.sqrt(1 - 0.99**self.steps) / (1 - 0.9**self.steps)
            _adam(self.weights, *self.optimiser, np.float32(rate * unbiased), np.float32(1 - rate * self.decay))

    def _parts(self, flat: np.ndarray) -> tuple[list[np.ndarray], np.ndarray, list[np.ndarray]]:
        """Views of the layers' matrices, the skip matrix and the biases."""
        ends = np.cumsum([np.prod(shape) for shape in self.shapes])
        views = [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), self.shapes, strict=True)]
        depth = len(views) // 2
        return views[:depth], views[depth], views[depth + 1 :]

    @staticmethod
    def _forward(
        X: np.ndarray, layers: list[np.ndarray], direct: np.ndarray, biases: list[np.ndarray]
    ) -> list[np.ndarray]:
        values = [X]
        for layer, bias in zip(layers, biases, strict=True):
            values.append(values[-1] @ layer)
            values[-1] += bias
            if len(values) <= len(layers):
                np.maximum(values[-1], 0, out=values[-1])
        values[-1] += X @ direct
        return values


@kernel(fastmath=True)
def _adam(
    weights: np.ndarray, slope: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: float, keep: float
) -> None:
    tiny = np.float32(1e-12)  # also keeps the moments of dead units out of the slow denormal range
    for i in range(len(weights)):
        mean[i] = np.float32(0.9) * mean[i] + np.float32(0.1) * slope[i] + tiny * tiny
        square[i] = np.float32(0.99) * square[i] + np.float32(0.01) * slope[i] * slope[i] + tiny
        weights[i] = keep * weights[i] - rate * mean[i] / np.sqrt(square[i])
