"""The loss, the optimisers and the training loop."""

import time

import numpy as np
import torch
from torch.nn import functional

from training.examples import STREAMS
from training.supply import Supply
from tsforecast.models.pretrained.inputs import Inputs
from tsforecast.models.pretrained.layout import QUANTILES
from tsforecast.models.pretrained.network import Network, Operations, shapes

# For each stream: examples in a batch, examples kept to draw from (55 GB in all on a GPU), and its share of the loss.
_BATCHES = {"cuda": (1024, 640, 192), "cpu": (112, 56, 16)}
_CAPACITIES = {"cuda": (2_400_000, 1_000_000, 360_000), "cpu": (60_000, 20_000, 6_000)}
_SHARES = (0.4, 0.36, 0.24)
_WARM_UP = 50  # steps
_DECAY = 0.7  # the last share of the time, over which the learning rate falls to nothing
_WEIGHT_DECAY = 0.03
_MEAN_WEIGHT = 0.1  # the mean's loss is noisy, and must not disturb the quantiles
_REPORTS = 10


class TensorOperations(Operations):
    """Matrix products are in half precision on a GPU, unless they must be precise."""

    exp, tanh, squash, join = map(staticmethod, (torch.exp, torch.tanh, torch.asinh, torch.cat))
    softplus, fixed = staticmethod(functional.softplus), staticmethod(torch.Tensor.detach)

    def __init__(self, device):
        self._device = device
        self._half = torch.bfloat16 if device == "cuda" else torch.float32
        self._constants = {}

    def constant(self, values):
        # A recorded CUDA graph cannot copy from the host, so each constant is copied once, before the recording.
        key = values.shape, values.dtype, values.tobytes()
        if key not in self._constants:
            self._constants[key] = torch.tensor(values.astype(np.float32), device=self._device)
        return self._constants[key]

    def linear(self, x, matrix, bias=None, precise=False):
        kind = torch.float32 if precise else self._half
        return functional.linear(x.to(kind), matrix.to(kind).T, None if bias is None else bias.to(kind))

    def dot(self, left, right):
        return (left * right).sum(-1)

    def repeat(self, tokens, times):
        return tokens[:, :, None].expand(-1, -1, times, -1).flatten(1, 2)

    def normalise(self, x):
        return functional.rms_norm(x, x.shape[-1:], eps=1e-6)

    def activate(self, x):
        x = functional.relu(x)
        return x * x

    def softmax(self, x):
        return x.softmax(-1)

    def attend(self, query, key, value, bias):
        return (query @ key.mT * self.attention_scale + bias).softmax(-1).to(value.dtype) @ value


def initial_weights(width, blocks):
    """Layers that add to a sum start at zero, so that an untrained network gives the baseline."""
    weights = {}
    for name, shape in shapes(width, blocks).items():
        spread = 0 if name.endswith((".bias", "_out")) else 0.3 if name == "position" else (3 * shape[0]) ** -0.5
        weights[name] = spread * torch.randn(shape)
    return weights


def loss(ops, quantiles, mean, targets, floor):
    """The loss to minimise, and the mean logarithm of the quantile loss, to watch.

    Errors count relative to the width that was forecast, so that easy and hard series weigh alike.
    """
    levels = ops.constant(np.array(QUANTILES))
    at_floor = (targets <= floor)[..., None]
    errors = targets[..., None] - quantiles
    errors = torch.where(at_floor, errors.clamp(max=0), errors)  # a quantile under the floor is cut off, so is right
    tail_weights = (levels * (1 - levels)) ** -0.35
    pinball = (torch.maximum(levels * errors, (levels - 1) * errors) * tail_weights).mean(-1)

    step_weights = ops.constant((12.0 + np.arange(targets.shape[1])) ** -0.8)
    step_weights = step_weights / step_weights.sum()
    bounds = torch.maximum(quantiles.detach(), floor[..., None])
    width = 0.8 * (bounds[..., 11] - bounds[..., 3]) + 0.1 * (bounds[..., -1] - bounds[..., 0])
    width = ops.repeat(width.unflatten(1, (-1, 8)).mean(-1, keepdim=True), 8)[..., 0]
    width = 0.7 * width + 0.3 * (width * step_weights).sum(1, keepdim=True) + 0.05

    reach = (quantiles[..., -1] - quantiles[..., 0]).detach() + 0.05
    mean_loss = functional.huber_loss((targets - mean) / reach, torch.zeros_like(mean), reduction="none", delta=3)
    total = ((pinball / width + 8 * _MEAN_WEIGHT * mean_loss) * step_weights).sum(1).mean()
    return total, ((pinball.detach() * step_weights).sum(1) + 0.01).log().mean()


class Muon:
    """Momentum, orthogonalised by a Newton-Schulz iteration (Jordan and others, 2024), a shape of matrix at a time."""

    def __init__(self, matrices):
        self.groups = [
            [matrix for matrix in matrices if matrix.shape == shape] for shape in {m.shape for m in matrices}
        ]
        self.momenta = [torch.zeros(len(group), *group[0].shape, device=group[0].device) for group in self.groups]

    @torch.no_grad()
    def step(self, rate):
        for group, momentum in zip(self.groups, self.momenta, strict=True):
            gradient = torch.stack([matrix.grad for matrix in group])
            x = gradient.lerp(momentum.lerp_(gradient, 0.05), 0.95).bfloat16()
            is_tall = x.shape[1] > x.shape[2]
            x = x.mT if is_tall else x
            x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
            for _ in range(5):
                gram = x @ x.mT
                x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
            size = 0.2 * max(x.shape[1:]) ** 0.5  # that of a step of Adam
            update = (x.mT if is_tall else x).float() * (size * rate)
            torch._foreach_mul_(group, 1 - _WEIGHT_DECAY * rate)
            torch._foreach_sub_(group, list(update))


def train(path, seconds, start, rate, seed, workers, width, blocks):
    device = "cuda" if torch.cuda.device_count() else "cpu"
    is_gpu = device == "cuda"
    supply = Supply(_CAPACITIES[device], workers, seed, device)
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("high")
    weights = (
        {name: torch.tensor(value) for name, value in np.load(start).items()}
        if start
        else initial_weights(width, blocks)
    )
    weights = {name: value.to(device, torch.float32).requires_grad_() for name, value in weights.items()}
    ops = TensorOperations(device)
    network = Network(weights, ops)

    plain = [name for name in weights if name.endswith((".bias", "position", "step_out"))]
    muon = Muon([value for name, value in weights.items() if name not in plain])
    rate_now = torch.zeros((), device=device)
    adam = torch.optim.AdamW(
        [weights[name] for name in plain],
        rate_now.clone(),
        (0.9, 0.98),
        weight_decay=0.01,
        fused=is_gpu,
        capturable=is_gpu,
    )
    batches = [supply.empty_batch(stream, size) for stream, size in enumerate(_BATCHES[device])]
    watched = torch.zeros(len(STREAMS), device=device)

    def draw():
        supply.collect(least=8 * max(_BATCHES[device]))
        for stream, batch in enumerate(batches):
            supply.draw(stream, batch)

    def step():
        for value in weights.values():
            value.grad = None
        for stream, (*inputs, targets, floor) in enumerate(batches):
            total, error = loss(ops, *network(Inputs(*(part.float() for part in inputs))), targets, floor)
            (_SHARES[stream] * total).backward()
            watched[stream] += error
        for value in weights.values():
            value.grad.nan_to_num_(0, 0, 0)
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        adam.param_groups[0]["lr"].copy_(rate_now / 2)
        adam.step()
        muon.step(rate_now)

    draw()
    run = _recorded(step) if is_gpu else step
    watched.zero_()
    began, count, reports, reported_at = time.time(), 0, 0, 0
    while reports < _REPORTS:
        done = (time.time() - began) / seconds
        rate_now.fill_(rate * max(min((count + 1) / _WARM_UP, 1, (1 - done) / _DECAY), 0.005))
        draw()
        run()
        count += 1
        if done * _REPORTS >= reports + 1:
            errors = (watched / (count - reported_at)).cpu().numpy().round(4)
            print(f"{count} steps; log error {errors}; examples made {supply.made}", flush=True)
            watched.zero_()
            reports, reported_at = reports + 1, count
            np.savez(path, **{name: value.detach().half().cpu().numpy() for name, value in weights.items()})


def _recorded(step):
    """The whole step as one CUDA graph, since launching its small kernels would take longer than running them."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay
