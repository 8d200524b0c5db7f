#pragma once

#include <string_view>

#include "lib/ir/graph.h"

namespace tsonnx::ir {

// A deferred weight is an initializer that the writer computes from another, a few rows at a time, so that it never
// exists in memory as a whole. Until then it is a node. Its rows are the slices along its source's first axis.

// Of constants.
inline constexpr std::string_view kTransposedWeightOp = "tsonnx::weight::Transposed";  // (matrix)
inline constexpr std::string_view kScaledWeightOp =
    "tsonnx::weight::Scaled";  // (float32 weight, a factor for each row)
// Of a constant or a deferred weight.
inline constexpr std::string_view kHalvedWeightOp = "tsonnx::weight::Halved";  // (float32 weight)
// Each row falls into blocks of `block` elements, and each element is a code of `bits` bits times its block's scale.
// Codes of dtype uint8 are offset by half their range, and fill whole blocks. Two codes in a byte have the first below.
inline constexpr std::string_view kCodesOp = "tsonnx::weight::Codes";    // (floating weight)
inline constexpr std::string_view kScalesOp = "tsonnx::weight::Scales";  // the same
// Such uint8 codes from integers of one byte: `bits` bits of (element + `offset`) >> `shift`.
inline constexpr std::string_view kRepackedOp = "tsonnx::weight::Repacked";

inline bool IsDeferredWeight(const Node& node) { return node.op.starts_with("tsonnx::weight::"); }
inline bool IsDeferredWeight(const Value& value) {
  return value.producer != nullptr && IsDeferredWeight(*value.producer);
}

}  // namespace tsonnx::ir
