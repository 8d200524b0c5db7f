#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using ::testing::_;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Matcher;
using ::testing::Pair;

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

// How often each value comes, to two decimals, when 1,000 rows of four ones go through the dropout.
std::map<double, double> Shares(const std::string& dropout) {
  const std::string program = "y = torch.ones_like(x)\nrows = y.view(1000, 1, 4)\nreturn " + dropout;
  const std::vector<double> values = RunExported(program, {"x:float32[4000]"}).front();
  std::map<double, double> shares;
  for (const double value : values) shares[std::round(value * 100) / 100] += 1.0 / static_cast<double>(values.size());
  return shares;
}

auto Share(const Matcher<double>& value, double share) { return Pair(value, DoubleNear(share, 0.06)); }

TEST(Dropout, DropsAndScalesInTrainingMode) {
  for (const char* dropout : {"torch.dropout(y, 0.2, True)", "torch.native_dropout(y, 0.2, True)[0]",
                              "torch.feature_dropout(rows, 0.2, True).mean(2)"}) {
    EXPECT_THAT(Shares(dropout), ElementsAre(Share(0, 0.2), Share(1.25, 0.8))) << dropout;
  }
  EXPECT_THAT(Shares("torch.dropout(y, 1.0, True)"), ElementsAre(Share(0, 1)));
}

TEST(Dropout, AlphaFormsKeepMeanAndVariance) {
  for (const char* dropout :
       {"torch.alpha_dropout(y, 0.2, True)", "torch.feature_alpha_dropout(rows, 0.2, True).mean(2)"}) {
    EXPECT_THAT(Shares(dropout), ElementsAre(Share(-1.24, 0.2), Share(1.19, 0.8))) << dropout;
  }
}

TEST(Dropout, InPlaceReachesOtherViews) {
  for (const std::string name : {"dropout_", "feature_dropout_", "alpha_dropout_", "feature_alpha_dropout_"}) {
    EXPECT_THAT(Shares("(torch." + name + "(rows, 0.2, True), y)[1]"), ElementsAre(Share(_, 0.2), Share(_, 0.8)))
        << name;
  }
}

}  // namespace
}  // namespace tsonnx::testing
