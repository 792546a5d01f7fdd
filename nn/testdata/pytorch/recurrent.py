"""Writes recurrent.safetensors; see README.md."""

import torch
from fixture import Case, write_fixture
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def make_layer(base, features, hidden, bidirectional=False, return_sequences=False, packed=False):
    """Returns a recurrent module with one output. If packed is set, trailing rows of zeros are padding."""

    class Recurrent(base):
        def forward(self, x):
            length = x.shape[1]
            if packed:
                x = pack_padded_sequence(x, x.ne(0).any(2).sum(1), batch_first=True, enforce_sorted=False)
            outputs, state = super().forward(x)
            if not return_sequences:
                return torch.cat(tuple(state[0] if base is nn.LSTM else state), 1)
            return pad_packed_sequence(outputs, batch_first=True, total_length=length)[0] if packed else outputs

    return Recurrent(features, hidden, bidirectional=bidirectional, batch_first=True)


def draw_padded(shape):
    lengths = torch.arange(shape[0]).mul(2).add(2).remainder(shape[1]).add(1)
    return torch.randn(shape, dtype=torch.float64) * (torch.arange(shape[1]) < lengths[:, None])[..., None]


CASES = {}
for name, base in {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}.items():
    CASES[f"{name}(5)"] = Case((7, 1), [make_layer(base, 1, 5)])
    CASES[f"{name}(1,return_sequences)"] = Case((1, 3), [make_layer(base, 3, 1, return_sequences=True)])
    CASES[f"{name}(2,bidirectional,return_sequences) {name}(3,bidirectional)"] = Case((5, 3), [
        make_layer(base, 3, 2, True, True), make_layer(base, 4, 3, True)])
    CASES[f"masking(0) {name}(3,bidirectional,return_sequences)"] = Case((5, 2), [
        nn.Identity(), make_layer(base, 2, 3, True, True, packed=True)], draw_padded)
    CASES[f"masking(0) {name}(3,return_sequences) {name}(2,bidirectional)"] = Case((5, 2), [
        nn.Identity(), make_layer(base, 2, 3, False, True, packed=True), make_layer(base, 3, 2, True, packed=True)], draw_padded)

if __name__ == "__main__":
    write_fixture(__file__, CASES)
