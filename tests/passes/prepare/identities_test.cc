#include "passes/prepare/identities.h"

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
  Apply(passes::AbsorbIdentities);
  EXPECT_EQ(Ops(), "Neg");
  EXPECT_EQ(negated_->type.shape, ir::Dims{3});
}

TEST_F(Identities, NeverChangeAValueOfAnOuterGraph) {
  Return(If([&] { return Values{OfThree(negated_)}; }, [&] { return Values{negated_}; }));
  Apply(passes::AbsorbIdentities);
  Apply(passes::RemoveIdentities);
  EXPECT_EQ(Ops(), "Neg If");
  EXPECT_EQ(negated_->type.shape, ir::Dims{n_});
}

TEST_F(Identities, KeepAGuessedRankFromOtherReaders) {
  const auto squeezed = [&] {
    return builder_.EmitTyped("Squeeze", {negated_}, {}, {ir::Type{.likely_rank = 1}}).front();
  };
  ir::Value* shared = squeezed();
  Return({shared, Emit("Size", {shared}), squeezed()});
  Apply(passes::IsolateGuessedRanks);
  EXPECT_EQ(Producer(0).op, "Identity");
  EXPECT_EQ(Producer(1).input(0), shared);
  EXPECT_EQ(Producer(2).op, "Squeeze");
}

}  // namespace
}  // namespace tsonnx::testing
