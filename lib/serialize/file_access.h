#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>

namespace tsonnx::serialize {

// Who may use a file.
struct FileAccess {
  static std::optional<FileAccess> Of(const std::filesystem::path& path);  // if it leads to a regular file

  // As far as the process may: only root can give a file away. What cannot be kept never opens the file to more users.
  void GiveTo(int descriptor) const;

  uid_t owner = 0;
  gid_t group = 0;
  mode_t mode = 0;
  std::string control_list;  // the POSIX ACL, if there is one
};

// For a new file. One that is about to be given `access` starts private, so that nobody opens it meanwhile.
mode_t CreationMode(const std::optional<FileAccess>& access);

}  // namespace tsonnx::serialize
