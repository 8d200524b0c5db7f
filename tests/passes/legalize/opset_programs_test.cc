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

TEST_P(LegalizeAtOpset, EinsumOfADiagonal) {
  EXPECT_TRUE(Matches("torch.einsum('iij,jk->ik', [a, b])", {"a:float32[2,2,3]", "b:float32[3,4]"}));
}

TEST_P(LegalizeAtOpset, BitwiseOperatorsUseEveryBit) {
  const std::string program = "i & j, i | j, i ^ j, i & -4, i ^ 5";
  EXPECT_TRUE(Matches(program, {"i:uint8[n,20] in 0..255", "j:uint8[20] in 0..255"}));
  EXPECT_TRUE(Matches(program, {"i:int8[n,20] in -128..127", "j:int8[20] in -128..127"}));
  EXPECT_TRUE(Matches(program, {"i:int32[n,20] in -2147483648..2147483647", "j:int32[] in -99999..99999"}));
  EXPECT_TRUE(
      Matches("k = i * 4611686018427387 + j\nlow = i * 0 - 9223372036854775807 - 1\n"
              "return k & k.flip(1), k | k.flip(1), k ^ k.flip(1), k ^ low, ~low & k, low | i",
              {"i:int64[n,20] in -2000..2000", "j:int64[20] in -999..999"}));
}

TEST_P(LegalizeAtOpset, ScattersCombineRepeatedIndices) {
  const std::string program =
      "x.scatter_add(1, i, v), x.scatter_reduce(1, i, v, 'prod'), x.scatter_reduce(1, i, v, 'amax'), "
      "x.scatter_reduce(1, i, v, 'amin', include_self=False)";
  for (const std::string dtype : {"float32", "float16", "int64", "uint8", "bool"}) {
    EXPECT_TRUE(Matches(program, {"x:" + dtype + "[n,3]", "i:int64[n,k] in 0..2", "v:" + dtype + "[n,k]"})) << dtype;
  }
  EXPECT_TRUE(Matches(program, {"x:float32[2,3]", "i:int64[1,37] in 0..1", "v:float32[2,37] = 1, -2, inf, 0.5, nan"}));
  EXPECT_TRUE(
      Matches("x.index_put([i], v, accumulate=True)", {"x:float32[4,2]", "i:int64[k] in -4..3", "v:float32[k,2]"}));
}

TEST_P(LegalizeAtOpset, ErfKeepsNaN) {
  EXPECT_TRUE(Matches("x.erf(), x * 0.5 * (1 + (x / 1.4142135623730951).erf()), y * (1 + (x * 2).erf())",
                      {"x:float32[n,3] = nan, 1, -2", "y:float32[3]"}));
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

TEST(LegalizeOpsets, LeavesAGeluForTheRuntimeToFuse) {
  for (const char* program : {"torch.gelu(x)", "x * 0.5 * (1 + (x / 1.4142135623730951).erf())"}) {
    EXPECT_THAT(ExportOf(program, {"x:float32[n]"}, {.opset = 17}).ops, ::testing::SizeIs(5)) << program;
  }
}

TEST(LegalizeOpsets, NamesTheOpsetThatIsNeeded) {
  EXPECT_TRUE(IsRefused("x, None", {"x:float32[n]"}, "needs opset 15", {.opset = 14}));
}

TEST(LegalizeOpsets, SamplesGridsWithGathers) {
  for (const int mode : {0, 1, 2}) {
    for (const int padding : {0, 1, 2}) {
      const auto both = [&](const char* x) {
        return absl::StrCat("torch.grid_sampler(", x, ", ", mode, ", ", padding, ", False), torch.grid_sampler(", x,
                            ", ", mode, ", ", padding, ", True)");
      };
      EXPECT_TRUE(
          MatchesTorch(both("x, grid"), {"x:float32[n,2,h,5]", "grid:float32[n,3,w,2] in -1.7..1.7"}, {.opset = 11}))
          << mode << padding;
      if (mode == 2) continue;
      EXPECT_TRUE(MatchesTorch(both("x, grid"), {"x:float32[n,2,3,h,5]", "grid:float32[n,2,3,w,3] in -1.7..1.7"},
                               {.opset = 11}))
          << mode << padding;
    }
  }
  EXPECT_TRUE(MatchesTorch("torch.affine_grid_generator(theta, [len(theta), 1, 3, 4], False)", {"theta:float32[n,2,3]"},
                           {.opset = 11}));
}

}  // namespace
}  // namespace tsonnx::testing
