"""Write losses.json: PyTorch's value, gradient and Hessian-vector product for each loss spec."""

import json
from pathlib import Path

import torch
from torch.nn import functional

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
CLASS_WEIGHTS = torch.tensor([0.5, 2, 1.25])


def sample_labels(shape, class_count=3, ignore_index=None):
    labels = torch.randint(class_count, shape)
    if ignore_index is not None:
        labels.view(-1)[1::3] = ignore_index
    return labels


def compute_binary_loss(logits, targets):
    """Two-class cross-entropy, in which class 0 has logit 0."""
    both = torch.stack([torch.zeros_like(logits), logits], 1)
    return functional.cross_entropy(both, targets, weight=CLASS_WEIGHTS[:2], ignore_index=-1)


def make_case(spec, shape, targets, loss=functional.cross_entropy, **settings):
    logits, direction = torch.randn(shape).round(decimals=2), torch.randn(shape).round(decimals=2)
    logits.requires_grad_()
    value = loss(logits, targets, **settings)
    (gradient,) = torch.autograd.grad(value, logits, create_graph=True)
    (product,) = torch.autograd.grad(gradient, logits, direction)
    tensors = {"Logits": logits, "Targets": targets, "Direction": direction, "Loss": value, "Gradient": gradient, "Product": product}
    return {"Spec": spec, "Shape": shape, "TargetShape": targets.shape} | {name: t.flatten().tolist() for name, t in tensors.items()}


def compute_sequence_loss(logits, targets, **settings):
    return functional.cross_entropy(logits.transpose(1, 2), targets, **settings)


WEIGHTS = "weights=0.5 2 1.25"
CASES = [
    make_case(f"cross-entropy({WEIGHTS})", (5, 3), sample_labels((5,)), weight=CLASS_WEIGHTS),
    make_case(f"cross-entropy({WEIGHTS})", (1, 3), sample_labels((1,)), weight=CLASS_WEIGHTS),
    make_case("cross-entropy(ignore_index=0)", (5, 3), sample_labels((5,), ignore_index=0), ignore_index=0),
    make_case(
        f"cross-entropy(smoothing=0.1,ignore_index=-100,{WEIGHTS})",
        (7, 3),
        sample_labels((7,), ignore_index=-100),
        weight=CLASS_WEIGHTS,
        label_smoothing=0.1,
    ),
    make_case(f"cross-entropy(smoothing=0.1,{WEIGHTS})", (3, 3), torch.randn(3, 3).softmax(1), weight=CLASS_WEIGHTS, label_smoothing=0.1),
    make_case("cross-entropy(ignore_index=-100)", (2, 3, 3), sample_labels((2, 3), ignore_index=-100), compute_sequence_loss),
    make_case(
        f"cross-entropy(ignore_index=255,{WEIGHTS})",
        (2, 3, 3, 2),
        sample_labels((2, 3, 2), ignore_index=255),
        weight=CLASS_WEIGHTS,
        ignore_index=255,
    ),
    make_case("cross-entropy(class_axis=1)", (1, 3, 3, 3), sample_labels((1, 3, 3))),
    make_case("cross-entropy(class_axis=1)", (1, 3, 2, 2), torch.randn(1, 3, 2, 2).softmax(1)),
    make_case("binary-cross-entropy(ignore_index=-1,weights=0.5 2)", (3, 3), sample_labels((3, 3), 2, -1), compute_binary_loss),
]

Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(map(json.dumps, CASES)) + "\n]\n")
