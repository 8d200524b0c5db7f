"""The private names of PyTorch that tsonnx uses. Any release may move them, so they are gathered here."""

import operator
import sys
from typing import Any

import torch
from torch.nn.modules import module as _all_modules
from torch.utils import _python_dispatch, _pytree

pytree = _pytree

# Modes, and the keys of the dispatcher.
DispatchMode = _python_dispatch.TorchDispatchMode
without_dispatch_modes = _python_dispatch._disable_current_modes
without_function_modes = torch._C.DisableTorchFunction
below_autograd = torch._C._AutoDispatchBelowAutograd
set_key_excluded = torch._C._SetExcludeDispatchKeyGuard
DispatchKey = torch._C.DispatchKey
is_torch_function_enabled = torch._C._is_torch_function_enabled
disabled_torch_function = torch._C._disabled_torch_function_impl
running_backward_node = torch._C._current_autograd_node
number_of_next_node = torch._C._autograd._get_sequence_nr
number_of_node = operator.methodcaller("_sequence_nr")
current_function_mode = torch.overrides._get_current_function_mode
top_function_mode_popped: Any = torch.overrides._pop_mode_temporarily
transforms_module = torch._functorch.apis  # whose vmap_impl runs each function that vmap has made
gradients_module = torch._functorch.eager_transforms  # whose grad_and_value_impl does so for torch.func.grad
is_under_transform = torch._C._are_functorch_transforms_active
count_function_modes, pop_function_mode = torch._C._len_torch_function_stack, torch._C._pop_torch_function_stack
count_dispatch_modes, pop_dispatch_mode = torch._C._len_torch_dispatch_stack, torch._C._pop_torch_dispatch_stack

# Operators.
Operator = torch._ops.OperatorBase
Overload = torch._ops.OpOverload
OverloadPacket = torch._ops.OpOverloadPacket
HigherOrderOperator = torch._ops.HigherOrderOperator
schema_of = operator.attrgetter("_schema")
TRANSFORMS_PACKAGE = "torch._functorch."


def resolve_overload(packet: Any, args: Any, kwargs: Any) -> Any:
    return getattr(packet, torch._C._jit_resolve_packet(packet._qualified_op_name, *args, **kwargs))


# Modules and tensors.
MODULE_TABLES = ("_parameters", "_buffers", "_modules")
own_parameters, own_buffers = operator.attrgetter("_parameters"), operator.attrgetter("_buffers")
storage_identity = operator.attrgetter("_cdata")


def call_uncompiled(module: Any, args: Any, kwargs: Any) -> Any:
    return module._call_impl(*args, **kwargs)


def unwrap_compiled(model: Any) -> Any:
    return getattr(model, "_orig_mod", model)


def has_global_hooks() -> bool:
    return bool(_all_modules._global_forward_pre_hooks or _all_modules._global_forward_hooks)


def hooks_of(module: torch.nn.Module) -> list[Any]:
    return [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]


# TorchScript.
NativeModule = torch._C.ScriptModule
ScriptValue, ScriptNode = torch._C.Value, torch._C.Node
LoadedModule = torch.jit._script.RecursiveScriptModule
NATIVE_MODULE = "_c"
native_module = operator.attrgetter(NATIVE_MODULE)
tracing_module = torch.jit._trace  # script_if_tracing asks its is_tracing


def compiled_hooks_of(module: Any) -> list[Any]:
    return [*module._c._get_forward_pre_hooks(), *module._c._get_forward_hooks()]


def compiled_forward(module: Any) -> Any:
    return module._c._get_method("forward") if module._c._has_method("forward") else None


def attribute_type(module: Any, name: str) -> Any:
    """None unless the script module has such an attribute, and it is no submodule."""
    concrete = vars(module).get("_concrete_type")
    return None if concrete is None else concrete.get_attributes().get(name, (None,))[0]


def compile_accessor(module: Any, name: str, writes: bool) -> Any:
    """TorchScript for `return self.name`, or for `self.name = value`."""
    graph: Any = torch._C.Graph()
    inputs = [graph.addInput("self").setType(module._c._type())]
    if writes:
        inputs.append(graph.addInput("value").setType(attribute_type(module, name)))
    node = graph.insertNode(graph.create("prim::SetAttr" if writes else "prim::GetAttr", inputs, int(not writes)))
    node.s_("name", name)
    graph.registerOutput(graph.insertConstant(None) if writes else node.output().setType(attribute_type(module, name)))
    return torch._C._create_function_from_graph(name, graph)


# torch.onnx, torch.export and torch.compile, whose insides take seconds to import.
guards_of = operator.attrgetter("_guards_code")
shapes_by_identity = operator.attrgetter("_shapes")  # of a ShapesCollection
input_spec_of = operator.attrgetter("_in_spec")


def onnx_flags_class() -> type:
    """Its in_onnx_export is what torch.onnx.is_in_onnx_export() reads."""
    from torch.onnx._internal.torchscript_exporter._globals import GLOBALS

    return type(GLOBALS)


def registered_symbolics() -> dict[str, dict[int, Any]]:
    """Those that register_custom_op_symbolic was given, by operator and opset."""
    registration = sys.modules.get("torch.onnx._internal.torchscript_exporter.registration")
    groups = {} if registration is None else registration.registry._registry
    return {op: group._functions._overrides for op, group in groups.items() if group._functions._overrides}


def is_operator(name: str) -> bool:
    return bool(torch._C._jit_get_schemas_for_operator(name))


def size_oblivious_export() -> Any:
    """A context in which torch.export does not take a dynamic size to be above 1."""
    from torch.fx.experimental import _config

    return _config.patch(backed_size_oblivious=True)  # type: ignore[attr-defined]


def compile_stance_class() -> Any:
    """None until something has imported torch.compile."""
    return getattr(sys.modules.get("torch._dynamo.eval_frame"), "DynamoStance", None)
