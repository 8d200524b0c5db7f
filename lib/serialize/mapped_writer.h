#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/serialize/atomic_file.h"

namespace tsonnx::serialize {

// A second way into a file, for one more thread. The kernel lets one write() into a file at a time, but it fills the
// pages of a mapping beside that. Where a mapping is not safe or not to be had, this calls AtomicFile::Write.
class MappedWriter {
 public:
  explicit MappedWriter(const AtomicFile& file);
  ~MappedWriter() { Unmap(); }
  MappedWriter(const MappedWriter&) = delete;
  MappedWriter& operator=(const MappedWriter&) = delete;

  // Fastest if each call goes on where the last one ended.
  void Write(uint64_t offset, std::span<const std::span<const std::byte>> runs);

 private:
  std::byte* Prepare(uint64_t offset, size_t size);
  void Unmap();

  const AtomicFile& file_;
  bool may_map_;
  std::span<std::byte> window_;
  uint64_t window_offset_ = 0;
};

}  // namespace tsonnx::serialize
