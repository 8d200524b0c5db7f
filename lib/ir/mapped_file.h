#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace tsonnx::ir {

// A file as memory, so that weights are read as they are needed. Writes stay in the process. What the file has lost
// since reads as zeros, where it would otherwise kill the process.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);  // refuses with the cause
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::span<std::byte> bytes() const { return bytes_; }
  bool Read(uint64_t offset, std::span<std::byte> into) const;  // without taking up the mapping's pages
  bool HasChanged() const;                                      // or failed to be read

 private:
  int descriptor_;
  struct stat opened_{};
  std::span<std::byte> bytes_;
  size_t slot_ = 0;
};

// Gives back the pages around these bytes, if they lie in a mapped file. They can still be read; writes are lost.
void ReleasePages(std::span<const std::byte> bytes);

}  // namespace tsonnx::ir
