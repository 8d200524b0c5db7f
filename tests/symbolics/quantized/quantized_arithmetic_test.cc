#include "tests/symbolics/quantized/quantized_program.h"

namespace tsonnx::testing {
namespace {

TEST(QuantizedArithmetic, OfTwoTensors) {
  EXPECT_TRUE(
      MatchesTorch(OfQuantized("ops.quantized.add(q, q.flip([1]), 0.02, 90), ops.quantized.add_relu(q, q, 0.02, 60), "
                               "ops.quantized.mul(q, q.flip([1]), 0.02, 90), ops.quantized.mul_relu(q, q, 0.02, 0), "
                               "ops.quantized.matmul(q, q.t(), 0.02, 30)"),
                   {"x:float32[n,m]"}, WithinOneStep()));
}

TEST(QuantizedArithmetic, ANumberMovesTheZeroPointOrWidensTheSteps) {
  for (const std::string number : {"0.51", "4.", "-5."}) {
    EXPECT_TRUE(MatchesTorch(OfQuantized(absl::StrCat("ops.quantized.add_scalar(q, ", number, ").int_repr(), ",
                                                      "ops.quantized.add_scalar_relu(q, ", number, ")")),
                             {"x:float32[n,4]"}));
  }
}

TEST(QuantizedArithmetic, AFactorOfAnySignChangesTheScale) {
  for (const std::string number : {"3", "0.", "-0.7"}) {
    EXPECT_TRUE(MatchesTorch(OfQuantized(absl::StrCat("ops.quantized.mul_scalar(q, ", number, ").int_repr(), ",
                                                      "ops.quantized.mul_scalar_relu(q, ", number, ")")),
                             {"x:float32[n,4]"}));
  }
}

TEST(QuantizedArithmetic, CatRequantizesEachPiece) {
  EXPECT_TRUE(MatchesTorch(OfQuantized("ops.quantized.cat([q, ops.quantized.mul_scalar(q, 0.37)], 1, 0.013, 99), "
                                       "ops.quantized.cat_relu([q, q], 0, None, None)"),
                           {"x:float32[n,m]"}, WithinOneStep(0.013)));
}

}  // namespace
}  // namespace tsonnx::testing
