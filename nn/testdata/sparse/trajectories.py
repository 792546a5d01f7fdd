"""Writes trajectories.safetensors: float64 weights after PyTorch's sparse optimizers, for TestSparseStepsMatchPyTorch."""

import pathlib

import torch
from safetensors.torch import save_file
from torch import nn, optim

ADAM = {"lr": 0.1, "betas": (0.8, 0.95), "eps": 0.01}
# Each spec maps to the optimizer of the embedding and that of the other parameters.
METHODS = {
    "sgd(lr=0.1)": (optim.SGD, optim.SGD, {"lr": 0.1}),
    "adagrad(lr=0.1,eps=0.01)": (optim.Adagrad, optim.Adagrad, {"lr": 0.1, "eps": 0.01}),
    "lazyadam(lr=0.1,beta1=0.8,beta2=0.95,eps=0.01)": (optim.SparseAdam, optim.Adam, ADAM),
}


def build_model(padding_index: int | None) -> nn.Sequential:
    torch.manual_seed(1)
    return nn.Sequential(nn.Embedding(19, 3, padding_index, sparse=True), nn.Flatten(), nn.Linear(9, 2)).double()


torch.manual_seed(0)
tokens = torch.randint(17, (22, 3))
tokens[::3, 2] = 0
tokens[1] = 5
tensors = {"tokens": tokens.double()}
for prefix, padding_index in (("plain", None), ("padded", 0)):
    tensors |= {f"{prefix}/initial/{name}": value for name, value in build_model(padding_index).state_dict().items()}
    for spec, (sparse_optimizer, dense_optimizer, settings) in METHODS.items():
        model = build_model(padding_index)
        optimizers = [sparse_optimizer(model[0].parameters(), **settings), dense_optimizer(model[2].parameters(), **settings)]
        for batch in 2 * tokens.split(3):
            model.zero_grad()
            model(batch).sin().mean().backward()
            for optimizer in optimizers:
                optimizer.step()
        tensors |= {f"{prefix}/{spec}/{name}": value for name, value in model.state_dict().items()}
save_file(tensors, pathlib.Path(__file__).with_suffix(".safetensors"))
