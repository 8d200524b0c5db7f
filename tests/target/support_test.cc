#include "lib/target/support.h"

#include <gtest/gtest.h>

namespace tsonnx::target {
namespace {

using enum ir::DType;

TEST(Support, TellsValidFromRunnable) {
  const Support& conv = *SupportAt("Conv", 20);
  EXPECT_TRUE(conv.runs.contains(kFloat32));
  EXPECT_TRUE(conv.valid.contains(kFloat64));
  EXPECT_FALSE(conv.runs.contains(kFloat64));
  EXPECT_FALSE(conv.valid.contains(kInt32));
}

TEST(Support, SpeaksOfTheDataNotTheCondition) { EXPECT_TRUE(SupportAt("Where", 11)->runs.contains(kInt64)); }

TEST(Support, FollowsTheOpset) {
  EXPECT_EQ(FirstOpsetAllowing("Add", kUInt8), 14);
  EXPECT_EQ(FirstOpsetAllowing("Sqrt", kInt64), std::nullopt);
  EXPECT_EQ(SupportAt("Gelu", 19), nullptr);
  EXPECT_FALSE(SupportAt("RoiAlign", 21)->runs.empty());
  EXPECT_TRUE(SupportAt("RoiAlign", 24)->runs.empty());
}

TEST(Support, PassesOverADeprecatedDefinition) { EXPECT_EQ(FirstOpset("GroupNormalization"), 21); }
TEST(Support, KnowsNothingOfOtherOperators) { EXPECT_EQ(FirstOpset("my.domain::Op"), 0); }

}  // namespace
}  // namespace tsonnx::target
