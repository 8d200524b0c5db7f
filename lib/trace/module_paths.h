#pragma once

#include <vector>

#include "lib/tape/walker.h"

namespace tsonnx::trace {

// C++ modules have no hooks, so their weights tell where a step is: in the module that owns one that it uses, or else
// in the innermost module that holds both the last such step before it and the next.
void InferModulePaths(tape::Tape& tape, const std::vector<tape::Attribute>& attributes);

}  // namespace tsonnx::trace
