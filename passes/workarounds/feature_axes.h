#pragma once

#include <cstdint>
#include <optional>

#include "lib/ir/graph.h"
#include "lib/ir/value_map.h"

namespace tsonnx::passes {

// Finds, for each tensor, an axis of learned features: one along which the values come from weights that set them
// apart, so that their mean does not dwarf their spread. The inputs of the model have none, and neither has a sum with
// one.
class FeatureAxes {
 public:
  explicit FeatureAxes(const ir::Model& model);

  // Counted from the end: -1 is the last.
  std::optional<int64_t> operator()(const ir::Value* value) const;

 private:
  using Axis = std::optional<int64_t>;

  Axis Of(const ir::Value* value) const;
  Axis OfResult(const ir::Node& node, size_t output) const;
  Axis OfLayer(const ir::Node& node, int64_t axis) const;

  ir::ValueMap<Axis> axes_;
};

}  // namespace tsonnx::passes
