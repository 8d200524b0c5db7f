#pragma once

#include <ATen/ThreadLocalState.h>
#include <sys/resource.h>

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>

namespace tsonnx {

// Under a limit, a thread may find no room for the 64 MB of addresses that its heap reserves.
inline bool HasUnlimitedAddresses() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

// Gives `work(report)`, run on a new thread. malloc gives that a heap of its own, whereas the heap of a Python process
// is so fragmented that an export from it takes a quarter longer.
//
// Python handles signals on this thread, so it is here that `progress` is called, now and then, with the latest report.
// It must not throw. Once it has returned false, so does `report`.
template <typename... Arguments, typename Work>
auto OnOwnThread(const std::function<bool(Arguments...)>& progress, const Work& work) {
  if (!HasUnlimitedAddresses()) return work(progress);
  struct Relay {
    std::mutex mutex;
    std::optional<std::tuple<Arguments...>> latest;
    bool goes_on = true;
    bool is_over = false;  // the work's result may keep `report`
  };
  const auto relay = std::make_shared<Relay>();
  const std::function<bool(Arguments...)> report = [relay, progress](Arguments... arguments) {
    std::unique_lock lock(relay->mutex);
    relay->latest.emplace(arguments...);
    if (!relay->is_over) return relay->goes_on;
    lock.unlock();
    return progress(arguments...);
  };
  auto result = std::async([&, settings = at::ThreadLocalState()] {
    const at::ThreadLocalStateGuard as_the_caller(settings);
    return work(report);
  });
  if (result.wait_for(std::chrono::seconds(0)) == std::future_status::deferred)
    return work(progress);  // no thread is left
  for (bool goes_on = true; goes_on && result.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout;) {
    std::unique_lock lock(relay->mutex);
    const auto latest = relay->latest;
    lock.unlock();
    goes_on = !latest || std::apply(progress, *latest);
    lock.lock();
    relay->goes_on = goes_on;
  }
  result.wait();
  relay->is_over = true;
  return result.get();
}

}  // namespace tsonnx
