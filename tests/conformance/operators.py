"""Every operator in PyTorch's own OpInfo database (needs the expecttest package).

Three sweeps: `static:` float32 with fixed shapes; `resized:` the same with every axis dynamic, also run at the larger
and smaller sizes that PyTorch accepts; and `int64:`.
An operator passes when all its samples do, on the sample's values and on rescaled ones.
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
# Resizing breaks their pivots, offsets, lengths or definiteness, and PyTorch does not check.
NOT_RESIZABLE = ("lu_unpack", "embedding_bag", "ctc_loss", "segment_reduce", "cholesky_ex")


def _rebuilt(left, values, right):
    k = values.size(-1)
    return values, (left[..., :k] * values.unsqueeze(-2)) @ right[..., :k, :]


# The signs of their vectors are free, so these are judged by their values and by the matrix that they rebuild.
SIGN_FREE = {
    "svd": lambda u, s, v: _rebuilt(u, s, v.mT),
    "linalg.svd": _rebuilt,
    "linalg.eigh": lambda values, vectors: _rebuilt(vectors, values, vectors.mT),
}


class Call(torch.nn.Module):
    def __init__(self, op, sample):
        super().__init__()
        self.op, self.judged = op.op, SIGN_FREE.get(op.name)
        self.flat, self.spec = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
        self.slots = [i for i, v in enumerate(self.flat) if isinstance(v, torch.Tensor)]

    def forward(self, *tensors):
        flat = list(self.flat)
        for slot, tensor in zip(self.slots, tensors):
            flat[slot] = tensor
        first, args, kwargs = pytree.tree_unflatten(flat, self.spec)
        results = tuple(pytree.tree_leaves(self.op(first, *args, **kwargs)))
        return self.judged(*results) if self.judged else results


def _resize(tensor, old, new):
    """Every axis of size `old` gets size `new`. The values are the tensor's own, so most stay in the domain."""
    shape = [new if size == old else size for size in tensor.shape]
    if shape == list(tensor.shape):
        return tensor
    drawn = tensor.flatten()[torch.randint(tensor.numel(), shape)]
    return drawn * (1 - 0.1 * torch.rand(shape, dtype=drawn.dtype)) if drawn.is_floating_point() else drawn


def _other_sizes(model, example):
    outputs = len(model(*copy.deepcopy(example)))  # a file has a fixed number of them
    for old in sorted({size for tensor in example for size in tensor.shape if size}):
        for new in {old + 3, 1} - {old}:
            try:
                args = tuple(_resize(tensor, old, new) for tensor in example)
                results = model(*copy.deepcopy(args))
                if len(results) == outputs and all(np.isfinite(result).all() for result in leaves(results)):
                    yield args
            except Exception:
                continue


def _as_case(op, sample, sweep, adapt):
    try:
        model = Call(op, sample).eval()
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
    if sweep == "resized" and not any(word in op.name for word in NOT_RESIZABLE):
        inputs += _other_sizes(model, example)
    return Case(model, inputs, options if sweep in ("dynamic", "resized") else {"input_names": options["input_names"]})


def build(op, dtype, sweep, phase, count=SAMPLES, adapt=None):
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 200))
    samples = samples[phase::2] or samples
    spread = sorted({round(i) for i in np.linspace(0, len(samples) - 1, count)})
    built = [case for i in spread if (case := _as_case(op, samples[i], sweep, adapt))]
    assert built, "no sample can be traced"
    return built


def repeatable_operators(dtype):
    for op in op_db:
        name = ".".join(filter(None, (op.name, op.variant_test_name)))
        repeatable = not any(word in name.replace("normalize", "") for word in NOT_REPEATABLE)
        if repeatable and dtype in op.supported_dtypes("cpu"):
            yield name, op


def cases(phase=0):
    for sweep, dtype in {"static": torch.float32, "resized": torch.float32, "int64": torch.int64}.items():
        for name, op in repeatable_operators(dtype):
            yield f"{sweep}:{name}", functools.partial(build, op, dtype, sweep, phase)
