"""JAX, compiled a step or a scan of steps at a time, whichever is faster. As a program: DATA LAYERS OUT."""
from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from .request import Request, load, measure_median_us, measure_once_us

Weights = Callable[..., jax.Array]
ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jnp.tanh, "gelu": functools.partial(jax.nn.gelu, approximate=False)}
METHODS: dict[str, Callable[[Any], optax.GradientTransformation]] = {
    "momentum": functools.partial(optax.sgd, momentum=0.9),
    "nag": functools.partial(optax.sgd, momentum=0.9, nesterov=True),
    "schedulefree": optax.contrib.schedule_free_adamw,
    **{name: getattr(optax.contrib, name) for name in ("prodigy", "muon")},
    **{name: getattr(optax, name) for name in (
        "sgd", "adagrad", "rmsprop", "adadelta", "adam", "adamw", "amsgrad", "adamax", "nadam", "radam",
        "adabelief", "rprop", "lion", "adafactor", "lamb",
    )},
}


def forward(r: Request, h: jax.Array, weights: Weights, seed: Any = 0) -> jax.Array:
    def dense(h: jax.Array, width: int) -> jax.Array:
        return h @ weights(h.shape[-1], width) + weights(width)

    if r.has_convolution():
        h = h.reshape(len(h), 28, 28, 1)
    skipped = []
    for name, args in r.parse_layers():
        if name == "dense":
            h = dense(h, args[0])
        elif name == "conv":
            channels, kernel, pad = (*args, 0)[:3]
            w = weights(kernel, kernel, h.shape[-1], channels)
            h = jax.lax.conv_general_dilated(h, w, (1, 1), [(pad, pad)] * 2, dimension_numbers=("NHWC", "HWIO", "NHWC")) + weights(channels)
        elif name == "maxpool":
            (n, rows, cols, c), k = h.shape, args[0]
            h = h[:, : rows // k * k, : cols // k * k].reshape(n, rows // k, k, cols // k, k, c).max((2, 4))
        elif name == "flatten":
            h = h.reshape(len(h), -1)
        elif name == "embedding":
            h = weights(*args)[h]
        elif name == "positions":
            h = h + weights(*h.shape[1:])
        elif name == "layernorm":
            h = jax.nn.standardize(h) * (1 + weights(h.shape[-1])) + weights(h.shape[-1])
        elif name == "dropout":
            h = jnp.where(jax.random.bernoulli(jax.random.key(seed), 0.5, h.shape), 2 * h, 0)
        elif name == "attention":
            parts = dense(h, 3 * h.shape[-1]).reshape(*h.shape[:2], 3, args[0], -1)
            h = dense(jax.nn.dot_product_attention(*jnp.unstack(parts, axis=2), is_causal=True).reshape(h.shape), h.shape[-1])
        elif name == "residual":
            skipped.append(h)
        elif name == "end":
            h = h + skipped.pop()
        else:
            h = ACTIVATIONS[name](h)
    return h


class Model:
    def __init__(self, r: Request, x: jax.Array) -> None:
        self.r, self.rng, self.initial = r, np.random.default_rng(0), []
        self.method = METHODS[r.method]
        self.one = jax.jit(self.step, donate_argnums=0)
        self.many = jax.jit(self.scan, donate_argnums=0)
        self.evaluate = jax.jit(self.metrics)

        def create(*shape: int) -> jax.Array:
            bound = np.prod(shape[:-1]) ** -0.5 if len(shape) > 1 else 0
            self.initial.append(self.rng.uniform(-bound, bound, shape).astype(np.float64 if r.double else np.float32))
            return jnp.zeros(shape, self.initial[-1].dtype)

        jax.eval_shape(lambda h: forward(r, h, create), jax.ShapeDtypeStruct((1, *x.shape[1:]), x.dtype))

    def start(self) -> Any:
        params = [jnp.array(p) for p in self.initial]
        return params, jax.tree.map(jnp.copy, self.method(self.r.rate).init(params)), jnp.zeros((), jnp.int32)

    def logits(self, params: Any, h: jax.Array, seed: Any = 0) -> jax.Array:
        remaining = iter(params)
        return forward(self.r, h, lambda *_: next(remaining), seed)

    def loss(self, params: Any, h: jax.Array, targets: jax.Array, seed: Any = 0) -> jax.Array:
        each = optax.sigmoid_binary_cross_entropy if self.r.variant == "reconstruct" else optax.softmax_cross_entropy_with_integer_labels
        return each(self.logits(params, h, seed), targets).mean()

    def metrics(self, params: Any, h: jax.Array, labels: jax.Array) -> tuple[jax.Array, jax.Array]:
        logits = self.logits(params, h)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), (logits.argmax(1) == labels).mean()

    def step(self, carry: Any, rows: jax.Array, x: jax.Array, y: jax.Array, rate: Any = None) -> Any:
        params, state, count = carry
        method = self.method(self.r.rate if rate is None else rate)
        updates, state = method.update(jax.grad(self.loss)(params, x[rows], y[rows], count), state, params)
        return optax.apply_updates(params, updates), state, count + 1

    def scan(self, carry: Any, batches: jax.Array, x: jax.Array, y: jax.Array, rate: Any = None) -> Any:
        return jax.lax.scan(lambda c, rows: (self.step(c, rows, x, y, rate), None), carry, batches)[0]

    def fit(self, train: Any, test: Any, epochs: int, checks: int, rate: float = 1e-3) -> Any:
        """Trains from the initial weights, and evaluates `checks` times."""
        order = np.concatenate([np.random.permutation(len(train[0])) for _ in range(epochs)]).astype(np.int32)
        carry, size = self.start(), checks * self.r.rows
        for batches in order[: len(order) // size * size].reshape(checks, -1, self.r.rows):
            carry = self.many(carry, batches, *train, rate)
            jax.block_until_ready(self.evaluate(carry[0], *test))
        return carry[0]


def time_steps(m: Model, x: jax.Array, y: jax.Array) -> float:
    r, carry, steps = m.r, [m.start()], m.r.get_steps_per_call()

    def sample_batches() -> np.ndarray:
        return m.rng.integers(len(x), size=(steps, r.rows), dtype=np.int32)

    def run_steps() -> None:
        for rows in sample_batches():
            carry[0] = m.one(carry[0], rows, x, y)
        jax.block_until_ready(carry[0])

    def run_scan() -> None:
        carry[0] = jax.block_until_ready(m.many(carry[0], sample_batches(), x, y))

    runners = [run_steps] if r.has_convolution() else [run_steps, run_scan]
    return min(measure_median_us(runner, r.seconds / len(runners), steps) for runner in runners)


def time_first_step(r: Request, x: jax.Array, y: jax.Array) -> float:
    def run() -> None:
        m = Model(r, x)
        jax.block_until_ready(m.one(m.start(), np.arange(r.rows, dtype=np.int32), x, y))

    return measure_once_us(run)


def time_trials(m: Model, x: jax.Array, y: jax.Array) -> float:
    """Six rates on 85% of the data and two reruns on all, one at a time or one to a core."""
    tuning = (x[:51000], y[:51000]), (x[51000:], y[51000:])
    rerun = (x, y), tuple(map(jnp.asarray, load(m.r.data, "t10k")))

    def study(workers: int | None, rates: int) -> None:
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(lambda rate: m.fit(*tuning, 2, 20, float(rate)), np.geomspace(1e-4, 1e-1, rates)))
            list(pool.map(lambda _: m.fit(*rerun, 2, 20), range(2)))

    study(1, 1)  # Compiles.
    return min(measure_once_us(functools.partial(study, workers, 6)) for workers in {1, os.cpu_count()}) / 8


def measure(r: Request) -> float | None:
    if r.task not in ("step", "hvp", "hessian", "predict", "trial", "evaluate", "first") or r.method not in METHODS:
        return None
    with jax.enable_x64(r.double):
        x, y = map(jnp.asarray, r.load_examples())
        if r.task == "first":
            return time_first_step(r, x, y)
        m = Model(r, x)
        if r.task in ("step", "trial"):
            return {"step": time_steps, "trial": time_trials}[r.task](m, x, y)
        params, first, labels = m.start()[0], x[: r.rows], y[: r.rows]

        def hvp(p: Any, v: Any, h: jax.Array, t: jax.Array) -> Any:
            return jax.jvp(lambda q: jax.grad(m.loss)(q, h, t), (p,), (v,))[1]

        def evaluate(p: Any, h: jax.Array, t: jax.Array) -> Any:
            batches = h.reshape(-1, r.get_evaluation_batch_size(), *h.shape[1:]), t.reshape(-1, r.get_evaluation_batch_size())
            return jax.lax.map(lambda batch: m.metrics(p, *batch), batches)

        f, *args = {
            "evaluate": (evaluate, params, first, labels),
            "predict": (m.logits, params, first),
            "hessian": (jax.hessian(m.loss), params, first, labels),
            "hvp": (hvp, params, params, first, labels),
        }[r.task]
        compiled = jax.jit(f)
        return measure_median_us(lambda: jax.block_until_ready(compiled(*args)), r.seconds)


def main(data: str, layers: str, out: str) -> None:
    train, test = (tuple(map(jnp.asarray, load(data, part))) for part in ("train", "t10k"))
    np.savez(out, *Model(Request("process", layers, 64, data), train[0]).fit(train, test, 5, 5))


if __name__ == "__main__":
    main(*sys.argv[1:])
