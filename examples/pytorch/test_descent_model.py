"""Compares the PyTorch recipe with `train predict`. TRAIN names the program."""

import csv
import io
import os
import pathlib
import re
import shlex
import subprocess
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import torch
from descent_model import DescentModel
from torch import nn

REPOSITORY = pathlib.Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_train(arguments):
    return subprocess.run([os.environ["TRAIN"], *shlex.split(arguments)], check=True, capture_output=True, text=True).stdout


def assert_predictions_match(actual, arguments):
    header, *rows = csv.reader(io.StringIO(run_train("predict " + arguments)))
    first_number_column = 1 if header[-1].startswith("p(") else 0
    expected = np.array([row[first_number_column:] for row in rows], dtype=float)
    np.testing.assert_allclose(actual.detach().numpy(), expected, rtol=2e-5, atol=1e-7)


def write_table(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_manual_gives_the_predictions_of_train():
    rng = np.random.default_rng(0)
    write_table("houses.csv", [
        {"area": area, "district": rng.choice(["north", "south"]), "floor": rng.choice([None, 1, 2, 5]), "price": 200 + 3 * area}
        for area in rng.lognormal(4, 1, 200)
    ])
    write_table("new.csv", [{"area": 85.0, "district": "north", "floor": None}])
    pixels = rng.integers(0, 256, (3, 28, 28), np.uint8)
    np.save("pixels.npy", pixels)
    variables = {"pixels": torch.from_numpy(pixels)}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (REPOSITORY / "docs/pytorch.md").read_text(), re.DOTALL):
        if language == "sh":
            run_train(code.removeprefix("train "))
        else:
            exec(code, variables)  # noqa: S102 - the code is the manual's
    assert_predictions_match(variables["probabilities"], "digits.safetensors pixels.npy")
    assert_predictions_match(variables["prices"], "houses.safetensors new.csv")
    run_train("fit --data houses.csv --target price --init torch.safetensors --epochs 1 --out imported.safetensors")


@pytest.mark.parametrize("flags", ["", "--model 'dense(64) silu dense(1)' --dtype float64"])
def test_every_column_kind_with_outliers(flags):
    rng = np.random.default_rng(1)
    rows = [
        {
            "skewed": rng.lognormal(0, 2), "normal": rng.choice([None, rng.normal()]), "color": rng.choice([None, "red", "blue"]),
            "when": rng.choice([None, datetime.fromisoformat("2024-01-01") + timedelta(hours=int(rng.integers(9000)))]),
            "target": rng.normal(200, 40),
        }
        for _ in range(300)
    ]
    write_table("train.csv", rows)
    rows[0].update(skewed=1e9, normal=-50.0, color="green")
    write_table("new.csv", rows)
    run_train(f"fit --data train.csv --epochs 3 --out model {flags}")
    model = DescentModel("model", nn.Sequential(nn.LazyLinear(64), nn.SiLU(), nn.Linear(64, 1)))
    assert_predictions_match(model(model.encode_rows(rows, allow_unseen=True)), "model new.csv")
    with pytest.raises(ValueError, match="no category 'green'"):
        model.encode_rows(rows)


def test_rows_as_pandas_parses_them():
    rng = np.random.default_rng(3)
    write_table("train.csv", [
        {
            "age": rng.choice([None, rng.normal()]), "member": rng.choice(["TRUE", "FALSE"]), "zone": rng.choice([None, 1, 2]),
            "city": rng.choice([None, "Oslo", "oslo", "Rome"]), "target": rng.normal(),
        }
        for _ in range(200)
    ])
    run_train("fit --data train.csv --categorical zone --epochs 3 --dtype float64 --out model")
    model = DescentModel("model", nn.Sequential(nn.LazyLinear(64), nn.SiLU(), nn.Linear(64, 1)))
    assert_predictions_match(model(model.encode_rows(pd.read_csv("train.csv").to_dict("records"))), "model train.csv")


@pytest.mark.parametrize(("dtype", "maximum"), [(np.uint8, 255), (np.int64, 255), (np.float32, 1), (np.uint16, 4095)])
def test_convolution_with_batchnorm(dtype, maximum):
    pixels = (np.random.default_rng(2).random((40, 1, 6, 6)) * maximum).astype(dtype)
    np.savez("train.npz", x=pixels, y=np.arange(40) % 2)
    run_train("fit --data train.npz --standardize --model 'conv(2,3) batchnorm relu flatten dense(2)' --epochs 3 --out model")
    model = DescentModel("model", nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(32, 2)))
    assert_predictions_match(model(torch.from_numpy(pixels)).softmax(dim=1), "model train.npz")


class MaskedMean(nn.Sequential):
    """Computes `masking(-1) dense(3) globalavgpool`."""

    def forward(self, x):
        mask = (x != -1).any(dim=2, keepdim=True)
        return (super().forward(x) * mask).sum(dim=1) / mask.sum(dim=1)


class Mean(nn.Module):
    def forward(self, x):
        return x.mean(dim=1)


def test_padded_sequences_of_another_length():
    sequences = np.random.default_rng(4).normal([100, 0], [10, 0.01], (60, 7, 2))
    targets = 2 * sequences[:, :3, 0]
    sequences[::2, 4:] = -1
    np.savez("train.npz", x=sequences, y=targets)
    np.save("new.npy", sequences[:, :5])
    run_train("fit --data train.npz --model 'masking(-1) dense(3) globalavgpool' --epochs 3 --out model")
    model = DescentModel("model", MaskedMean(nn.Identity(), nn.Linear(2, 3)))
    assert_predictions_match(model(torch.from_numpy(sequences[:, :5])), "model new.npy")


def test_tokens_of_another_length():
    tokens = np.random.default_rng(5).integers(0, 200, (40, 6), np.uint8)
    np.savez("train.npz", x=tokens, y=np.arange(40) % 2)
    np.save("new.npy", tokens[:, :4])
    run_train("fit --data train.npz --model 'embedding(200,2) globalavgpool' --epochs 3 --out first")
    run_train("fit --data train.npz --init first --epochs 1 --out model")
    model = DescentModel("model", nn.Sequential(nn.Embedding(200, 2), Mean()))
    assert_predictions_match(model(torch.from_numpy(tokens[:, :4])).softmax(dim=1), "model new.npy")


def test_predict_prints_the_class_of_each_position():
    tokens = np.random.default_rng(6).integers(0, 9, (200, 6))
    np.savez("train.npz", x=tokens, y=tokens % 3)
    np.save("new.npy", tokens[:, :4])
    run_train("fit --data train.npz --model 'embedding(9,3)' --optimizer 'adam(lr=0.3)' --epochs 5 --out model")
    model = DescentModel("model", nn.Sequential(nn.Embedding(9, 3)))
    assert_predictions_match(model(torch.from_numpy(tokens[:, :4])).argmax(dim=2), "model new.npy")


def test_version_1_file():
    released = REPOSITORY / "cmd/train/testdata/released/version1"
    model = DescentModel(str(released / "regression.safetensors"), nn.Sequential(nn.LazyLinear(4), nn.Tanh(), nn.Linear(4, 1)))
    row = {"height": 1.5, "soil": "clay", "plot": "100000", "sown": datetime.fromisoformat("2024-03-09"), "species": "fern"}
    expected = float((released / "regression.csv").read_text().split()[1])
    assert model(model.encode_rows([row])).item() == pytest.approx(expected, rel=1e-12)
