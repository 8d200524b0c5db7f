#include "lib/ir/dim.h"

#include <gtest/gtest.h>

#include "lib/ir/refusal.h"
#include "lib/ir/shape.h"
#include "tests/ir/symbols.h"

namespace tsonnx::ir {
namespace {

using enum Truth;

class DimTest : public ::testing::Test {
 protected:
  const Dim k = NamedSymbol('k', {});  // any int
  const Dim m = NamedSymbol('m');
  const Dim n = NamedSymbol('n');
};

TEST_F(DimTest, EqualPolynomialsHaveOneForm) {
  EXPECT_EQ((n + m) * (n - m), n * n - m * m);
  EXPECT_EQ((n + m).Hash(), (m + n).Hash());
  EXPECT_EQ((n + 2 - n).known(), 2);
  EXPECT_EQ((1 + n * 2 * m - k).ToString(), "2*m*n - k + 1");
  EXPECT_EQ((-FloorDiv(n + 1, 2) + Min(m, 5)).ToString(), "-((n + 1)//2) + min(m, 5)");
}

TEST_F(DimTest, DividesExactly) {
  EXPECT_EQ(FloorDiv(n * m * 12, m * 4), 3 * n);
  EXPECT_EQ(FloorDiv(n * (m - 2) * (k + 1), (m - 2) * n), k + 1);
  EXPECT_EQ(FloorDiv(n * m * 3, m * 6), FloorDiv(n, 2));
  EXPECT_THROW(FloorDiv(n, 0), Refusal);
}

TEST_F(DimTest, KeepsAChainOfStridesOneQuotient) {
  const auto convolve = [](const Dim& size) { return FloorDiv(size + 2 - 3, 2) + 1; };
  EXPECT_EQ(convolve(convolve(convolve(n))), FloorDiv(n + 7, 8));
  EXPECT_EQ(CeilDiv(n, 8), FloorDiv(n + 7, 8));
  EXPECT_EQ(FloorDiv(4 * m + n + 9, 4), m + FloorDiv(n + 1, 4) + 2);
}

TEST_F(DimTest, DividesInsideAMaximumThatThenGoes) { EXPECT_EQ(CeilDiv(Max(2 * n - 1, 0), 2), n); }

TEST_F(DimTest, BoundsARemainderByItsDivisor) {
  EXPECT_EQ(Mod(k, 7).bounds(), (Bounds{.lower = 0, .upper = 6}));
  EXPECT_EQ(Less(Mod(k, n), n), kYes);
  EXPECT_EQ(Mod(n + Mod(7 - Mod(n, 7), 7), 7), 0);
  EXPECT_EQ(Mod(-7, 3), 2);
}

TEST_F(DimTest, AbsorbsOperandsThatCannotMatter) {
  EXPECT_EQ(Min(n, Min(n, 512)), Min(512, n));
  EXPECT_EQ(Min(Min(n, 512), 256), Min(n, 256));
  EXPECT_EQ(Max(n, Min(n, m)), n);
  EXPECT_EQ(Broadcast(n, Broadcast(m, n)), Broadcast(n, m));
  EXPECT_EQ(Broadcast(n, 5), 5);
  EXPECT_EQ(Broadcast(Min(n, 512), n), n);
  EXPECT_THROW(Broadcast(2, 3), Refusal);
}

TEST_F(DimTest, ComparesThroughAtoms) {
  EXPECT_EQ(LessOrEqual(Min(k, m), k), kYes);
  EXPECT_EQ(LessOrEqual(FloorDiv(n, 2), n), kYes);
  EXPECT_EQ(LessOrEqual(FloorDiv(k, 2), k), kUnknown);
  EXPECT_EQ(GreaterOrEqual(n * (m + 1), n), kYes);
  EXPECT_EQ(Equal(n - Min(n, 1), Max(n - 1, 0)), kYes);
  EXPECT_EQ(Equal(2 * k, 1), kNo);
  EXPECT_EQ(Equal(n, m), kUnknown);
}

TEST_F(DimTest, SurvivesTheEndsOfInt64) {
  EXPECT_EQ(Dim(INT64_MAX) + 1, INT64_MIN);
  EXPECT_EQ(FloorDiv(INT64_MIN, -1), INT64_MIN);
  EXPECT_EQ(Min(k, INT64_MAX), k);
  EXPECT_EQ(Less(n - 1, INT64_MAX), kYes);
  EXPECT_EQ(Less(INT64_MAX - n + 5, 0), kNo);
}

TEST_F(DimTest, UnknownSpreadsAndEqualsNothing) {
  const Dim unknown = Dim::Unknown();
  EXPECT_TRUE(Min(FloorDiv(unknown * 2 + n, 2), m).is_unknown());
  EXPECT_NE(unknown, Dim::Unknown());
  EXPECT_EQ(Equal(unknown, unknown), kUnknown);
}

TEST_F(DimTest, ResolvesCommonSlicesCleanly) {
  const auto length = [&](const Dim& start, const Dim& end) { return ResolveSlice(n, start, end, 1).length; };
  EXPECT_EQ(length(0, INT64_MAX), n);
  EXPECT_EQ(length(INT64_MIN, n), n);
  EXPECT_EQ(length(1, INT64_MAX), Max(n - 1, 0));
  EXPECT_EQ(length(0, -1), Max(n - 1, 0));
  EXPECT_EQ(length(1, -1), Max(n - 2, 0));
  EXPECT_EQ(length(-3, INT64_MAX), Min(n, 3));
  EXPECT_EQ(ResolveSlice(n - 2, 0, INT64_MAX, 1).length, n - 2);
  EXPECT_EQ(ResolveSlice(n, 0, INT64_MAX, 2).length, CeilDiv(n, 2));
}

}  // namespace
}  // namespace tsonnx::ir
