#include <gmock/gmock.h>

#include "tests/symbolics/quantized/quantized_program.h"

namespace tsonnx::testing {
namespace {

using ::testing::Contains;

constexpr std::string_view kPerTensor = "qw = torch.quantize_per_tensor(w, 0.01, 0, torch.qint8)\n";
constexpr std::string_view kPerChannel =
    "qw = torch.quantize_per_channel(w, torch.tensor([.01, .02, .008, .015]), torch.tensor([0, 0, 0, 0]), 0, "
    "torch.qint8)\n";
constexpr std::string_view kAffinePerChannel =
    "qw = torch.quantize_per_channel(w, torch.tensor([.01, .02, .008, .015]), torch.tensor([1, -2, 0, 3]), 0, "
    "torch.qint8)\n";
constexpr std::string_view kPackLinear = "p = ops.quantized.linear_prepack(qw, b)\n";

// Weights of 7 bits, with which no processor's 16-bit partial sums saturate.
std::vector<std::string> Inputs(std::string_view x, std::string_view w) {
  return {absl::StrCat("x:float32", x), absl::StrCat("w:const float32", w, " in -0.45..0.45"), "b:const float32[4]"};
}

TEST(QuantizedLinear, PerTensorAndPerChannelAtAnyRank) {
  for (const std::string_view weight : {kPerTensor, kPerChannel, kAffinePerChannel}) {
    EXPECT_TRUE(MatchesTorch(
        absl::StrCat(weight, kPackLinear,
                     OfQuantized("ops.quantized.linear(q, p, 0.02, 99), "
                                 "ops.quantized.linear_relu(q[0], p, 0.02, 50), ops.quantized.linear_unpack(p)")),
        Inputs("[n,m,3]", "[4,3]"), WithinOneStep()));
  }
}

TEST(QuantizedLinear, KeepsABiasThatInt32CannotReach) {
  EXPECT_TRUE(MatchesTorch(absl::StrCat("qw = torch.quantize_per_tensor(w, 1e-9, 0, torch.qint8)\n", kPackLinear,
                                        OfQuantized("ops.quantized.linear(q, p, 0.02, 99)")),
                           Inputs("[n,3]", "[4,3]"), WithinOneStep()));
}

TEST(QuantizedLinear, DynamicIsExactWithOrWithoutAReducedRange) {
  for (const std::string_view weight : {kPerTensor, kAffinePerChannel}) {
    const std::string program =
        absl::StrCat(weight, kPackLinear,
                     "return ops.quantized.linear_dynamic(x, p, True), ops.quantized.linear_relu_dynamic(x[0], p)");
    EXPECT_TRUE(MatchesTorch(program, Inputs("[n,m,3]", "[4,3]")));
    EXPECT_THAT(ExportOf(program, Inputs("[n,m,3]", "[4,3]")).ops, Contains("MatMulInteger"));
  }
}

TEST(QuantizedLinear, RoundsFloat16Weights) {
  EXPECT_TRUE(MatchesTorch("ops.quantized.linear_dynamic_fp16(x, ops.quantized.linear_prepack_fp16(w, b))",
                           Inputs("[n,3]", "[4,3]")));
}

TEST(QuantizedConvolution, PerTensorAndPerChannel) {
  for (const std::string_view weight : {kPerTensor, kPerChannel, kAffinePerChannel}) {
    EXPECT_TRUE(MatchesTorch(
        absl::StrCat(weight, "p = ops.quantized.conv2d_prepack(qw, b, [2, 1], [1, 0], [1, 2], 2)\n",
                     OfQuantized("ops.quantized.conv2d(q, p, 0.02, 99), ops.quantized.conv2d_relu(q, p, 0.02, 50)")),
        Inputs("[n,4,m,6]", "[4,2,3,2]"), WithinOneStep()));
  }
}

TEST(QuantizedConvolution, OfOneAndThreeAxes) {
  EXPECT_TRUE(
      MatchesTorch(absl::StrCat(kPerChannel, "p = ops.quantized.conv1d_prepack(qw, b, [2], [1], [1], 1)\n",
                                OfQuantized("ops.quantized.conv1d(q, p, 0.02, 99), ops.quantized.conv1d_unpack(p)")),
                   Inputs("[n,2,m]", "[4,2,3]"), WithinOneStep()));
  EXPECT_TRUE(MatchesTorch(
      absl::StrCat(kPerTensor, "p = ops.quantized.conv3d_prepack(qw, None, [1, 2, 1], [0, 1, 1], [1, 1, 1], 1)\n",
                   OfQuantized("ops.quantized.conv3d_relu(q, p, 0.02, 0)")),
      Inputs("[n,2,m,3,3]", "[4,2,2,2,2]"), WithinOneStep()));
}

TEST(QuantizedConvolution, TransposedWithOutputPadding) {
  EXPECT_TRUE(MatchesTorch(
      absl::StrCat(kPerTensor, "p = ops.quantized.conv_transpose2d_prepack(qw, b, [2, 2], [1, 0], [1, 0], [1, 1], 1)\n",
                   OfQuantized("ops.quantized.conv_transpose2d(q, p, 0.02, 99)")),
      Inputs("[n,2,m,3]", "[2,4,3,3]"), WithinOneStep()));
}

TEST(QuantizedConvolution, Dynamic) {
  EXPECT_TRUE(MatchesTorch(absl::StrCat(kPerTensor,
                                        "p = ops.quantized.conv1d_prepack(qw, b, [1], [1], [1], 1)\n"
                                        "return ops.quantized.conv1d_dynamic(x, p, True)"),
                           Inputs("[n,2,m] in -1..1", "[4,2,3]"), WithinOneStep(2.0 / 127)));
}

}  // namespace
}  // namespace tsonnx::testing
