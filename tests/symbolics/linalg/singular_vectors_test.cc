#include <absl/strings/str_cat.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

// Signs are free, so these compare what the vectors add up to.

TEST(Svd, RebuildsTheMatrix) {
  const std::string program = "u, s, vh = torch.linalg_svd(a, False)\nreturn s, (u * s.unsqueeze(-2)) @ vh, u.mT @ u";
  EXPECT_TRUE(MatchesTorch(program, {"a:float32[b,n,m]"}));
  EXPECT_TRUE(MatchesTorch(program, {"a:float64[n,3] = 1, 2, 3"}));
  EXPECT_TRUE(MatchesTorch(program, {"a:float64[n,3] = 0"}));
}

TEST(Svd, CompletesBothBases) {
  EXPECT_TRUE(MatchesTorch("u, s, vh = torch.linalg_svd(a)\nreturn u @ u.mT, s, vh @ vh.mT", {"a:float32[2,n,3]"}));
  EXPECT_TRUE(MatchesTorch("u, s, v = torch.svd(a)\nreturn (u * s) @ v.mT", {"a:float32[n,3]"}));
  EXPECT_TRUE(MatchesTorch("torch.svd(a, compute_uv=False)", {"a:float32[n,3]"}));
}

TEST(Eigh, RebuildsTheMatrixFromOneTriangle) {
  for (const char* triangle : {"L", "U"}) {
    EXPECT_TRUE(MatchesTorch(
        absl::StrCat("w, v = torch.linalg_eigh(a, '", triangle, "')\nreturn w, (v * w.unsqueeze(-2)) @ v.mT, v.mT @ v"),
        {"a:float32[b,n,n]"}));
  }
  // Opposite eigenvalues share a singular value.
  for (const char* matrix : {"a:float64[2,2] = 0, 1, 1, 0", "a:float64[n,n] = 0", "a:float64[n,n] = -1"}) {
    EXPECT_TRUE(MatchesTorch("w, v = torch.linalg_eigh(a)\nreturn w, (v * w) @ v.mT, v.mT @ v", {matrix})) << matrix;
  }
}

::testing::AssertionResult MatchesOnComplex(const std::string& lines, const std::vector<std::string>& parts) {
  return MatchesTorch(absl::StrCat("a = torch.complex(x, y)\n", lines), parts);
}

TEST(Svd, OfComplexMatrices) {
  const std::string reduced = "u, s, vh = torch.linalg_svd(a, False)\nreturn s, (u * s.unsqueeze(-2)) @ vh, u.mH @ u";
  EXPECT_TRUE(MatchesOnComplex(reduced, {"x:float32[b,n,m]", "y:float32[b,n,m]"}));
  EXPECT_TRUE(MatchesOnComplex(reduced, {"x:float64[n,3] = 1, 2, 3", "y:float64[n,3] = 0, -1, 1"}));
  EXPECT_TRUE(MatchesOnComplex("u, s, vh = torch.linalg_svd(a)\nreturn u @ u.mH, vh @ vh.mH",
                               {"x:float32[n,3]", "y:float32[n,3]"}));
  EXPECT_TRUE(MatchesOnComplex("u, s, v = torch.svd(a)\nreturn (u * s) @ v.mH", {"x:float32[n,3]", "y:float32[n,3]"}));
}

TEST(Eigh, OfComplexMatrices) {
  for (const char* triangle : {"L", "U"}) {
    const std::string lines =
        absl::StrCat("w, v = torch.linalg_eigh(a, '", triangle, "')\nreturn w, (v * w.unsqueeze(-2)) @ v.mH, v.mH @ v");
    EXPECT_TRUE(MatchesOnComplex(lines, {"x:float32[b,n,n]", "y:float32[b,n,n]"}));
    EXPECT_TRUE(MatchesOnComplex(lines, {"x:float64[n,n] = 1", "y:float64[n,n] = 0"}));
  }
}

}  // namespace
}  // namespace tsonnx::testing
