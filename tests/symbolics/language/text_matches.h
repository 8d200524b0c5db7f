#pragma once

#include <string>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {

// A graph has no strings, so `expressions` are printed and compared as bytes. They may use a tensor `x` and a string
// `s`, which comes from `x` so that the compiler cannot fold it.
inline ::testing::AssertionResult TextMatchesTorch(const std::string& expressions) {
  return MatchesTorch(
      "s = ' -ab  bC' + x.device.type + 'b7 '\nreturn torch.tensor([ord(c) for c in str((" + expressions + "))])",
      {"x:float32[3]"});
}

}  // namespace tsonnx::testing
