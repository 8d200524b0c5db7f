// If(a, {p; If(b, {q})})  =>  If(a, {p}); If(a and b, {q}); If(a, {If(b, {only choose})})

#include "passes/prepare/branch_chains.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "lib/ir/builder.h"
#include "passes/common/control_flow.h"
#include "passes/prepare/dead_code.h"
#include "passes/prepare/optionals.h"

namespace tsonnx::passes {
namespace {

constexpr int kMaxLevels = 10;

// Collects the Ifs with too many levels of If in them, and returns the levels in `graph`. A Loop starts a new count.
int FindTooDeep(const ir::Graph& graph, absl::flat_hash_set<const ir::Node*>& too_deep) {
  int most = 0;
  for (const ir::Node* node : graph.nodes) {
    int levels = 0;
    for (const ir::Graph* subgraph : node->subgraphs) levels = std::max(levels, 1 + FindTooDeep(*subgraph, too_deep));
    if (levels == 0 || node->op != "If" || node->input(0)->type.shape != ir::Dims{}) continue;
    if (levels > kMaxLevels) too_deep.insert(node);
    most = std::max(most, levels);
  }
  return most;
}

class Flattening {
 public:
  Flattening(ir::Model& model, absl::flat_hash_set<const ir::Node*> too_deep)
      : builder_(model), too_deep_(std::move(too_deep)) {}

  void Run(ir::Graph& graph) {
    const ir::Builder::Inside inside(builder_, graph);
    Hoist(graph, /*guard=*/nullptr);
  }

 private:
  // Moves the nodes of `from` to the builder's graph, where they run only if `guard` is null or holds.
  void Hoist(ir::Graph& from, ir::Value* guard) {
    std::vector<ir::Node*> stretch;
    const ir::NodeList before = from.nodes;
    from.nodes.clear();
    for (ir::Node* node : before) {
      if (too_deep_.contains(node)) {
        Place(std::exchange(stretch, {}), guard);
        Redirect(node->inputs);
        for (const bool side : {true, false}) Hoist(Branch(*node, side), GuardFor(*node, side, guard));
      } else {
        Redirect(node->inputs);
        for (ir::Graph* subgraph : node->subgraphs) Run(*subgraph);
      }
      stretch.push_back(node);
    }
    Place(stretch, guard);
    Redirect(from.outputs);
  }

  ir::Value* GuardFor(const ir::Node& choice, bool side, ir::Value* outer) {
    builder_.set_origin(choice.origin);
    ir::Value* condition = side ? choice.input(0) : builder_.Emit("Not", {choice.input(0)});
    return outer == nullptr ? condition : builder_.Emit("And", {outer, condition});
  }

  // Every value leaves the stretch; those that nothing reads are dead code.
  void Place(const std::vector<ir::Node*>& stretch, ir::Value* guard) {
    if (guard == nullptr || stretch.empty()) {
      std::ranges::copy(stretch, std::back_inserter(builder_.graph().nodes));
      return;
    }
    builder_.set_origin(stretch.back()->origin);
    ir::Graph& taken = *builder_.model().NewGraph();
    ir::Graph& skipped = *builder_.model().NewGraph();
    std::vector<ir::Type> types;
    for (const ir::Node* node : stretch) {
      for (ir::Value* value : node->outputs) {
        taken.outputs.push_back(value);
        skipped.outputs.push_back(Filler(value->type, skipped));
        types.push_back(value->type);
      }
    }
    taken.nodes.assign(stretch.begin(), stretch.end());
    const ir::ValueList outputs = builder_.EmitIf(guard, taken, skipped, std::move(types));
    for (size_t i = 0; i < outputs.size(); ++i) outside_[taken.outputs[i]] = outputs[i];
  }

  ir::Value* Filler(const ir::Type& type, ir::Graph& graph) {
    const ir::Builder::Inside inside(builder_, graph);
    if (type.optional) return EmptyOptional(type, builder_);
    if (type.sequence) return builder_.Emit("SequenceEmpty", {}, {{"dtype", type.dtype}});
    if (type.declared_rank() == 0) return builder_.Number(0, type.dtype);
    return builder_.Constant(ir::TensorData::FromInts(type.dtype, ir::Ints(type.declared_rank(), 0), {}));
  }

  void Redirect(ir::ValueList& values) const {
    for (ir::Value*& value : values) {
      if (const auto found = outside_.find(value); found != outside_.end()) value = found->second;
    }
  }

  ir::Builder builder_;
  absl::flat_hash_set<const ir::Node*> too_deep_;
  absl::flat_hash_map<const ir::Value*, ir::Value*> outside_;  // what a value is outside its stretch
};

}  // namespace

void FlattenBranchChains(ir::Model& model) {
  absl::flat_hash_set<const ir::Node*> too_deep;
  FindTooDeep(model.main, too_deep);
  if (too_deep.empty()) return;
  Flattening(model, std::move(too_deep)).Run(model.main);
  EliminateDeadCode(model);
}

}  // namespace tsonnx::passes
