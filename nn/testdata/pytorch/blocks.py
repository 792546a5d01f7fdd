"""Writes blocks.safetensors; see README.md."""

import torch
from fixture import Case, Function, write_fixture
from torch import nn


class ProjectedResidual(nn.Module):
    def __init__(self, layers, shortcut):
        super().__init__()
        self.branch = layers
        for index, layer in enumerate(layers):
            self.add_module(str(index), layer)
        self.shortcut = nn.Sequential(*shortcut)

    def forward(self, x):
        y = x
        for layer in self.branch:
            y = layer(y)
        return self.shortcut(x) + y


class Concat(nn.Sequential):
    def forward(self, x):
        return torch.cat([x, super().forward(x)], dim=1 if x.dim() == 4 else -1)


class SequenceGroupNorm(nn.GroupNorm):
    def forward(self, x):
        return super().forward(x.transpose(1, 2)).transpose(1, 2)


def reshape(*shape):
    return Function(lambda x: x.reshape(len(x), *shape))


CASES = {
    "dense(15,bias=false) reshape(-1,3) sequential(dense(5) sequential(tanh rmsnorm)) softmax": Case((7,), [
        nn.Linear(7, 15, bias=False), reshape(-1, 3),
        nn.Sequential(nn.Linear(3, 5), nn.Sequential(nn.Tanh(), nn.RMSNorm(5))), nn.Softmax(-1)]),
    "residual(conv(5,3,pad=1,stride=2) batchnorm relu shortcut(conv(5,1,stride=2) batchnorm)) softmax": Case((3, 7, 5), [
        ProjectedResidual([nn.Conv2d(3, 5, 3, 2, 1), nn.BatchNorm2d(5), nn.ReLU()], [nn.Conv2d(3, 5, 1, 2), nn.BatchNorm2d(5)]),
        nn.Softmax(1)]),
    "conv(3,2) concat(conv(2,3,pad=1) tanh concat(conv(4,1))) groupnorm(3)": Case((1, 6, 4), [
        nn.Conv2d(1, 3, 2), Concat(nn.Conv2d(3, 2, 3, padding=1), nn.Tanh(), Concat(nn.Conv2d(2, 4, 1))), nn.GroupNorm(3, 9)]),
    "concat(dense(6) groupnorm(2) tanh) groupnorm(9)": Case((5, 3), [
        Concat(nn.Linear(3, 6), SequenceGroupNorm(2, 6), nn.Tanh()), SequenceGroupNorm(9, 9)]),
    "concat(dense(10) groupnorm(2)) groupnorm(1) rmsnorm": Case((3,), [
        Concat(nn.Linear(3, 10), nn.GroupNorm(2, 10)), nn.GroupNorm(1, 13), nn.RMSNorm(13)]),
}

if __name__ == "__main__":
    write_fixture(__file__, CASES)
