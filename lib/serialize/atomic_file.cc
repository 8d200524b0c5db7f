#include "lib/serialize/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <functional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/ir/refusal.h"

namespace tsonnx::serialize {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;  // less the umask
constexpr const char* kOwnDescriptors = "/proc/self/fd/";

// Tries hidden names beside `target` until `create` finds one free. Gives an empty path, with errno set, on failure.
fs::path CreateBeside(const fs::path& target, const std::function<bool(const fs::path&)>& create) {
  for (int attempt = 0;; ++attempt) {
    fs::path name = target.parent_path() / absl::StrCat(".tsonnx-", getpid(), "-", attempt, ".tmp");
    if (create(name)) return name;
    if (errno != EEXIST) return {};
  }
}

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    Check(descriptor_ >= 0);
    return;
  }
  Check(exists ? access(path_.c_str(), W_OK) == 0 : errno == ENOENT && path_.has_filename());
  std::error_code error;
  target_ = exists ? fs::canonical(path_, error) : fs::absolute(path_, error);
  Check(!error);
  OpenTemporary();
  // Some file systems have no modes, and the file is as good without.
  if (exists) fchmod(descriptor_, existing.st_mode & ACCESSPERMS);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::OpenTemporary() {
#ifdef O_TMPFILE
  if (access(kOwnDescriptors, X_OK) == 0) {
    descriptor_ = open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
    if (descriptor_ >= 0) return;
  }
#endif
  temporary_ = CreateBeside(target_, [&](const fs::path& name) {
    descriptor_ = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode);
    return descriptor_ >= 0;
  });
  Check(!temporary_.empty());
}

void AtomicFile::Reserve([[maybe_unused]] uint64_t size) {
#ifdef __linux__
  if (target_.empty() || fallocate(descriptor_, 0, 0, static_cast<off_t>(size)) == 0) return;
  Check(errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
#endif
}

// One call for many runs lets the kernel fill its cache in large units.
void AtomicFile::Write(uint64_t offset, std::span<const std::span<const std::byte>> runs) const {
  std::vector<iovec> vectors;
  for (const std::span<const std::byte> run : runs) vectors.push_back({const_cast<std::byte*>(run.data()), run.size()});
  for (std::span<iovec> rest = vectors; !rest.empty();) {
    const auto count = static_cast<int>(std::min<size_t>(rest.size(), IOV_MAX));
    const ssize_t result = is_seekable() ? pwritev(descriptor_, rest.data(), count, static_cast<off_t>(offset))
                                         : writev(descriptor_, rest.data(), count);
    Check(result >= 0 || errno == EINTR);
    size_t written = std::max<ssize_t>(result, 0);
    offset += written;
    for (; !rest.empty() && written >= rest.front().iov_len; rest = rest.subspan(1)) written -= rest.front().iov_len;
    if (written == 0) continue;
    iovec& partial = rest.front();
    partial = {static_cast<std::byte*>(partial.iov_base) + written, partial.iov_len - written};
  }
}

void AtomicFile::Finish() {
  if (!target_.empty() && temporary_.empty()) {
    const std::string nameless = absl::StrCat(kOwnDescriptors, descriptor_);
    temporary_ = CreateBeside(target_, [&](const fs::path& name) {
      return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    });
    Check(!temporary_.empty());
  }
  Check(close(std::exchange(descriptor_, -1)) == 0);
}

void AtomicFile::Publish() {
  if (target_.empty()) return;
  Check(rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

void AtomicFile::Check(bool succeeded) const {
  if (succeeded) return;
  const std::string cause = std::generic_category().message(errno);
  ir::Refuse("cannot write ", path_.string(), ": ", cause);
}

}  // namespace tsonnx::serialize
