#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "absl/functional/function_ref.h"

namespace tsonnx {

// Runs work on a new thread, to which malloc gives a heap of its own. The heap of a Python process is so fragmented
// that an export from it takes a quarter longer.
class OwnThread {
 public:
  // Waits for the work, and throws what it throws.
  void Run(absl::FunctionRef<void()> work);

  // Has the waiting thread ask whether to go on, since that is where Python handles signals. `question` must not throw.
  bool Ask(absl::FunctionRef<bool()> question);
  // The same, but the answer is yes without asking if the last was only just given.
  bool AskNowAndThen(absl::FunctionRef<bool()> question);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_running_ = false;
  std::function<void()> errand_;  // for the waiting thread
  std::chrono::steady_clock::time_point last_asked_ = std::chrono::steady_clock::now();
};

}  // namespace tsonnx
