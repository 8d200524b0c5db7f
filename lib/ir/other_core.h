#pragma once

#include <future>
#include <thread>
#include <utility>

// The scheduler may leave a new thread on its maker's core for longer than an export takes, while others are idle.

namespace tsonnx::ir {

// The thread that makes one of these, and the core that it was on.
class Maker {
 public:
  Maker();
  void LeaveItsCore() const;  // on any other thread, and if there is another core

 private:
  std::thread::id thread_ = std::this_thread::get_id();
  int core_;
};

// As std::async: if the system has no thread left, the work is done when it is waited for.
template <typename Work>
auto OnOtherCore(Work work) {
  auto result = std::async([maker = Maker(), work = std::move(work)] {
    maker.LeaveItsCore();
    return work();
  });
  std::this_thread::yield();  // it has to start in order to leave
  return result;
}

}  // namespace tsonnx::ir
