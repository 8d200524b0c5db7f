// x + Neg(2 * weight)  =>  x + weight.folded
//
// Each node of a constant subgraph is evaluated, but only the values that the running graph reads are candidates to be
// stored. So a large intermediate costs nothing in the file, and a result that is too large falls back on its inputs.

#include "passes/optimize/constant_folding.h"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "lib/ir/mapped_file.h"
#include "lib/ir/value_map.h"
#include "passes/common/patterns.h"
#include "passes/common/use_counts.h"
#include "passes/optimize/deferred_weights.h"

namespace tsonnx::passes {
namespace {

// All in bytes, over and above the constants that a result replaces.
constexpr double kFreeGrowth = 1 << 10;         // of any one result
constexpr double kMaxGrowth = 1 << 20;          // of one result, out of the budget
constexpr double kBaseBudget = 64 << 10;        // of the file...
constexpr double kBudgetPerStoredByte = 0.04;   // ...which is larger for a larger model
constexpr double kMaxScratch = 16 << 20;        // of one intermediate
constexpr double kMaxTotalScratch = 256 << 20;  // of all intermediates

// Where a constant value comes from.
struct Provenance {
  double replaces = 0;  // the stored bytes that it makes needless; a constant's are shared out among its uses
  bool tied = false;    // some of them are of a weight with other uses
  std::string name;     // after the largest weight among them
};

struct Result {
  ir::TensorData data;
  Provenance provenance;

  double growth() const { return static_cast<double>(data.byte_size()) - provenance.replaces; }
};

std::optional<double> OutputBytes(const ir::Node& node) {
  double bytes = 0;
  for (const ir::Value* output : node.outputs) {
    const auto shape = output->type.is_tensor() && output->type.shape ? ir::Known(*output->type.shape) : std::nullopt;
    if (!shape) return std::nullopt;
    double own = ir::ByteSize(output->type.dtype);
    for (const int64_t size : *shape) own *= static_cast<double>(size);
    bytes += own;
  }
  return bytes;
}

bool OnlyRepeats(const ir::Node& node) {
  return node.op == "ConstantOfShape" || node.op == "Expand" || node.op == "Tile";
}

// A weight that the model stores as small integers stays so.
bool ExpandsCodes(const ir::Node& node) {
  constexpr int64_t kFewestCodes = 1024;
  if (node.op != "Cast") return node.op == "DequantizeLinear";
  const ir::Type& from = node.input(0)->type;
  return ir::IsInteger(from.dtype) && ir::ByteSize(from.dtype) == 1 && ir::ByteSize(node.output()->type.dtype) > 1 &&
         from.shape && ir::Product(*from.shape).known() >= kFewestCodes;
}

class Folding {
 public:
  Folding(ir::Model& model, const Options& options) : model_(model), options_(options), uses_(model) {}

  void Run() {
    Survey();
    if (constant_nodes_.empty()) return;
    ir::ForEachNode(model_.main, [&](ir::Node& node) {
      for (const ir::Graph* subgraph : node.subgraphs) Settle(subgraph->outputs);
      if (!Evaluate(node)) Settle(node.inputs);
    });
    Settle(model_.main.outputs);
  }

 private:
  bool IsFoldableConstant(const ir::Value* value) const {
    return value->constant && (options_.fold_weights || !IsWeight(value));
  }

  // Sizes the budget, and finds the nodes that depend on constants alone and the values that the others read.
  void Survey() {
    ir::ValueMap<bool> counted(model_);
    ir::ForEachNode(model_.main, [&](const ir::Node& node) {
      bool constant = !ExpandsCodes(node) && node.subgraphs.empty() && !ir::IsRandom(node);
      for (const ir::Value* input : node.inputs) {
        if (input == nullptr) continue;
        constant = constant && (IsFoldableConstant(input) || constant_nodes_.contains(input->producer));
        if (input->constant && !counted[input]) {
          counted[input] = true;
          budget_ += kBudgetPerStoredByte * static_cast<double>(input->constant->byte_size());
        }
      }
      if (constant) {
        constant_nodes_.insert(&node);
        return;
      }
      for (const ir::Value* input : node.inputs) {
        if (input != nullptr && constant_nodes_.contains(input->producer)) read_at_run_time_.insert(input);
      }
    });
  }

  bool Evaluate(const ir::Node& node) {
    if (!constant_nodes_.contains(&node)) return false;
    if (CanDefer(node, uses_) && read_at_run_time_.contains(node.output())) return false;
    const std::optional<double> bytes = OutputBytes(node);
    const std::optional<Provenance> provenance = ProvenanceOf(node);
    if (!bytes || !provenance) return false;
    const double scratch = std::max(*bytes - provenance->replaces, 0.0);
    if (scratch > std::min(kMaxScratch, scratch_left_)) return false;
    std::optional<std::vector<ir::TensorData>> outputs = Compute(node);
    if (!outputs) return false;

    scratch_left_ -= scratch;
    for (size_t i = 0; i < outputs->size(); ++i) {
      Result result{std::move((*outputs)[i]), *provenance};
      if (*bytes > 0) result.provenance.replaces *= static_cast<double>(result.data.byte_size()) / *bytes;
      results_.emplace(node.outputs[i], std::move(result));
    }
    // A result that does not grow is sure to be stored, so nothing will fall back on what it came from.
    for (const ir::Value* input : node.inputs) {
      if (scratch == 0 && input != nullptr && !uses_.IsShared(input)) results_.erase(input);
    }
    return true;
  }

  // Nothing, if an input has no value.
  std::optional<Provenance> ProvenanceOf(const ir::Node& node) const {
    Provenance sum;
    double largest_named = -1;
    for (const ir::Value* input : node.inputs) {
      if (input == nullptr) continue;
      Provenance own;
      if (const auto found = results_.find(input); found != results_.end()) {
        own = found->second.provenance;
      } else if (input->constant) {
        own = {static_cast<double>(input->constant->byte_size()), false, input->name};
      } else {
        return std::nullopt;
      }
      sum.replaces += own.replaces / uses_(input);
      sum.tied = sum.tied || own.tied || (IsWeight(input) && uses_.IsShared(input));
      if (!own.name.empty() && own.replaces > largest_named) {
        largest_named = own.replaces;
        sum.name = DerivedName(node, own.name);
      }
    }
    if (!node.output()->name.empty()) sum.name = node.output()->name;
    return sum;
  }

  std::optional<std::vector<ir::TensorData>> Compute(ir::Node node) const {
    std::deque<ir::Value> stand_ins;
    for (ir::Value*& input : node.inputs) {
      if (const auto found = results_.find(input); found != results_.end()) {
        input = &stand_ins.emplace_back(ir::Value{.type = input->type, .constant = found->second.data});
      }
    }
    std::optional<std::vector<ir::TensorData>> outputs = options_.evaluator(node);
    for (const ir::Value* input : node.inputs) {
      if (input != nullptr) ir::ReleasePages(input->constant->bytes());
    }
    return outputs;
  }

  // The running graph reads these values: each is stored, or else computed from values that are settled in turn.
  void Settle(ir::ValueList pending) {
    while (!pending.empty()) {
      ir::Value* value = pending.back();
      pending.pop_back();
      const auto found = results_.find(value);
      if (found == results_.end() || !settled_.insert(value).second) continue;
      if (Afford(found->second, *value->producer)) {
        Store(*value, found->second);
      } else {
        pending.insert(pending.end(), value->producer->inputs.begin(), value->producer->inputs.end());
      }
    }
  }

  bool Afford(const Result& result, const ir::Node& producer) {
    const double growth = result.growth();
    if (growth < 1) return true;
    if (result.provenance.tied) return false;
    if (growth <= kFreeGrowth) return true;
    if (OnlyRepeats(producer) || growth > std::min(kMaxGrowth, budget_)) return false;
    budget_ -= growth;
    return true;
  }

  // The value turns into a constant under the hands of its users, and its producer is left with one that nobody uses.
  void Store(ir::Value& value, const Result& result) {
    ir::Value* unused = model_.NewValue(value.type);
    unused->producer = std::exchange(value.producer, nullptr);
    std::ranges::replace(unused->producer->outputs, &value, unused);
    value.constant = result.data;
    value.name = result.provenance.name;
  }

  ir::Model& model_;
  const Options& options_;
  const UseCounts uses_;
  absl::flat_hash_set<const ir::Node*> constant_nodes_;
  absl::flat_hash_set<const ir::Value*> read_at_run_time_;
  absl::flat_hash_map<const ir::Value*, Result> results_;
  absl::flat_hash_set<const ir::Value*> settled_;
  double budget_ = kBaseBudget;
  double scratch_left_ = kMaxTotalScratch;
};

}  // namespace

void FoldConstants(ir::Model& model, const Options& options) {
  if (options.evaluator) Folding(model, options).Run();
}

}  // namespace tsonnx::passes
