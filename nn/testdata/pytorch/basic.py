"""Writes basic.safetensors; see README.md."""

import torch
from fixture import Case, Function, write_fixture
from torch import nn


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Attention(nn.MultiheadAttention):
    def __init__(self, width, heads, causal):
        super().__init__(width, heads, batch_first=True)
        self.causal = causal

    def forward(self, x):
        mask = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool).triu(1) if self.causal else None
        return super().forward(x, x, x, attn_mask=mask)[0]


class Positions(nn.Embedding):
    def forward(self, x):
        return x + self.weight


CASES = {
    "flatten dense(7) tanh dense(3)": Case((1, 3, 5), [nn.Flatten(), nn.Linear(15, 7), nn.Tanh(), nn.Linear(7, 3)]),
    "dense(5) gelu silu elu softplus sigmoid leakyrelu(0.2) dropout(0)": Case((2, 3), [
        nn.Linear(3, 5), nn.GELU(), nn.SiLU(), nn.ELU(), nn.Softplus(), nn.Sigmoid(), nn.LeakyReLU(0.2), nn.Dropout(0)]),
    "conv(3,3,pad=1) relu maxpool(2) conv(2,2) flatten dense(2)": Case((1, 7, 5), [
        nn.Conv2d(1, 3, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(3, 2, 2), nn.Flatten(), nn.Linear(4, 2)]),
    "conv(5,3,pad=2,stride=2) maxpool(3,stride=2,pad=1)": Case((3, 7, 6), [
        nn.Conv2d(3, 5, 3, 2, 2), nn.MaxPool2d(3, 2, 1)]),
    "conv(2,1) avgpool(3,stride=2,pad=1) avgpool(2)": Case((3, 9, 7), [
        nn.Conv2d(3, 2, 1), nn.AvgPool2d(3, 2, 1), nn.AvgPool2d(2)]),
    "conv(3,2) batchnorm globalavgpool": Case((2, 5, 3), [
        nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3), Function(lambda x: x.mean((2, 3)))]),
    "residual(conv(2,3,pad=1) batchnorm relu) globalmaxpool": Case((2, 3, 5), [
        Residual(nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU()), Function(lambda x: x.amax((2, 3)))]),
    "dense(5) batchnorm layernorm": Case((3,), [nn.Linear(3, 5), nn.BatchNorm1d(5), nn.LayerNorm(5)]),
    "embedding(7,6) positions residual(layernorm attention(2,causal)) attention(3) globalavgpool": Case((5,), [
        nn.Embedding(7, 6), Positions(5, 6), Residual(nn.LayerNorm(6), Attention(6, 2, True)), Attention(6, 3, False),
        Function(lambda x: x.mean(1))], lambda shape: torch.randint(7, shape)),
}

if __name__ == "__main__":
    write_fixture(__file__, CASES)
