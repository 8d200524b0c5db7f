#!/usr/bin/env python
"""Prints lib/target/openvino_operators.inc: the ONNX operators that the installed OpenVINO lacks.

An operator counts as there if OpenVINO converts any of ONNX's own examples of it.
"""

import collections
import textwrap
import warnings

import onnx
import openvino
from onnx.backend.test.case import node

NEWEST_OPSET = 23


def converts(core: openvino.Core, model: onnx.ModelProto) -> bool:
    for opset in model.opset_import:
        opset.version = min(opset.version, NEWEST_OPSET)
    try:
        core.read_model(model.SerializeToString())
    except Exception:
        return False
    return True


def main() -> None:
    warnings.simplefilter("ignore")
    examples = collections.defaultdict(list)
    for case in node.collect_testcases(None):  # type: ignore[arg-type]
        nodes = case.model.graph.node if case.model else []
        if len(nodes) == 1 and not nodes[0].domain:
            examples[nodes[0].op_type].append(case.model)
    core = openvino.Core()
    lacking = sorted(op for op, models in examples.items() if not any(converts(core, model) for model in models))
    print(f"// From tools/targets/openvino_operators.py, on OpenVINO {openvino.__version__.partition('-')[0]}.")
    for line in textwrap.wrap(" ".join(lacking), 116):
        print(f'"{line} "')


if __name__ == "__main__":
    main()
