#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

// Random matrices may be badly conditioned, so most of these run in float64.
TEST(LinearSystems, LuPivotsAsLapackDoes) {
  EXPECT_TRUE(MatchesTorch("torch.linalg_lu_factor_ex(a), torch.linalg_lu(a)", {"a:float64[b,m,n]"}));
  EXPECT_TRUE(
      MatchesTorch("lu, pivots = torch.linalg_lu_factor(a)\nreturn torch.lu_unpack(lu, pivots), "
                   "torch.lu_unpack(lu, pivots, unpack_data=False)",
                   {"a:float32[4,3]"}));
}

TEST(LinearSystems, SingularMatricesAreReported) {
  EXPECT_TRUE(MatchesTorch("torch.linalg_lu_factor_ex(a), torch.linalg_inv_ex(a)[1], torch.slogdet(a), torch.det(a)",
                           {"a:float32[3,3] = 1, 0, 2, 4, 0, 1, 2, 0, 8"}));
}

TEST(LinearSystems, SolvesWithFactors) {
  EXPECT_TRUE(
      MatchesTorch("lu, p = torch.linalg_lu_factor(a)\nreturn torch.lu_solve(y, lu, p), "
                   "torch.linalg_lu_solve(lu, p, y, adjoint=True), torch.linalg_lu_solve(lu, p, y.mT, left=False)",
                   {"a:float64[b,n,n]", "y:float64[n,k]"}));
}

TEST(LinearSystems, SolvesForMatricesAndVectors) {
  EXPECT_TRUE(MatchesTorch(
      "torch.linalg_solve(a, y), torch.linalg_solve(a, a[:, :, 0] + 1), torch.linalg_solve(a, y[0, :, 0]), "
      "torch.linalg_solve_ex(a, y.mT, left=False)",
      {"a:float64[b,n,n]", "y:float64[1,n,2]"}));
}

TEST(LinearSystems, SizesDecideBetweenVectorsAndMatrices) {
  EXPECT_TRUE(MatchesTorch("torch.linalg_solve(a, y).flatten()", {"a:float64[b,3,3]", "y:float64[3,3]"},
                           {.sizes = {{2}, {3}, {1}}}));
}

TEST(LinearSystems, ReadsOnlyTheTriangle) {
  EXPECT_TRUE(
      MatchesTorch("torch.linalg_solve_triangular(a, y, upper=True), torch.triangular_solve(y, a, False, True), "
                   "torch.linalg_solve_triangular(a, y.mT, upper=True, left=False, unitriangular=True)",
                   {"a:float64[n,n] in 1..2", "y:float64[b,n,k]"}));
}

TEST(LinearSystems, InversesAndDeterminants) {
  EXPECT_TRUE(MatchesTorch("a.inverse(), a.det(), a.logdet(), torch.linalg_slogdet(a)", {"a:float64[b,n,n]"}));
  EXPECT_TRUE(MatchesTorch("torch.linalg_tensorinv(a, 1), torch.linalg_tensorsolve(a.permute(1, 0, 2), y, [0, 2])",
                           {"a:float64[6,2,3]", "y:float64[6]"}));
}

TEST(LinearSystems, Cholesky) {
  EXPECT_TRUE(
      MatchesTorch("p = a @ a.mT + torch.eye(a.size(-1))\nf = torch.linalg_cholesky(p.tril())\n"
                   "return f, torch.linalg_cholesky_ex(p.triu(), upper=True), torch.cholesky_solve(a, f), "
                   "torch.cholesky_inverse(f.mT, True)",
                   {"a:float32[b,n,n]"}));
  EXPECT_TRUE(MatchesTorch("torch.linalg_cholesky_ex(a)[1]", {"a:float32[3,3] = 1, 2, 0, 2, 1, 0, 0, 0, 1"}));
}

TEST(LinearSystems, OfComplexMatrices) {
  for (const char* result : {"torch.linalg_solve(a, a.mT + 1)", "torch.linalg_inv(a)", "torch.linalg_det(a)",
                             "torch.linalg_slogdet(a)[0]", "torch.linalg_cholesky(a @ a.mH)"}) {
    EXPECT_TRUE(
        MatchesTorch(absl::StrCat("a = torch.complex(x, y)\nreturn torch.view_as_real(", result, ".resolve_conj())"),
                     {"x:float64[b,n,n]", "y:float64[b,n,n]"}))
        << result;
  }
}

TEST(LinearSystems, RelativesOfComplexMatrices) {
  for (const char* result :
       {"torch.linalg_lu(a[:, 1:])[1]", "torch.linalg_lu(a)[2]", "torch.linalg_lu_solve(lu, pivots, a.mT, left=False)",
        "torch.linalg_lu_solve(lu, pivots, a.mT, adjoint=True)", "torch.linalg_solve(a, a.mT + 1, left=False)",
        "torch.linalg_solve_triangular(a, a + 1, upper=True, left=False)",
        "torch.triangular_solve(a + 1, a, True, True)[0]", "torch.linalg_tensorinv(a.sum(0) + torch.eye(a.size(1)), 1)",
        "torch.linalg_qr(a[:, :, 1:], 'complete')[0]", "torch.linalg_qr(a)[1]",
        "torch.ormqr(packed, tau, a, False, True)", "torch.matrix_power(a, -2)", "torch.matrix_exp(a)",
        "torch.linalg_pinv(a, hermitian=True)", "(torch.linalg_matrix_norm(a, 'nuc') * 1j)",
        "(torch.linalg_cond(a, 1) * 1j)", "torch.baddbmm(a, a, a.mH, beta=0.5j, alpha=2)"}) {
    EXPECT_TRUE(MatchesTorch(
        absl::StrCat("a = torch.complex(x, y)\nlu, pivots = torch.linalg_lu_factor(a)\n",
                     "packed, tau = torch.geqrf(a)\nreturn torch.view_as_real(", result, ".resolve_conj())"),
        {"x:float64[b,n,n]", "y:float64[b,n,n]"}))
        << result;
  }
}

}  // namespace
}  // namespace tsonnx::testing
