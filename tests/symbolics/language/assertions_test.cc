#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

// The compiler drops these operators from source as dead code, so the programs are graphs.
std::string Checking(const std::string& nodes) {
  return R"(graph(%x : Tensor):
  %none : NoneType = prim::Constant()
  %zero : int = prim::Constant[value=0]()
  %no : bool = prim::Constant[value=0]()
  %text : str = prim::Constant[value="all is lost"]()
  %length : int = aten::len(%x)
)" + nodes +
         R"(
  %y : Tensor = aten::neg(%x)
  return (%y))";
}

TEST(Assertions, BecomeAssumptions) {
  const Exported exported = ExportOf(Checking("  aten::_assert_async(%x, %text)"), {"x:float32[1] in 1..2"});
  EXPECT_EQ(exported.ops, std::vector<std::string>{"Neg"});
  ASSERT_EQ(exported.assumptions.size(), 1);
  EXPECT_NE(exported.assumptions[0].find("all is lost"), std::string::npos);
}

TEST(Assertions, ThatHoldChangeNothing) {
  EXPECT_TRUE(MatchesTorch(Checking(R"(  %sizes : int[] = aten::size(%x)
  aten::_assert_tensor_metadata(%x, %sizes, %none, %none, %none, %none)
  aten::sym_constrain_range(%length, %zero, %none)
  aten::_linalg_check_errors(%x, %text, %no))"),
                           {"x:int32[n] = 0"}));
}

TEST(Assertions, ThatAlwaysFailAreRefused) {
  EXPECT_TRUE(IsRefused(Checking("  aten::_assert_scalar(%zero, %text)"), {"x:float32[n]"}, "all is lost"));
}

}  // namespace
}  // namespace tsonnx::testing
