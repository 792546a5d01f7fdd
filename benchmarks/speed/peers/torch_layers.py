"""Builds a PyTorch model from a spec, in PyTorch's native layouts.

Images and convolved sequences are channels-first, and recurrent layers read time-major sequences, so no layer transposes.
"""
from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

RECURRENT_MODULES: dict[str, Callable[..., nn.RNNBase]] = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}
SPEC_TOKEN = re.compile(r"(residual|shortcut|concat)\(|(\w+)(?:\(([^()]*)\))?|\)")


@dataclass
class Padding:
    """The lengths of the current batch, which the embedding computes and the recurrent layer reads."""

    is_packed: bool
    lengths: Tensor | None = None


class Embedding(nn.Embedding):
    def __init__(self, padding: Padding, count: int, width: int, sparse: bool, padding_idx: int | None = None) -> None:
        super().__init__(count, width, padding_idx, sparse=sparse)
        self.padding = padding

    def forward(self, tokens: Tensor) -> Tensor:
        if self.padding_idx is not None:
            self.padding.lengths = (tokens != self.padding_idx).sum(0)
        return super().forward(tokens)


class FinalState(nn.Module):
    """The final hidden state of a recurrent module, with both directions concatenated."""

    def __init__(self, recurrent: nn.RNNBase, padding: Padding) -> None:
        super().__init__()
        self.recurrent, self.padding = recurrent, padding

    def forward(self, x: Tensor) -> Any:
        lengths = self.padding.lengths
        if lengths is not None and not self.padding.is_packed and not self.recurrent.bidirectional:
            # Trailing padding cannot affect earlier outputs, and oneDNN's LSTM accepts only unpacked batches.
            return self.recurrent(x)[0][lengths - 1, torch.arange(len(lengths))]
        state = self.recurrent(x if lengths is None else pack_padded_sequence(x, lengths, enforce_sorted=False))[1]
        hidden = state[0] if isinstance(state, tuple) else state
        return torch.cat(hidden.unbind(), 1) if self.recurrent.bidirectional else hidden.squeeze(0)


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def forward(self, x: Tensor) -> Any:
        return self.body(x) + self.shortcut(x)


class Concat(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, super().forward(x)], 1)


class Shortcut(nn.Sequential):
    """The projection of a residual block's input."""


class GlobalAvgPool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.adaptive_avg_pool2d(x, 1).flatten(1) if x.ndim == 4 else x.mean(2)


class GlobalMaxPool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(2).max(2).values


def parse_value(text: str) -> bool | int | tuple[int, ...]:
    if text in ("true", "false"):
        return text == "true"
    return tuple(map(int, text.split("x"))) if "x" in text else int(text)


def parse_arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    """Returns the positional arguments, and the keyword arguments under PyTorch's names."""
    positional: list[Any] = []
    keywords: dict[str, Any] = {}
    for argument in filter(None, text.split(",")):
        if argument[0].isdigit():
            positional.append(parse_value(argument))
        else:
            name, _, value = argument.partition("=")
            keywords["padding" if name == "pad" else name] = parse_value(value or "true")
    return positional, keywords


@dataclass
class ModelBuilder:
    padding: Padding
    is_sparse: bool

    def build_model(self, spec: str, x: Tensor) -> nn.Module:
        """Returns the model of spec for batches like x."""
        with torch.no_grad():
            return nn.Sequential(*self.build_block(SPEC_TOKEN.finditer(spec), x))

    def build_block(self, tokens: Iterator[re.Match[str]], block_input: Tensor) -> list[nn.Module]:
        """Consumes tokens up to the block's closing parenthesis."""
        modules: list[nn.Module] = []
        x = block_input
        for token in tokens:
            block_name, layer_name, arguments = token.groups("")
            if layer_name:
                modules.append(self.build_layer(layer_name, arguments, x))
            elif block_name == "concat":
                modules.append(Concat(*self.build_block(tokens, x)))
            elif block_name == "residual":
                body = self.build_block(tokens, x)
                shortcut = body.pop() if isinstance(body[-1], Shortcut) else nn.Identity()
                modules.append(Residual(nn.Sequential(*body), shortcut))
            elif block_name == "shortcut":
                modules.append(Shortcut(*self.build_block(tokens, block_input)))
                continue
            else:
                break
            x = modules[-1](x)
        return modules

    def build_layer(self, name: str, arguments: str, x: Tensor) -> nn.Module:
        positional, keywords = parse_arguments(arguments)
        channel_count, feature_count = x.shape[1], x.shape[-1]
        if name in RECURRENT_MODULES:
            return FinalState(RECURRENT_MODULES[name](feature_count, *positional, **keywords), self.padding)
        factories: dict[str, Callable[..., nn.Module]] = {
            "dense": lambda *a, **k: nn.Linear(feature_count, *a, **k),
            "conv1d": lambda *a, **k: nn.Conv1d(channel_count, *a, **k),
            "conv": lambda *a, **k: nn.Conv2d(channel_count, *a, **k),
            "convtranspose": lambda *a, **k: nn.ConvTranspose2d(channel_count, *a, **k),
            "embedding": lambda count, width, **k: Embedding(self.padding, count, width, self.is_sparse, **k),
            "batchnorm": lambda: nn.BatchNorm2d(channel_count),
            "groupnorm": lambda group_count: nn.GroupNorm(group_count, channel_count),
            "rmsnorm": lambda: nn.RMSNorm(feature_count),
            "softmax": lambda: nn.Softmax(-1),
            "upsample": lambda factor: nn.Upsample(scale_factor=factor),
            "relu": lambda: nn.ReLU(inplace=True),
            "silu": nn.SiLU,
            "flatten": nn.Flatten,
            "maxpool": nn.MaxPool2d,
            "maxpool1d": nn.MaxPool1d,
            "avgpool1d": nn.AvgPool1d,
            "globalavgpool": GlobalAvgPool,
            "globalmaxpool": GlobalMaxPool,
        }
        return factories[name](*positional, **keywords)
