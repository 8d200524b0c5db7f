#include "passes/optimize/reductions.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class Reductions : public GraphTest {
 protected:
  std::string Rewritten(const ir::Ints& reduced, const ir::Ints& added, bool shared = false) {
    ir::Value* sum = Emit("ReduceSum", {Input({n_ + 1, m_, 3}), Ints(reduced)}, {{"keepdims", 0}});
    ir::Value* restored = Emit("Unsqueeze", {sum, Ints(added)});
    Return(shared ? Values{restored, sum} : Values{restored});
    Apply(passes::KeepReducedAxes);
    return Ops();
  }
};

TEST_F(Reductions, KeepTheAxesThatComeBack) {
  EXPECT_EQ(Rewritten({-1, 0}, {0, 2}), "ReduceSum");
  EXPECT_EQ(Producer().Int("keepdims", 1), 1);
}

TEST_F(Reductions, LeaveAnotherAxis) { EXPECT_EQ(Rewritten({1}, {0}), "ReduceSum Unsqueeze"); }
TEST_F(Reductions, LeaveFewerAxes) { EXPECT_EQ(Rewritten({0, 1}, {0}), "ReduceSum Unsqueeze"); }
TEST_F(Reductions, AreNotRepeated) { EXPECT_EQ(Rewritten({1}, {1}, /*shared=*/true), "ReduceSum Unsqueeze"); }

}  // namespace
}  // namespace tsonnx::testing
