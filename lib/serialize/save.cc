#include "lib/serialize/save.h"

#include <pthread.h>

#include <csignal>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include "lib/serialize/atomic_file.h"
#include "lib/serialize/layout.h"

namespace tsonnx::serialize {
namespace {

struct PlannedFile {
  std::filesystem::path path;
  BytePlan contents;
};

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

// The model comes last, so that it never appears before its data.
std::vector<PlannedFile> Plan(const ir::Model& model, const std::filesystem::path& path, const SaveOptions& options) {
  std::vector<PlannedFile> files;
  if (!options.external_data) {
    files.push_back({path, PlanOneFile(model, options.content)});
    if (files.back().contents.size() <= kMaxModelFileSize) return files;
    files.clear();
  }
  const std::filesystem::path data_path = ExternalDataPath(path);
  FilePair pair = PlanTwoFiles(model, data_path.filename().string(), options.content);
  if (pair.data.size() > 0) files.push_back({data_path, std::move(pair.data)});
  files.push_back({path, std::move(pair.model)});
  return files;
}

}  // namespace

std::filesystem::path ExternalDataPath(const std::filesystem::path& path) { return path.string() + ".data"; }

Saved Save(const ir::Model& model, const std::filesystem::path& path, const SaveOptions& options) {
  const std::vector<PlannedFile> planned = Plan(model, path, options);
  std::deque<AtomicFile> files;
  uint64_t total = 0;
  for (const PlannedFile& file : planned) {
    files.emplace_back(file.path).Reserve(file.contents.size());
    total += file.contents.size();
  }

  uint64_t written = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    const BytePlan& contents = planned[i].contents;
    const auto write = std::bind_front(&AtomicFile::Write, &files[i]);
    const auto report = [&](uint64_t done) {
      if (options.progress) options.progress(written + done, total);
    };
    if (files[i].is_seekable()) {
      contents.Scatter(write, report);
    } else {
      contents.Stream(write, report);
    }
    written += contents.size();
  }

  const Uninterrupted uninterrupted;
  for (AtomicFile& file : files) file.Finish();
  for (AtomicFile& file : files) file.Publish();
  return {.bytes = total, .data_path = planned.size() > 1 ? planned.front().path : ""};
}

}  // namespace tsonnx::serialize
