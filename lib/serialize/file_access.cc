#include "lib/serialize/file_access.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

namespace tsonnx::serialize {
namespace {

constexpr const char* kControlList = "system.posix_acl_access";

}  // namespace

std::optional<FileAccess> FileAccess::Of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  std::string list(XATTR_SIZE_MAX, '\0');
  list.resize(std::max<ssize_t>(getxattr(path.c_str(), kControlList, list.data(), list.size()), 0));
  return FileAccess{status.st_uid, status.st_gid, status.st_mode & ACCESSPERMS, list};
}

// Some file systems have no owners, lists or modes, and the file is as good without.
void FileAccess::GiveTo(int descriptor) const {
  constexpr auto kSameOwner = static_cast<uid_t>(-1);
  const bool keeps_group = fchown(descriptor, owner, group) == 0 || fchown(descriptor, kSameOwner, group) == 0;
  fremovexattr(descriptor, kControlList);  // that of the folder
  const bool keeps_list =
      control_list.empty() ||
      (keeps_group && fsetxattr(descriptor, kControlList, control_list.data(), control_list.size(), 0) == 0);
  // The group's rights would go to other people, who so far had only those of everyone.
  const mode_t beyond_everyone = S_IRWXG & ~((mode & S_IRWXO) << 3U);
  fchmod(descriptor, keeps_group && keeps_list ? mode : mode & ~beyond_everyone);
}

mode_t CreationMode(const std::optional<FileAccess>& access) { return access ? S_IRUSR | S_IWUSR : DEFFILEMODE; }

}  // namespace tsonnx::serialize
