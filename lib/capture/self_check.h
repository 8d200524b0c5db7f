#pragma once

#include <optional>

#include "lib/capture/guards.h"

namespace tsonnx::capture {

// Runs a settled tape beside the unrecorded model: on fresh values, on a second call, and at another size. That one
// check finds work on other threads, hidden state, a model's own dispatch mode, and whatever else no recording shows.
// Of a model that draws random numbers it compares the dtypes alone. Gives the error, if they differ.
std::optional<ir::Diagnostic> SelfCheck(Subject& subject, const Settled& settled, const Path& example);

}  // namespace tsonnx::capture
