#include "passes/optimize/reshapes.h"

#include "passes/common/patterns.h"
#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class Reshapes : public GraphTest {
 protected:
  ir::Value* Reshape(ir::Value* x, const ir::Dims& shape) {
    ir::Value* target = Input({shape.size()}, ir::DType::kInt64);
    target->contents = shape;
    return Emit("Reshape", {x, target}, {{"allowzero", 1}});
  }

  std::optional<ir::Ints> TargetFor(const ir::Dims& from, const ir::Dims& to) {
    Return({Reshape(Input(from), to)});
    Apply(passes::SimplifyReshapes);
    return passes::ConstantInts(model_.main.outputs.back()->producer->input(1));
  }
};

TEST_F(Reshapes, CopySizesThatStayAndInferOneThatDoesNot) {
  EXPECT_EQ(TargetFor({n_, m_, 6}, {n_, m_, 2, 3}), (ir::Ints{0, 0, 2, 3}));
  EXPECT_EQ(TargetFor({n_, m_, 6}, {n_ * m_, 2, 3}), (ir::Ints{-1, 2, 3}));
}

TEST_F(Reshapes, InferNoSizeBesideOneThatMayBeZero) {
  EXPECT_EQ(TargetFor({n_, m_, 6}, {n_, 2 * m_, 3}), std::nullopt);
  EXPECT_EQ(TargetFor({n_ + 1, m_, 6}, {n_ + 1, 2 * m_, 3}), (ir::Ints{0, -1, 3}));
  EXPECT_EQ(TargetFor({n_, m_, 6}, {n_, -1, 3}), (ir::Ints{0, -1, 3}));
}

TEST_F(Reshapes, BecomeOperatorsThatNeedNoSizes) {
  ir::Value* x = Input({n_, 1, m_, 2});
  Return({Reshape(x, {1, n_, 1, m_, 2}), Reshape(x, {n_, m_, 2}), Reshape(x, {n_, 2 * m_})});
  Apply(passes::SimplifyReshapes);
  EXPECT_EQ(Ops(), "Unsqueeze Squeeze Flatten");
}

TEST_F(Reshapes, MergeAndCancel) {
  ir::Value* x = Input({n_, m_});
  Return({Reshape(Emit("Unsqueeze", {Reshape(x, {m_, n_}), Ints({0})}), {n_, m_}),
          Emit("Unsqueeze", {Emit("Unsqueeze", {x, Ints({0})}), Ints({2})})});
  Apply(passes::SimplifyReshapes);
  EXPECT_EQ(Ops(), "Unsqueeze");
  EXPECT_EQ(model_.main.outputs[0], x);
}

}  // namespace
}  // namespace tsonnx::testing
