#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace tsonnx::serialize {

// A file that takes the place of `path` only when it is published. Where the system allows, it has no name until then,
// so that not even a killed process leaves anything behind. A device or pipe at `path` is simply written to.
// Every failure is a refusal that names the path and the cause.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void Reserve(uint64_t size);  // finds a full disk before anything is written
  // A seekable file takes its bytes in any order, and from several threads. Any other takes them in order.
  bool is_seekable() const { return !target_.empty(); }
  void Write(uint64_t offset, std::span<const std::span<const std::byte>> runs) const;

  // Two steps, so that several files can pass all that may fail before any of them replaces another.
  void Finish();
  void Publish();

 private:
  void OpenTemporary();
  void Check(bool succeeded) const;

  std::filesystem::path path_;       // as the user gave it
  std::filesystem::path target_;     // behind any links; empty for a device or pipe
  std::filesystem::path temporary_;  // empty while the file has no name
  int descriptor_ = -1;
};

}  // namespace tsonnx::serialize
