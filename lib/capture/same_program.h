#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lib/capture/subject.h"

namespace tsonnx::capture {

// Thrown where two recordings part though the code was told the same.
class Unrepeatable : public ir::Refusal {
 public:
  explicit Unrepeatable(const tape::Step& step);
};

bool SameConstant(const c10::IValue& a, const c10::IValue& b);
bool CallTheSame(const tape::Step& a, const tape::Step& b);  // whatever their operands

// How another recording differs from a tape, in the steps that the tape needs.
struct Differences {
  struct Number {
    size_t position;
    const tape::Operand* operand;  // a constant of the tape
    c10::IValue other;
  };

  std::optional<size_t> parting;  // the first step that differs in more than numbers
  std::vector<Number> numbers;    // before that
};

// As far as the shorter goes, without a last step that raises. What a pin read is no difference, and nor is a number
// that was fitted to it.
Differences Compare(std::span<const tape::Step> tape, std::span<const tape::Step> other);

// The same steps with the same constants, on all sides.
bool AreIdentical(std::span<const tape::Step> tape, std::span<const tape::Step> other);

// Whether `kept` can stand in for `dropped` at these sizes of some axes: once dead steps and no-ops are gone, they give
// the same graph, or they give nothing but the same empty tensors, or `dropped` raises.
bool CanStandIn(const Subject& subject, const tape::Tape& kept, const tape::Tape& dropped, const Sizes& fixed);

}  // namespace tsonnx::capture
