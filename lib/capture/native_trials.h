#pragma once

#include <set>
#include <string>
#include <vector>

#include "lib/capture/subject.h"

// Python code can be told any value for what it reads. C++ code has to be run on inputs that really give one.

namespace tsonnx::capture {

// Each axis far away and at the ends of its range, and all of them grown together, since they may be tied.
std::vector<Sizes> FarSizes(const Subject& subject, const Sizes& start, const std::set<std::string>& axes);

// Inputs of these sizes on which a selection is likely to keep other numbers of elements, all, or none.
std::vector<Arguments> ContentsForSelections(const Subject& subject, const Sizes& sizes);

// Inputs of the example's sizes with values that the example does not have, the likeliest to be valid first.
std::vector<Arguments> ContentsUnlikeExample(const Subject& subject);

}  // namespace tsonnx::capture
