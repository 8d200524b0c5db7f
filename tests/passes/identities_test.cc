#include "passes/identities.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class Identities : public GraphTest {
 protected:
  ir::Value* OfThree(ir::Value* x) {
    return builder_.EmitTyped("Identity", {x}, {}, {ir::Type::Tensor(x->type.dtype, ir::Dims{3})}).front();
  }

  ir::Value* negated_ = Emit("Neg", {Input({n_})});
};

TEST_F(Identities, LeaveTheirShapeToAValueOfTheSameGraph) {
  Return({OfThree(negated_)});
  passes::AbsorbIdentities(model_);
  EXPECT_EQ(Ops(), "Neg");
  EXPECT_EQ(negated_->type.shape, ir::Dims{3});
}

TEST_F(Identities, NeverChangeAValueOfAnOuterGraph) {
  Return(If([&] { return Values{OfThree(negated_)}; }, [&] { return Values{negated_}; }));
  passes::AbsorbIdentities(model_);
  passes::RemoveIdentities(model_);
  EXPECT_EQ(Ops(), "Neg If");
  EXPECT_EQ(negated_->type.shape, ir::Dims{n_});
}

}  // namespace
}  // namespace tsonnx::testing
