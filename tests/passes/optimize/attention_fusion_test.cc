#include "passes/optimize/attention_fusion.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class AttentionFusion : public GraphTest {
 protected:
  std::string Fused(const ir::Dim& batch, const ir::Dims& bias, int opset = 23) {
    ir::Value* product = Emit("MatMul", {Emit("Mul", {Input({batch, 2, 4, 8}), Float(0.5)}), Input({batch, 2, 8, 5})});
    ir::Value* scores = Emit("Add", {Emit("Div", {product, Float(2)}), Input(bias)});
    Return({Emit("MatMul", {Emit("Softmax", {scores}), Input({batch, 2, 5, 3})})});
    options_.opset = opset;
    Apply(passes::FuseAttention);
    return Producer().op;
  }
};

TEST_F(AttentionFusion, GathersTheScale) {
  EXPECT_EQ(Fused(3, {4, 5}), "Attention");
  EXPECT_EQ(Producer().Get("scale", 0.0F), 0.25F);
}

TEST_F(AttentionFusion, PadsABatchThatMayBeEmpty) { EXPECT_EQ(Fused(n_, {4, 5}), "Slice"); }
TEST_F(AttentionFusion, TakesABiasThatBroadcastsOverQueries) { EXPECT_EQ(Fused(3, {1, 5}), "Attention"); }
TEST_F(AttentionFusion, LeavesAnOlderOpset) { EXPECT_EQ(Fused(3, {4, 5}, 22), "MatMul"); }

}  // namespace
}  // namespace tsonnx::testing
