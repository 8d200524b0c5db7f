#pragma once

#include <memory_resource>

namespace tsonnx::ir {

// For the blocks of an arena. Large ones lie on huge pages where the system grants them, so that a sweep over a large
// graph does not miss the TLB every few nodes.
std::pmr::memory_resource* PageMemory();

}  // namespace tsonnx::ir
