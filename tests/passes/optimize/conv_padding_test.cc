#include "passes/optimize/conv_padding.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class ConvPadding : public GraphTest {
 protected:
  std::string Folded(const ir::Ints& pads, double value) {
    ir::Value* padded = Emit("Pad", {Input({n_, 2, 9}), Ints(pads), Float(value)});
    Return({Emit("Conv", {padded, Weight("w", {4, 2, 3})}, {{"pads", ir::Ints{1, 0}}})});
    Apply(passes::FoldPaddingIntoConv);
    return Ops();
  }
};

TEST_F(ConvPadding, AddsToThePadsOfTheConvolution) {
  EXPECT_EQ(Folded({0, 0, 2, 0, 0, 5}, 0), "Conv");
  EXPECT_EQ(Producer().Get("pads", ir::Ints{}), (ir::Ints{3, 5}));
}

TEST_F(ConvPadding, LeavesAnotherValue) { EXPECT_EQ(Folded({0, 0, 2, 0, 0, 5}, 1), "Pad Conv"); }
TEST_F(ConvPadding, LeavesCropping) { EXPECT_EQ(Folded({0, 0, -1, 0, 0, 0}, 0), "Pad Conv"); }
TEST_F(ConvPadding, LeavesPaddingOfTheBatch) { EXPECT_EQ(Folded({1, 0, 0, 0, 0, 0}, 0), "Pad Conv"); }

}  // namespace
}  // namespace tsonnx::testing
