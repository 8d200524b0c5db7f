#include "lib/ir/own_thread.h"

#include <pthread.h>

#include <cstddef>
#include <future>
#include <utility>

namespace tsonnx::ir {
namespace {

// std::thread cannot set this, and its default can be far below the main thread's.
constexpr size_t kStackSize = size_t{32} << 20;

using Task = std::packaged_task<void()>;

void* Start(void* task) {
  (*static_cast<Task*>(task))();
  return nullptr;
}

}  // namespace

void RunOnOwnThread(std::function<void()> work) {
  Task task(std::move(work));
  std::future<void> outcome = task.get_future();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackSize);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, Start, &task) == 0;
  pthread_attr_destroy(&attributes);
  if (started) {
    pthread_join(thread, nullptr);
  } else {
    task();
  }
  outcome.get();
}

}  // namespace tsonnx::ir
