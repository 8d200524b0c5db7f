#include "passes/optimize/transposes.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class Transposes : public GraphTest {
 protected:
  void MergeTwo(const ir::Ints& first, const ir::Ints& second) {
    Return({Emit("Transpose", {Emit("Transpose", {Input({2, 3, 4})}, {{"perm", first}})}, {{"perm", second}})});
    Apply(passes::MergeTransposes);
  }
};

TEST_F(Transposes, Compose) {
  MergeTwo({1, 0, 2}, {0, 2, 1});
  EXPECT_EQ(Ops(), "Transpose");
  EXPECT_EQ(Producer().Get("perm", ir::Ints{}), (ir::Ints{1, 2, 0}));
}

TEST_F(Transposes, Cancel) {
  MergeTwo({1, 2, 0}, {2, 0, 1});
  EXPECT_EQ(Ops(), "");
}

}  // namespace
}  // namespace tsonnx::testing
