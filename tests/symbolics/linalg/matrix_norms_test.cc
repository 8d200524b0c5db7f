#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(MatrixNorms, OfEveryOrder) {
  EXPECT_TRUE(MatchesTorch(
      "torch.linalg_matrix_norm(a), torch.linalg_matrix_norm(a, 1, [2, 0], True), "
      "torch.linalg_matrix_norm(a, float('inf')), torch.linalg_matrix_norm(a, 2), torch.nuclear_norm(a, [0, 1])",
      {"a:float32[b,m,n]"}));
  EXPECT_TRUE(MatchesTorch("torch.linalg_norm(a, -1), torch.linalg_norm(a, -2), torch.linalg_norm(a, -float('inf'))",
                           {"a:float32[m,n]"}));
}

TEST(MatrixNorms, TheNumberOfAxesChoosesTheKind) {
  EXPECT_TRUE(
      MatchesTorch("torch.linalg_norm(a), torch.linalg_norm(a, 1, [1]), torch.linalg_norm(a, 1, [0, 1]), "
                   "torch.linalg_norm(a, 'fro', [1, 2], True, dtype=torch.float64)",
                   {"a:float32[b,m,n]"}));
}

TEST(MatrixNorms, ConditionNumbers) {
  EXPECT_TRUE(MatchesTorch(
      "torch.linalg_cond(a), torch.linalg_cond(a, -2), torch.linalg_cond(a, 1), torch.linalg_cond(a, 'nuc'), "
      "torch.linalg_cond(a * 0, 'fro')",
      {"a:float64[b,n,n]"}));
}

}  // namespace
}  // namespace tsonnx::testing
