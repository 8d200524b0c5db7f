#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/ir/builder.h"
#include "lib/lowering/heap.h"
#include "lib/target/target.h"

namespace tsonnx::lowering {

class LoopHistory;
struct Registration;

// A map whose newest entries can be dropped.
template <typename Key, typename Mapped>
class Memo {
 public:
  const Mapped* Find(const Key& key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second;
  }
  void Add(const Key& key, Mapped mapped) {
    if (entries_.emplace(key, std::move(mapped)).second) order_.push_back(key);
  }
  size_t size() const { return order_.size(); }
  void Truncate(size_t size) {
    for (; order_.size() > size; order_.pop_back()) entries_.erase(order_.back());
  }

 private:
  absl::flat_hash_map<Key, Mapped> entries_;
  std::vector<Key> order_;
};

// Thrown on meeting the poison that an earlier error left.
class AlreadyReported : public ir::Refusal {
 public:
  AlreadyReported() : Refusal({.reason = "it depends on an operator that cannot be exported"}) {}
};

struct Diagnostics {
  std::vector<ir::Diagnostic> errors;
  std::vector<ir::Diagnostic> warnings;
  std::vector<ir::Diagnostic> assumptions;
};

// All the state of one lowering, and the means to take it back.
class Context {
 public:
  struct Settings {
    DType default_dtype = DType::kFloat32;
    bool ran_in_eval_mode = false;
    std::function<void(const Registration&)> on_symbolic;
    target::Target target;
  };

  struct Checkpoint {
    Heap::Mark heap;
    int64_t serial;
    ir::Graph* graph;
    size_t nodes, sizes, conditions, errors, warnings, assumptions;

    // Whether something was made before the checkpoint, and so can be used outside a subgraph begun at it.
    bool Sees(const ir::Value& value) const { return value.constant || value.serial <= serial; }
    bool Sees(const Dim& dim) const { return !dim.is_unknown() && dim.newest_symbol() <= serial; }
    ir::Type Visible(ir::Type type) const;  // with every size that it does not see unknown
  };

  Context(ir::Model& model, ir::Evaluator evaluator, Settings settings)
      : builder_(model, std::move(evaluator)), settings_(std::move(settings)) {}

  ir::Builder& builder() { return builder_; }
  Heap& heap() { return heap_; }
  const Settings& settings() const { return settings_; }
  Diagnostics& diagnostics() { return diagnostics_; }

  // The values already computed for a Dim, by their rank (0 or 1), and the conditions known to hold, at this point.
  Memo<std::pair<Dim, int>, ir::Value*>& sizes() { return sizes_; }
  Memo<const ir::Value*, bool>& conditions() { return conditions_; }

  // The qualified name of the TorchScript function that is being walked; for the exported method, of its class.
  std::string& function() { return function_; }

  // Counts the writes in place so far, also those that were rolled back.
  int64_t& mutations() { return mutations_; }

  // Of the innermost run-time loop that is being lowered, if any.
  LoopHistory*& loop_history() { return loop_history_; }

  // See rank_cases.h.
  absl::flat_hash_map<const ir::Value*, std::vector<ir::Type>>& rank_cases() { return rank_cases_; }

  struct RankSplits {
    int depth = 0;
    int count = 0;          // since the depth was last 0
    bool is_eager = false;  // code is lowered for each rank even if it could do without
  };
  RankSplits& rank_splits() { return rank_splits_; }
  // The values that were made for nothing, by giving up on unrolling a loop of the nest at hand.
  std::optional<int64_t>& wasted_unrolling() { return wasted_unrolling_; }
  // Memory that a sparse tensor shares, which holds plain values and so would miss a write.
  std::set<CellId>& frozen() { return frozen_; }
  // Of the cells that existed before the call: where each was first changed.
  absl::flat_hash_map<CellId, ir::OriginPtr>& writers() { return writers_; }

  // These blame the operator at hand unless the diagnostic has an origin.
  void Report(const ir::Refusal& refusal);
  ir::Diagnostic Blame(ir::Diagnostic diagnostic) const;

  Checkpoint Mark();
  // Forgets what held only inside a subgraph begun at the checkpoint, and returns its writes to the heap.
  Heap::Changes Leave(const Checkpoint& checkpoint);
  // As if nothing had happened since.
  void Rollback(const Checkpoint& checkpoint);

 private:
  ir::Builder builder_;
  Heap heap_;
  Settings settings_;
  Diagnostics diagnostics_;
  Memo<std::pair<Dim, int>, ir::Value*> sizes_;
  Memo<const ir::Value*, bool> conditions_;
  absl::flat_hash_map<const ir::Value*, std::vector<ir::Type>> rank_cases_;
  std::set<CellId> frozen_;
  RankSplits rank_splits_;
  std::optional<int64_t> wasted_unrolling_;
  absl::flat_hash_map<CellId, ir::OriginPtr> writers_;
  std::string function_;
  int64_t mutations_ = 0;
  LoopHistory* loop_history_ = nullptr;
};

}  // namespace tsonnx::lowering
