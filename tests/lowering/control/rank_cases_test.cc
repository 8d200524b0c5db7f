#include <gmock/gmock.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(RankCases, CodeThatNeedsTheRankIsLoweredForEach) {
  EXPECT_TRUE(
      MatchesTorch("y = x.squeeze(0)\nreturn y.transpose(0, -1).cumsum(0), y.dim(), y.size(0)", {"x:float32[n,3,m]"}));
  EXPECT_TRUE(
      MatchesTorch("y = x.squeeze(0).squeeze(-1)\nreturn torch.stack([y, y], -1).flatten()", {"x:float32[n,3,m]"}));
}

TEST(RankCases, FollowASqueezeOfAllAxes) {
  EXPECT_TRUE(MatchesTorch("y = x.squeeze()\nreturn y.flip(0), y.dim()", {"x:float32[n,1,3,m]"}));
}

TEST(RankCases, CodeThatDoesNotIsLoweredOnce) {
  EXPECT_THAT(ExportOf("x.squeeze(0).exp()", {"x:float32[n,3]"}).ops, ::testing::Contains("Exp").Times(1));
}

TEST(RankCases, AnAbsentValueHasNoSayInTheRank) {
  EXPECT_TRUE(MatchesTorch("if m is not None:\n  m = m.unsqueeze(0)\nreturn torch.linear(x, x, m)",
                           {"x:float32[2,2]", "m:optional float32[2]"}));
}

TEST(Flags, AnOperatorIsLoweredForBothAnswers) {
  EXPECT_TRUE(MatchesTorch("x.sort(-1, descending)[0]", {"x:float32[n]", "descending:bool"}));
}

TEST(OptionalArguments, AnOperatorIsLoweredWithAndWithout) {
  EXPECT_TRUE(MatchesTorch("torch.linear(x, w, b)", {"x:float32[n,3]", "w:float32[2,3]", "b:optional float32[2]"}));
}

}  // namespace
}  // namespace tsonnx::testing
