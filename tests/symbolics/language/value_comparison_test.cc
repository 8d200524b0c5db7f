#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(ValueComparison, Numbers) {
  EXPECT_TRUE(MatchesTorch("n = len(x)\nreturn n == k, n != k, n < k, n <= k, n > f, n >= f, f == f, n >= 0",
                           {"x:float32[n]", "k:int in 0..3", "f:float in 0..4"}));
  EXPECT_TRUE(MatchesTorch("v = float(x)\nreturn v == v, v != v, v <= 1.0, v >= 1.0", {"x:float32[] = nan"}));
}

TEST(ValueComparison, ProvableComparisonsLeaveNoBranch) {
  EXPECT_EQ(ExportOf("x.relu() if len(x) + 1 > len(x) else x.exp()", {"x:float32[n]"}).ops,
            std::vector<std::string>{"Relu"});
}

TEST(ValueComparison, ListsTuplesAndStrings) {
  EXPECT_TRUE(
      MatchesTorch("x.shape == y.shape, x.shape != [1, 2], x.shape == [2], (len(x), 1) == (len(y), 1), "
                   "x.device.type < 'd', x.device.type >= 'cpu', x.device == y.device",
                   {"x:float32[n,2]", "y:float32[m,2]"}));
  EXPECT_TRUE(MatchesTorch("a: List[int] = i.tolist()\nb: List[int] = j.tolist()\nreturn a == b, a != [1], a == a[:1]",
                           {"i:int64[n] in 1..1", "j:int64[m] in 1..1"}));
}

TEST(ValueComparison, Identity) {
  EXPECT_TRUE(MatchesTorch("m is None, m is not None, x is y, x is x.contiguous(), x is x.view(-1), p is True, m is x",
                           {"m:optional float32[n]", "x:float32[n]", "y:float32[n]", "p:bool"}));
}

TEST(ValueComparison, IdentityChosenAtRunTimeIsRefused) {
  EXPECT_TRUE(IsRefused("z = x if p else y\nreturn z is x", {"x:float32[2]", "y:float32[2]", "p:bool"}, "same object"));
}

}  // namespace
}  // namespace tsonnx::testing
