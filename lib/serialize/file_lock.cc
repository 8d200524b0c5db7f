#include "lib/serialize/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "lib/serialize/atomic_file.h"

namespace tsonnx::serialize {
namespace {

namespace fs = std::filesystem;

int OpenOrCreate(const fs::path& path, const std::optional<FileAccess>& access) {
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
  while (true) {
    if (const int created = open(path.c_str(), kFlags | O_CREAT | O_EXCL, CreationMode(access)); created >= 0) {
      if (access) access->GiveTo(created);
      return created;
    }
    CheckWrite(errno == EEXIST, path);
    if (const int found = open(path.c_str(), kFlags); found >= 0) return found;
    CheckWrite(errno == ENOENT, path);
  }
}

bool IsAt(int descriptor, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

}  // namespace

FileLock::FileLock(fs::path path, const std::optional<FileAccess>& access) : path_(std::move(path)) {
  while (true) {
    descriptor_ = OpenOrCreate(path_, access);
    is_held_ = TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) == 0;
    if (!is_held_ || IsAt(descriptor_, path_)) return;
    close(descriptor_);  // the holder before us has removed this one
  }
}

FileLock::~FileLock() {
  unlink(path_.c_str());
  flock(descriptor_, LOCK_UN);  // closing is not enough if the process has forked
  close(descriptor_);
}

}  // namespace tsonnx::serialize
