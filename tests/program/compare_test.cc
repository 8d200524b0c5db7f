#include "lib/program/compare.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

namespace tsonnx::program {
namespace {

std::string Fault(const at::Tensor& expected, const at::Tensor& actual) {
  return Compare(expected, actual, {.relative = 1e-3}).fault;
}

TEST(Compare, AllowsRoundingInFloatsOnly) {
  EXPECT_EQ(Fault(at::tensor({1e4F, NAN}), at::tensor({10001.0F, NAN})), "");
  EXPECT_EQ(Fault(at::tensor({2.0F, 1.0F}), at::tensor({2.0F, 1.5F})),
            "is off by up to 0.5 in 1 of 2 elements: at [1] it is 1.5, but should be 1");
  EXPECT_NE(Fault(at::tensor({10000}), at::tensor({10001})), "");
  EXPECT_NE(Fault(at::tensor({INFINITY}), at::tensor({1.0F})), "");
}

TEST(Compare, TellsLargeIntegersApart) {
  const at::Tensor large = at::full({1}, int64_t{1} << 60, at::kLong);
  EXPECT_EQ(
      Fault(large, large + 1),
      "is off by up to 1 in 1 of 1 elements: at [0] it is 1152921504606846977, but should be 1152921504606846976");
}

TEST(Compare, NamesAnotherShapeOrDType) {
  EXPECT_EQ(Fault(at::ones({2}), at::ones({2, 1}, at::kInt)), "is int32[2,1], but should be float32[2]");
}

}  // namespace
}  // namespace tsonnx::program
