// Programs on which a kernel of ONNX Runtime is less exact than PyTorch's, and their neighbours that must not pay.

#include <gmock/gmock.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;

TEST(LayerNormKernel, IsRightAtALargeMean) {
  const std::vector<std::string> inputs = {"x:float32[n,64] in 999..1001", "w:const float32[64]",
                                           "b:const float32[64]"};
  const std::string written_out = R"(
    centred = x - x.mean(-1, True)
    return centred / (centred.pow(2).mean(-1, True) + 1e-5).sqrt() * w + b)";
  for (const int opset : {11, 17, 23}) {
    for (const bool optimize : {false, true}) {
      const Settings settings = {.opset = opset, .atol = 5e-3, .optimize = optimize};
      EXPECT_TRUE(MatchesTorch("torch.layer_norm(x, [64], w, b)", inputs, settings));
      EXPECT_TRUE(MatchesTorch(written_out, inputs, settings));
    }
  }
}

TEST(LayerNormKernel, IsRightOnFlatRows) {
  EXPECT_TRUE(MatchesTorch("torch.layer_norm(x, [80])", {"x:float32[n,80] = -11.512925"}, {.atol = 5e-3}));
  EXPECT_TRUE(MatchesTorch("torch.layer_norm(x, [4, 20])", {"x:float16[n,4,20] = -111.5"}));
}

TEST(LayerNormKernel, IsRightWhereALayerLeavesALargeMean) {
  const std::vector<std::string> inputs = {"x:float32[n,16]", "w:const float32[16,16]",
                                           "b:const float32[16] in 999..1001"};
  for (const std::string rows : {"torch.linear(x, w, b)", "torch.linear(x, w) + 1000", "torch.linear(x, w) + (x + b)",
                                 "torch.linear(x * 0.1 + 100, w * 0.01 + 1)"}) {
    EXPECT_TRUE(MatchesTorch("torch.layer_norm(" + rows + ", [16])", inputs, {.atol = 2e-2})) << rows;
  }
  EXPECT_TRUE(MatchesTorch("torch.layer_norm(torch.conv1d(x, w), [32])",
                           {"x:float32[n,8,32] = -111.5", "w:const float32[8,8,1]"}, {.atol = 5e-2}));
}

TEST(LayerNormKernel, IsRightWhereWeightsHandOnTheMean) {
  const std::vector<std::string> inputs = {
      "x:float32[n,16] in 2999..3001", "w:const float32[16,16]",
      "eye:const float32[16,16] = 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0",
      "shared:const float32[16,1,3] = -1, 3, -1"};
  for (const std::string rows : {"x @ eye", "torch.linear(x, eye)", "x * (x @ w)[:, :1]",
                                 "torch.conv1d(x[:, :, None].repeat(1, 1, 3), shared, None, 1, 0, 1, 16).mT"}) {
    EXPECT_TRUE(MatchesTorch("torch.layer_norm(" + rows + ", [16])", inputs, {.atol = 2e-2})) << rows;
  }
}

TEST(LayerNormKernel, TakesRowsOfOneOrNone) {
  EXPECT_TRUE(MatchesTorch("torch.layer_norm(x, [1], w), x / (x.pow(2).mean(1, True) + 0.1).sqrt() * w",
                           {"x:float32[n,1]", "w:const float32[1]"}));
  EXPECT_TRUE(MatchesTorch("torch.layer_norm(x, [x.size(1)])", {"x:float32[n,m]"}));
}

TEST(LayerNormKernel, IsPlainOnLearnedFeatures) {
  EXPECT_THAT(
      ExportOf("torch.layer_norm(torch.conv1d(x, w).relu().mT, [8])", {"x:float32[n,8,m]", "w:const float32[8,8,1]"})
          .ops,
      Not(Contains("Sub")));
}

TEST(SigmoidKernel, HasExactTailsWhereTheyShow) {
  for (const std::string program :
       {"x.sigmoid().log()", "x.sigmoid() / x.sigmoid().flip(0)", "(x.sigmoid() * 2).t().rsqrt()", "x.sigmoid() > 0",
        "x.sigmoid() * 1e12", "x.sigmoid() * (-x).exp()", "x.sigmoid() * 1000 * 1000", "x.sigmoid() ** 0.1",
        "x.clamp(max=-18.).sigmoid().sort(stable=True)[1]",
        "y = x.sigmoid()\nfor i in range(x.size(0)):\n  y = y * 0.5\nreturn y.log()",
        "(x.sigmoid() if x.size(0) > 3 else x.abs()).log()"}) {
    EXPECT_TRUE(MatchesTorch(program, {"x:float32[n] = -40, -20, -16, -30, 3, 17.5, nan"})) << program;
  }
}

TEST(SigmoidKernel, IsPlainElsewhere) {
  const std::vector<std::string> inputs = {"x:float32[n,8]", "w:const float32[8,8]"};
  for (const std::string program : {"x.sigmoid()", "x.sigmoid() > 0.5", "torch.linear(torch.silu(x), w).log()"}) {
    EXPECT_THAT(ExportOf(program, inputs).ops, Contains("Sigmoid")) << program;
  }
}

TEST(TanhKernel, NeverPassesOneWhereThatShows) {
  EXPECT_TRUE(MatchesTorch("(1 - x.tanh() ** 2).sqrt(), x.tanh().acos(), x.tanh().abs() <= 1",
                           {"x:float32[n,999] in -10..10"}, {.atol = 1e-3}));
}

TEST(RecurrentKernels, NeverPassOneWhereThatShows) {
  EXPECT_TRUE(
      MatchesTorch("h = torch.gru(x, torch.zeros(1, x.size(1), 9), [w, r], False, 1, 0., False, False, False)[0]\n"
                   "return h.acos().isnan()",
                   {"x:float32[30,n,4] in -50..50", "w:const float32[27,4]", "r:const float32[27,9]"}));
}

TEST(MatMulKernel, LoadsInFloat64WhereverATransposeIs) {
  for (const std::string product : {"x.mT @ y", "(x.mT + y.mT) @ y", "y @ (x.mT * y.mT).relu()",
                                    "(x.mT - x.mT.mean(-1, True)) @ x", "torch.cat([x.mT, y.mT], 1) @ y"}) {
    EXPECT_TRUE(MatchesTorch(product, {"x:float64[n,4,4]", "y:float64[n,4,4]"})) << product;
  }
}

TEST(ModKernel, SurvivesTheLowestIntegerModuloMinusOne) {
  EXPECT_TRUE(MatchesTorch("x % y, x % -1", {"x:int32[n] = -2147483648, 7, -7", "y:int32[n] = -1, -2, 3"}));
}

TEST(HalfKernels, RoundAnOperandThatTheyConvert) {
  EXPECT_TRUE(MatchesTorch("(i * x).floor().long(), (s * x).floor().long(), (x * s).floor().long()",
                           {"x:float16[n,999] in 1..9", "i:int64[n,1] = 2049", "s:float32[] = 25.3"}));
}

TEST(Optimiser, KeepsAnAdditionOfZero) {
  for (const std::string dtype : {"float16", "float32", "float64"})
    EXPECT_TRUE(MatchesTorch("(x.round() + 0.).reciprocal()", {"x:" + dtype + "[n,2] = -0.2, 0.2"}));
}

TEST(Optimiser, TakesAnEmptyBatchOfTransposedMatrices) {
  for (const int opset : {11, 20}) {
    EXPECT_TRUE(MatchesTorch("x.transpose(1, 2) @ w, x.transpose(1, 2).relu() @ w",
                             {"x:float32[n,4,m]", "w:const float32[4,5]"},
                             {.opset = opset, .sizes = {{2, 3}, {0, 3}, {2, 0}, {0, 0}}}));
  }
}

TEST(Optimiser, TakesAnEmptyAxisThatTwoTransposesMoveIntoAMatrix) {
  for (const std::string step : {" * 0.5", "[..., 1:]", "[None].sin().squeeze(0)"}) {
    EXPECT_TRUE(MatchesTorch("y = (x.transpose(0, 1)" + step + ").mT\nreturn y @ y.sin().mT", {"x:float32[n,2,3]"},
                             {.sizes = {{4}, {0}}}));
  }
}

TEST(MaxPoolKernel, KeepsInfinitiesAndNaNs) {
  for (const std::string dtype : {"float16", "float32", "float64"}) {
    EXPECT_TRUE(
        MatchesTorch("torch.max_pool1d(x, [2]), torch.max_pool2d(x, [1, 3], [1, 1], [0, 1]), "
                     "torch.max_pool1d(x[:, :, :2], [2])",
                     {"x:" + dtype + "[n,2,10] = -inf, -inf, nan, 1, 1, nan, inf, 2, -inf, 3"}));
  }
}

TEST(MaxPoolKernel, KeepsWhatTheModelMakesAfterALayer) {
  const std::vector<std::string> inputs = {"x:float32[n,2,6]", "w:const float32[2,2,1]"};
  EXPECT_TRUE(MatchesTorch("torch.max_pool1d(torch.conv1d(x, w).masked_fill(x < 1, -float('inf')), [2])", inputs));
  EXPECT_TRUE(MatchesTorch("torch.max_pool1d(torch.conv1d(x, w).relu().log(), [2])", inputs));
  EXPECT_TRUE(MatchesTorch("torch.max_pool1d(torch.conv1d(x, w)[:, :, :1], [2], [1], [1], [2])", inputs));
}

TEST(MaxPoolKernel, KeepsANaNThatComesThroughALayer) {
  const std::string values = " = 1, nan, 2, 3, nan, 4, 5, 6, 7, 8, 9, 1";
  EXPECT_TRUE(MatchesTorch("torch.max_pool2d(torch.conv2d(x, w).relu(), [1, 2])",
                           {"x:float32[n,1,2,6]" + values, "w:const float32[2,1,1,1]"}));
  EXPECT_TRUE(MatchesTorch("torch.conv1d(torch.max_pool1d(torch.conv1d(x, w), [2]), w)",
                           {"x:float32[n,2,6]" + values, "w:const float32[2,2,1]"}));
}

TEST(MaxPoolKernel, KeepsInfinitiesAndNaNsBetweenConvolutions) {
  const std::string image = "[n,1,2,10] = -inf, -inf, nan, 1, 1, nan, inf, -inf, 2, 3";
  for (const std::string dtype : {"float16", "float32", "float64"}) {
    for (const std::string activation : {"", ".relu()", ".clamp(0, 6)", ".sigmoid()"}) {
      EXPECT_TRUE(MatchesTorch(
          absl::StrCat("y = torch.conv2d(x, w)", activation,
                       "\nreturn torch.conv2d(torch.max_pool2d(y, [2, 2]), w), torch.max_pool2d(y[..., 6:8], [2, 2])"),
          {absl::StrCat("x:", dtype, image), absl::StrCat("w:const ", dtype, "[1,1,1,1] = 2")}));
    }
  }
}

TEST(MaxPoolKernel, KeepsAPlateauExact) {
  EXPECT_TRUE(MatchesTorch("y = torch.conv2d(x, w)\nreturn torch.max_pool2d(y, [3, 3], [1, 1], [1, 1]) == y",
                           {"x:float32[n,1,5,5] = 0.7", "w:const float32[4,1,1,1]"}));
  EXPECT_TRUE(MatchesTorch("y = torch.conv1d(x, w)\nreturn torch.max_pool1d(y, [3], [1], [1]) == y",
                           {"x:float32[n,1,4] = 0, 1.5e-45, 0, 4.2e-45", "w:const float32[1,1,1] = 1"}));
}

TEST(IntegerReductions, AreExactAndWrapAround) {
  for (const int opset : {11, 20}) {
    EXPECT_TRUE(
        MatchesTorch("y = x * 1000003 * 1000003 + 1\nreturn y.sum(), y.sum(0), y.sum(-1, True), y.prod(), y.prod(1)",
                     {"x:int64[n,m] in -9000000..9000000"}, {.opset = opset}));
    EXPECT_TRUE(MatchesTorch("x.sum(dtype=torch.int32), x.prod(0, dtype=torch.int32), x.prod(dtype=torch.uint8)",
                             {"x:int32[n,5] in 1000000001..2000000001"}, {.opset = opset}));
  }
  EXPECT_TRUE(MatchesTorch("y = x * 1000003 * 1000003 + 1\nreturn torch.einsum('ij,kl->ik', [y, y]), y[:, :3].trace()",
                           {"x:int64[3,4] in -9000000..9000000"}));
}

TEST(IntegerReductions, CountWithOneNode) {
  EXPECT_THAT(ExportOf("(x > 0).sum(1)", {"x:float32[n,m]"}).ops, ElementsAre("Greater", "Cast", "ReduceSum"));
}

TEST(HalfKernels, RoundBeforeAJump) {
  EXPECT_TRUE(
      MatchesTorch("(x * 255).to(torch.uint8), (x * 25.3 + 0.5).floor().long(), (x * 60000).isinf(), "
                   "(x / 0.7 == (x / 0.7).amax(1, True)), (x[0, 0] * 255).long()",
                   {"x:float16[n,999] in 0..1.2"}));
}

TEST(SplitToSequenceKernel, IsReplacedForDTypesThatItLacks) {
  for (const std::string dtype : {"bool", "uint8"}) {
    EXPECT_TRUE(MatchesTorch("x.unbind(0), x.split(2, 1), x.chunk(3)", {"x:" + dtype + "[n,m]"}));
  }
}

}  // namespace
}  // namespace tsonnx::testing
