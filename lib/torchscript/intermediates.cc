#include "lib/torchscript/intermediates.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/inliner.h>

namespace tsonnx::torchscript {
namespace {

namespace jit = torch::jit;

std::string PathOf(const jit::Value& module) {
  const jit::Node& node = *module.node();
  if (node.kind() != c10::prim::GetAttr) return "";
  const std::string parent = PathOf(*node.input());
  return absl::StrCat(parent, parent.empty() ? "" : ".", node.s(c10::attr::name));
}

// Inlines the calls outside control flow, and keeps each node's module path as its scope. The calls of one module are
// left, and returned.
std::vector<jit::Node*> InlineCalls(jit::Graph& graph, const std::string& kept = "") {
  std::vector<jit::Node*> calls;
  for (jit::Node* node = graph.param_node()->next(); node != graph.return_node();) {
    jit::GraphFunction* callee = jit::tryToGraphFunction(node);
    jit::Node* previous = node->prev();
    const bool stays = node->kind() == c10::prim::CallMethod && !kept.empty() && PathOf(*node->input(0)) == kept;
    if (stays) calls.push_back(node);
    if (callee == nullptr || stays) {
      node = node->next();
      continue;
    }
    const bool is_method = node->kind() == c10::prim::CallMethod;
    const std::string path = PathOf(*node->input(0));
    const jit::ScopePtr scope = path.empty() ? node->scope() : node->scope()->push(c10::Symbol::scope(path));
    const jit::WithInsertPoint before_the_call(node);
    const std::vector<jit::Value*> results =
        jit::insertGraph(graph, *callee->graph(), node->inputs().slice(is_method ? 0 : 1));
    for (jit::Node* inner = previous->next(); inner != node; inner = inner->next()) inner->setScope(scope);
    for (size_t i = 0; i < results.size(); ++i) node->output(i)->replaceAllUsesWith(results[i]);
    node->destroy();
    node = previous->next();
  }
  return calls;
}

}  // namespace

std::vector<ir::Origin> ReturnIntermediates(jit::Graph& graph) {
  InlineCalls(graph);
  std::vector<ir::Origin> producers;
  std::vector<jit::Value*> copies;
  for (jit::Node* node : std::vector(graph.nodes().begin(), graph.nodes().end())) {
    if (node->kind().is_prim() && node->blocks().empty() && node->kind() != c10::prim::ListUnpack) continue;
    const jit::WithInsertPoint after_it(node->next());
    for (jit::Value* output : node->outputs()) {
      if (output->type()->kind() != c10::TypeKind::TensorType || !output->hasUses()) continue;
      copies.push_back(graph.insert(c10::aten::clone, {output}));
      producers.push_back({.op = node->kind().toQualString(),
                           .module_path = node->scope()->isBlank() ? "" : node->scope()->name().toUnqualString()});
    }
  }
  while (!graph.outputs().empty()) graph.eraseOutput(0);
  graph.registerOutput(graph.appendNode(graph.createTuple(copies))->output());
  return producers;
}

void ReturnResultOf(const std::string& module_path, jit::Graph& graph) {
  const std::vector<jit::Node*> calls = InlineCalls(graph, module_path);
  if (calls.size() != 1) {
    ir::RefuseWithHint(
        absl::StrCat("cannot cut at '", module_path, "': outside branches and loops, the model calls such a submodule ",
                     calls.size(), " times"),
        "give the path of one that is called once; `tsonnx inspect` lists them");
  }
  ir::Require(calls.front()->output()->type() != c10::NoneType::get(), "cannot cut at '", module_path,
              "': it returns nothing, as does any traced submodule that computes nothing");
  while (!graph.outputs().empty()) graph.eraseOutput(0);
  while (graph.return_node()->prev() != calls.front()) graph.return_node()->prev()->destroy();
  graph.registerOutput(calls.front()->output());
}

}  // namespace tsonnx::torchscript
