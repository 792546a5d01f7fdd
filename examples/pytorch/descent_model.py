"""Runs a descent model file in PyTorch, with the preprocessing that the file stores."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

DATE_PERIODS_IN_DAYS = (365.2425, 7.0, 1.0)

type Cell = float | str | datetime | None


class DescentModel(nn.Module):
    """Computes what `Model.Predict` computes, given the same layers as a PyTorch module."""

    def __init__(self, path: str, layers: nn.Module) -> None:
        super().__init__()
        with safetensors.safe_open(path, framework="pt") as file:
            self.header: dict[str, Any] = json.loads(file.metadata()["descent"])
        tensors = safetensors.torch.load_file(path)
        weights = {name: value for name, value in tensors.items() if not name.startswith("state.")}
        self.preparation: dict[str, Any] = self.header.get("preparation", {})
        self.dtype: torch.dtype = getattr(torch, self.header["dtype"])
        self.layers = layers.to(self.dtype)
        self.layers.load_state_dict(weights)
        self.eval()

    def forward(self, inputs: Tensor) -> Tensor:
        """Takes a batch of pixels, tokens or sequences, or the result of `encode_rows`."""
        takes_tokens = self.header["layers"].startswith("embedding")
        if takes_tokens:
            x = inputs
        elif sequence := self.preparation.get("sequence"):
            x = _scale_sequences(inputs, sequence)
        else:
            x = self._scale_pixels(inputs).reshape(-1, *self.header["input"])
        scales = [scale for column in self.preparation.get("columns", []) for scale in column.get("scales", [])]
        if scales:
            x = torch.stack([_scale_feature(x[:, i], scale) for i, scale in enumerate(scales)], dim=1)
        if standardize := self.header.get("standardize"):
            x = (x - standardize["mean"]) / standardize["deviation"]
        outputs: Tensor = self.layers(x.long() if takes_tokens else x.to(self.dtype)).double()
        for scale in self.preparation.get("target", {}).get("scales", []):
            outputs = outputs * scale["deviation"] + scale["mean"]
        return outputs

    def encode_rows(self, rows: Iterable[Mapping[str, Cell]], allow_unseen: bool = False) -> Tensor:
        """Takes numbers, datetimes and categories, with None, NaN or NaT for a missing value.

        A category that was not seen in training is an error, because it may be another
        spelling of one that was. With allow_unseen it sets no feature, as in descent.
        """
        columns = self.preparation["columns"]
        features = [[x for column in columns for x in _encode_cell(row[column["name"]], column, allow_unseen)] for row in rows]
        return torch.tensor(features, dtype=torch.float64)

    def _scale_pixels(self, inputs: Tensor) -> Tensor:
        x = inputs.double()
        if inputs.is_floating_point():
            return x
        are_pixels = self.preparation.get("pixels") if self.preparation else len(self.header["input"]) == 3
        if not are_pixels and bool(((x == 0) | (x == 1)).all()):
            return x
        if inputs.dtype == torch.uint8:
            return x / 255 if are_pixels or self.preparation.get("scale_integers") else x
        if range16 := self.preparation.get("image", {}).get("range16"):
            low, high = map(float, range16)
            return (x - low) / (high - low)
        return x / 255 if self.preparation.get("scale_integers") else x


def _encode_cell(cell: Cell, column: Mapping[str, Any], allow_unseen: bool) -> list[float]:
    if not isinstance(cell, str) and str(cell) in ("nan", "NaT", "<NA>"):
        cell = None
    if column["kind"] == "category":
        features = [0.0] * len(column["categories"])
        index = None if cell is None else _find_category(str(cell), column["categories"])
        if index is not None:
            features[index] = 1.0
        elif cell is not None and not allow_unseen:
            raise ValueError(f"column {column['name']!r} has no category {cell!r}; spell it as in training, or set allow_unseen")
    elif column["kind"] == "date":
        features = _encode_date(cell, has_time=column.get("time", False))
    elif isinstance(cell, datetime):
        raise TypeError(f"column {column['name']!r} expects a number, got {cell!r}")
    else:
        features = [math.nan if cell is None else float(cell)]
    return features + [float(cell is None)] if column.get("missing") else features


def _find_category(text: str, categories: list[str]) -> int | None:
    """Returns the index of the exact spelling, or else of the only category with the same normalized form."""
    if text in categories:
        return categories.index(text)
    matches = [i for i, name in enumerate(categories) if _normalize_category(name) == _normalize_category(text)]
    return matches[0] if len(matches) == 1 else None


def _normalize_category(text: str) -> Decimal | str:
    try:
        return Decimal(text)
    except InvalidOperation:
        return " ".join(text.lower().split()) if len(text) > 2 else text


def _encode_date(cell: Cell, has_time: bool) -> list[float]:
    periods = DATE_PERIODS_IN_DAYS if has_time else DATE_PERIODS_IN_DAYS[:-1]
    if cell is None:
        return [math.nan] + [0.0, 0.0] * len(periods)
    if not isinstance(cell, datetime):
        raise TypeError(f"expected a datetime, got {cell!r}")
    days = cell.replace(tzinfo=cell.tzinfo or UTC).timestamp() / 86400
    return [days] + [wave(math.tau * days / period) for period in periods for wave in (math.sin, math.cos)]


def _scale_sequences(inputs: Tensor, sequence: Mapping[str, Any]) -> Tensor:
    """Standardizes each feature of sequences of any length. Padded positions keep the padding value."""
    x = inputs.double().reshape(*inputs.shape[:2], len(sequence["scales"]))
    scaled = torch.stack([_scale_feature(x[..., i], scale) for i, scale in enumerate(sequence["scales"])], dim=2)
    if (padding := sequence.get("padding")) is None:
        return scaled
    # Scaling must not turn a valid position into padding.
    scaled[..., 0][(scaled.float() == padding).all(dim=2)] = padding + max(1, abs(padding)) * 2**-20
    return torch.where((x.float() == padding).all(dim=2, keepdim=True), padding, scaled)


def _scale_feature(x: Tensor, scale: Mapping[str, float]) -> Tensor:
    if scale.get("constant"):
        return torch.zeros_like(x)
    if width := scale.get("width"):
        x = torch.asinh((x - scale.get("center", 0)) / width)
    z = (x - scale["mean"]) / scale["deviation"]
    if margin := scale.get("margin"):
        bound = z.clamp(scale.get("low", 0), scale.get("high", 0))
        z = bound + margin * torch.tanh((z - bound) / margin)
    return torch.where(x.isnan(), 0.0, z)
