#include "lib/verify/culprit.h"

#include <onnx/onnx_pb.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/passes/inliner.h>

#include <fstream>

#include "absl/container/flat_hash_set.h"
#include "lib/api/failure.h"
#include "lib/serialize/serialize.h"
#include "lib/verify/compare.h"
#include "lib/verify/sides.h"

namespace tsonnx::verify {
namespace {

namespace jit = torch::jit;

std::string PathOf(const jit::Value& module) {
  const jit::Node& node = *module.node();
  if (node.kind() != c10::prim::GetAttr) return "";
  const std::string parent = PathOf(*node.input());
  return absl::StrCat(parent, parent.empty() ? "" : ".", node.s(c10::attr::name));
}

// Inlines the calls outside control flow, and keeps each node's module path as its scope.
void Flatten(jit::Graph& graph) {
  for (jit::Node* node = graph.param_node()->next(); node != graph.return_node();) {
    jit::GraphFunction* callee = jit::tryToGraphFunction(node);
    jit::Node* previous = node->prev();
    if (callee == nullptr) {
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
}

// Makes the graph return a copy of each tensor that an operator computes, and gives those operators.
std::vector<jit::Node*> ExposeIntermediates(jit::Graph& graph) {
  std::vector<jit::Node*> producers;
  std::vector<jit::Value*> copies;
  for (jit::Node* node : std::vector(graph.nodes().begin(), graph.nodes().end())) {
    if (node->kind().is_prim() && node->blocks().empty() && node->kind() != c10::prim::ListUnpack) continue;
    const jit::WithInsertPoint after_it(node->next());
    for (jit::Value* output : node->outputs()) {
      if (output->type()->kind() != c10::TypeKind::TensorType || !output->hasUses()) continue;
      copies.push_back(graph.insert(c10::aten::clone, {output}));
      producers.push_back(node);
    }
  }
  while (!graph.outputs().empty()) graph.eraseOutput(0);
  graph.registerOutput(graph.appendNode(graph.createTuple(copies))->output());
  return producers;
}

Diagnostic Blaming(const ir::OriginPtr& origin, std::string_view what) {
  Diagnostic diagnostic = api::Publish(ir::Diagnostic{.origin = origin});
  diagnostic.reason = absl::StrCat(diagnostic.op.empty() ? "an operator" : diagnostic.op, what);
  return diagnostic;
}

}  // namespace

std::optional<Diagnostic> FirstDivergingOperator(const api::Job& job, const Sample& sample,
                                                 const VerifyOptions& options) {
  api::Job probe = job;
  probe.program.graph = job.program.graph->copy();
  Flatten(*probe.program.graph);
  const std::vector<jit::Node*> producers = ExposeIntermediates(*probe.program.graph);
  probe.eager = nullptr;
  probe.retrace = nullptr;
  probe.default_output_names.clear();
  probe.options.output_names.clear();
  probe.options.dump = nullptr;
  probe.options.optimize = probe.options.strict = false;
  std::erase_if(probe.options.dynamic_axes, [&](const auto& entry) { return !sample.feeds.contains(entry.first); });

  const Model model = api::Run(probe);
  const std::vector<NamedValue> actual = OpenInRuntime(model, options.onnxruntime)->Run(sample.feeds);
  const auto expected = RunInTorch(probe, sample.arguments).toTuple();
  for (size_t i = 0; i < producers.size(); ++i) {
    at::Tensor want = AsStored(expected->elements()[i].toTensor());
    const at::Tensor& have = actual.at(i).value.toTensor();
    if (want.dim() == 0) want = want.to(have.scalar_type());  // in a trace it may stand for a Python number
    const Difference difference = Compare("", want, have, options);
    if (difference.fault.empty()) continue;
    const ir::Node* emitted = api::Access::Impl(model).graph->main.outputs[i]->producer;
    ir::Origin origin = emitted != nullptr && emitted->origin != nullptr ? *emitted->origin : ir::Origin{};
    origin.op = producers[i]->kind().toQualString();
    origin.module_path = producers[i]->scope()->isBlank() ? "" : producers[i]->scope()->name().toUnqualString();
    return Blaming(std::make_shared<ir::Origin>(std::move(origin)),
                   absl::StrCat(" is the first operator that diverges: its result ", difference.fault));
  }
  return std::nullopt;
}

std::optional<Diagnostic> FirstDifferingWeight(const api::Job& job, const VerifyOptions& options) {
  const Model model = api::Run(job);
  const absl::StatusOr<onnx::ModelProto> ours = model.ToProto();
  onnx::ModelProto theirs;
  std::ifstream file(options.file, std::ios::binary);
  if (!ours.ok() || !theirs.ParseFromIstream(&file)) return std::nullopt;

  absl::flat_hash_map<std::string_view, std::string_view> expected;
  for (const onnx::TensorProto& weight : ours->graph().initializer()) expected[weight.name()] = weight.raw_data();
  absl::flat_hash_set<std::string_view> differing;
  for (const onnx::TensorProto& weight : theirs.graph().initializer()) {
    const auto found = expected.find(weight.name());
    if (found != expected.end() && weight.has_raw_data() && found->second != weight.raw_data()) {
      differing.insert(weight.name());
    }
  }
  for (const onnx::NodeProto& node : ours->graph().node()) {
    const auto weight = std::ranges::find_if(node.input(), [&](const auto& name) { return differing.contains(name); });
    if (weight == node.input().end()) continue;
    Diagnostic diagnostic =
        Blaming(serialize::OriginOfNode(*api::Access::Impl(model).graph, node.name()),
                absl::StrCat(" is the first operator that diverges: the file has another '", *weight, "'"));
    diagnostic.hint = "the file was exported from other weights";
    return diagnostic;
  }
  return std::nullopt;
}

}  // namespace tsonnx::verify
