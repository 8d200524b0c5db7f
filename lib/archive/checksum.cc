#include "lib/archive/checksum.h"

#include <caffe2/serialize/crc_alt.h>

namespace tsonnx::archive {

uint32_t Crc32(const void* bytes, size_t size, uint32_t previous) { return crc32_fast(bytes, size, previous); }

}  // namespace tsonnx::archive
