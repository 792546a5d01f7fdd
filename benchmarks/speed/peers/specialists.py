"""The best tool for one task each: ONNX Runtime, scikit-learn and pandas."""
from __future__ import annotations

import functools
import io
import warnings

import numpy as np
import onnxruntime
import pandas
import torch
from sklearn.linear_model import LogisticRegression

from .request import Request, load, measure_median_us, measure_once_us
from .with_torch import build


def time_onnxruntime(r: Request) -> float:
    model, x = build(r, torch.from_numpy(r.load_examples()[0]))
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (x[: r.rows],), file, input_names=["x"], dynamo=False)
    inputs, times = {"x": x[: r.rows].numpy()}, []
    for threads in (1, 0):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(file.getvalue(), options)
        times.append(measure_median_us(functools.partial(session.run, None, inputs), r.seconds / 2))
    return min(times)


def time_newton(r: Request) -> float:
    x, y = load(r.data, dtype=np.float64)
    return measure_once_us(lambda: LogisticRegression(C=1 / (1e-3 * len(x)), solver="newton-cg", tol=1e-5).fit(x, y))


def time_table(r: Request) -> float:
    return measure_once_us(lambda: pandas.read_csv(r.data))


def measure(r: Request) -> float | None:
    timer = {"predict": time_onnxruntime, "newton": time_newton, "table": time_table}.get(r.task)
    return timer(r) if timer else None
