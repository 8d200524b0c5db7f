"""The operators of operators.py in the other dtypes, with every axis dynamic: `float64:add`, `uint8:topk`.

An operator may be refused for a dtype, so judge a run by its wrong, invalid and no-kernel cases. Those that
docs/numerics.md lists (ties, steps on halves, Bessel functions) count as wrong here.
"""

import functools

import numpy as np
import torch

from case import leaves
from operators import Call, build, repeatable_operators

SAMPLES = 3
DTYPES = ("float64", "float16", "bfloat16", "bool", "uint8", "int8", "int16", "int32", "complex64")

# Relative to each element, and to the largest: cancellation magnifies the rounding of a half.
TOLERANCES = {torch.float64: 1e-9, torch.float16: 4e-3, torch.bfloat16: 3e-2}


class ThroughBFloat16(torch.nn.Module):
    """Takes and gives float32 where the model has bfloat16, which NumPy lacks."""

    def __init__(self, model: Call):
        super().__init__()
        self.model = model
        self.dtypes = [model.flat[slot].dtype for slot in model.slots]

    def forward(self, *tensors):
        return tuple(map(widened, self.model(*(t.to(dtype) for t, dtype in zip(tensors, self.dtypes)))))


def widened(value):
    return value.float() if isinstance(value, torch.Tensor) and value.dtype == torch.bfloat16 else value


def _adapt_bfloat16(model, inputs):
    return ThroughBFloat16(model), [tuple(map(widened, args)) for args in inputs]


def _set_tolerance(case, tolerance):
    results = [a for a in leaves(case.model(*(t.clone() for t in case.inputs[0]))) if a.dtype.kind == "f"]
    largest = max((float(np.abs(a[np.isfinite(a)]).max(initial=1)) for a in results), default=1)
    if any(a.dtype == np.float16 for a in results):
        tolerance /= 10  # the judge allows such results ten times as much
    elif any(a.dtype == np.float32 for a in results):
        tolerance = max(tolerance, case.atol)
    case.rtol, case.atol = tolerance, tolerance * largest


def _build(op, dtype, phase):
    built = build(op, dtype, "dynamic", phase, SAMPLES, _adapt_bfloat16 if dtype == torch.bfloat16 else None)
    if dtype in TOLERANCES:
        for case in built:
            _set_tolerance(case, TOLERANCES[dtype])
    return built


def cases(phase=0):
    for label in DTYPES:
        dtype = getattr(torch, label)
        for name, op in repeatable_operators(dtype):
            yield f"{label}:{name}", functools.partial(_build, op, dtype, phase)
