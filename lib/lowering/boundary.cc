#include "lib/lowering/boundary.h"

#include <algorithm>

#include "lib/lowering/containers.h"
#include "lib/lowering/control_flow.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

using Kind = Argument::Kind;

Tensor Logical(const Tensor& stored, DType dtype) {
  ir::Require(!ir::IsQuantized(dtype), "a quantized tensor cannot be an input; quantize it inside the model");
  return ir::IsComplex(dtype) ? Tensor::Complex(stored) : stored;
}

Tensor Dequantized(const Tensor& tensor) {
  const Quantization* quantization = tensor.quantization();
  if (quantization == nullptr) return tensor.stored();
  ir::Attributes attributes;
  if (quantization->axis) attributes.emplace_back("axis", *quantization->axis);
  return Emit("DequantizeLinear", {tensor.stored(), quantization->scale, quantization->zero_point}, attributes);
}

// A dict's string keys name its entries; anything else is numbered.
std::string ItemName(const std::string& container, const Values& keys, size_t index) {
  if (index < keys.size() && keys[index].is<std::string>() && !keys[index].as<std::string>().empty()) {
    return keys[index].as<std::string>();
  }
  return absl::StrCat(container, "_", index);
}

ir::Value* EmitNone(ir::Builder& builder, ir::Type type) {
  type.optional = true;
  return builder.EmitTyped(ir::kNoneOp, {}, {}, {std::move(type)}).front();
}

// `value` where the flag holds, and None elsewhere.
ir::Value* NoneUnless(const Tensor& flag, ir::Value* value) {
  ir::Builder& builder = flag.context().builder();
  ir::Graph& present = *builder.model().NewGraph();
  ir::Graph& absent = *builder.model().NewGraph();
  present.outputs = {value};
  {
    const ir::Builder::Inside inside(builder, absent);
    absent.outputs = {EmitNone(builder, value->type)};
  }
  return builder.EmitIf(flag.value(), present, absent, {absent.outputs[0]->type}).front();
}

}  // namespace

void Boundary::ReserveNames(const std::vector<Argument>& arguments, const OutputRequest& outputs) {
  const auto reserve = [&](const std::string& name) {
    ir::Require(name.empty() || names_.insert(name).second, "the name `", name, "` is given to two inputs or outputs");
  };
  for (const Argument& argument : arguments) {
    if (argument.kind != Kind::kWeight) reserve(argument.name);
    ReserveNames(argument.items, {});
  }
  for (const std::string& name : outputs.names) reserve(name);
}

std::string Boundary::FreshName(const std::string& wanted) {
  std::string name = wanted;
  for (int suffix = 1; !names_.insert(name).second; ++suffix) name = absl::StrCat(wanted, "_", suffix);
  return name;
}

ir::Value* Boundary::AddInput(const Argument& argument, const std::string& default_name) {
  ir::Model& model = context_.builder().model();
  ir::Value* input = model.NewValue({.dtype = ir::StoredAs(argument.dtype),
                                     .shape = Dims{},
                                     .sequence = argument.kind == Kind::kSequence,
                                     .optional = argument.optional});
  input->name = argument.name.empty() ? FreshName(default_name) : argument.name;
  Dims& shape = *input->type.shape;
  for (const Argument::Axis& axis : argument.axes) {
    if (axis.name.empty()) {
      shape.emplace_back(axis.size.value());
    } else if (!input->type.is_tensor()) {
      shape.push_back(Dim::Unknown());
    } else {
      const ir::Symbol symbol{model.NewSerial(), axis.name, ir::kSizeBounds, input, std::ssize(shape), axis.size};
      shape.push_back(named_axes_.try_emplace(axis.name, symbol).first->second);
      const std::optional<int64_t> first = shape.back().AtExample();
      if (first && axis.size && first != axis.size) {
        ir::RefuseWithHint(absl::StrCat("axes named `", axis.name, "` must be equal, but the example has ", *first,
                                        " for one and ", *axis.size, " for another, in `", input->name, "`"),
                           "give them different names");
      }
    }
  }
  if (ir::IsComplex(argument.dtype)) shape.emplace_back(2);
  model.main.inputs.push_back(input);
  return input;
}

Value Boundary::AddOptional(const Argument& argument, ir::Value* optional) {
  const Tensor wrapped(context_, optional);
  const auto unwrap = [&]() -> Values {
    const Tensor element = Emit("OptionalGetElement", {wrapped});
    if (argument.kind == Kind::kSequence) return {Sequence{element, false}};
    return {argument.kind == Kind::kNumber ? Value(Scalar::Of(element)) : Logical(element, argument.dtype)};
  };
  const Scalar present = Scalar::Of(Emit("OptionalHasElement", {wrapped}));
  return Allocate(context_, Branch(context_, present, unwrap, [] { return Values{None{}}; }).front());
}

Value Boundary::AddLeaf(const Argument& argument, ir::Value* input) {
  if (argument.optional) return AddOptional(argument, input);
  const Tensor stored(context_, input);
  if (argument.kind == Kind::kTensor) return NewTensor(context_, Logical(stored, argument.dtype), argument.contiguous);
  if (argument.kind == Kind::kSequence) {
    ir::Require(!ir::IsComplex(argument.dtype), "a list of run-time length cannot hold complex tensors");
    return NewContainer(context_, Sequence{stored, false});
  }
  numbers_.insert(input);
  return Scalar::Of(stored);
}

Value Boundary::AddArgument(const Argument& argument, const std::string& default_name) {
  const auto watched = [&](Value value, const std::string& name) {
    writes_.Watch(value, name);
    return value;
  };
  if (argument.kind == Kind::kConstant) return watched(Allocate(context_, argument.constant), default_name);
  if (argument.kind == Kind::kWeight) {
    const Tensor weight = Logical(state_.Weight(argument.weight.value(), argument.name, weights_++), argument.dtype);
    return state_.Keep(weight, argument.contiguous, /*is_number=*/false, argument.name);
  }
  if (argument.kind == Kind::kTuple || argument.kind == Kind::kList || argument.kind == Kind::kDict) {
    Values items;
    for (const Argument& item : argument.items) {
      items.push_back(AddArgument(item, ItemName(default_name, argument.keys, items.size())));
    }
    if (argument.kind == Kind::kTuple) return Tuple{std::move(items)};
    const Value contents = argument.kind == Kind::kList ? Value(List{items}) : Dict{argument.keys, items};
    return watched(NewContainer(context_, contents), default_name);
  }
  ir::Value* input = AddInput(argument, default_name);
  return watched(AddLeaf(argument, input), input->name);
}

void Boundary::Flatten(const Value& resolved, const std::string& name, std::vector<Output>& outputs) {
  if (const auto* tensor = resolved.get_if<Tensor>()) {
    outputs.push_back({name, Dequantized(*tensor).value()});
  } else if (const auto* number = resolved.get_if<Scalar>()) {
    outputs.push_back({name, number->ToTensor(context_, number->dtype()).value()});
  } else if (resolved.is<None>()) {
    outputs.push_back({name, EmitNone(context_.builder(), ir::Type::Tensor(DType::kFloat32, std::nullopt))});
  } else if (const auto* sequence = resolved.get_if<Sequence>()) {
    const Tensor& items = sequence->items;
    outputs.push_back(
        {name, (sequence->of_numbers ? Emit("SplitToSequence", {items}, {{"keepdims", 0}}) : items).value()});
  } else if (const auto* optional = resolved.get_if<Optional>()) {
    const size_t first = outputs.size();
    Flatten(*optional->payload, name, outputs);
    for (Output& output : std::span(outputs).subspan(first)) {
      ir::Require(!output.value->type.optional, "a result that may be None inside another cannot be an output");
      output.value = NoneUnless(optional->present.ToTensor(context_, DType::kBool), output.value);
    }
  } else if (const Values* items = resolved.children(); items != nullptr && !resolved.is<Record>()) {
    Values keys;
    if (const auto* dict = resolved.get_if<Dict>()) keys = dict->keys;
    if (const auto* tuple = resolved.get_if<Tuple>()) keys.assign(tuple->names.begin(), tuple->names.end());
    for (size_t i = 0; i < items->size(); ++i) Flatten((*items)[i], ItemName(name, keys, i), outputs);
  } else {
    ir::RefuseWithHint(absl::StrCat("the model returns ", resolved.kind_name(), ", which cannot be an ONNX output"),
                       "return tensors, numbers and None, in tuples, lists or dicts");
  }
}

void Boundary::Declare(const std::vector<Output>& outputs, const OutputRequest& request) {
  ir::Require(!outputs.empty(), "the model returns no tensor or number");
  ir::Require(request.names.size() <= outputs.size(), request.names.size(),
              " output names were given, but the model has ", outputs.size(),
              outputs.size() == 1 ? " output" : " outputs");
  ir::Model& model = context_.builder().model();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool named = i < request.names.size() && !request.names[i].empty();
    const ir::Type& type = outputs[i].value->type;
    const std::string name = named ? request.names[i] : FreshName(outputs[i].default_name);
    if (type.is_tensor() && !type.shape) {
      Warn(context_,
           absl::StrCat("the rank of output `", name,
                        "` is only known at run time, but ONNX demands one, so it is declared as ", type.likely_rank));
    }
    model.main.outputs.push_back(outputs[i].value);
    model.outputs.push_back({.name = name, .type = type});
  }
  for (const auto& [name, axes] : request.axis_names) {
    const auto output = std::ranges::find(model.outputs, name, &ir::OutputDeclaration::name);
    ir::Require(output != model.outputs.end(), "dynamic axes are given for `", name,
                "`, but no input or output has that name");
    const int rank = output->type.declared_rank();
    for (const auto& [axis, axis_name] : axes) {
      ir::Require(axis >= -rank && axis < rank, "output `", name, "` has rank ", rank, ", so it has no axis ", axis);
      output->axis_names[ir::NormalizeAxis(axis, rank)] = axis_name;
    }
  }
}

void Boundary::DropUnreadNumbers() {
  if (numbers_.empty()) return;
  ir::Graph& main = context_.builder().model().main;
  const auto read = [&](const ir::ValueList& values) {
    for (const ir::Value* value : values) numbers_.erase(value);
  };
  read(main.outputs);
  ir::ForEachNode(main, [&](const ir::Node& node) {
    read(node.inputs);
    for (const ir::Graph* subgraph : node.subgraphs) read(subgraph->outputs);
  });
  ir::EraseIf(main.inputs, [&](const ir::Value* input) { return numbers_.contains(input); });
}

void Boundary::SetResult(const Value& result, const OutputRequest& request) {
  std::vector<Output> outputs;
  Flatten(Resolve(context_, result), "output", outputs);
  Declare(outputs, request);
  writes_.WarnOfLost(result);
  DropUnreadNumbers();
  state_.DeclareInputs();
}

}  // namespace tsonnx::lowering
