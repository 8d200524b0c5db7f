#pragma once

#include <filesystem>
#include <optional>

#include "lib/serialize/file_access.h"

namespace tsonnx::serialize {

// Keeps out other threads and processes that lock the same path. The file exists only while it is locked, and one that
// a killed process has left is taken over.
class FileLock {
 public:
  FileLock(std::filesystem::path path, const std::optional<FileAccess>& access);  // waits
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  bool is_held() const { return is_held_; }  // false where the file system has no locks

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
  bool is_held_ = false;
};

}  // namespace tsonnx::serialize
