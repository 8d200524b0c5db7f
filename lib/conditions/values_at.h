#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "lib/ir/graph.h"
#include "lib/lowering/signature.h"

namespace tsonnx::conditions {

// Computes what follows from sizes alone in a graph that is being lowered, at given sizes of the named axes. Refuses
// whatever else it is asked for, and sizes that do not fit the graph.
class ValuesAt {
 public:
  explicit ValuesAt(const lowering::Sizes& sizes) : sizes_(sizes) {}

  int64_t Of(const ir::Dim& dim);
  ir::TensorData Of(const ir::Value& value);

  const std::set<std::string>& axes_read() const { return axes_read_; }

 private:
  int64_t Of(const ir::Symbol& symbol);
  ir::Dims Of(const ir::Dims& dims);
  int64_t InferAgain(const ir::Value& source, int64_t axis);

  const lowering::Sizes& sizes_;
  absl::flat_hash_map<int64_t, int64_t> symbols_;  // by id
  absl::flat_hash_map<const ir::Value*, ir::TensorData> values_;
  std::set<std::string> axes_read_;
};

// The expression with another in place of each symbol.
ir::Dim Substituted(const ir::Dim& dim, const std::function<ir::Dim(const ir::Symbol&)>& replace);

}  // namespace tsonnx::conditions
