#include <absl/strings/str_cat.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

// `a` is built from run-time edges, some of which repeat.
::testing::AssertionResult SparseMatches(const std::string& result) {
  return MatchesTorch(absl::StrCat("a = torch.sparse_coo_tensor(edges, w, [len(x), len(x)])\nreturn ", result),
                      {"x:float32[n,3]", "edges:int64[2,e] in 0..n-1", "w:float32[e]"});
}

TEST(Sparse, Products) {
  EXPECT_TRUE(SparseMatches("torch._sparse_mm(a, x), a.t() @ x, a.mv(x[:, 0]), x.t() @ a"));
  EXPECT_TRUE(SparseMatches("torch._sparse_addmm(x, a, x, beta=2, alpha=3), torch._sparse_mm(a, a).to_dense()"));
}

TEST(Sparse, Sums) {
  EXPECT_TRUE(SparseMatches("(a * 2 - a.t() / 4).to_dense(), x @ x.t() + a, (a * (x @ x.t())).to_dense()"));
  EXPECT_TRUE(SparseMatches("torch._sparse_sum(a), torch._sparse_sum(a, [-1]).to_dense()"));
}

TEST(Sparse, FunctionsSeeRepeatedElementsAsOne) {
  EXPECT_TRUE(SparseMatches("(-a.clone()).relu().to_dense(), a.abs().sqrt().to_dense()"));
}

TEST(Sparse, PowersAndSoftmax) {
  EXPECT_TRUE(
      SparseMatches("(a ** 2).to_dense(), torch._sparse_softmax(a * 100, 1).to_dense(), "
                    "torch._sparse_softmax(a.coalesce(), 0, False).to_dense()"));
}

TEST(Sparse, RefusesAWriteToMemoryThatItShares) {
  const std::vector<std::string> inputs = {"edges:int64[2,e] in 0..2", "v:float32[e]"};
  const std::string start = "w = v * 1\na = torch.sparse_coo_tensor(edges, w, [3, 3])\n";
  EXPECT_TRUE(IsRefused(start + "w.mul_(2)\nreturn a.to_dense(), w", inputs, "a sparse tensor shares"));
  EXPECT_TRUE(
      IsRefused(start + "a = a.coalesce()\na.values().mul_(2)\nreturn a.to_dense()", inputs, "a sparse tensor shares"));
}

TEST(Sparse, Conversions) {
  EXPECT_TRUE(SparseMatches("a.coalesce().indices(), a.coalesce().values(), a.size(0)"));
  EXPECT_TRUE(MatchesTorch("a = x.relu().to_sparse()\nreturn a.indices(), a.values()", {"x:float32[n,3]"}));
}

}  // namespace
}  // namespace tsonnx::testing
