#pragma once

#include <optional>
#include <vector>

#include "lib/tape/tape.h"

namespace tsonnx::tape {

// Runs the needed steps in libtorch, and gives the outputs, or nothing where a check fails. Throws what an operator
// throws. It leaves the tape's constants as they were. With `filler`, uninitialised tensors hold that.
std::optional<std::vector<at::Tensor>> Replay(const Tape& tape, const std::vector<c10::IValue>& arguments,
                                              std::optional<int> filler = std::nullopt);

// The same for the last of several calls, each of which finds the constants as the one before has left them.
std::optional<std::vector<at::Tensor>> ReplayInARow(const Tape& tape,
                                                    const std::vector<std::vector<c10::IValue>>& calls,
                                                    std::optional<int> filler = std::nullopt);

}  // namespace tsonnx::tape
