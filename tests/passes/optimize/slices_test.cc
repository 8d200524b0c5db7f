#include "passes/optimize/slices.h"

#include "passes/common/patterns.h"
#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class Slices : public GraphTest {
 protected:
  ir::Value* Slice(ir::Value* x, int64_t axis, int64_t start, int64_t end) {
    return Emit("Slice", {x, Ints({start}), Ints({end}), Ints({axis})});
  }

  ir::Value* x_ = Input({n_, m_});
};

TEST_F(Slices, MergeAcrossAndAlongAxes) {
  Return({Slice(Slice(Slice(x_, 0, 2, 9), 1, -3, -1), 0, 1, INT64_MAX)});
  Apply(passes::MergeSlices);
  EXPECT_EQ(Ops(), "Slice");
  EXPECT_EQ(passes::ConstantInts(Producer().input(1)), (ir::Ints{3, -3}));
  EXPECT_EQ(passes::ConstantInts(Producer().input(2)), (ir::Ints{9, -1}));
}

TEST_F(Slices, StayApartWhenOneCountsFromTheEnd) {
  Return({Slice(Slice(x_, 0, 2, 9), 0, -2, INT64_MAX)});
  Apply(passes::MergeSlices);
  EXPECT_EQ(Ops(), "Slice Slice");
}

}  // namespace
}  // namespace tsonnx::testing
