#include "lib/torchscript/walker.h"

#include <torch/csrc/jit/api/function_impl.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/control/rank_cases.h"
#include "lib/lowering/dispatch.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/references.h"
#include "lib/program/attempt.h"
#include "lib/torchscript/constant_calls.h"
#include "lib/torchscript/operators.h"
#include "lib/torchscript/trace_repair.h"

namespace tsonnx::torchscript {
namespace {

namespace prim = c10::prim;
using lowering::Value;
using lowering::Values;
using program::WalkTooLong;

// Far above real models: a large language model takes about 100,000 steps at a depth of 20.
constexpr int64_t kMaxSteps = 10'000'000;
constexpr int kMaxDepth = 512;

// Only for a list that nothing else uses, and so nothing can have lengthened.
std::optional<int64_t> UnpackedCount(const torch::jit::Node& node) {
  if (node.outputs().size() != 1 || node.output()->uses().size() != 1) return std::nullopt;
  const torch::jit::Node& user = *node.output()->uses().front().user;
  if (user.kind() != prim::ListUnpack || user.owningBlock() != node.owningBlock()) return std::nullopt;
  return std::ssize(user.outputs());
}

// A graph lies all over the heap, and waiting for it is much of a walk. Each step reads what the last has asked for.
void PrefetchAfter(const torch::jit::Node& node) {
  constexpr size_t kLine = 64;
  const torch::jit::Node* next = node.next();
  const auto* second = reinterpret_cast<const char*>(next->next());
  for (size_t at = 0; at < sizeof node; at += kLine) __builtin_prefetch(second + at);
  __builtin_prefetch(static_cast<const void*>(next->inputs().data()));
  __builtin_prefetch(static_cast<const void*>(next->outputs().data()));
}

// TorchScript keeps no line for an assignment, but one for the value that is assigned.
const torch::jit::Node* NodeWithSource(const torch::jit::Node* node) {
  return node->kind() == prim::SetAttr ? node->input(1)->node() : node;
}

// The trace of an autograd.Function returns only the tensors of its tuple. The unpacking shows where they stood.
lowering::Tuple PlaceTensors(const torch::jit::Value& tuple, const Values& tensors) {
  if (tuple.type()->containedTypeSize() == tensors.size()) return {tensors};
  ir::Require(tuple.uses().size() == 1, "the results of an autograd.Function cannot be told apart");
  lowering::Tuple placed;
  size_t next = 0;
  for (const torch::jit::Value* item : tuple.uses().front().user->outputs()) {
    placed.items.push_back(item->isCompleteTensor() ? tensors.at(next++) : lowering::None{});
  }
  ir::Require(next == tensors.size(), "the results of an autograd.Function cannot be told apart");
  return placed;
}

}  // namespace

Walker::Handler Walker::FindHandler(c10::Symbol kind) {
  switch (kind) {
    case prim::If:
      return &Walker::If;
    case prim::Loop:
      return &Walker::Loop;
    case prim::CallFunction:
      return &Walker::CallFunction;
    case prim::CallMethod:
      return &Walker::CallMethod;
    case prim::fork:
    case prim::PythonOp:
      return &Walker::CallSubgraph;
    case prim::Enter:
      return &Walker::Enter;
    case prim::Exit:
      return &Walker::Exit;
    case prim::Constant:
    case prim::Uninitialized:
      return &Walker::Constant;
    case prim::CreateObject:
      return &Walker::CreateObject;
    case prim::GetAttr:
    case prim::ModuleContainerIndex:
      return &Walker::GetAttr;
    case prim::SetAttr:
      return &Walker::SetAttr;
    case prim::ListConstruct:
    case prim::TupleConstruct:
    case prim::DictConstruct:
      return &Walker::Construct;
    case prim::ListUnpack:
    case prim::TupleUnpack:
      return &Walker::Unpack;
    case prim::TupleIndex:
    case prim::TupleSlice:
    case prim::EnumName:
    case prim::EnumValue:
      return &Walker::Project;
    case prim::unchecked_cast:
    case prim::unchecked_unwrap_optional:
    case c10::aten::_unwrap_optional:
    case c10::aten::wait:
      return &Walker::Refine;
    case prim::isinstance:
      return &Walker::TestType;
    case prim::NumToTensor:
      return &Walker::NumToTensor;
    case prim::RaiseException:
    case prim::Print:
    case c10::aten::warn:
      return &Walker::Signal;
    default:
      return &Walker::Operator;
  }
}

bool Walker::HandlesItself(const Node& node) {
  if (node.kind() == prim::PythonOp) return node.hasAttribute(c10::attr::Subgraph);
  return FindHandler(node.kind()) != &Walker::Operator;
}

Values Walker::Run(const torch::jit::Graph& graph, const Values& arguments) { return RunGraph(graph, arguments, {}); }

Values Walker::RunGraph(const torch::jit::Graph& graph, const Values& arguments, Frame frame) {
  if (!arguments.empty() && arguments.front().is<lowering::Ref>() && graph.inputs().front()->type()->is_module()) {
    frame.saved_in_training = Attributes::WasSavedInTraining(ObjectOf(arguments.front()));
  }
  return RunBlock(*graph.block(), arguments, frame);
}

Values Walker::RunBlock(const torch::jit::Block& block, const Values& arguments, Frame& frame) {
  const absl::Cleanup leave = [this] { --depth_; };
  if (++depth_ > kMaxDepth)
    throw WalkTooLong(absl::StrCat("calls, branches and loops nest more than ", kMaxDepth, " deep"));
  for (size_t i = 0; i < block.inputs().size(); ++i) Bind(block.inputs()[i], arguments.at(i), frame);
  const auto run = [&] { return RunFrom(block.param_node()->next(), frame); };
  const Value* carried = block.owningNode() != nullptr ? FindRankCases(context_, arguments) : nullptr;
  return carried != nullptr ? WithAnyRank(context_, *carried, run) : run();
}

void Walker::Bind(const torch::jit::Value* variable, const Value& value, Frame& frame) {
  frame.values[variable] = value;
  const c10::TypeKind kind = variable->type()->kind();
  if (value.is<lowering::Ref>() && (kind == c10::TypeKind::ListType || kind == c10::TypeKind::DictType)) {
    container_types_.try_emplace(value.as<lowering::Ref>().cell, variable->type());
  }
}

// Runs the rest of a block.
Values Walker::RunFrom(const Node* node, Frame& frame) {
  const torch::jit::Block& block = *node->owningBlock();
  for (; node != block.return_node(); node = node->next()) {
    if (++steps_ > kMaxSteps)
      throw WalkTooLong(absl::StrCat("the export takes more than ", kMaxSteps, " steps of TorchScript"));
    PrefetchAfter(*node);
    Values outputs = RunNode(*node, frame);
    outputs.resize(node->outputs().size());
    for (size_t i = 0; i < outputs.size(); ++i) Bind(node->output(i), outputs[i], frame);
    if (const Value* tensor = FindRankCases(context_, outputs)) {
      return WithAnyRank(context_, *tensor, [&] { return RunFrom(node->next(), frame); });
    }
  }
  Values results;
  for (const torch::jit::Value* output : block.outputs()) results.push_back(frame.values.at(output));
  return results;
}

Values Walker::RunNode(const Node& node, Frame& frame) {
  Values inputs;
  inputs.reserve(node.inputs().size());
  for (const torch::jit::Value* input : node.inputs()) inputs.push_back(frame.values.at(input));

  // Most nodes are constants and attributes, which need an origin only if they fail.
  const auto origin = [&] { return MakeOrigin(*NodeWithSource(&node), frame.module_path, frame.caller); };
  if (node.kind() != prim::Constant && node.kind() != prim::GetAttr) context_.builder().set_origin(origin());
  Values outputs;
  if (program::Attempt(context_, origin, [&] { outputs = (this->*FindHandler(node.kind()))(node, inputs, frame); })) {
    return outputs;
  }
  if (const lowering::Schema* schema = HandlesItself(node) ? nullptr : SchemaOf(node, schemas_)) {
    PoisonWrites(context_, *schema, inputs);
  }
  return Values(node.outputs().size(), lowering::Poison{});
}

Values Walker::Operator(const Node& node, Values& inputs, Frame& frame) {
  const lowering::Schema* schema = SchemaOf(node, schemas_);
  const lowering::Registration* registration = schema != nullptr ? FindSymbolic(registry_, *schema) : nullptr;
  if (registration == nullptr) RefuseUnsupported(registry_, schema);
  mode_.Adjust(node, inputs, frame.saved_in_training, context_.builder().origin());
  RepairTracedArguments(context_, node, inputs, [&](const torch::jit::Value* value) { return frame.values.at(value); });
  Value result;
  try {
    result = Dispatch(context_, *registration, *schema, inputs, UnpackedCount(node));
  } catch (const lowering::Raised&) {
    throw;
  } catch (const ir::Refusal&) {
    RaiseIfTorchDoes(context_, node, inputs);
    throw;
  }
  if (node.outputs().size() <= 1) return {std::move(result)};
  ir::Require(result.is<lowering::Tuple>() && result.children()->size() == node.outputs().size(),
              "its symbolic does not give a tuple of ", node.outputs().size(), " results");
  return std::move(*result.children());
}

// After an error the walk goes on with a condition or count of which nothing is known, to find the other errors.
lowering::Scalar Walker::Condition(const Value& value, lowering::DType dtype) {
  try {
    RejectPoison(value);
    return value.as<lowering::Scalar>();
  } catch (const lowering::Raised&) {
    throw;
  } catch (const ir::Refusal& refusal) {
    context_.Report(refusal);
  }
  ir::Value* unknown = context_.builder().model().NewValue(ir::Type::Tensor(dtype, ir::Dims{}));
  return lowering::Scalar::Of(lowering::Tensor(context_, unknown));
}

Values Walker::If(const Node& node, Values& inputs, Frame& frame) {
  return Branch(
      context_, Condition(inputs.front(), ir::DType::kBool), [&] { return RunBlock(*node.blocks()[0], {}, frame); },
      [&] { return RunBlock(*node.blocks()[1], {}, frame); });
}

Values Walker::Loop(const Node& node, Values& inputs, Frame& frame) {
  const ir::Dim trips = Condition(inputs[0], ir::DType::kInt64).ToDim();
  const lowering::LoopState initial{Condition(inputs[1], ir::DType::kBool), {inputs.begin() + 2, inputs.end()}};
  return Repeat(context_, trips, initial, [&](const ir::Dim& index, Values carried) {
    carried.insert(carried.begin(), index);
    const Values results = RunBlock(*node.blocks().front(), carried, frame);
    return lowering::LoopState{Condition(results.front(), ir::DType::kBool), {results.begin() + 1, results.end()}};
  });
}

Values Walker::Invoke(const torch::jit::Graph& graph, const Values& arguments, const Node& site, const Frame& frame,
                      std::string module_path) {
  Frame callee{std::move(module_path), std::make_shared<const CallSite>(site.sourceRange(), frame.caller),
               frame.saved_in_training};
  return RunGraph(graph, arguments, std::move(callee));
}

Values Walker::Invoke(torch::jit::Function& function, const Values& arguments, const Node& site, const Frame& frame,
                      std::string module_path) {
  const std::string& name = function.qualname().qualifiedName();
  ir::Require(function.isGraphFunction(), name, " is written in C++, not in TorchScript");
  const absl::Cleanup leave = [this, caller = std::exchange(context_.function(), name)] {
    context_.function() = caller;
  };
  return Invoke(*torch::jit::toGraphFunction(function).graph(), arguments, site, frame, std::move(module_path));
}

// By the object's own class, so that calls through an interface work too.
Values Walker::InvokeMethod(const std::string& name, const Values& arguments, const Node& site, const Frame& frame) {
  const lowering::Object& self = ObjectOf(arguments.front());
  const c10::ClassTypePtr type = Attributes::ClassOf(self);
  return Invoke(type->getMethod(name), arguments, site, frame, type->is_module() ? self.path : frame.module_path);
}

Values Walker::CallFunction(const Node& node, Values& inputs, Frame& frame) {
  torch::jit::Function& function = *node.input(0)->type()->expectRef<c10::FunctionType>().function();
  return Invoke(function, {inputs.begin() + 1, inputs.end()}, node, frame, context_.builder().origin()->module_path);
}

Values Walker::CallMethod(const Node& node, Values& inputs, Frame& frame) {
  return InvokeMethod(node.s(c10::attr::name), inputs, node, frame);
}

// A fork runs at once, and its future is its result. A traced autograd.Function carries the trace of its forward.
Values Walker::CallSubgraph(const Node& node, Values& inputs, Frame& frame) {
  if (!node.hasAttribute(c10::attr::Subgraph)) {
    ir::RefuseWithHint("it calls Python code that is not TorchScript",
                       "write that function in TorchScript too, or export the eager model");
  }
  const lowering::Heap::Mark before = context_.heap().NewMark();
  Values results = Invoke(*node.g(c10::attr::Subgraph), inputs, node, frame, context_.builder().origin()->module_path);
  if (node.kind() == prim::fork) return results;
  // The tracer also leaves the body's own nodes after this one, and the writes must happen only once.
  context_.heap().Undo(before);
  const bool packs = node.outputs().size() == 1 && node.output()->type()->cast<c10::TupleType>();
  return packs ? Values{PlaceTensors(*node.output(), results)} : results;
}

Values Walker::Enter(const Node& node, Values& inputs, Frame& frame) {
  lowering::Object& manager = ObjectOf(inputs.front());
  // libtorch carries out autocast in a pass of its own, so the class's methods show nothing of it.
  if (absl::EndsWith(manager.type, ".autocast")) {
    const auto field = [&](const std::string& name) { return context_.heap().Read(attributes_.Slot(manager, name)); };
    if (!Identical(field("_enabled"), false) && Identical(field("device"), std::string("cpu"))) {
      ir::RefuseWithHint("autocast is not supported in a script",
                         "cast the tensors yourself, or export the eager model");
    }
  }
  return InvokeMethod("__enter__", inputs, node, frame);
}

Values Walker::Exit(const Node& node, Values& inputs, Frame& frame) {
  inputs.resize(4);  // no exception: its type, value and traceback are None
  return InvokeMethod("__exit__", inputs, node, frame);
}

}  // namespace tsonnx::torchscript
