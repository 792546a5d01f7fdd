"""Records what PyTorch computes for a list of layers, for TestLayersMatchPyTorch."""

import json
import pathlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from safetensors.torch import save_file
from torch import Tensor, nn


class Case(NamedTuple):
    """The shape of one example, and the layers. draw_inputs takes the shape of a batch, and defaults to normal noise."""

    input_shape: Sequence[int]
    layers: Sequence[nn.Module]
    draw_inputs: Callable[[Sequence[int]], Tensor] = lambda shape: torch.randn(shape, dtype=torch.float64)


class Function(nn.Module):
    """A layer without parameters."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


def record_derivatives(model: nn.Module, x: Tensor) -> dict[str, Tensor]:
    output, parameters = model(x), dict(model.named_parameters())
    gradients = torch.autograd.grad(output.sin().sum(), list(parameters.values()), create_graph=True)
    products = torch.autograd.grad(gradients, list(parameters.values()), [p.detach().cos() for p in parameters.values()])
    return {
        "input": x,
        "output": output,
        **{f"gradient/{name}": gradient for name, gradient in zip(parameters, gradients, strict=True)},
        **{f"hvp/{name}": product for name, product in zip(parameters, products, strict=True)},
        **{f"after/{name}": buffer for name, buffer in model.named_buffers() if "running" in name},
    }


def record_epoch(model: nn.Module, x: Tensor) -> dict[str, Tensor]:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for batch in x.split(3):
        optimizer.zero_grad()
        model(batch).sin().mean().backward()
        optimizer.step()
    return {"input": x, **{name: value for name, value in model.state_dict().items() if value.is_floating_point()}}


def write_fixture(script_path: str, cases: Mapping[str, Case]) -> None:
    """Writes the fixture next to the script. The keys of cases are specs, as Model.String prints them."""
    torch.manual_seed(0)
    tensors: dict[str, Tensor] = {}

    def store(prefix: str, values: Mapping[str, Tensor]) -> None:
        tensors.update({f"{prefix}/{name}": value.detach().double().contiguous().clone() for name, value in values.items()})

    for index, case in enumerate(cases.values()):
        model = nn.Sequential(*case.layers).double()
        for name, value in model.state_dict().items():
            if value.is_floating_point():
                value.copy_(torch.rand_like(value) + (0.5 if "running_var" in name else -0.5))
        weights = {name: value.clone() for name, value in model.state_dict().items()}
        store(f"{index}/weights", weights)
        for mode, row_count in (("inference", 1), ("training", 3)):
            model.train(mode == "training")
            store(f"{index}/{mode}", record_derivatives(model, case.draw_inputs((row_count, *case.input_shape))))
        model.load_state_dict(weights)
        store(f"{index}/epoch", record_epoch(model, case.draw_inputs((8, *case.input_shape))))
    save_file(tensors, pathlib.Path(script_path).with_suffix(".safetensors"), {"specs": json.dumps(list(cases))})
