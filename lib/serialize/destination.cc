#include "lib/serialize/destination.h"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "lib/ir/refusal.h"
#include "lib/serialize/existing_file.h"
#include "lib/serialize/file_lock.h"
#include "lib/serialize/save.h"
#include "lib/serialize/state_file.h"

namespace tsonnx::serialize {
namespace {

namespace fs = std::filesystem;

// Holds back the signals that end a process, on this thread, while it lives.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t held;
    sigemptyset(&held);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  ~Uninterrupted() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;

 private:
  sigset_t before_{};
};

// "model.onnx.tsonnx-lock". The names are fixed, so that the next save finds what a killed one has left.
fs::path Beside(const fs::path& path, std::string_view role) {
  constexpr size_t kLongestStem = 200;
  std::string stem = path.filename();
  if (stem.size() > kLongestStem) stem = absl::StrCat(std::hash<std::string>()(stem));
  return path.parent_path() / absl::StrCat(stem, ".tsonnx-", role);
}

fs::path Staging(const fs::path& path) { return Beside(path, "new"); }
fs::path Backup(const fs::path& path) { return Beside(path, "old"); }
fs::path Bridge(const fs::path& data) { return Beside(data, "copy"); }

fs::path BehindLinks(const fs::path& path) {
  std::error_code error;
  if (!fs::is_symlink(path, error) || !fs::is_regular_file(path, error)) return path;
  const fs::path target = fs::canonical(path, error);
  return error ? path : target;
}

bool InOneFolder(const fs::path& a, const fs::path& b) {
  std::error_code error;
  const fs::path folder = fs::absolute(a, error).parent_path();
  return folder == fs::absolute(b, error).parent_path() ||
         fs::equivalent(folder, fs::absolute(b, error).parent_path(), error);
}

// A loader looks for the data in the folder of the path that it was given. Within one folder, the data is named after
// the graph's own file, since a link may later lead to another model.
fs::path DataPath(const fs::path& path, const fs::path& graph) {
  return ExternalDataPath(InOneFolder(path, graph) ? path.parent_path() / graph.filename() : path);
}

void RefuseArchive(const fs::path& path) {
  if (!IsArchiveOrCheckpoint(path)) return;
  ir::RefuseWithHint(absl::StrCat("cannot write '", path.string(), "': it is an archive or a checkpoint"),
                     "choose another name, or remove that file first");
}

bool Rename(const fs::path& from, const fs::path& to) { return rename(from.c_str(), to.c_str()) == 0; }

}  // namespace

Destination::Destination(const fs::path& path)
    : graph_path_(BehindLinks(path)),
      data_path_(DataPath(path, graph_path_)),
      bridge_path_(Bridge(data_path_)),
      state_path_(StatePath(path)),
      graph_access_(FileAccess::Of(graph_path_)) {
  RefuseArchive(path);
  graph_.emplace(graph_path_, graph_access_);
}

AtomicFile& Destination::AddData(GraphFor graph_for) {
  RefuseArchive(data_path_);
  if (!InOneFolder(data_path_, graph_path_)) {
    ir::RefuseWithHint(
        absl::StrCat("cannot write '", data_path_.string(),
                     "': the model is a link into another folder, so its weights cannot lie beside both"),
        absl::StrCat("export to '", graph_path_.string(), "', or remove the link"));
  }
  graph_for_ = std::move(graph_for);
  const std::optional<FileAccess> old_data = FileAccess::Of(data_path_);
  data_access_ = graph_access_ ? graph_access_ : old_data;
  if (old_data) data_access_->mode &= old_data->mode;
  return data_.emplace(data_path_, data_access_);
}

AtomicFile& Destination::AddState() {
  ir::Require(graph_->is_seekable(), "cannot write '", graph_path_.string(),
              "': a model with state is two files, so it needs a folder");
  if (!IsOurStateFile(state_path_)) RefuseArchive(state_path_);
  return state_.emplace(state_path_, graph_access_ ? graph_access_ : FileAccess::Of(state_path_));
}

void Destination::Commit() {
  if (!graph_->is_seekable()) {  // a device or a pipe holds no model to keep
    if (data_) data_->Publish(Staging(data_path_));
    return graph_->Publish({});
  }
  if (NeedsBridge()) BuildBridge();  // slow, so ahead of the lock

  const Uninterrupted uninterrupted;
  const FileLock lock(Beside(graph_path_, "lock"), graph_access_);
  ir::Require(lock.is_held() || !data_, "cannot write ", data_path_.string(),
              ": its file system has no locks, which a model of two files needs");
  RemoveLeftovers();
  const absl::Cleanup tidy = [this] { RemoveLeftovers(); };

  if (!state_) {
    ReplaceModel();
    if (IsOurStateFile(state_path_)) unlink(state_path_.c_str());
    return;
  }
  const bool had_state = Rename(state_path_, Backup(state_path_));
  CheckWrite(had_state || errno == ENOENT, state_path_);
  absl::Cleanup restore_state = [&] {
    if (!had_state || !Rename(Backup(state_path_), state_path_)) unlink(state_path_.c_str());
  };
  state_->Publish(Staging(state_path_));
  ReplaceModel();
  std::move(restore_state).Cancel();
}

void Destination::ReplaceModel() {
  const std::vector<fs::path> stale = StaleData();
  if (data_) {
    ReplacePair(NeedsBridge());
  } else {
    graph_->Publish(Staging(graph_path_));
  }
  for (const fs::path& data : stale) unlink(data.c_str());
}

// Another file that the old graph names may serve other models too, and is left alone.
std::vector<fs::path> Destination::StaleData() const {
  std::vector<fs::path> stale;
  for (const fs::path& data : {data_path_, ExternalDataPath(graph_path_)}) {
    std::error_code error;
    if (!fs::is_regular_file(data, error) || (data_ && fs::equivalent(data, data_path_, error))) continue;
    // Under a bridge that a killed save has left, the data file is the model's too.
    const std::set<std::string> named = DataFilesOf(graph_path_);
    const bool is_its_own = named.contains(data.filename()) || named.contains(Bridge(data).filename());
    if (is_its_own && !IsArchiveOrCheckpoint(data)) stale.push_back(data);
  }
  return stale;
}

bool Destination::NeedsBridge() const {
  return data_ && data_->is_seekable() && DataFilesOf(graph_path_).contains(data_path_.filename());
}

void Destination::BuildBridge() {
  bridge_data_.emplace(bridge_path_, data_access_).CopyFrom(*data_);
  AtomicFile& graph = bridge_graph_.emplace(graph_path_, graph_access_);
  graph_for_(bridge_path_.filename()).Stream(std::bind_front(&AtomicFile::Write, &graph));
}

// Each step is taken back if a later one fails. The old graph returns only once its own data has.
void Destination::ReplacePair(bool over_bridge) {
  bool data_is_old = true;
  absl::Cleanup restore_graph = [&] {
    if (over_bridge && data_is_old) Rename(Backup(graph_path_), graph_path_);
  };
  if (over_bridge) {
    if (!bridge_graph_) BuildBridge();
    if (link(graph_path_.c_str(), Backup(graph_path_).c_str()) != 0) {
      std::error_code error;
      fs::copy_file(graph_path_, Backup(graph_path_), error);
      if (error) unlink(Backup(graph_path_).c_str());  // a part of it must never be restored
      ir::Require(!error, "cannot write ", graph_path_.string(), ": ", error.message());
    }
    bridge_data_->Publish(Staging(data_path_));
    bridge_graph_->Publish(Staging(graph_path_));
  }

  const bool moved = data_->is_seekable() && Rename(data_path_, Backup(data_path_));
  CheckWrite(moved || !data_->is_seekable() || errno == ENOENT, data_path_);
  absl::Cleanup restore_data = [&] {
    if (!data_->is_seekable()) return;
    data_is_old = moved ? Rename(Backup(data_path_), data_path_) : unlink(data_path_.c_str()) == 0 || errno == ENOENT;
  };
  data_->Publish(Staging(data_path_));
  graph_->Publish(Staging(graph_path_));
  std::move(restore_data).Cancel();
  std::move(restore_graph).Cancel();
}

// Those of this save, and of one that was killed.
void Destination::RemoveLeftovers() const {
  for (const fs::path& path : {graph_path_, data_path_, state_path_}) {
    unlink(Staging(path).c_str());
    unlink(Backup(path).c_str());
  }
  try {
    if (fs::exists(bridge_path_) && !DataFilesOf(graph_path_).contains(bridge_path_.filename())) {
      fs::remove(bridge_path_);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a copy that may be in use had better stay
  }
}

}  // namespace tsonnx::serialize
