#include "lib/serialize/atomic_file.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/ir/other_core.h"
#include "lib/ir/refusal.h"

namespace tsonnx::serialize {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOwnDescriptors = "/proc/self/fd/";

// A file is freed when its last name and descriptor are gone, which takes a quarter of the time that writing it did.
// This holds a large one open, so that nobody has to wait for that.
class FreedInBackground {
 public:
  explicit FreedInBackground(const fs::path& path) {
    constexpr uintmax_t kLarge = uintmax_t{8} << 20;
    std::error_code absent;
    if (fs::file_size(path, absent) >= kLarge && !absent) descriptor_ = open(path.c_str(), O_PATH | O_CLOEXEC);
  }
  FreedInBackground(const FreedInBackground&) = delete;
  FreedInBackground& operator=(const FreedInBackground&) = delete;

  ~FreedInBackground() {
    if (descriptor_ < 0) return;
    try {
      std::thread([maker = ir::Maker(), descriptor = descriptor_] {
        maker.LeaveItsCore();
        close(descriptor);
      }).detach();
    } catch (const std::exception&) {
      close(descriptor_);
    }
  }

 private:
  int descriptor_ = -1;
};

}  // namespace

AtomicFile::AtomicFile(fs::path path, const std::optional<FileAccess>& access) : path_(std::move(path)) {
  struct stat existing{};
  if (stat(path_.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    is_seekable_ = false;
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    CheckWrite(descriptor_ >= 0, path_);
    return;
  }
  // Another export may have removed the file since.
  CheckWrite(::access(path_.c_str(), W_OK) == 0 || (errno == ENOENT && path_.has_filename()), path_);
  OpenTemporary(CreationMode(access));
  if (access) access->GiveTo(descriptor_);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::OpenTemporary(mode_t mode) {
  const fs::path folder = fs::absolute(path_).parent_path();
  if (access(kOwnDescriptors, X_OK) == 0) descriptor_ = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    fs::path name = folder / absl::StrCat(".tsonnx-", getpid(), "-", attempt, ".tmp");
    descriptor_ = open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    CheckWrite(descriptor_ >= 0 || errno == EEXIST, path_);
    if (descriptor_ >= 0) temporary_ = std::move(name);
  }
}

void AtomicFile::Reserve(uint64_t size) {
  if (!is_seekable_) return;
  is_reserved_ = fallocate(descriptor_, 0, 0, static_cast<off_t>(size)) == 0;
  CheckWrite(is_reserved_ || (errno != ENOSPC && errno != EDQUOT && errno != EFBIG), path_);
}

// The kernel fills its cache in units as large as a call's aligned bytes. Tiny ones cost much to manage, and the
// largest come from memory that a virtual machine has handed back to its host.
void AtomicFile::Write(uint64_t offset, std::span<const std::span<const std::byte>> runs) const {
  constexpr size_t kUnit = size_t{256} << 10;
  std::vector<iovec> vectors;
  uint64_t end = offset;
  for (std::span<const std::byte> run : runs) {
    while (!run.empty()) {
      const size_t size = std::min<size_t>(run.size(), kUnit - (end % kUnit));
      vectors.push_back({const_cast<std::byte*>(run.data()), size});
      run = run.subspan(size);
      end += size;
      if (end % kUnit != 0) continue;
      WriteAll(std::exchange(offset, end), vectors);
      vectors.clear();
    }
  }
  WriteAll(offset, vectors);
}

void AtomicFile::WriteAll(uint64_t offset, std::span<iovec> rest) const {
  while (!rest.empty()) {
    const auto count = static_cast<int>(std::min<size_t>(rest.size(), IOV_MAX));
    const ssize_t result = is_seekable() ? pwritev(descriptor_, rest.data(), count, static_cast<off_t>(offset))
                                         : writev(descriptor_, rest.data(), count);
    CheckWrite(result >= 0 || errno == EINTR, path_);
    size_t written = std::max<ssize_t>(result, 0);
    offset += written;
    for (; !rest.empty() && written >= rest.front().iov_len; rest = rest.subspan(1)) written -= rest.front().iov_len;
    if (written == 0) continue;
    iovec& partial = rest.front();
    partial = {static_cast<std::byte*>(partial.iov_base) + written, partial.iov_len - written};
  }
}

// The first call shares the blocks where the file system can. The second works on any.
void AtomicFile::CopyFrom(const AtomicFile& source) {
  constexpr size_t kStep = size_t{1} << 30;
  for (off_t offset = 0;;) {
    ssize_t copied = copy_file_range(source.descriptor_, &offset, descriptor_, nullptr, kStep, 0);
    if (copied <= 0) copied = sendfile(descriptor_, source.descriptor_, &offset, kStep);
    if (copied == 0) return;
    CheckWrite(copied > 0 || errno == EINTR, path_);
  }
}

void AtomicFile::Publish(const fs::path& staging) {
  if (is_seekable_ && temporary_.empty()) {
    const std::string nameless = absl::StrCat(kOwnDescriptors, descriptor_);
    CheckWrite(linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, staging.c_str(), AT_SYMLINK_FOLLOW) == 0, path_);
    temporary_ = staging;
  }
  CheckWrite(close(std::exchange(descriptor_, -1)) == 0, path_);
  const FreedInBackground replaced(path_);
  if (is_seekable_) CheckWrite(rename(temporary_.c_str(), path_.c_str()) == 0, path_);
  temporary_.clear();
}

void CheckWrite(bool succeeded, const fs::path& path) {
  if (succeeded) return;
  const std::string cause = std::generic_category().message(errno);
  ir::Refuse("cannot write ", path.string(), ": ", cause);
}

}  // namespace tsonnx::serialize
