#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "lib/ir/graph.h"

namespace tsonnx::api {

// Edits a model's main graph in any order: new nodes are appended to it, and Finish puts them where they belong.
class GraphEditor {
 public:
  explicit GraphEditor(ir::Model& model) : model_(model), last_old_serial_(model.last_serial()) {}

  ir::Model& model() const { return model_; }
  std::vector<ir::Node*> Uses(const ir::Value* value);
  void Replace(ir::Value* old, ir::Value* with);

  // Refuses a cycle, and two inputs or outputs with one name.
  void Finish();

 private:
  absl::flat_hash_set<const ir::Node*> NewNodesBehind(const ir::Value* value) const;
  void DropReplacedInputs();

  ir::Model& model_;
  int64_t last_old_serial_;
  size_t indexed_nodes_ = 0;
  absl::flat_hash_map<const ir::Value*, std::vector<ir::Node*>> uses_;
  absl::flat_hash_set<const ir::Value*> replaced_;
};

}  // namespace tsonnx::api
