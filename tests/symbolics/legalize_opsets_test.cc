#include <gmock/gmock.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using ::testing::ElementsAre;

class LegalizeAtOpset : public ::testing::TestWithParam<int> {
 protected:
  static ::testing::AssertionResult Matches(const std::string& program, const std::vector<std::string>& inputs) {
    return MatchesTorch(program, inputs, {.opset = GetParam()});
  }
};
INSTANTIATE_TEST_SUITE_P(Each, LegalizeAtOpset, ::testing::Values(11, 13, 17, 23));

TEST_P(LegalizeAtOpset, Axes) {
  EXPECT_TRUE(
      Matches("x.sum(1), x.mean([0, -1]), x.unsqueeze(1).squeeze(1), x.softmax(0), x.log_softmax(-1), x.size(1)",
              {"x:float32[n,m,3]"}));
  EXPECT_TRUE(Matches("x.split([1, 2], 1)[1], x.split([1, x.size(0) - 1])[1]", {"x:float32[n,3]"}));
}

TEST_P(LegalizeAtOpset, ReshapesToAndFromNoElements) {
  EXPECT_TRUE(Matches("x.reshape(x.size(1), x.size(0), 6), x.flatten(0, 1), x.reshape(x.size(0), 2, 3, x.size(1))",
                      {"x:float32[n,m,6]"}));
}

TEST_P(LegalizeAtOpset, Elementwise) {
  EXPECT_TRUE(
      Matches("x <= 1, x >= 1, torch.gelu(x), torch.gelu(x, approximate='tanh'), torch.hardswish(x), "
              "torch.mish(x), torch.celu(x, 2.0)",
              {"x:float32[n,5] = 1, nan, -4, 0.5, 7"}));
  EXPECT_TRUE(Matches("i <= 1, ~i, i & 7, i.clamp(-2, 3)", {"i:int32[n,5] in -20..20"}));
}

TEST_P(LegalizeAtOpset, Normalizations) {
  EXPECT_TRUE(Matches("torch.layer_norm(x, [4, 3]), torch.rms_norm(x, [3], w), torch.group_norm(x, 2)",
                      {"x:float32[n,4,3]", "w:const float32[3]"}));
}

TEST_P(LegalizeAtOpset, Pads) {
  EXPECT_TRUE(
      Matches("torch.pad(x, [2, 1, 0, 3], 'circular'), torch.pad(x, [-1, 1], 'constant'), x.triu(1), x.tril(-1)",
              {"x:float32[1,n,m]"}));
  EXPECT_TRUE(Matches("torch.pad(x, [k, 1], 'circular'), torch.pad(x, [1, k])", {"x:float32[1,2,n]", "k:int in 0..2"}));
}

TEST_P(LegalizeAtOpset, Einsum) {
  EXPECT_TRUE(Matches("torch.einsum('bij,bjk->kbi', [a, b]), torch.einsum('bij,bji,c->c', [a, b, c])",
                      {"a:float32[n,2,3]", "b:float32[n,3,2]", "c:float32[4]"}));
}

TEST_P(LegalizeAtOpset, Resizes) {
  EXPECT_TRUE(Matches("torch.upsample_nearest2d(x, None, [2.0, 2.0]), torch.upsample_bilinear2d(x, [5, 4], False)",
                      {"x:float32[1,2,n,m]"}));
}

TEST(LegalizeOpsets, RenamesGridSampleModes) {
  EXPECT_TRUE(MatchesTorch("torch.grid_sampler(x, grid, 0, 0, False)",
                           {"x:float32[1,2,3,4]", "grid:float32[1,n,2,2] in -1..1"}, {.opset = 16}));
}

TEST(LegalizeOpsets, KeepsAReshapeWhoseZerosAreHarmlessAlone) {
  EXPECT_THAT(ExportOf("x.flatten(0, 1)", {"x:float32[n,m,6]"}, {.opset = 13}).ops, ElementsAre("Reshape"));
}

TEST(LegalizeOpsets, NamesTheOpsetThatIsNeeded) {
  EXPECT_TRUE(IsRefused("i ^ j", {"i:int32[n]", "j:int32[n]"}, "needs opset 18", {.opset = 17}));
  EXPECT_TRUE(IsRefused("x, None", {"x:float32[n]"}, "needs opset 15", {.opset = 14}));
  EXPECT_TRUE(IsRefused("torch.rand_like(x)", {"x:float32[n]"}, "opset 21 or older", {.opset = 22}));
}

}  // namespace
}  // namespace tsonnx::testing
