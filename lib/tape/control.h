#pragma once

#include <functional>

#include "lib/lowering/value.h"
#include "lib/tape/tape.h"

// A Control step, in both ways that a tape is gone through. Each is told how to go through a body.

namespace tsonnx::tape {

using LowerBody = std::function<lowering::Values(const Tape&, const lowering::Values&)>;
lowering::Values LowerControl(lowering::Context& context, const Control& control, const lowering::Values& operands,
                              const LowerBody& lower);

// Inputs that are made up may never end a loop.
class EndlessLoop : public ir::Refusal {
 public:
  EndlessLoop() : Refusal({.reason = "a while_loop does not end"}) {}
};

using RunBody = std::function<std::vector<c10::IValue>(const Tape&, const std::vector<c10::IValue>&)>;
std::vector<c10::IValue> RunControl(const Control& control, std::vector<c10::IValue> operands, const RunBody& run);

}  // namespace tsonnx::tape
