"""Measures verify: corrupts the right file of each conformance model in many ways, and counts what it catches."""

import argparse
import collections
import random
import re
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper

import tsonnx
from measure import table

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "conformance"))

import case
import models

# Says whether the graph had a place for it.
Mutation = Callable[[onnx.GraphProto, random.Random], bool]


def graphs_in(graph: onnx.GraphProto) -> list[onnx.GraphProto]:
    inner = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return [graph, *(found for subgraph in inner for found in graphs_in(subgraph))]


def of_node(ops: str, change: Callable[[onnx.NodeProto], object]) -> Mutation:
    def mutate(graph: onnx.GraphProto, chance: random.Random) -> bool:
        nodes = [node for inner in graphs_in(graph) for node in inner.node if node.op_type in ops.split()]
        if nodes:
            change(chance.choice(nodes))
        return bool(nodes)

    return mutate


def of_constant(fits: Callable[[np.ndarray], bool], change: Callable[[np.ndarray], Any]) -> Mutation:
    def mutate(graph: onnx.GraphProto, chance: random.Random) -> bool:
        tensors = [tensor for inner in graphs_in(graph) for tensor in inner.initializer]
        chance.shuffle(tensors)
        for tensor in tensors:
            if fits(array := numpy_helper.to_array(tensor)):
                tensor.CopyFrom(numpy_helper.from_array(np.asarray(change(array), array.dtype), tensor.name))
                return True
        return False

    return mutate


def become(op: str, inputs: int) -> Callable[[onnx.NodeProto], None]:
    def change(node: onnx.NodeProto) -> None:
        node.op_type = op
        del node.input[inputs:], node.attribute[:], node.output[1:]

    return change


def with_attribute(name: str, value: object) -> Callable[[onnx.NodeProto], None]:
    def change(node: onnx.NodeProto) -> None:
        kept = [attribute for attribute in node.attribute if attribute.name != name]
        del node.attribute[:]
        node.attribute.extend([*kept, helper.make_attribute(name, value)])

    return change


def swap_branches(node: onnx.NodeProto) -> None:
    node.attribute[0].name, node.attribute[1].name = node.attribute[1].name, node.attribute[0].name


def is_weight(array: np.ndarray) -> bool:
    return array.size > 4 and array.dtype != np.int64


def is_table(array: np.ndarray) -> bool:
    return is_weight(array) and array.ndim > 1


def one_element_changed(array: np.ndarray) -> np.ndarray:
    changed = array.flatten()
    changed[array.size // 3] += 1 + 2 * np.abs(array).max() if array.dtype.kind == "f" else 60
    return changed.reshape(array.shape)


def zeroed_from(share: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda array: np.concatenate([array[: (kept := int(len(array) * share))], array[kept:] * 0])


def shift_padding(node: onnx.NodeProto) -> None:
    for pads in (attribute.ints for attribute in node.attribute if attribute.name == "pads"):
        pads[0], pads[len(pads) // 2] = 0, pads[0] + pads[len(pads) // 2]


MUTATIONS: dict[str, Mutation] = {
    "A weight is 2% too large": of_constant(is_weight, lambda array: array * 1.02),
    "One element of a weight is wrong": of_constant(is_weight, one_element_changed),
    "The last tenth of a weight is zero": of_constant(is_table, zeroed_from(0.9)),
    "A weight is transposed": of_constant(is_table, lambda array: array.T.reshape(array.shape)),
    "A number is doubled": of_constant(lambda array: array.size == 1 and array.dtype.kind == "f", lambda a: a * 2),
    "An index or a size is off by one": of_constant(lambda a: a.size == 1 and a.dtype == np.int64, lambda a: a + 1),
    "An activation is dropped": of_node("Relu Gelu Sigmoid Tanh Clip HardSwish HardSigmoid", become("Identity", 1)),
    "An activation is another": of_node("Gelu HardSwish Sigmoid Tanh Clip", become("Relu", 1)),
    "A term of a sum is dropped": of_node("Add", become("Identity", 1)),
    "Operands are swapped": of_node("Sub Div Concat Less Greater", lambda node: node.input.reverse()),
    "A mask or a comparison is changed": of_node(
        "And Less Greater", lambda n: become({"And": "Or"}.get(n.op_type, f"{n.op_type}OrEqual"), 2)(n)
    ),
    "A softmax has another axis": of_node("Softmax LogSoftmax", with_attribute("axis", 0)),
    "A norm has another epsilon": of_node("LayerNormalization InstanceNormalization", with_attribute("epsilon", 1e-2)),
    "Padding is on one side": of_node("Conv MaxPool AveragePool", shift_padding),
    "The sides of a branch are swapped": of_node("If", swap_branches),
}


def results(path: Path, subject: case.Case) -> list[Any] | None:
    """On the case's own inputs, of which verify gets only the first. None if the runtime cannot load the file."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path, options)
    except Exception:
        return None
    names = [entry.name for entry in session.get_inputs()]
    try:
        runs = [session.run(None, dict(zip(names, case.leaves(args), strict=True))) for args in subject.inputs]
    except Exception:
        return []
    return list(case.leaves(runs))


def differ(right: list[Any], other: list[Any], subject: case.Case) -> bool:
    """By the tolerance that the case itself is judged with."""
    return len(right) != len(other) or any(
        a.shape != b.shape or not np.allclose(b, a, subject.rtol, subject.atol, equal_nan=True)
        for a, b in zip(right, other, strict=True)
    )


def measure(pattern: str, path: Path) -> str:
    changed, caught = collections.Counter[str](), collections.Counter[str]()
    names = [name for name in vars(models) if name.startswith("case_") and re.search(pattern, name)]
    rejected = []
    for name in names:
        torch.manual_seed(0)
        subject = getattr(models, name)()
        tsonnx.export(subject.model, subject.inputs[0], path, **subject.options)
        original, right = path.read_bytes(), results(path, subject) or []
        if not (report := tsonnx.verify(subject.model, path, example=subject.inputs[0])):
            print(f"{name}: the right file fails\n{report}", file=sys.stderr)
            rejected.append(name)
        for kind, mutate in MUTATIONS.items():
            proto = onnx.load_from_string(original)
            if not mutate(proto.graph, random.Random(name + kind)):
                continue
            onnx.save(proto, path)
            if (mutated := results(path, subject)) is None or not differ(right, mutated, subject):
                continue
            changed[kind] += 1
            if tsonnx.verify(subject.model, path, example=subject.inputs[0]):
                print(f"{name}: missed: {kind}", file=sys.stderr)
            else:
                caught[kind] += 1
    rows = [[kind, str(changed[kind]), str(caught[kind])] for kind in MUTATIONS]
    rows.append(["All", str(changed.total()), f"{caught.total()} ({caught.total() / changed.total():.1%})"])
    passed = f"Verify passes {len(names) - len(rejected)} of the {len(names)} right files."
    return f"{table(['Mutation', 'Changes a result', 'Caught'], rows)}\n\n{passed}"


def report(pattern: str = "") -> str:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        return measure(pattern, Path(folder, "model.onnx"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="a pattern for the names of the cases")
    print(report(parser.parse_args().k))
