#pragma once

#include <vector>

#include "lib/program/arguments.h"
#include "lib/verify/session.h"

namespace tsonnx::verify {

// Declares a program's inputs as the file has them: their names, their dynamic axes and the ranges of those, and also
// their types if there are no examples. Inputs with one name go together, and the rest in order.
void AdoptInterface(const Session& file, const program::Interface& interface,
                    const std::vector<program::Weight>& weights, program::Declaration& declaration);

std::vector<program::NamedValue> MakeExamples(const Session& file);

}  // namespace tsonnx::verify
