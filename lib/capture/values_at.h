#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "lib/ir/graph.h"
#include "lib/lowering/signature.h"

namespace tsonnx::capture {

using lowering::Sizes;

// Computes what follows from sizes alone in a graph that is being lowered, at given sizes of the named axes. Refuses
// whatever else it is asked for, and sizes that do not fit the graph.
class ValuesAt {
 public:
  explicit ValuesAt(const Sizes& sizes) : sizes_(sizes) {}

  int64_t Of(const ir::Dim& dim);
  ir::TensorData Of(const ir::Value& value);

 private:
  int64_t Of(const ir::Atom& atom);
  int64_t Of(const ir::Symbol& symbol);
  ir::Dims Of(const ir::Dims& dims);
  int64_t InferAgain(const ir::Value& source, int64_t axis);

  const Sizes& sizes_;
  absl::flat_hash_map<int64_t, int64_t> symbols_;  // by id
};

// Whether its contents say more than that it is itself.
bool HasExpression(const ir::Value& value);

}  // namespace tsonnx::capture
