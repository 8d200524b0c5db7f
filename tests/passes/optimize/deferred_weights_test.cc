#include "passes/optimize/deferred_weights.h"

#include "tests/harness/graph_fixture.h"
#include "tests/harness/onnx_file.h"

namespace tsonnx::testing {
namespace {

using ::testing::ElementsAre;

class DeferredWeights : public GraphTest {
 protected:
  ir::Value* Transposed(ir::Value* matrix) { return Emit("Transpose", {matrix}, {{"perm", ir::Ints{1, 0}}}); }

  void ExpectSameResultsOnceDeferred() {
    const std::vector<ir::TensorData> expected = RunInOnnxRuntime(model_);
    Apply(passes::DeferWeights);
    EXPECT_THAT(Parse(BytesOf(model_)).node_names, ::testing::Each(::testing::StartsWith("Identity")));
    EXPECT_TRUE(RunInOnnxRuntime(model_) == expected);
  }
};

TEST_F(DeferredWeights, AreTransposedAtEveryElementSizeAndAcrossBlocks) {
  using enum ir::DType;
  for (const ir::DType dtype : {kInt8, kInt16, kFloat32, kFloat64})
    Return({Transposed(Weight("w", {131, 150}, dtype))});
  Return({Transposed(Weight("large", {1204, 1100}))});
  ExpectSameResultsOnceDeferred();
}

TEST_F(DeferredWeights, AreScaledByRows) {
  Return({Emit("Mul", {Weight("w", {1100, 67, 3, 3}), Weight("", {1100, 1, 1, 1})})});
  ExpectSameResultsOnceDeferred();
}

TEST_F(DeferredWeights, ReplaceTheirSourceUnlessItIsTied) {
  ir::Value* tied = Weight("tied", {100, 100});
  Return({Transposed(Weight("w", {100, 100})), Transposed(tied), tied});
  Apply(passes::DeferWeights);
  EXPECT_THAT(Parse(BytesOf(model_)).initializers, ElementsAre("tied", "w.transposed"));
}

}  // namespace
}  // namespace tsonnx::testing
