"""Every operator in PyTorch's own OpInfo database (needs the expecttest package).

Three sweeps: `static:` float32 with fixed shapes, `dynamic:` the same with every axis dynamic, and
`int64:`. An operator passes when all its samples do, on the sample's values and on rescaled ones.
Samples that a trace cannot reproduce (random, uninitialised, sparse, baked values) are left out.
"""

import copy
import functools
import itertools

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

from case import Case, all_dynamic, leaves

SAMPLES = 5
NOT_REPEATABLE = (
    "empty",
    "rand",
    "dropout",
    "bernoulli",
    "multinomial",
    "normal",
    "uniform",
    "cauchy",
    "exponential",
    "geometric",
    "fractional",
    "rrelu",
    "lowrank",
    "resize",
    "jiterator",
)


class Call(torch.nn.Module):
    def __init__(self, op, sample):
        super().__init__()
        self.op = op
        self.flat, self.spec = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
        self.slots = [i for i, v in enumerate(self.flat) if isinstance(v, torch.Tensor)]

    def forward(self, *tensors):
        flat = list(self.flat)
        for slot, tensor in zip(self.slots, tensors):
            flat[slot] = tensor
        first, args, kwargs = pytree.tree_unflatten(flat, self.spec)
        return tuple(pytree.tree_leaves(self.op(first, *args, **kwargs)))


def _as_case(op, sample, dynamic, adapt):
    try:
        model = Call(op.op, sample).eval()
        example = tuple(model.flat[i].detach().contiguous().clone() for i in model.slots)
        inputs = [example, tuple(t * 0.75 if t.is_floating_point() else t for t in example)]
        if adapt:
            model, inputs = adapt(model, inputs)
        trace = torch.jit.trace(model, copy.deepcopy(inputs[0]), check_trace=False)
        for args in inputs:
            for want, have in zip(*(leaves(m(*copy.deepcopy(args))) for m in (model, trace)), strict=True):
                np.testing.assert_array_equal(have, want, strict=True)
    except Exception:
        return None
    options = all_dynamic(*example)
    return Case(model, inputs, options if dynamic else {"input_names": options["input_names"]})


def build(op, dtype, dynamic, phase, count=SAMPLES, adapt=None):
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 200))
    samples = samples[phase::2] or samples
    spread = sorted({round(i) for i in np.linspace(0, len(samples) - 1, count)})
    built = [case for i in spread if (case := _as_case(op, samples[i], dynamic, adapt))]
    assert built, "no sample can be traced"
    return built


def repeatable_operators(dtype):
    for op in op_db:
        name = ".".join(filter(None, (op.name, op.variant_test_name)))
        repeatable = not any(word in name.replace("normalize", "") for word in NOT_REPEATABLE)
        if repeatable and dtype in op.supported_dtypes("cpu"):
            yield name, op


def cases(phase=0):
    sweeps = {"static": (torch.float32, False), "dynamic": (torch.float32, True), "int64": (torch.int64, False)}
    for label, (dtype, dynamic) in sweeps.items():
        for name, op in repeatable_operators(dtype):
            yield f"{label}:{name}", functools.partial(build, op, dtype, dynamic, phase)
