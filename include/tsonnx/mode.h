#pragma once

#include <cstdint>

namespace tsonnx {

// Whether the file computes as a TorchScript model does after eval() or after train(). In training mode dropout drops
// and norms use each batch's statistics; the file updates no running statistics.
enum class Mode : uint8_t {
  kUnspecified,  // eval mode, but code that was traced in training mode is refused
  kEval,         // also switches dropout and norms off in such a trace
  kTraining,     // a trace must have been made in training mode
  kPreserve,     // each module in the mode that it is in, or was traced in
};

}  // namespace tsonnx
