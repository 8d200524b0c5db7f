#pragma once

#include <cstdint>

// The integers that stand for libtorch's enums in TorchScript.

namespace tsonnx::lowering {

// c10::MemoryFormat.
inline constexpr int64_t kContiguousFormat = 0;
inline constexpr int64_t kPreserveFormat = 1;
inline constexpr int64_t kChannelsLast = 2;
inline constexpr int64_t kChannelsLast3d = 3;

// c10::Layout.
inline constexpr int64_t kStridedLayout = 0;

}  // namespace tsonnx::lowering
