"""What every peer shares: the request, its data, and the timers."""
from __future__ import annotations

import functools
import gzip
import pathlib
import re
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Layer = tuple[str, list[int]]
Examples = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Request:
    """A workload, as workloads.go describes it."""

    task: str
    layers: str
    rows: int
    data: str
    variant: str = ""
    double: bool = False
    method: str = "adam"
    rate: float = 1e-3
    peer: str = ""
    seconds: float = 0
    input_shape: Sequence[int] = ()
    example_count: int = 0
    token_count: int = 0
    output_shape: Sequence[int] = ()
    parameter_count: int = 0

    def parse_layers(self) -> list[Layer]:
        """The layers in order. A residual block lasts until an "end"."""
        items = re.findall(r"(residual)\(|([a-z]+)(?:\(([^()]*)\))?|\)", self.layers)
        return [(block or name or "end", [int(n) for n in re.findall(r"\d+", args)]) for block, name, args in items]

    def has_convolution(self) -> bool:
        return "conv" in self.layers

    def load_examples(self) -> Examples:
        return load_variant(self.data, self.variant, self.double)

    def get_evaluation_batch_size(self) -> int:
        """Convolutions are faster on batches that fit in the cache."""
        return 250 if self.has_convolution() else self.rows

    def get_steps_per_call(self) -> int:
        widest = max(args[0] for name, args in self.parse_layers() if name == "dense")
        return 4 if self.has_convolution() or self.variant == "tokens" else 20 if max(widest, self.rows) > 256 else 200


def load(directory: str, split: str = "train", dtype: type = np.float32) -> Examples:
    def read(name: str, offset: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((pathlib.Path(directory) / name).read_bytes()), np.uint8, offset=offset)

    x: np.ndarray = read(f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 784).astype(dtype)
    x /= 255
    return x, read(f"{split}-labels-idx1-ubyte.gz", 8).astype(np.int64)


@functools.lru_cache(maxsize=1)
def load_variant(directory: str, variant: str, double: bool) -> Examples:
    if variant == "tokens":
        tokens = np.random.default_rng(0).integers(32, size=(8192, 32))
        return tokens, tokens
    x, y = load(directory, dtype=np.float64 if double else np.float32)
    if variant == "standardized":
        x = (x - x.mean()) / x.std()
    if variant == "narrow":
        x = np.ascontiguousarray(x[:, 400:416])
    return x, x if variant == "reconstruct" else y


def measure_median_us(run: Callable[[], Any], seconds: float, calls: int = 1) -> float:
    """The median time of one call, where run() makes `calls` of them."""
    run(), run()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times) * 1e6


def measure_once_us(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return (time.perf_counter() - start) * 1e6
