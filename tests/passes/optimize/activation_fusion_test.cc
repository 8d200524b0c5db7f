#include "passes/optimize/activation_fusion.h"

#include <cmath>

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class ActivationFusion : public GraphTest {
 protected:
  std::string FusedGelu(double divisor, int opset) {
    ir::Value* x = Input({n_});
    ir::Value* gate = Emit("Add", {Float(1), Emit("Erf", {Emit("Div", {x, Float(divisor)})})});
    Return({Emit("Mul", {Emit("Mul", {x, Float(0.5)}), gate})});
    options_.opset = opset;
    Apply(passes::FuseActivations);
    return Ops();
  }
};

TEST_F(ActivationFusion, FindsGelu) { EXPECT_EQ(FusedGelu(std::sqrt(2), 20), "Gelu"); }
TEST_F(ActivationFusion, LeavesAnotherConstant) { EXPECT_EQ(FusedGelu(1.41, 20), "Div Erf Add Mul Mul"); }
TEST_F(ActivationFusion, LeavesAnOlderOpset) { EXPECT_EQ(FusedGelu(std::sqrt(2), 19), "Div Erf Add Mul Mul"); }

}  // namespace
}  // namespace tsonnx::testing
