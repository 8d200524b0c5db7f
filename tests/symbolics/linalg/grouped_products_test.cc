#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(GroupedProduct, GivesEachGroupOfRowsItsMatrix) {
  const std::string program =
      "ends = torch.tensor([len(x) // 3, len(x) // 3, len(x)], dtype=torch.int32)\n"
      "return torch._grouped_mm(x, w.transpose(1, 2), ends)";
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[n,8]", "w:const float32[3,4,8]"}));
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[n,8]", "w:float32[3,4,8]"}));
}

TEST(GroupedProduct, CountsTheGroupsByTheMatrices) {
  EXPECT_TRUE(MatchesTorch("torch._grouped_mm(x, w, torch.bincount(e, minlength=3).cumsum(0).int())",
                           {"x:float32[n,8]", "w:const float32[3,8,4]", "e:int64[n] in 0..2"}));
}

TEST(GroupedProduct, CutsTheOtherAxes) {
  EXPECT_TRUE(MatchesTorch("torch._grouped_mm(a, b)", {"a:float32[2,n,8]", "b:float32[2,8,4]"}));
  EXPECT_TRUE(
      MatchesTorch("torch._grouped_mm(a, b, ends)", {"a:float32[n,12]", "b:float32[12,4]", "ends:int32[2] = 4, 12"}));
  EXPECT_TRUE(
      MatchesTorch("torch._grouped_mm(a, b, ends)", {"a:float32[2,n,4]", "b:float32[4,12]", "ends:int32[2] = 4, 12"}));
}

}  // namespace
}  // namespace tsonnx::testing
