#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "lib/serialize/file_access.h"

namespace tsonnx::serialize {

// A file that takes the place of `path` only when it is published. Where the system allows, it has no name until then,
// so that not even a killed process leaves anything behind. A device or pipe at `path` is simply written to, and a link
// to anything else is replaced. Every failure is a refusal that names the path and the cause.
class AtomicFile {
 public:
  // Without `access`, the file is as the umask makes it.
  AtomicFile(std::filesystem::path path, const std::optional<FileAccess>& access);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void Reserve(uint64_t size);  // finds a full disk before anything is written
  bool is_reserved() const { return is_reserved_; }
  int descriptor() const { return descriptor_; }

  // A seekable file takes its bytes in any order, and from several threads. Any other takes them in order.
  bool is_seekable() const { return is_seekable_; }
  void Write(uint64_t offset, std::span<const std::span<const std::byte>> runs) const;
  void CopyFrom(const AtomicFile& source);  // both are seekable

  // On its way the file may take the name `staging`, which must be free and in the same folder.
  void Publish(const std::filesystem::path& staging);

 private:
  void OpenTemporary(mode_t mode);
  void WriteAll(uint64_t offset, std::span<iovec> rest) const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // empty while the file has no name
  int descriptor_ = -1;
  bool is_seekable_ = true;
  bool is_reserved_ = false;
};

// Refuses with the cause that errno holds.
void CheckWrite(bool succeeded, const std::filesystem::path& path);

}  // namespace tsonnx::serialize
