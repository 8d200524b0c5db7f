"""Turns a case into one on its `.pt2` archive, so that every exporter starts from the same captured program."""

from __future__ import annotations

import copy
import dataclasses
import pathlib
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from case import Case, leaves


def _dynamic_shapes(case: Case) -> Any:
    """The case's dynamic axes. torch.export may still fix one, or narrow its range."""
    shapes, axes = torch.export.ShapesCollection(), case.options.get("dynamic_axes") or {}
    tensors = [leaf for leaf in pytree.tree_leaves(case.inputs[0]) if isinstance(leaf, torch.Tensor)]
    for name, tensor in zip(case.options.get("input_names", ()), tensors):
        shapes[tensor] = dict.fromkeys(axes.get(name, ()), torch.export.Dim.AUTO)
    return shapes


def _holds(program: torch.export.ExportedProgram, model: Any, args: tuple[Any, ...]) -> bool:
    """Whether the program accepts these inputs, and agrees with the model on them."""
    try:
        with torch.no_grad():
            results = [leaves(m(*copy.deepcopy(args))) for m in (program.module(), model)]
            for have, want in zip(*results, strict=True):
                np.testing.assert_allclose(have, want, rtol=1e-4, atol=1e-5, strict=True)
    except Exception:
        return False
    return True


def via_pt2(case: Case, folder: pathlib.Path) -> Case:
    """Raises where torch.export cannot capture the case. Inputs that the program rejects are dropped."""
    assert not isinstance(case.model, torch.jit.ScriptModule), "torch.export takes no ScriptModule"
    assert not case.may_refuse and not case.options.get("state"), "running it would change its state"
    path = folder / "model.pt2"
    torch.export.save(torch.export.export(case.model, case.inputs[0], dynamic_shapes=_dynamic_shapes(case)), path)
    program = torch.export.load(path)
    assert _holds(program, case.model, case.inputs[0]), "the saved program disagrees with the model"
    inputs = [case.inputs[0], *(args for args in case.inputs[1:] if _holds(program, case.model, args))]
    options = {key: value for key, value in case.options.items() if key in ("input_names", "opset_version")}
    return dataclasses.replace(case, archive=path, inputs=inputs, options=options, check=None)
