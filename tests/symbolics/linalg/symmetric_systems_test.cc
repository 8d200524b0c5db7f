#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(SymmetricSystems, PivotAsLapackDoes) {
  EXPECT_TRUE(MatchesTorch("torch.linalg_ldl_factor_ex(a)", {"a:float64[b,n,n]"}));
  EXPECT_TRUE(MatchesTorch("torch.linalg_ldl_factor(a.tril(-1))", {"a:float64[20,6,6]"}));
  EXPECT_TRUE(MatchesTorch("torch.linalg_ldl_factor_ex(a)", {"a:float32[3,3] = 2, 0, 0, 0, 0, 0, 1, 0, 3"}));
}

TEST(SymmetricSystems, SolveThroughSingleAndPairedPivots) {
  EXPECT_TRUE(MatchesTorch("ld, pivots = torch.linalg_ldl_factor(a)\nreturn torch.linalg_ldl_solve(ld, pivots, y)",
                           {"a:float64[b,n,n]", "y:float64[b,n,k]"}));
}

}  // namespace
}  // namespace tsonnx::testing
