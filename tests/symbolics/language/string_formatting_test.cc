#include "tests/symbolics/language/text_matches.h"

namespace tsonnx::testing {
namespace {

TEST(StringFormatting, PrintsAsTorchScriptDoes) {
  EXPECT_TRUE(
      TextMatchesTorch("x.shape, len(x) / 1, len(x) / 30, len(x) * 1e20, None, (s,), {'a': len(x) > 1}, x.device"));
  EXPECT_TRUE(TextMatchesTorch("'{} of {}!'.format(len(x), s), '%d%% %s %f %e' % (len(x), s, 0.5, len(x) / 7)"));
  EXPECT_TRUE(TextMatchesTorch("bin(len(x)), oct(-9 * len(x)), hex(85 * len(x))"));
}

TEST(StringFormatting, RunTimeValuesMayFeedMessages) {
  EXPECT_TRUE(MatchesTorch(R"(
message = 'got {} and {}'.format(x.shape, x).upper() + str(len(x))
assert len(x) < 99, message
return x + 1)",
                           {"x:float32[n]"}));
  EXPECT_TRUE(IsRefused("len(str(len(x)))", {"x:float32[n]"}, "cannot format"));
}

}  // namespace
}  // namespace tsonnx::testing
