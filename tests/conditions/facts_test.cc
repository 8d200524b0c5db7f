#include "lib/conditions/facts.h"

#include <gmock/gmock.h>

#include <random>

namespace tsonnx::conditions {
namespace {

using ir::Dim;
using lowering::Sizes;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class FactsTest : public ::testing::Test {
 protected:
  Condition Equal(const Dim& a, const Dim& b) const { return Condition::IsZero(a - b, start); }
  Condition Less(const Dim& a, const Dim& b) const { return !Equal(ir::Min(a - b, 0), 0); }
  static bool Any(const Sizes& /*sizes*/) { return true; }

  const Sizes start = {{"n", 4}, {"m", 6}};
  const Facts nothing{{{"n", ir::kSizeBounds}, {"m", ir::kSizeBounds}}, start};
  const Dim n{ir::Symbol{.id = 1, .name = "n", .bounds = ir::kSizeBounds}};
  const Dim m{ir::Symbol{.id = 2, .name = "m", .bounds = ir::kSizeBounds}};
};

TEST_F(FactsTest, ProveWhatRangesAndEarlierConditionsImply) {
  EXPECT_TRUE(nothing.With(Less(512, n)).Prove(Less(100, n)));
  EXPECT_FALSE(nothing.With(Less(100, n)).Prove(Less(512, n)));
  EXPECT_TRUE(nothing.With(!Equal(n, 0)).With(!Equal(m, 0)).Prove(!Equal(n * m * 16, 0)));
  EXPECT_TRUE(nothing.With(Equal(n, m)).Prove(!Equal(m, n + 1)));
  EXPECT_TRUE(Facts({{"n", {1, 64}}, {"m", ir::kSizeBounds}}, start).Prove(Less(n, 65)));
}

TEST_F(FactsTest, FindTheNearestSizesThatTheyAllow) {
  EXPECT_THAT(nothing.Find(Equal(n, 777), 3, Any), ElementsAre(Sizes{{"n", 777}, {"m", 6}}));
  EXPECT_THAT(nothing.With(Equal(n + 2, m)).Find(Less(8, n), 1, Any), ElementsAre(Sizes{{"n", 9}, {"m", 11}}));
  EXPECT_THAT(nothing.With(Less(n, 5)).Find(Less(8, n), 1, Any), IsEmpty());
}

TEST_F(FactsTest, NeverProveWhatSomeSizesBreak) {
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  const std::vector<Dim> terms = {n, m, n * m, n + m, ir::FloorDiv(n, 2), ir::Mod(m, 3), ir::Max(n, m), 0, 1, 5};
  const auto draw = [&] {
    const Dim& a = terms[random() % terms.size()];
    const Dim& b = terms[random() % terms.size()];
    const Condition condition = random() % 2 == 0 ? Equal(a, b) : Less(a, b);
    return random() % 2 == 0 ? condition : !condition;
  };
  int proofs = 0;
  for (int round = 0; round < 300; ++round) {
    const Facts facts = nothing.With(draw()).With(draw());
    const Condition claim = draw();
    if (!facts.Prove(claim)) continue;
    ++proofs;
    for (int64_t i = 0; i < 100; ++i) {
      const Sizes sizes = {{"n", i / 10}, {"m", i % 10}};
      ASSERT_TRUE(!facts.Allow(sizes) || claim.At(sizes) == true) << "round " << round << ", sizes " << i;
    }
  }
  EXPECT_GT(proofs, 30);
}

}  // namespace
}  // namespace tsonnx::conditions
