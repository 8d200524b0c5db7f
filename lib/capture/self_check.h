#pragma once

#include <optional>

#include "lib/capture/guards.h"

namespace tsonnx::capture {

// Runs a settled tape beside the unrecorded model: on fresh values, on a second call, and at another size. That one
// check finds work on other threads, hidden state, a model's own dispatch mode, and whatever else no recording shows.
// Of a model that draws random numbers it compares the dtypes alone. Gives the error, if they differ.
std::optional<ir::Diagnostic> SelfCheck(Subject& subject, const Settled& settled, const Path& example);

// The same for a tape from torch.export, also at sizes 0 and 1, and on the arguments that the recorder has tried: what
// made it give up may have escaped torch.export unseen.
std::optional<ir::Diagnostic> SelfCheck(const Subject& subject, const tape::Tape& tape,
                                        const std::vector<Arguments>& tried);

}  // namespace tsonnx::capture
