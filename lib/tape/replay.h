#pragma once

#include <optional>
#include <vector>

#include "lib/tape/tape.h"

namespace tsonnx::tape {

// Runs the needed steps in libtorch, and gives the outputs, or nothing where a check fails. Throws what an operator
// throws. It leaves the tape's constants as they were. With `filler`, uninitialised tensors hold that.
std::optional<std::vector<at::Tensor>> Replay(const Tape& tape, const std::vector<c10::IValue>& arguments,
                                              std::optional<int> filler = std::nullopt);

}  // namespace tsonnx::tape
