#include "lib/program/compare.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

namespace tsonnx::program {
namespace {

std::string Fault(const at::Tensor& expected, const at::Tensor& actual) {
  return Compare("y", expected, actual, {}).fault;
}

TEST(Compare, AllowsRoundingInFloatsOnly) {
  EXPECT_EQ(Fault(at::tensor({1e4F, NAN}), at::tensor({10001.0F, NAN})), "");
  EXPECT_EQ(Fault(at::tensor({1.0F}), at::tensor({1.5F})), "is off by up to 0.5");
  EXPECT_NE(Fault(at::tensor({10000}), at::tensor({10001})), "");
}

TEST(Compare, NamesAnotherShapeOrDType) {
  EXPECT_EQ(Fault(at::ones({2}), at::ones({2, 1}, at::kInt)), "is int32[2,1], but should be float32[2]");
}

TEST(CompareOutputs, FlattensTheResultAndNoticesWhatIsLeftOver) {
  const at::Tensor one = at::ones({1});
  const c10::IValue result = c10::ivalue::Tuple::create(one, c10::IValue(), std::vector{one});
  const std::vector<Difference> differences =
      CompareOutputs(result, {{"a", one}, {"b", {}}, {"c", one}, {"d", one}}, {});
  ASSERT_EQ(differences.size(), 3);
  EXPECT_EQ(differences[1].fault, "");
  EXPECT_EQ(differences[2].fault, "has no counterpart in PyTorch");
}

}  // namespace
}  // namespace tsonnx::program
