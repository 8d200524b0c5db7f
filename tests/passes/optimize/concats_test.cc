#include "passes/optimize/concats.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class Concats : public GraphTest {
 protected:
  ir::Value* Join(Values pieces, int64_t axis) { return Emit("Concat", std::move(pieces), {{"axis", axis}}); }

  std::string Merged(const Values& outputs) {
    Return(outputs);
    Apply(passes::MergeConcats);
    return Ops();
  }

  ir::Value* x_ = Input({n_, 2});
  ir::Value* y_ = Input({n_, 2});
};

TEST_F(Concats, BecomeOneInOrder) {
  EXPECT_EQ(Merged({Join({y_, Join({Join({x_, y_}, -1), x_}, 1), x_}, 1)}), "Concat");
  EXPECT_EQ(Producer().inputs, (Values{y_, x_, y_, x_, x_}));
}

TEST_F(Concats, StayApartAlongTwoAxes) {
  EXPECT_EQ(Merged({Join({Join({x_, y_}, 1), Input({n_, 4})}, 0)}), "Concat Concat");
}

TEST_F(Concats, KeepASharedPiece) {
  ir::Value* piece = Join({x_, y_}, 0);
  EXPECT_EQ(Merged({Join({piece, x_}, 0), piece}), "Concat Concat");
  EXPECT_EQ(Producer().input(0), piece);
}

TEST_F(Concats, MergeInsideABranch) {
  const Values joined = If([&] { return Values{Join({Join({x_, y_}, 0), x_}, 0)}; }, [&] { return Values{x_}; });
  EXPECT_EQ(Merged(joined), "Concat If");
}

}  // namespace
}  // namespace tsonnx::testing
