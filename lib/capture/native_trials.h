#pragma once

#include <set>
#include <string>
#include <vector>

#include "lib/capture/subject.h"

// Python code can be told any value for what it reads. C++ code has to be run on inputs that really give one.

namespace tsonnx::capture {

// Each axis far away and at the ends of its range, and all of them grown together, since they may be tied.
std::vector<Sizes> FarSizes(const Subject& subject, const Sizes& start, const std::set<std::string>& axes);

// Inputs of these sizes on which a selection is likely to keep other numbers of elements.
std::vector<Arguments> OtherContents(const Subject& subject, const Sizes& sizes);

}  // namespace tsonnx::capture
