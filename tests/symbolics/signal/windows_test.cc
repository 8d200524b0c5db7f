#include "absl/strings/str_replace.h"
#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Window, PeriodicOrSymmetricAtAnyLength) {
  for (const std::string name : {"hann", "hamming", "blackman", "bartlett", "kaiser"}) {
    EXPECT_TRUE(MatchesTorch(absl::StrReplaceAll("W(x.size(0)), W(x.size(0), False), W(6, dtype=torch.float64)",
                                                 {{"W", "torch." + name + "_window"}}),
                             {"x:float32[n]"}));
  }
}

TEST(Window, TakesItsCoefficients) {
  EXPECT_TRUE(MatchesTorch("torch.hamming_window(7, True, f, 0.3), torch.kaiser_window(8, False, f + 5)", {"f:float"}));
}

}  // namespace
}  // namespace tsonnx::testing
