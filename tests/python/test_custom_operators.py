import onnx
import pytest
import torch
from torch import nn

import tsonnx
from support import axes, exported, module, op_types, run

X = torch.linspace(-1, 1, 6).view(2, 3)


@torch.library.custom_op("tests::blend", mutates_args=())
def blend(a: torch.Tensor, b: torch.Tensor, weight: float, dims: list[int]) -> torch.Tensor:
    return a + weight * b


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * x * x


class Plugin(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, count):
        return torch.from_numpy(x.numpy().repeat(count, 0))

    @staticmethod
    def symbolic(g, x, count):
        return g.op("vendor::Repeat", x, count_i=count)


def test_a_custom_operator_in_a_custom_domain():
    def symbolic(g, a, b, weight, dims):
        assert (a.dtype, a.shape) == (torch.float32, [None, 3])
        return g.op("vendor::Blend", a, b, weight_f=weight, dims_i=dims).setType(a.type())

    options = {"custom_symbolics": {"tests::blend": symbolic}, "custom_opsets": {"vendor": 3}}
    proto = exported(lambda x: blend(x, x, 0.5, [1]), X, dynamic_axes={"x": {0: "n"}}, **options)
    assert {a.name: a.f or list(a.ints) for a in proto.graph.node[0].attribute} == {"weight": 0.5, "dims": [1]}
    assert {o.domain: o.version for o in proto.opset_import}["vendor"] == 3
    assert axes(proto.graph.output[0]) == ["n", 3]
    with pytest.raises(tsonnx.ExportError, match="tests::blend"):  # nothing was registered for good
        exported(lambda x: blend(x, x, 0.5, [1]), X)


def test_a_custom_symbolic_replaces_a_built_in_one_and_its_in_place_form():
    symbolics = {"aten::relu": lambda g, x: g.op("Max", x, g.op("Constant", value_t=torch.tensor(0.0)))}
    assert "Relu" not in op_types(exported(lambda x: x.sin().relu_(), X, custom_symbolics=symbolics, verify=True))


@pytest.mark.parametrize("convert", [lambda m: m, torch.jit.script, lambda m: torch.jit.trace(m, X)])
def test_verify_finds_a_wrong_symbolic(convert):
    model = convert(nn.Sequential(nn.Linear(3, 3), nn.Sequential(nn.ReLU(), nn.Tanh()), nn.Linear(3, 2)))
    with pytest.raises(tsonnx.ExportError, match="aten::tanh is the first operator that diverges") as caught:
        exported(model, X, custom_symbolics={"aten::tanh": lambda g, x: g.op("Sigmoid", x)}, verify=True)
    assert caught.value.diagnostics[0].module_path == "1.1"
    assert caught.value.diagnostics[0].line > 0


@pytest.mark.parametrize(
    ("symbolics", "message"),
    [
        ({"aten::sin": lambda g, x: g.op("Sin", x, axis=1)}, "must end in _i"),
        ({"aten::sin": lambda g, x: (x, x)}, "gave 2 results"),
        ({"aten::sin": lambda g, x: g.op("Sin", x, axis_i=1)}, "axis"),
        ({"aten::sin": lambda g, x: None}, "must return what g.op gives"),
        ({"aten::sin": lambda g, x: g.op("my::Sin", x).setType(x)}, "setType takes"),
        ({"aten::sine": lambda g, x: x}, "no such operator"),
    ],
)
def test_mistakes_in_a_symbolic_are_refusals(symbolics, message):
    with pytest.raises(tsonnx.ExportError, match=message):
        exported(torch.sin, X, custom_symbolics=symbolics)


def test_a_type_can_be_derived_as_for_torch_onnx():
    def symbolic(g, x):
        assert (x.type().dim(), x.type().sizes(), x.type().varyingSizes()) == (2, None, [None, 3])
        return g.op("vendor::Sin", x).setType(x.type().with_dtype(torch.float64).with_sizes([5, 3]))

    output = exported(torch.sin, X, custom_symbolics={"aten::sin": symbolic}, dynamic_axes={"input": [0]}).graph.output
    assert (axes(output[0]), output[0].type.tensor_type.elem_type) == ([5, 3], onnx.TensorProto.DOUBLE)


def test_ctrl_c_in_a_symbolic_is_no_refusal():
    def symbolic(g, x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        exported(torch.sin, X, custom_symbolics={"aten::sin": symbolic})


def test_verify_finds_a_wrong_symbolic_after_an_autograd_function():
    class Negate(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: -x)
        symbolic = staticmethod(lambda g, x: g.op("Neg", x))

    wrong = {"aten::sin": lambda g, x: g.op("Cos", x)}
    with pytest.raises(tsonnx.ExportError, match="aten::sin is the first operator that diverges"):
        exported(lambda x: Negate.apply(x).sin(), X, custom_symbolics=wrong, verify=True)


def test_a_failed_strict_check_can_be_a_warning():
    with pytest.warns(tsonnx.ExportWarning, match="axis"):
        exported(torch.sin, X, custom_symbolics={"aten::sin": lambda g, x: g.op("Sin", x, axis_i=1)}, strict=False)


def test_a_value_cannot_outlive_its_symbolic():
    kept = []
    exported(torch.sin, X, custom_symbolics={"aten::sin": lambda g, x: kept.append(x) or g.op("Sin", x)})
    with pytest.raises(RuntimeError, match="after their symbolic has returned"):
        _ = kept[0].dtype


def test_an_autograd_function_exports_as_its_forward_or_its_symbolic():
    assert set(op_types(exported(lambda x: Cube.apply(x), X, verify=True))) == {"Mul"}
    bound = Plugin.apply
    assert op_types(exported(module(lambda self, x: bound(x, 2).relu()), X)) == ["Repeat", "Relu"]


def test_a_function_with_setup_context_that_is_defined_during_the_call():
    def forward(x):
        class Scale(torch.autograd.Function):
            forward = staticmethod(lambda x, factor=2: torch.from_numpy(x.numpy() * factor))
            setup_context = staticmethod(lambda ctx, inputs, output: None)
            symbolic = staticmethod(lambda g, x, factor: g.op("vendor::Scale", x, factor_i=factor))

        return Scale.apply(x, 3)

    (node,) = exported(forward, X).graph.node
    assert (node.op_type, node.attribute[0].i) == ("Scale", 3)


@torch.library.custom_op("tests::add_relu", mutates_args=("residual",))
def add_relu(x: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    return residual.add_(x).relu()


@torch.library.custom_op("tests::bump", mutates_args=("x",))
def bump(x: torch.Tensor) -> torch.Tensor:
    return x.add_(x).sin()


@torch.library.custom_op("tests::spread", mutates_args=("targets", "extra"))
def spread(x: torch.Tensor, targets: list[torch.Tensor], extra: torch.Tensor | None) -> None:
    for target in targets + ([] if extra is None else [extra]):
        target.add_(x)


def writes_a_view(x):
    residual = x.sin()
    return torch.ops.tests.add_relu(x[0], residual[1]) + residual


def writes_the_first(x):
    y = x.cos()
    return torch.ops.tests.bump(y) + y


def returns_nothing(x):
    a, b, c = x.sin(), x.cos(), x.exp()
    torch.ops.tests.spread(x, [a, b], c)
    return a * b * c


WRITING = {
    "tests::add_relu": lambda g, x, residual: (g.op("Relu", total := g.op("Add", x, residual)), total),
    "tests::bump": lambda g, x: (g.op("Sin", twice := g.op("Add", x, x)), twice),
    "tests::spread": lambda g, x, targets, extra: [g.op("Add", x, t) for t in [*targets, extra] if t is not None],
}
SILENT = {
    "tests::add_relu": lambda g, x, residual: g.op("Relu", g.op("Add", x, residual)),
    "tests::bump": lambda g, x: g.op("Sin", g.op("Add", x, x)),
    "tests::spread": lambda g, x, targets, extra: (),
}


@pytest.mark.parametrize("convert", [lambda f: f, torch.jit.script])
@pytest.mark.parametrize("function", [writes_a_view, writes_the_first, returns_nothing])
def test_a_write_to_an_argument_reaches_the_file_or_is_refused(function, convert):
    torch.testing.assert_close(run(exported(convert(function), X, custom_symbolics=WRITING), x=X)[0], function(X))
    with pytest.raises(tsonnx.ExportError, match="its custom symbolic does not say what"):
        exported(convert(function), X, custom_symbolics=SILENT)


def test_a_write_that_nothing_reads_needs_no_value():
    exported(lambda x: add_relu(x, x.sin()), X, custom_symbolics=SILENT, verify=True)
    with pytest.warns(tsonnx.ExportWarning, match="writes to its input `x`"):
        exported(lambda x: add_relu(x.sin(), x), X.clone(), custom_symbolics=SILENT)


def test_an_out_form_follows_from_the_symbolic():
    def forward(x):
        y = x.cos()
        torch.sin(x[0], out=y[1])
        return y

    exported(torch.jit.script(forward), X, custom_symbolics={"aten::sin": lambda g, x: g.op("Sin", x)}, verify=True)
