#include "passes/legalize/spectra.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

using ::testing::HasSubstr;

class Spectra : public GraphTest {
 protected:
  std::string TransformAt(int opset, int64_t length) {
    Return({Emit("DFT", {Input({2, length, 1}), nullptr, builder_.Int(1)})});
    options_.opset = opset;
    Apply(passes::LegalizeSpectra);
    return Ops();
  }
};

TEST_F(Spectra, StayAtAPowerOfTwo) { EXPECT_EQ(TransformAt(20, 8), "DFT"); }
TEST_F(Spectra, AreWidenedAtOtherLengths) { EXPECT_EQ(TransformAt(20, 6), "Cast DFT Cast"); }
TEST_F(Spectra, BecomeProductsAtAnOlderOpset) { EXPECT_THAT(TransformAt(16, 6), HasSubstr("MatMul")); }

}  // namespace
}  // namespace tsonnx::testing
