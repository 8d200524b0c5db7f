#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Dropout, VanishesInEvalMode) {
  const Exported exported = ExportOf("torch.dropout(x, 0.5, False).relu()", {"x:float32[n]"});
  EXPECT_EQ(exported.ops, std::vector<std::string>{"Relu"});
  EXPECT_TRUE(exported.warnings.empty());
  EXPECT_TRUE(MatchesTorch("torch.native_dropout(x, 0.5, False), torch.feature_dropout(x, 0.0, True)",
                           {"x:float32[n,2]"}, {.sizes = {{1}, {3}}}));
}

TEST(Dropout, AliasesItsInput) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x * 2
torch.alpha_dropout(y, 0.5, False).add_(1)
return y, torch.dropout_(y, 0.5, False))",
                           {"x:float32[n]"}));
}

TEST(Dropout, WarnsOfTrainingMode) {
  const Exported exported = ExportOf("torch.dropout(x, 0.5, True).relu()", {"x:float32[n]"});
  EXPECT_EQ(exported.ops, std::vector<std::string>{"Relu"});
  EXPECT_EQ(exported.warnings.size(), 1);
}

}  // namespace
}  // namespace tsonnx::testing
