#pragma once

#include "lib/ir/builder.h"
#include "lib/ir/deferred.h"

namespace tsonnx::passes {

// Whether the file holds the value itself: a constant or a deferred weight.
inline bool IsStored(const ir::Value* value) {
  return value != nullptr && (value->constant || ir::IsDeferredWeight(*value));
}

// Whether the node swaps the axes of a matrix, as the file runs or as it is written.
bool TransposesMatrix(const ir::Node& node);

// Of floating elements; infinite if one is NaN. It reads a mapped weight without keeping it in memory.
double LargestMagnitude(const ir::TensorData& data);
double LargestMagnitude(const ir::Value& stored);  // at most

// A deferred weight, in the main graph so that all graphs see it.
ir::Value* Defer(ir::Builder& builder, std::string_view op, ir::Value* source, ir::DType dtype, const ir::Ints& shape,
                 std::string name, ir::Attributes attributes = {});

}  // namespace tsonnx::passes
