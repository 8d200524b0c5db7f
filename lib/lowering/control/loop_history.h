#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "lib/lowering/control/crossing.h"

namespace tsonnx::lowering {

// How a run-time loop, and each loop in it, settled when it was last lowered. Each attempt at a loop lowers the loops
// in it again, so if they all started afresh the time would double with every level.
class LoopHistory {
 public:
  // For an outermost loop.
  explicit LoopHistory(const Heap::Mark& before) : before_nest_(before) {}

  void BeginAttempt() { next_ = 0; }
  // For the next loop that this attempt comes to.
  LoopHistory& NextInner() {
    if (next_ == inner_.size()) inner_.emplace_back(before_nest_).depth_ = depth_ + 1;
    return inner_[next_++];
  }

  void Record(const Crossing& settled) {
    if (depth_ >= kFreshLevels) settled_ = settled;
  }
  const std::optional<Crossing>& settled() const { return settled_; }

  // Only the cells that predate this keep their ids from one attempt to the next.
  const Heap::Mark& before_nest() const { return before_nest_; }

 private:
  // A start from history may know less than a fresh one finds out, so the levels that real programs have do without.
  static constexpr int kFreshLevels = 3;

  Heap::Mark before_nest_;
  int depth_ = 0;
  std::optional<Crossing> settled_;
  std::vector<LoopHistory> inner_;
  size_t next_ = 0;
};

}  // namespace tsonnx::lowering
