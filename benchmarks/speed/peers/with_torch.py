"""PyTorch, on one thread or all, whichever is faster. As a program: DATA LAYERS OUT."""
from __future__ import annotations

import sys

import torch
from torch import nn, optim
from torch.nn import functional

from .request import Request, load, measure_median_us


class Residual(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)


class Positions(nn.Module):
    def __init__(self, shape: torch.Size) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(shape))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.weight


class CausalAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.project, self.out = heads, nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = self.project(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return self.out(functional.scaled_dot_product_attention(*parts, is_causal=True).transpose(1, 2).flatten(2))


def build(r: Request, x: torch.Tensor) -> tuple[nn.Module, torch.Tensor]:
    """The model, and the inputs in the shape that it takes."""
    if r.has_convolution():
        x = x.view(-1, 1, 28, 28)
    h, blocks = x[:1], [nn.Sequential()]
    makers = {
        "dense": lambda width: nn.Linear(h.shape[-1], width),
        "conv": lambda channels, kernel, pad=0: nn.Conv2d(h.shape[1], channels, kernel, padding=pad),
        "layernorm": lambda: nn.LayerNorm(h.shape[-1]),
        "positions": lambda: Positions(h.shape[1:]),
        "attention": lambda heads: CausalAttention(h.shape[-1], heads),
        "embedding": nn.Embedding,
        "dropout": nn.Dropout,
        "maxpool": nn.MaxPool2d,
        "flatten": nn.Flatten,
        "relu": nn.ReLU,
        "tanh": nn.Tanh,
        "gelu": nn.GELU,
    }
    for name, args in r.parse_layers():
        if name == "residual":
            blocks.append(Residual())
        elif name == "end":
            blocks[-2].append(blocks.pop())
        else:
            blocks[-1].append(makers[name](*args).to(torch.float64 if r.double else torch.float32))
            h = blocks[-1][-1](h)
    return blocks[0], x


def loss(r: Request, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    if r.variant == "reconstruct":
        return functional.binary_cross_entropy_with_logits(logits, targets)
    return functional.cross_entropy(logits.flatten(0, -2), targets.flatten())


def build_optimizers(r: Request, model: nn.Module) -> list[torch.optim.Optimizer]:
    """The method, fused where PyTorch can fuse it, or nothing if it has no such method."""
    params = list(model.parameters())
    if r.method == "muon":
        return [optim.Muon([p for p in params if p.ndim == 2], r.rate), optim.AdamW([p for p in params if p.ndim != 2], fused=True)]
    fused, each = {"fused": True}, {"foreach": True}
    kind, settings = {
        "sgd": (optim.SGD, fused),
        "momentum": (optim.SGD, fused | {"momentum": 0.9}),
        "nag": (optim.SGD, fused | {"momentum": 0.9, "nesterov": True}),
        "adagrad": (optim.Adagrad, fused),
        "rmsprop": (optim.RMSprop, each),
        "adadelta": (optim.Adadelta, each),
        "adam": (optim.Adam, fused),
        "adamw": (optim.AdamW, fused),
        "amsgrad": (optim.Adam, fused | {"amsgrad": True}),
        "adamax": (optim.Adamax, each),
        "nadam": (optim.NAdam, each),
        "radam": (optim.RAdam, each),
        "rprop": (optim.Rprop, each),
        "adafactor": (optim.Adafactor, each),
    }.get(r.method, (None, {}))
    return [kind(params, r.rate, **settings)] if kind else []


def train(r: Request, model: nn.Module, methods: list[torch.optim.Optimizer], x: torch.Tensor, y: torch.Tensor, batches: torch.Tensor) -> None:
    for rows in batches:
        for method in methods:
            method.zero_grad()
        loss(r, model(x.index_select(0, rows)), y.index_select(0, rows)).backward()
        for method in methods:
            method.step()


def measure(r: Request) -> float | None:
    if r.task not in ("step", "hvp", "hessian", "predict", "evaluate", "first"):
        return None
    torch.set_flush_denormal(True)
    x, y = map(torch.from_numpy, r.load_examples())
    model, x = build(r, x)
    model, calls = model.to(memory_format=torch.channels_last), 1
    params = {name: p.detach() for name, p in model.named_parameters()}
    first, labels = x[: r.rows], y[: r.rows]

    if r.task == "step":
        methods, calls = build_optimizers(r, model), r.get_steps_per_call()
        if not methods:
            return None

        def run() -> None:
            train(r, model, methods, x, y, torch.randint(len(x), (calls, r.rows)))
    elif r.task == "first":
        def run() -> None:
            new = build(r, x)[0].to(memory_format=torch.channels_last)
            train(r, new, build_optimizers(r, new), x, y, torch.randint(len(x), (1, r.rows)))
    elif r.task == "evaluate":
        @torch.inference_mode()
        def run() -> None:
            logits = torch.cat([model(batch) for batch in first.split(r.get_evaluation_batch_size())])
            loss(r, logits, labels), (logits.argmax(1) == labels).sum()
    elif r.task == "hvp":
        def run() -> None:
            grads = torch.autograd.grad(loss(r, model(first), labels), model.parameters(), create_graph=True)
            torch.autograd.grad(grads, model.parameters(), list(params.values()))
    elif r.task == "hessian":
        hessian = torch.func.hessian(lambda p: loss(r, torch.func.functional_call(model, p, first), labels))

        def run() -> None:
            hessian(params)
    else:
        @torch.inference_mode()
        def run() -> None:
            model(first)

    cores, times = torch.get_num_threads(), []
    for threads in {1, cores}:
        torch.set_num_threads(threads)
        times.append(measure_median_us(run, r.seconds / 2, calls))
    torch.set_num_threads(cores)
    return min(times)


def main(data: str, layers: str, out: str) -> None:
    torch.set_flush_denormal(True)
    r = Request("process", layers, 64, data)
    x, y, test_x, test_y = map(torch.from_numpy, (*load(data), *load(data, "t10k")))
    model, x = build(r, x)
    adam = build_optimizers(r, model)
    for _ in range(5):
        train(r, model, adam, x, y, torch.randperm(len(x))[: len(x) // r.rows * r.rows].view(-1, r.rows))
        with torch.inference_mode():
            print((model(test_x).argmax(1) == test_y).float().mean())
    torch.save(model.state_dict(), out)


if __name__ == "__main__":
    main(*sys.argv[1:])
