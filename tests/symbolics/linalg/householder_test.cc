#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Householder, QrHasLapacksSigns) {
  EXPECT_TRUE(
      MatchesTorch("torch.linalg_qr(a), torch.linalg_qr(a, 'complete'), torch.linalg_qr(a, 'r'), torch.geqrf(a)",
                   {"a:float64[b,m,n]"}));
  EXPECT_TRUE(MatchesTorch("torch.qr(a.triu(), False), torch.linalg_qr(a * 0), torch.linalg_qr(a * 1e30)[0]",
                           {"a:float32[4,3]"}));
}

TEST(Householder, AppliesReflections) {
  EXPECT_TRUE(
      MatchesTorch("torch.orgqr(a, tau[:, :3]), torch.ormqr(a, tau, c), torch.ormqr(a, tau, c, transpose=True), "
                   "torch.ormqr(a, tau, c.mT, left=False)",
                   {"a:float64[b,5,4]", "tau:float64[b,4]", "c:float64[b,5,k]"}));
}

}  // namespace
}  // namespace tsonnx::testing
