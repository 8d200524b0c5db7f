#pragma once

#include <mutex>
#include <vector>

#include "lib/capture/eager_code.h"
#include "lib/trace/recorder.h"

namespace tsonnx::trace {

struct RecordedCode {
  capture::EagerCode code;
  capture::Recording example;
};

// Held for each call, until what it has written to its weights is taken back.
using Lock = std::unique_lock<std::recursive_mutex> (*)();

// Calls C++ code on the examples, and makes it a model that capture can record again. Refuses if that call fails.
// `weights` are the tensors that have names.
RecordedCode RecordExample(const Callable& callable, const capture::Arguments& examples,
                           const std::vector<tape::Attribute>& weights, Lock lock);

}  // namespace tsonnx::trace
