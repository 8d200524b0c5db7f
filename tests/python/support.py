import io
import zipfile

import onnx
import onnxruntime
import torch
from torch import nn

import tsonnx


def module(forward, **members):
    model = type("Model", (nn.Module,), {"forward": forward})()
    for name, member in members.items():
        setattr(model, name, member)
    return model


def exported(model, args, **options):
    file = io.BytesIO()
    tsonnx.export(model, args, file, **options)
    return onnx.load_from_string(file.getvalue())


def run(proto, **feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    results = session.run(None, {name: torch.as_tensor(value).numpy() for name, value in feeds.items()})
    return [torch.from_numpy(result) for result in results]


def all_op_types(graph):
    inner = [kind for node in graph.node for a in node.attribute if a.HasField("g") for kind in all_op_types(a.g)]
    return [node.op_type for node in graph.node] + inner


def assert_right(proto, model, *inputs):
    """Each of the inputs is a tensor, or a tuple with one for each input of the file."""
    for args in (item if isinstance(item, tuple) else (item,) for item in inputs):
        with torch.no_grad():
            expected = model(*(arg.clone() for arg in args))
        expected = [torch.as_tensor(leaf) for leaf in torch.utils._pytree.tree_leaves(expected)]
        actual = run(proto, **dict(zip(names(proto.graph.input), args, strict=True)))
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5, check_dtype=False, equal_nan=True)


def rewrite(path, change):
    """`change(name, contents)` gives each record's new contents, or None to drop it."""
    with zipfile.ZipFile(path) as file:
        records = {name: change(name, file.read(name)) for name in file.namelist()}
    with zipfile.ZipFile(path, "w") as file:
        for name, contents in records.items():
            if contents is not None:
                file.writestr(name, contents)


def names(entries):
    return [entry.name for entry in entries]


def axes(value_info):
    return [dim.dim_param or dim.dim_value for dim in value_info.type.tensor_type.shape.dim]


def op_types(proto):
    return [node.op_type for node in proto.graph.node]


def script(body, arguments="x"):
    return torch.jit.CompilationUnit(f"def f({arguments}):\n " + body.replace("\n", "\n ") + "\n").f
