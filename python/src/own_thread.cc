#include "python/src/own_thread.h"

#include <ATen/ThreadLocalState.h>
#include <sys/resource.h>

#include <future>

#include "absl/cleanup/cleanup.h"

namespace tsonnx {
namespace {

// Under a limit, a thread may find no room for the 64 MB of addresses that its heap reserves.
bool HasUnlimitedAddresses() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

}  // namespace

void OwnThread::Run(absl::FunctionRef<void()> work) {
  if (!HasUnlimitedAddresses()) return work();
  std::unique_lock lock(mutex_);
  std::future<void> done = std::async([&, settings = at::ThreadLocalState()] {
    const at::ThreadLocalStateGuard as_the_caller(settings);
    const absl::Cleanup tell_the_caller = [this] {
      const std::scoped_lock held(mutex_);
      is_running_ = false;
      changed_.notify_all();
    };
    work();
  });
  // If the system has no thread left, get() does the work.
  is_running_ = done.wait_for(std::chrono::seconds(0)) != std::future_status::deferred;
  while (is_running_) {
    changed_.wait(lock, [this] { return !is_running_ || errand_; });
    if (errand_) std::exchange(errand_, nullptr)();
    changed_.notify_all();
  }
  lock.unlock();
  done.get();
}

bool OwnThread::Ask(absl::FunctionRef<bool()> question) {
  last_asked_ = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  if (!is_running_) return question();
  bool answer = false;
  errand_ = [&] { answer = question(); };
  changed_.notify_all();
  changed_.wait(lock, [this] { return !errand_; });
  return answer;
}

bool OwnThread::AskNowAndThen(absl::FunctionRef<bool()> question) {
  return std::chrono::steady_clock::now() - last_asked_ < std::chrono::milliseconds(50) || Ask(question);
}

}  // namespace tsonnx
