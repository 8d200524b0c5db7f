#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Assertions, BecomeAssumptions) {
  const std::string program = "torch._assert_async(x.sum() > 0, 'all is lost')\nreturn x + 1";
  const Exported exported = ExportOf(program, {"x:float32[3] in 1..2"});
  EXPECT_EQ(exported.ops, std::vector<std::string>{"Add"});
  ASSERT_EQ(exported.assumptions.size(), 1);
  EXPECT_NE(exported.assumptions[0].find("all is lost"), std::string::npos);
}

TEST(Assertions, ThatHoldChangeNothing) {
  EXPECT_TRUE(MatchesTorch(R"(
torch._assert_tensor_metadata(x, [len(x), 2], None, torch.float32)
torch.sym_constrain_range(len(x), min=0, max=99)
torch._linalg_check_errors(info, 'inv', is_matrix=True)
return x + 1)",
                           {"x:float32[n,2]", "info:int32[] = 0"}));
}

TEST(Assertions, ThatAlwaysFailAreRefused) {
  EXPECT_TRUE(
      IsRefused("torch._assert_scalar(x.dim() == 2, 'needs a matrix')\nreturn x", {"x:float32[n]"}, "needs a matrix"));
}

}  // namespace
}  // namespace tsonnx::testing
