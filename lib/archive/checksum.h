#pragma once

#include <libdeflate.h>

#include <cstddef>
#include <cstdint>

namespace tsonnx::archive {

// As a zip file has it for each record, and libtorch does not check. `previous` is that of the bytes before these.
inline uint32_t Crc32(const void* bytes, size_t size, uint32_t previous = 0) {
  return libdeflate_crc32(previous, bytes, size);
}

}  // namespace tsonnx::archive
