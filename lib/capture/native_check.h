#pragma once

#include <optional>

#include "lib/capture/subject.h"

namespace tsonnx::capture {

// Records C++ code again, on values unlike the example's. What it has read from memory, kept from an earlier call or
// computed on another thread then shows as another constant, also where random numbers hide that in its results.
std::optional<ir::Diagnostic> CompareRecordings(Subject& subject);

}  // namespace tsonnx::capture
