"""Writes convolution.safetensors; see README.md."""

import torch
from fixture import Case, Function, write_fixture
from torch import nn


def on_sequences(layer):
    """Makes a layer for (batch, features, length) take and return (batch, length, features)."""
    layer.register_forward_pre_hook(lambda _, inputs: inputs[0].transpose(1, 2))
    layer.register_forward_hook(lambda _, inputs, output: output.transpose(1, 2))
    return layer


class Unpadded(nn.Sequential):
    """Applies its layers to each sequence without its padding, and averages over the positions."""

    def forward(self, x):
        return torch.cat([nn.Sequential.forward(self, row[row.ne(0).any(1)][None]).mean(1) for row in x])


def draw_padded(shape):
    lengths = torch.randint(shape[1] // 2, shape[1], (shape[0], 1, 1))
    return torch.randn(shape, dtype=torch.float64) * (torch.arange(shape[1])[:, None] < lengths)


CASES = {
    "conv1d(5,3) relu conv1d(3,4,pad=1,stride=2)": Case((11, 1), [
        on_sequences(nn.Conv1d(1, 5, 3)), nn.ReLU(), on_sequences(nn.Conv1d(5, 3, 4, 2, 1))]),
    "conv1d(6,3,pad=3,dilation=2,groups=3) conv1d(6,2,stride=3,groups=6,bias=false) conv1d(1,1)": Case((7, 9), [
        on_sequences(nn.Conv1d(9, 6, 3, 1, 3, 2, 3)), on_sequences(nn.Conv1d(6, 6, 2, 3, groups=6, bias=False)),
        on_sequences(nn.Conv1d(6, 1, 1))]),
    "dense(5) upsample(3) maxpool1d(3,stride=2,pad=1) avgpool1d(3,stride=2,pad=1) maxpool1d(2) avgpool1d(2)": Case((7, 3), [
        nn.Linear(3, 5), on_sequences(nn.Upsample(scale_factor=3)), on_sequences(nn.MaxPool1d(3, 2, 1)),
        on_sequences(nn.AvgPool1d(3, 2, 1)), on_sequences(nn.MaxPool1d(2)), on_sequences(nn.AvgPool1d(2))]),
    "conv(3,3x2,pad=0x1,stride=2x1,bias=false) conv(5,2x3,pad=2,dilation=3x2)": Case((2, 7, 5), [
        nn.Conv2d(2, 3, (3, 2), (2, 1), (0, 1), bias=False), nn.Conv2d(3, 5, (2, 3), 1, 2, (3, 2))]),
    "conv(6,3,pad=1,groups=3) conv(6,3,pad=1,stride=2,groups=6) upsample(2) conv(4,2,groups=2)": Case((3, 5, 3), [
        nn.Conv2d(3, 6, 3, 1, 1, groups=3), nn.Conv2d(6, 6, 3, 2, 1, groups=6), nn.Upsample(scale_factor=2),
        nn.Conv2d(6, 4, 2, groups=2)]),
    "convtranspose(5,3,pad=1,stride=2,output_padding=1x0) convtranspose(1,2x3,bias=false)": Case((3, 3, 2), [
        nn.ConvTranspose2d(3, 5, 3, 2, 1, (1, 0)), nn.ConvTranspose2d(5, 1, (2, 3), bias=False)]),
    "conv(4,1) convtranspose(6,2,pad=1x0,stride=1x3,dilation=3x2,groups=2,output_padding=2)": Case((1, 3, 2), [
        nn.Conv2d(1, 4, 1), nn.ConvTranspose2d(4, 6, 2, (1, 3), (1, 0), 2, 2, dilation=(3, 2))]),
    "masking(0) sequential(conv1d(5,3,pad=1,stride=2) upsample(2) conv1d(3,2,pad=2) maxpool1d(3,stride=2,pad=1) "
    "conv1d(3,2,dilation=2) avgpool1d(3,stride=1,pad=1)) globalavgpool": Case((13, 3), [
        Function(lambda x: x), Unpadded(
            on_sequences(nn.Conv1d(3, 5, 3, 2, 1)), on_sequences(nn.Upsample(scale_factor=2)),
            on_sequences(nn.Conv1d(5, 3, 2, 1, 2)), on_sequences(nn.MaxPool1d(3, 2, 1)),
            on_sequences(nn.Conv1d(3, 3, 2, dilation=2)), on_sequences(nn.AvgPool1d(3, 1, 1)))], draw_padded),
}

if __name__ == "__main__":
    write_fixture(__file__, CASES)
