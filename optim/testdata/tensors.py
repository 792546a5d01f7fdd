"""Write tensors.json: float64 trajectories on a point of several tensors.

They come from torch.optim and Optax, and for SOAP from its paper's algorithm in NumPy.
The objective is that of optimizers.json.
"""
import json
import pathlib

import jax
import numpy as np
import optax
import torch

jax.config.update("jax_enable_x64", True)
torch.set_default_dtype(torch.float64)
SHAPES = [(4, 4), (6, 3), (2, 5), (3,)]
ENDS = np.cumsum([np.prod(shape) for shape in SHAPES])
X0 = np.random.default_rng(0).uniform(-1, 1, ENDS[-1])
CHANGING = [1] * 4 + [0.5] * 4 + [0.75] * 4


def split(x):
    return [part.reshape(shape) for part, shape in zip(np.split(np.array(x), ENDS[:-1]), SHAPES)]


def join(parts):
    return np.concatenate([np.ravel(part) for part in parts])


def gradient(parts):
    return split(jax.grad(lambda x: ((x[1:] - x[:-1] ** 2) ** 2 + 0.01 * (1 - x[:-1]) ** 2).sum())(join(parts)))


def by_torch(make, rates):
    params = [torch.tensor(part) for part in split(X0)]
    optimizer = make(params)
    for rate in rates:
        optimizer.param_groups[0]["lr"] = rate
        for p, g in zip(params, gradient([p.numpy() for p in params])):
            p.grad = torch.tensor(g)
        optimizer.step()
        yield join([p.numpy() for p in params])


def by_optax(make, rates, shown=lambda state, params: params):
    optimizer, params = make(lambda t: jax.numpy.array(rates)[t]), [jax.numpy.array(part) for part in split(X0)]
    state = optimizer.init(params)
    for _ in rates:
        updates, state = optimizer.update(gradient(params), state, params)
        params = optax.apply_updates(params, updates)
        yield join(shown(state, params))


def soap(rates, beta1, beta2, eps, every, max_side):
    weights = split(X0)
    m, v = [0 * w for w in weights], [0 * w for w in weights]
    statistics = [[np.zeros((n, n)) for n in w.shape] for w in weights]
    bases = [[np.eye(n) for n in w.shape] for w in weights]
    for t, rate in enumerate(rates, 1):
        for i, g in enumerate(gradient(weights)):
            left, right = bases[i] if g.ndim == 2 else (np.eye(len(g)), np.array(1.0))
            if count := t - 1 if g.ndim == 2 else t:
                m[i] = beta1 * m[i] + (1 - beta1) * g
                v[i] = beta2 * v[i] + (1 - beta2) * (left.T @ g).dot(right) ** 2
                step = (left.T @ m[i]).dot(right) / (1 - beta1**count) / (np.sqrt(v[i] / (1 - beta2**count)) + eps)
                weights[i] = weights[i] - rate * (left @ step).dot(right.T)
            for side, gram in enumerate([g @ g.T, g.T @ g] if g.ndim == 2 else []):
                if len(gram) <= max_side:
                    p = statistics[i][side] = beta2 * statistics[i][side] + (1 - beta2) * gram
                    if t == 1:
                        bases[i][side] = np.linalg.eigh(p)[1][:, ::-1]
                    elif t % every == 0:
                        bases[i][side] = np.linalg.qr(p @ bases[i][side])[0]
        yield join(weights)


def rates(rate):
    return [rate * factor for factor in CHANGING]


ADAM = "beta1=0.8,beta2=0.95,eps=0.01"
CASES = {
    f"nadam({ADAM},momentum_decay=0.5)": (rates(0.1), lambda r: by_torch(
        lambda p: torch.optim.NAdam(p, betas=(0.8, 0.95), eps=0.01, momentum_decay=0.5), r)),
    "rprop(shrink=0.3,grow=1.5,min_step=0.02,max_step=0.2)": ([0.1] * 12, lambda r: by_torch(
        lambda p: torch.optim.Rprop(p, etas=(0.3, 1.5), step_sizes=(0.02, 0.2)), r)),
    "adafactor(decay=0.7,eps2=0.5,d=1.1)": (rates(0.6), lambda r: by_torch(
        lambda p: torch.optim.Adafactor(p, beta2_decay=-0.7, eps=(None, 0.5), d=1.1), r)),
    f"lamb({ADAM},weight_decay=0.1)": (rates(0.05), lambda r: by_optax(
        lambda lr: optax.lamb(lr, 0.8, 0.95, 0.01, weight_decay=0.1), r)),
    f"prodigy({ADAM},d0=0.01)": (rates(1), lambda r: by_optax(
        lambda lr: optax.contrib.prodigy(lr, (0.8, 0.95), eps=0.01, estim_lr0=0.01), r)),
    f"schedulefree({ADAM},weight_decay=0.1)": ([0.1] * 12, lambda r: by_optax(
        lambda _: optax.contrib.schedule_free_adamw(0.1, None, 0.8, 0.95, 0.01, 0.1), r, optax.contrib.schedule_free_eval_params)),
    # Optax gives Muon's other tensors Nesterov's Adam; here they take the plain one.
    "muon(beta=0.8,adam_ratio=0.5)": (rates(0.1), lambda r: by_optax(lambda lr: optax.partition(
        {"2": optax.contrib.muon(lr, beta=0.8), "1": optax.adam(lambda t: 0.5 * lr(t))}, [str(len(s)) for s in SHAPES]), r)),
    f"soap({ADAM},every=3,max_side=4)": (rates(0.1), lambda r: soap(r, 0.8, 0.95, 0.01, 3, 4)),
}

cases = [json.dumps({"name": spec, "lr": r, "x": [x.tolist() for x in run(r)]}) for spec, (r, run) in CASES.items()]
head = json.dumps({"shapes": SHAPES, "x0": X0.tolist()})[:-1]
pathlib.Path(__file__).with_suffix(".json").write_text(head + ', "cases": [\n' + ",\n".join(cases) + "\n]}\n")
