#include "lib/serialize/mapped_writer.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <algorithm>

namespace tsonnx::serialize {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kWindowSize = 5 * kHugePage;  // it counts as the memory of the process
constexpr int kPopulateWrite = 23;             // MADV_POPULATE_WRITE, which headers before Linux 5.14 lack

// A store that finds no room is a signal. ext4 writes reserved blocks in place; others may copy them, or be remote.
bool NeverRunsOutOfRoom(const AtomicFile& file) {
  struct statfs system{};
  return file.is_reserved() && fstatfs(file.descriptor(), &system) == 0 && system.f_type == EXT4_SUPER_MAGIC;
}

}  // namespace

MappedWriter::MappedWriter(const AtomicFile& file) : file_(file), may_map_(NeverRunsOutOfRoom(file)) {}

void MappedWriter::Write(uint64_t offset, std::span<const std::span<const std::byte>> runs) {
  size_t size = 0;
  for (const std::span<const std::byte> run : runs) size += run.size();
  std::byte* to = may_map_ ? Prepare(offset, size) : nullptr;
  may_map_ = to != nullptr;
  if (!may_map_) return file_.Write(offset, runs);
  for (const std::span<const std::byte> run : runs) to = std::ranges::copy(run, to).out;
}

// Gives where these bytes lie, with their pages ready, or null. What would be a signal later is an error code here.
std::byte* MappedWriter::Prepare(uint64_t offset, size_t size) {
  const uint64_t start = offset - (offset % kHugePage);
  const size_t needed = offset + size - start;
  if (start < window_offset_ || start + needed > window_offset_ + window_.size()) {
    Unmap();
    const size_t length = std::max(needed, kWindowSize);
    void* address =
        mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, file_.descriptor(), static_cast<off_t>(start));
    if (address == MAP_FAILED) return nullptr;
    window_ = {static_cast<std::byte*>(address), length};
    window_offset_ = start;
    madvise(address, length, MADV_HUGEPAGE);
    madvise(address, length, MADV_RANDOM);  // there is nothing to read ahead
  }
  std::byte* page = &window_[start - window_offset_];
  return madvise(page, needed, kPopulateWrite) == 0 ? page + (offset - start) : nullptr;
}

void MappedWriter::Unmap() {
  if (!window_.empty()) munmap(window_.data(), window_.size());
  window_ = {};
}

}  // namespace tsonnx::serialize
