#include "lib/torchscript/hooks.h"

#include <torch/csrc/jit/frontend/schema_matching.h>
#include <torch/csrc/jit/ir/ir.h>

#include <utility>
#include <vector>

#include "lib/ir/refusal.h"

namespace tsonnx::torchscript {
namespace {

namespace jit = torch::jit;

jit::MatchedSchema Matched(const jit::Function& function, std::vector<jit::Value*> arguments) {
  return {.inputs = std::move(arguments), .return_types = {function.getSchema().returns().front().type()}};
}

jit::Value* TupleOf(jit::Graph& graph, at::ArrayRef<jit::Value*> items) {
  return graph.insertNode(graph.createTuple(items))->output();
}

// Calls a hook, and gives what it returns in place of `kept`, unless that is None.
jit::Value* CallHook(jit::Graph& graph, jit::Function& hook, std::vector<jit::Value*> arguments, jit::Value* kept) {
  jit::Value* result = graph.insertFunctionCall(&hook, Matched(hook, std::move(arguments)));
  if (result->type()->kind() == c10::TypeKind::NoneType) return kept;
  if (!c10::NoneType::get()->isSubtypeOf(*result->type())) return result;

  const auto optional = result->type()->cast<c10::OptionalType>();
  const std::optional<c10::TypePtr> either =
      optional ? c10::unifyTypes(kept->type(), optional->getElementType()) : std::nullopt;
  ir::Require(either.has_value(), "the hook ", hook.name(), " returns ", result->type()->annotation_str(),
              ", so the type of the call's result is not known");
  jit::Value* is_none = graph.insert(c10::aten::__is__, {result, graph.insertConstant(c10::IValue())});
  jit::Node* choice = graph.insertNode(graph.create(c10::prim::If, {is_none}));
  choice->addBlock()->registerOutput(kept);
  jit::Block* otherwise = choice->addBlock();
  const jit::WithInsertPoint inside(otherwise);
  otherwise->registerOutput(graph.insertUncheckedCast(result, optional->getElementType()));
  return choice->output()->setType(*either);
}

// A pre-hook returns the arguments as a tuple, or the only one bare.
std::vector<jit::Value*> CallPreHook(jit::Graph& graph, jit::Function& hook, jit::Value* self,
                                     const std::vector<jit::Value*>& arguments) {
  jit::Value* tuple = TupleOf(graph, arguments);
  const bool is_bare = arguments.size() == 1 && !hook.getSchema().returns().front().type()->cast<c10::TupleType>();
  jit::Value* result = CallHook(graph, hook, {self, tuple}, is_bare ? arguments.front() : tuple);
  if (is_bare) return {result};
  return graph.insertNode(graph.createTupleUnpack(result))->outputs().vec();
}

}  // namespace

std::shared_ptr<jit::Graph> GraphOfCall(const jit::Module& module) {
  const jit::Method forward = module.get_method("forward");
  const c10::ClassTypePtr type = module.type();
  if (type->getForwardPreHooks().empty() && type->getForwardHooks().empty()) return forward.graph();

  auto graph = std::make_shared<jit::Graph>();
  for (jit::Value* input : forward.graph()->inputs()) graph->addInput()->copyMetadata(input);
  jit::Value* self = graph->inputs().front();
  std::vector<jit::Value*> arguments = graph->inputs().slice(1).vec();
  for (jit::Function* hook : type->getForwardPreHooks()) arguments = CallPreHook(*graph, *hook, self, arguments);
  jit::Value* tuple = TupleOf(*graph, arguments);
  arguments.insert(arguments.begin(), self);
  jit::Value* result = graph->insertMethodCall("forward", Matched(forward.function(), arguments));
  for (jit::Function* hook : type->getForwardHooks()) result = CallHook(*graph, *hook, {self, tuple, result}, result);
  graph->registerOutput(result);
  return graph;
}

}  // namespace tsonnx::torchscript
