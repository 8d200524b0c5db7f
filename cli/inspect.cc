#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/passes/inliner.h>

#include <map>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/commands.h"
#include "lib/api/arguments.h"
#include "lib/api/job.h"
#include "lib/torchscript/operators.h"

namespace tsonnx::cli {
namespace {

namespace jit = torch::jit;

constexpr size_t kWeightsShown = 20;

// Counts operators through calls, visiting each function once.
class Census {
 public:
  using Counts = std::map<std::string, uint64_t>;

  explicit Census(const lowering::Registry& registry) : registry_(registry) {}

  const Counts& Of(jit::Graph& graph) {
    const auto [entry, is_new] = by_graph_.try_emplace(&graph);
    Counts& counts = entry->second;
    if (is_new) Count(*graph.block(), counts);
    return counts;
  }

  const std::set<std::string>& unsupported() const { return unsupported_; }

 private:
  void Count(jit::Block& block, Counts& counts) {
    for (jit::Node* node : block.nodes()) {
      for (jit::Block* inner : node->blocks()) Count(*inner, counts);
      if (jit::GraphFunction* callee = jit::tryToGraphFunction(node)) {
        for (const auto& [op, count] : Of(*callee->graph())) counts[op] += count;
        continue;
      }
      const bool supported = torchscript::IsSupported(*node, registry_);
      if (!supported) unsupported_.insert(node->kind().toQualString());
      if (!supported || !node->kind().is_prim() || !node->blocks().empty()) ++counts[node->kind().toQualString()];
    }
  }

  const lowering::Registry& registry_;
  absl::node_hash_map<const jit::Graph*, Counts> by_graph_;
  std::set<std::string> unsupported_;
};

std::string TensorSpec(const at::Tensor& tensor) {
  return absl::StrCat(api::FromScalarType(tensor.scalar_type()), "[", absl::StrJoin(tensor.sizes(), ","), "]");
}

// `example` is None if the archive has none, and then the shape is left for the user to fill in.
std::string Spec(const c10::TypePtr& type, const c10::IValue& example) {
  if (example.isTensor()) return TensorSpec(example.toTensor());
  std::vector<std::string> items;
  if (example.isGenericDict()) {
    for (const auto& entry : example.toGenericDict()) {
      const std::string key = entry.key().isString() ? entry.key().toStringRef() : "KEY";
      items.push_back(absl::StrCat(key, ":", Spec(api::ItemType(type, 0), entry.value())));
    }
    return absl::StrCat("dict(", absl::StrJoin(items, ","), ")");
  }
  if (example.isList() || type->kind() == c10::TypeKind::TupleType) {
    for (const c10::IValue& item :
         example.isNone() ? std::vector<c10::IValue>(type->containedTypeSize()) : api::Items(example)) {
      items.push_back(Spec(api::ItemType(type, items.size()), item));
    }
    return absl::StrCat("tuple(", absl::StrJoin(items, ","), ")");
  }
  switch (type->kind()) {
    case c10::TypeKind::TensorType:
      return "float32[SIZES]";
    case c10::TypeKind::OptionalType:
      return Spec(api::WithoutOptional(type), {});
    case c10::TypeKind::ListType:
      return absl::StrCat("tuple(", Spec(api::ItemType(type, 0), {}), ")");
    case c10::TypeKind::DictType:
      return absl::StrCat("dict(KEY:", Spec(api::ItemType(type, 0), {}), ")");
    case c10::TypeKind::StringType:
      return "\"TEXT\"";
    default:
      return type->str();
  }
}

void TellSignature(const api::Job& job, Outcome& outcome) {
  const std::vector<api::Parameter> parameters = api::Parameters(job);
  const std::string signature = absl::StrCat(job.options.method, api::ToString(parameters), " -> ",
                                             job.program.graph->outputs()[0]->type()->annotation_str());
  std::vector<std::string> specs;
  std::string line = " ";
  for (const api::Parameter& parameter : parameters) {
    const bool has_example = specs.size() < job.options.inputs.size();
    if (!has_example && parameter.default_value) break;
    const c10::IValue example = has_example ? api::Access::ValueOf(job.options.inputs[specs.size()]) : c10::IValue();
    specs.push_back(absl::StrCat(parameter.name, ":", Spec(parameter.type, example)));
    absl::StrAppend(&line, " --input '", absl::StrReplaceAll(specs.back(), {{"'", "'\\''"}}), "'");
  }
  outcome.Line(signature);
  outcome.Line(line);
  outcome.facts.update({{"signature", signature}, {"inputs", specs}});
}

void TellWeights(const jit::Module& module, Outcome& outcome) {
  Json& listed = outcome.facts["parameters"] = Json::array();
  absl::flat_hash_set<const void*> seen;
  int64_t elements = 0;
  for (const auto& [name, tensor] : module.named_parameters()) {
    if (!tensor.defined() || !seen.insert(tensor.unsafeGetTensorImpl()).second) continue;
    elements += tensor.numel();
    listed.push_back({{"name", name}, {"type", TensorSpec(tensor)}});
  }
  outcome.Line("");
  outcome.Line(absl::StrCat("parameters: ", elements, " in ", listed.size(), " tensors"));
  for (size_t i = 0; i < std::min(listed.size(), kWeightsShown); ++i) {
    outcome.Line(absl::StrCat("  ", listed[i]["name"].get<std::string>(), ": ", listed[i]["type"].get<std::string>()));
  }
  if (listed.size() > kWeightsShown) outcome.Line("  ... (--json lists them all)");
}

void TellOperators(const api::Job& job, Outcome& outcome) {
  const lowering::Registry registry = api::RegistryFor(job);
  Census census(registry);
  const Census::Counts& counts = census.Of(*job.program.graph);
  outcome.Line("");
  outcome.Line("operators:");
  for (const auto& [op, count] : counts) outcome.Line(absl::StrFormat("%7d  %s", count, op));
  outcome.Line("");
  outcome.Line(census.unsupported().empty() ? "unsupported: none"
                                            : absl::StrCat("unsupported, unless in a branch that is never taken: ",
                                                           absl::StrJoin(census.unsupported(), ", ")));
  outcome.facts.update({{"operators", counts}, {"unsupported", census.unsupported()}});
}

}  // namespace

void RunInspect(const Flags& flags, Outcome& outcome) {
  const api::Job job = api::JobForArchive(flags.archive, {.method = flags.method});
  TellSignature(job, outcome);
  TellWeights(*job.program.self, outcome);
  TellOperators(job, outcome);
}

}  // namespace tsonnx::cli
