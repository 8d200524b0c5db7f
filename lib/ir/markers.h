#pragma once

#include <string_view>

namespace tsonnx::ir {

// Gives its first input, the batch_sizes of a packed sequence. The second input is the tensor that was packed, and the
// attribute `axis` is its batch axis. See passes/prepare/gather_fixup.h.
inline constexpr std::string_view kBatchSizesOp = "tsonnx::BatchSizes";

}  // namespace tsonnx::ir
