#include "lib/lowering/boundary.h"

#include <algorithm>

#include "lib/lowering/containers.h"
#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"
#include "lib/lowering/state_ports.h"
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

void CollectInputs(const std::vector<Argument>& arguments, std::vector<const Argument*>& inputs) {
  for (const Argument& argument : arguments) {
    if (argument.is_input()) inputs.push_back(&argument);
    CollectInputs(argument.items, inputs);
  }
}

}  // namespace

// The first axis that tells the value of a name is the one that it is read from.
void Boundary::AddSymbol(const std::string& name, const Ranges& ranges, ir::Value* input, const Argument::Axis& axis,
                         int64_t position) {
  if (named_axes_.contains(name)) return;
  const ir::Bounds range = ranges.contains(name) ? ranges.at(name) : ir::kSizeBounds;
  ir::Symbol symbol{context_.builder().model().NewSerial(), name, range, input, position, axis.size};
  if (axis.formula) {
    symbol.factor = axis.formula->factors.at(name);
    symbol.offset = axis.formula->offset;
    if (axis.size) symbol.example = (*axis.size - symbol.offset) / symbol.factor;
  }
  const bool has_one_size = symbol.bounds.lower == symbol.bounds.upper;
  named_axes_.emplace(name, has_one_size ? Dim(symbol.bounds.lower) : Dim(symbol));
}

Dim Boundary::SizeOf(const Argument::Axis& axis) const {
  if (!axis.formula) return named_axes_.at(axis.name);
  Dim size = axis.formula->offset;
  for (const auto& [name, factor] : axis.formula->factors) size += factor * named_axes_.at(name);
  return size;
}

// All at once, since an axis may follow those of a later input.
void Boundary::AddInputs(const std::vector<Argument>& arguments, const Ranges& ranges) {
  ir::Model& model = context_.builder().model();
  std::vector<const Argument*> leaves;
  CollectInputs(arguments, leaves);
  const auto for_each_dynamic_axis = [&](const Argument& leaf, const auto& visit) {
    for (int64_t i = 0; i < std::ssize(leaf.axes) && inputs_[&leaf]->type.is_tensor(); ++i) {
      if (!leaf.axes[i].name.empty()) visit(leaf.axes[i], i);
    }
  };
  for (const Argument* leaf : leaves) {
    ir::Value* input = inputs_[leaf] = model.NewValue({.dtype = ir::StoredAs(leaf->dtype),
                                                       .shape = Dims{},
                                                       .sequence = leaf->kind == Kind::kSequence,
                                                       .optional = leaf->optional});
    input->name = leaf->name;
    for (const Argument::Axis& axis : leaf->axes) {
      input->type.shape->push_back(axis.name.empty() ? Dim(axis.size.value()) : Dim::Unknown());
    }
    if (ir::IsComplex(leaf->dtype)) input->type.shape->emplace_back(2);
    model.main.inputs.push_back(input);
    for_each_dynamic_axis(*leaf, [&](const Argument::Axis& axis, int64_t i) {
      if (!axis.formula) AddSymbol(axis.name, ranges, input, axis, i);
    });
  }
  for (const Argument* leaf : leaves) {
    for_each_dynamic_axis(*leaf, [&](const Argument::Axis& axis, int64_t i) {
      if (!axis.formula) return;
      model.input_axis_labels[leaf->name][i] = axis.name;
      const auto& factors = axis.formula->factors;
      if (factors.size() == 1) AddSymbol(factors.begin()->first, ranges, inputs_[leaf], axis, i);
    });
  }
  for (const Argument* leaf : leaves) {
    for_each_dynamic_axis(
        *leaf, [&](const Argument::Axis& axis, int64_t i) { inputs_[leaf]->type.shape->at(i) = SizeOf(axis); });
  }
}

Values Boundary::AddArguments(const std::vector<Argument>& arguments, const Ranges& ranges) {
  AddInputs(arguments, ranges);
  Values values;
  for (const Argument& argument : arguments) values.push_back(AddArgument(argument));
  return values;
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

Value Boundary::AddArgument(const Argument& argument) {
  const auto watched = [&](Value value) {
    writes_.Watch(value, argument.name);
    return value;
  };
  if (argument.kind == Kind::kConstant) return watched(Allocate(context_, argument.constant));
  if (argument.kind == Kind::kWeight) {
    const Tensor weight = Logical(state_.Weight(argument.weight.value(), argument.name, weights_++), argument.dtype);
    return state_.Keep(weight, argument.contiguous, /*is_number=*/false, argument.name);
  }
  if (argument.kind == Kind::kTuple || argument.kind == Kind::kList || argument.kind == Kind::kDict) {
    Values items;
    for (const Argument& item : argument.items) {
      items.push_back(AddArgument(item));
    }
    if (argument.kind == Kind::kTuple) return Tuple{std::move(items)};
    const Value contents = argument.kind == Kind::kList ? Value(List{items}) : Dict{argument.keys, items};
    return watched(NewContainer(context_, contents));
  }
  return watched(AddLeaf(argument, inputs_.at(&argument)));
}

void Boundary::Flatten(const Value& resolved, const Path& path, std::vector<Output>& outputs) {
  if (const auto* tensor = resolved.get_if<Tensor>()) {
    outputs.push_back({path, Dequantized(*tensor).value()});
  } else if (const auto* number = resolved.get_if<Scalar>()) {
    outputs.push_back({path, number->ToTensor(context_, number->dtype()).value()});
  } else if (resolved.is<None>()) {
    outputs.push_back({path, EmitNone(context_.builder(), ir::Type::Tensor(DType::kFloat32, std::nullopt))});
  } else if (const auto* sequence = resolved.get_if<Sequence>()) {
    const Tensor& items = sequence->items;
    outputs.push_back(
        {path, (sequence->of_numbers ? Emit("SplitToSequence", {items}, {{"keepdims", 0}}) : items).value()});
  } else if (const auto* optional = resolved.get_if<Optional>()) {
    const size_t first = outputs.size();
    Flatten(*optional->payload, path, outputs);
    for (Output& output : std::span(outputs).subspan(first)) {
      ir::Require(!output.value->type.optional, "a result that may be None inside another cannot be an output");
      output.value = NoneUnless(optional->present.ToTensor(context_, DType::kBool), output.value);
    }
  } else if (const Values* items = resolved.children(); items != nullptr && !resolved.is<Record>()) {
    Values keys;
    if (const auto* dict = resolved.get_if<Dict>()) keys = dict->keys;
    if (const auto* tuple = resolved.get_if<Tuple>()) keys.assign(tuple->names.begin(), tuple->names.end());
    for (size_t i = 0; i < items->size(); ++i) {
      Path inner = path;
      inner.push_back(StepTo(keys, i));
      Flatten((*items)[i], inner, outputs);
    }
  } else {
    ir::RefuseWithHint(absl::StrCat("the model returns ", resolved.kind_name(), ", which cannot be an ONNX output"),
                       "return tensors, numbers and None, in tuples, lists or dicts");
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

std::vector<Path> Boundary::SetResult(const Value& result) {
  std::vector<Output> outputs;
  Value resolved = Resolve(context_, result);
  if ((resolved.is<Tuple>() || resolved.is<List>()) && resolved.children()->empty()) {
    Warn(context_, "the model's result is empty, so the file's one output is an empty sequence");
    resolved = ToSequence(context_, {}, /*of_numbers=*/false, DType::kFloat32);
  }
  Flatten(resolved, {}, outputs);
  ir::Require(!outputs.empty(), "the model returns no tensor or number");
  ir::Model& model = context_.builder().model();
  std::vector<Path> paths;
  for (Output& output : outputs) {
    model.main.outputs.push_back(output.value);
    model.outputs.push_back({.type = output.value->type});
    paths.push_back(std::move(output.path));
  }
  return paths;
}

void Boundary::ShowWrites(const Value& result, bool as_outputs) {
  ir::Model& model = context_.builder().model();
  for (const auto& [name, reference] : writes_.Unseen(result)) {
    if (!as_outputs) {
      Warn(context_,
           absl::StrCat("the model writes to its input `", name, "`, which the caller of an ONNX file will not see"),
           "return all of it if the caller needs it, or export with state=True or --state");
      continue;
    }
    std::vector<Output> outputs;
    Flatten(Resolve(context_, reference), {}, outputs);
    for (const auto& [path, value] : outputs) {
      std::string own = absl::StrCat(kNextPrefix, name);
      for (const PathStep& step : path) absl::StrAppend(&own, ".", step.key.empty() ? step.position : step.key);
      model.main.outputs.push_back(value);
      model.outputs.push_back({.name = std::move(own), .type = value->type});
      ++model.added_outputs;
    }
  }
}

void Boundary::FinishInputs() {
  DropUnreadNumbers();
  state_.DeclareInputs();
}

}  // namespace tsonnx::lowering
