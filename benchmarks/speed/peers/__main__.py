"""Reads one JSON request a line, and answers each with the microseconds per call,
or null if the peer has no such task. Compilation and warm-up are left out."""
import json
import sys

from . import specialists, torch_layer_step, with_jax, with_torch
from .request import Request

print(json.dumps("ready"), flush=True)
for line in sys.stdin:
    request = Request(**json.loads(line))
    peer = {"PyTorch": with_torch, "JAX": with_jax, "Specialist": specialists}[request.peer]
    microseconds = torch_layer_step.measure_step(request) if request.task == "layer" else peer.measure(request)
    print(json.dumps(microseconds), flush=True)
