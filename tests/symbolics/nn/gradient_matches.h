#pragma once

#include <absl/strings/str_cat.h>

#include <string>
#include <vector>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {

// The program computes `y` from `x`, and the call gets `g`, a gradient of its shape.
inline ::testing::AssertionResult GradientMatches(const std::string& forward, const std::string& call,
                                                  const std::vector<std::string>& inputs) {
  return MatchesTorch(absl::StrCat(forward, "\ng = y.sin()\nreturn torch.", call), inputs,
                      {.atol = 1e-4, .sizes = {{3, 5}, {1}, {4, 2}}});
}

}  // namespace tsonnx::testing
