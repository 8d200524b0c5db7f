#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/capture/values_at.h"

// A condition in the graph as a function of the dynamic axes, and the sizes at which it flips.

namespace tsonnx::capture {

// One is too few: the sides of min(4, n) agree where it flips.
inline constexpr size_t kSizesPerBranch = 2;

struct Formula {
  std::string text;            // equal for conditions that are computed alike
  std::set<std::string> axes;  // that it may depend on
};

// None if it has no short one.
std::optional<Formula> FormulaOf(const ir::Value& condition, const Sizes& example);

// For each axis that can flip the condition, a few sizes that do, the likeliest to suit the model first. The later ones
// differ in another axis too, since a model may tie the two together.
using Flips = std::vector<std::vector<Sizes>>;

// None if the condition does not follow from the sizes.
std::optional<Flips> FlipsOf(const ir::Value& condition, const Sizes& start, const std::set<std::string>& axes);

}  // namespace tsonnx::capture
