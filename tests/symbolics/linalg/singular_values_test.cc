#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(SingularValues, AreAsAccurateAsLapacks) {
  const Settings exact{.rtol = 1e-10, .atol = 1e-12};
  EXPECT_TRUE(
      MatchesTorch("torch.linalg_svdvals(a), torch.linalg_svdvals(a * 1e200) / 1e200", {"a:float64[b,m,n]"}, exact));
  EXPECT_TRUE(MatchesTorch("torch.linalg_eigvalsh(a), torch.linalg_eigvalsh(a, 'U')", {"a:float64[n,n]"},
                           {.rtol = exact.rtol, .atol = exact.atol, .sizes = {{0}, {1}, {4}, {41}}}));
}

TEST(SingularValues, RankAndPseudoInverseDropNoise) {
  EXPECT_TRUE(MatchesTorch("low = a @ c\nreturn torch.linalg_matrix_rank(low), torch.linalg_pinv(low, rtol=1e-9)",
                           {"a:float64[m,2]", "c:float64[2,n]"}));
  EXPECT_TRUE(
      MatchesTorch("torch.linalg_matrix_rank(a, 0.8), torch.linalg_matrix_rank(a, atol=t, hermitian=True), "
                   "torch.pinverse(a), torch.linalg_pinv(a, t, True)",
                   {"a:float64[b,4,4]", "t:float64[b] in 0..0.9"}));
}

TEST(SingularValues, LeastSquares) {
  EXPECT_TRUE(MatchesTorch(
      "torch.linalg_lstsq(a, y), torch.linalg_lstsq(a, y, driver='gels'), torch.linalg_lstsq(a, y[:, :, 0])[0], "
      "torch.linalg_lstsq(a.mT, y[:, :3], driver='gelsd')",
      {"a:float64[2,5,3]", "y:float64[2,5,2]"}));
}

TEST(SingularValues, OfComplexMatrices) {
  EXPECT_TRUE(
      MatchesTorch("a = torch.complex(x, y)\nreturn torch.linalg_svdvals(a), torch.view_as_real(torch.linalg_pinv(a))",
                   {"x:float64[b,n,3]", "y:float64[b,n,3]"}));
  EXPECT_TRUE(MatchesTorch("torch.linalg_eigvalsh(torch.complex(x, y))", {"x:float64[n,n]", "y:float64[n,n]"}));
}

TEST(LeastSquares, OfComplexMatrices) {
  const std::vector<std::string> parts = {"x:float64[b,5,3]", "y:float64[b,5,3]"};
  EXPECT_TRUE(MatchesTorch("torch.linalg_lstsq(torch.complex(x, y), torch.complex(y, x * x), driver='gelsd')", parts));
  EXPECT_TRUE(MatchesTorch("torch.linalg_lstsq(torch.complex(x, y), torch.complex(y, x * x).sum(-1))", parts));
}

}  // namespace
}  // namespace tsonnx::testing
