#pragma once

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {

// A program whose `results` may use `q`, which is `x` quantized in steps of 0.02.
inline std::string OfQuantized(std::string_view results) {
  return absl::StrCat("q = torch.quantize_per_tensor(x, 0.02, 110, torch.quint8)\nreturn ", results);
}

// A value on the border between two steps may round either way.
inline Settings WithinOneStep(double step = 0.02) { return {.atol = step * 1.01, .sizes = {{2, 5}, {1, 4}, {3, 7}}}; }

}  // namespace tsonnx::testing
