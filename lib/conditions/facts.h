#pragma once

#include <functional>
#include <vector>

#include "lib/conditions/condition.h"

namespace tsonnx::conditions {

// The conditions that hold at one place on a path, within the declared ranges.
class Facts {
 public:
  using Accepts = std::function<bool(const lowering::Sizes&)>;

  // The search for sizes starts from `sizes`.
  Facts(lowering::Ranges ranges, lowering::Sizes sizes) : ranges_(std::move(ranges)), sizes_(std::move(sizes)) {}

  Facts With(Condition fact) const;

  // A proof; false says nothing.
  bool Prove(const Condition& condition) const;

  // Whether no fact that follows from sizes fails at these.
  bool Allow(const lowering::Sizes& sizes) const;

  // Up to `count` sizes of different kinds that the facts allow and at which the condition holds, the nearest first.
  std::vector<lowering::Sizes> Find(const Condition& condition, size_t count, const Accepts& accepts) const;

 private:
  bool Refute(const std::vector<const Condition*>& conditions, Condition::Box& box, int depth, int& budget) const;

  lowering::Ranges ranges_;
  lowering::Sizes sizes_;
  std::vector<Condition> facts_;
};

}  // namespace tsonnx::conditions
