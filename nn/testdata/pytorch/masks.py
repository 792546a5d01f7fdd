"""Writes masks.safetensors; see README.md."""

import torch
from fixture import Case, write_fixture
from torch import nn


class Masked(nn.Module):
    """The base of layers that share the mask of the current batch, which is true at valid positions."""

    mask = torch.empty(0)


class Embedding(nn.Embedding):
    def forward(self, tokens):
        Masked.mask = tokens != self.padding_idx
        return super().forward(tokens)


class Masking(Masked):
    def forward(self, x):
        Masked.mask = (x != -1).any(2)
        return x * self.mask[..., None]


class Positions(nn.Embedding):
    def forward(self, x):
        return x + super().forward(Masked.mask.cumsum(1) - Masked.mask.long())


class Attention(nn.MultiheadAttention):
    def __init__(self, width, heads, causal):
        super().__init__(width, heads, batch_first=True)
        self.causal = causal

    def forward(self, x):
        future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool).triu(1) if self.causal else None
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
            return super().forward(x, x, x, key_padding_mask=~Masked.mask, attn_mask=future, need_weights=False)[0]


class BatchNorm(nn.BatchNorm1d):
    def forward(self, x):
        return torch.zeros_like(x).index_put((Masked.mask,), super().forward(x[Masked.mask]))


class GlobalPool(Masked):
    def __init__(self, reduce):
        super().__init__()
        self.reduce = reduce

    def forward(self, x):
        rows = [row[mask] for row, mask in zip(x, self.mask, strict=True)]
        return torch.stack([self.reduce(row, 0) if len(row) else row.sum(0) for row in rows])


class Flatten(Masked):
    def forward(self, x):
        return (x * self.mask[..., None]).flatten(1)


def draw_padding(row_count):
    """Cycles through padding on both sides and in the middle, a fully padded example, and padding on the right."""
    patterns = torch.tensor([[1, 0, 1, 0, 0, 0, 1], [1, 1, 1, 1, 1, 1, 1], [0, 0, 0, 0, 0, 1, 1]], dtype=torch.bool)
    return patterns[torch.arange(row_count) % 3]


def draw_tokens(shape):
    return torch.randint(3, 9, shape).masked_fill(draw_padding(shape[0]), 2)


def draw_sequences(shape):
    return torch.randn(shape, dtype=torch.float64).masked_fill(draw_padding(shape[0])[..., None], -1)


CASES = {
    "embedding(9,3,padding_idx=2) dense(5)": Case((7,), [Embedding(9, 3, 2), nn.Linear(3, 5)], draw_tokens),
    "embedding(9,6,padding_idx=2) positions attention(2,causal) layernorm attention(3)": Case((7,), [
        Embedding(9, 6, 2), Positions(7, 6), Attention(6, 2, True), nn.LayerNorm(6), Attention(6, 3, False)], draw_tokens),
    "masking(-1) dense(5) batchnorm tanh globalavgpool": Case((7, 3), [
        Masking(), nn.Linear(3, 5), BatchNorm(5), nn.Tanh(), GlobalPool(torch.mean)], draw_sequences),
    "masking(-1) dense(5) globalmaxpool dense(3)": Case((7, 3), [
        Masking(), nn.Linear(3, 5), GlobalPool(torch.amax), nn.Linear(5, 3)], draw_sequences),
    "masking(-1) dense(5) flatten dense(3)": Case((7, 3), [Masking(), nn.Linear(3, 5), Flatten(), nn.Linear(35, 3)], draw_sequences),
}

if __name__ == "__main__":
    write_fixture(__file__, CASES)
