"""Times PyTorch's training step for a layer workload, in its fastest configuration."""
from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn, optim
from torch.nn import functional

from .request import Request, measure_median_us
from .torch_layers import RECURRENT_MODULES, ModelBuilder, Padding

BatchLoader = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Configuration:
    """The choices that affect PyTorch's speed but not its result."""

    is_channels_last: bool = False
    is_packed: bool = False
    has_one_optimizer: bool = False  # The dense parameters share the unfused optimizer of a sparse embedding.


def is_sparse(r: Request) -> bool:
    return r.token_count > 0 and r.method != "adam"


def list_configurations(r: Request) -> list[Configuration]:
    alternative = Configuration(len(r.input_shape) == 3, r.variant == "padded", is_sparse(r) and r.method != "lazyadam")
    return list(dict.fromkeys([Configuration(), alternative]))


def sample_inputs(r: Request) -> Tensor:
    """Returns examples with the distribution of sampleInputs in layer_step.go."""
    shape = (r.example_count, *r.input_shape)
    if r.token_count == 0:
        return torch.randn(shape)
    if r.variant != "padded":
        return torch.randint(r.token_count, shape)
    length = r.input_shape[0]
    lengths = length - torch.arange(r.example_count) % (length // 2)
    return torch.randint(1, r.token_count, shape) * (torch.arange(length) < lengths[:, None])


def create_loader(r: Request, c: Configuration, examples: Tensor) -> BatchLoader:
    """Stores examples in the layout that the model reads, so that loading a batch is one copy."""
    if c.is_channels_last and examples.ndim == 4:
        pixels = examples.permute(0, 2, 3, 1).contiguous()
        return lambda indices: pixels.index_select(0, indices).permute(0, 3, 1, 2)
    batch_axis = 0
    if examples.ndim > 1 and RECURRENT_MODULES.keys() & re.findall(r"\w+", r.layers):
        examples, batch_axis = examples.transpose(0, 1).contiguous(), 1
    elif examples.ndim == 3:
        examples = examples.transpose(1, 2).contiguous()
    return lambda indices: examples.index_select(batch_axis, indices)


def build_optimizers(r: Request, c: Configuration, model: nn.Module) -> Sequence[optim.Optimizer]:
    parameters = list(model.parameters())
    if not is_sparse(r):
        return [optim.Adam(parameters, r.rate, fused=True)]
    table, dense = parameters[:1], parameters[1:]
    if r.method == "lazyadam":
        return [optim.SparseAdam(table, r.rate), optim.Adam(dense, r.rate, fused=True)]
    factories: dict[str, Callable[..., optim.Optimizer]] = {"sgd": optim.SGD, "adagrad": optim.Adagrad}
    create = factories[r.method]
    return [create(parameters, r.rate)] if c.has_one_optimizer else [create(table, r.rate), create(dense, r.rate, fused=True)]


def validate_model(r: Request, model: nn.Module, x: Tensor) -> None:
    """Raises ValueError unless model has the parameter count and output shape of descent's model."""
    actual = sum(p.numel() for p in model.parameters()), tuple(model(x).shape)
    expected = r.parameter_count, (r.rows, *r.output_shape)
    if actual != expected:
        raise ValueError(f"{r.layers}: expected descent's parameter count and output shape {expected}, got {actual}")


def create_step(r: Request, c: Configuration, inputs: Tensor, targets: Tensor) -> Callable[[], None]:
    load_inputs, load_targets = create_loader(r, c, inputs), create_loader(r, c, targets)
    batches = itertools.cycle(torch.randperm(r.example_count).split(r.rows))
    x = load_inputs(next(batches))
    model = ModelBuilder(Padding(c.is_packed), is_sparse(r)).build_model(r.layers, x)
    if c.is_channels_last:
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    validate_model(r, model, x)
    optimizers = build_optimizers(r, c, model)
    compute_loss = functional.mse_loss if targets.is_floating_point() else functional.cross_entropy

    def run_step() -> None:
        indices = next(batches)
        for optimizer in optimizers:
            optimizer.zero_grad()
        compute_loss(model(load_inputs(indices)), load_targets(indices)).backward()
        for optimizer in optimizers:
            optimizer.step()

    return run_step


def measure_step(r: Request) -> float:
    """Returns the minimum, over the configurations and thread counts, of the median step time in microseconds."""
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    inputs, is_classifier = sample_inputs(r), len(r.output_shape) == 1
    targets = torch.randint(r.output_shape[0], (r.example_count,)) if is_classifier else torch.randn(r.example_count, *r.output_shape)
    core_count, configurations = torch.get_num_threads(), list_configurations(r)
    thread_counts, times = sorted({1, core_count}), []
    for configuration in configurations:
        run_step = create_step(r, configuration, inputs, targets)
        for thread_count in thread_counts:  # The last iteration restores core_count.
            torch.set_num_threads(thread_count)
            times.append(measure_median_us(run_step, r.seconds / len(thread_counts)))
    return min(times)
