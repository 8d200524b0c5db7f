#include <gmock/gmock.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Quantize, PerTensorInEveryDType) {
  for (const std::string dtype : {"quint8", "qint8", "qint32"}) {
    EXPECT_TRUE(MatchesTorch("q = torch.quantize_per_tensor(x, 0.25, 4, torch." + dtype +
                                 ")\nreturn q, q.dequantize(), q.int_repr(), q.q_scale(), q.q_zero_point()",
                             {"x:float32[n,4] = 0.125, 0.375, -0.625, 99, -99, 1.3, 0"}));
  }
}

TEST(Quantize, IsOnePairOfNodes) {
  EXPECT_THAT(ExportOf("torch.quantize_per_tensor(x, 0.1, 3, torch.quint8).dequantize()", {"x:float32[n]"}).ops,
              ::testing::ElementsAre("QuantizeLinear", "DequantizeLinear"));
}

TEST(Quantize, KeepsAnInt32ZeroPointOutOfDequantizeLinear) {
  const std::string program =
      "torch.quantize_per_tensor(x, 0.25, -70000, torch.qint32), torch.quantize_per_channel(x, s, z, 1, torch.qint32)";
  const std::vector<std::string> inputs = {"x:float32[n,3,2]", "s:float64[3] = 0.5, 0.25, 2",
                                           "z:int64[3] in -999..999"};
  EXPECT_TRUE(MatchesTorch(program, inputs));
  EXPECT_THAT(ExportOf(program, inputs).ops, ::testing::Not(::testing::Contains("DequantizeLinear")));
}

TEST(Quantize, WithRunTimeParameters) {
  EXPECT_TRUE(
      MatchesTorch("torch.quantize_per_tensor(x, s[0], z[0], torch.quint8), "
                   "torch.dequantize(torch.quantize_per_tensor([x, -x], s, z, torch.qint8))",
                   {"x:float32[n]", "s:float32[2] in 0.01..0.1", "z:int64[2] in 0..99"}));
}

TEST(Quantize, PerChannel) {
  EXPECT_TRUE(
      MatchesTorch("q = torch.quantize_per_channel(x, s, z, 1, torch.qint8)\nreturn q, q.q_per_channel_axis(), "
                   "q.q_per_channel_scales(), q.q_per_channel_zero_points()",
                   {"x:float32[n,3,2]", "s:float64[3] in 0.01..0.1", "z:int64[3] in -9..9"}));
}

TEST(Quantize, FromIntegers) {
  EXPECT_TRUE(MatchesTorch("torch._make_per_tensor_quantized_tensor(i, 0.5, 2)", {"i:int8[n] in -128..127"}));
}

TEST(Quantize, ChoosesParametersAsPyTorchDoes) {
  for (const std::string values : {"in -3..5", "in 1..2", "in -2..-1", "in -0.001..0.002", "= 0"}) {
    EXPECT_TRUE(
        MatchesTorch("torch.quantize_per_tensor_dynamic(x, torch.quint8, True), "
                     "torch.quantize_per_tensor_dynamic(x, torch.qint8, True).int_repr(), "
                     "torch._choose_qparams_per_tensor(x, False)",
                     {"x:float32[n,5] " + values}));
  }
}

TEST(Quantize, SurvivesViews) {
  EXPECT_TRUE(
      MatchesTorch("q = torch.quantize_per_tensor(x, 0.1, 9, torch.quint8)\nreturn q.t()[1:].flatten(), q.unsqueeze(0)",
                   {"x:float32[n,3]"}));
}

TEST(Quantize, RefusesAZeroPointOutOfRange) {
  EXPECT_TRUE(IsRefused("torch.quantize_per_tensor(x, 0.1, 200, torch.qint8)", {"x:float32[n]"}, "out of range"));
}

}  // namespace
}  // namespace tsonnx::testing
