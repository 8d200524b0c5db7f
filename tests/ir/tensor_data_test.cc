#include "lib/ir/tensor_data.h"

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "lib/ir/refusal.h"

namespace tsonnx::ir {
namespace {

using ::testing::ElementsAre;
using ::testing::IsNan;

TensorData Of(DType dtype, const std::vector<double>& values) {
  return TensorData::FromDoubles(dtype, {std::ssize(values)}, values);
}

TEST(TensorData, RoundsHalvesToNearestEven) {
  EXPECT_THAT(Of(DType::kFloat16, {2049, 2051, -65519, 65520, 0x1p-24, 0x1p-25, 0, NAN}).ToDoubles(),
              ElementsAre(2048, 2052, -65504, INFINITY, 0x1p-24, 0, 0, IsNan()));
  EXPECT_THAT(Of(DType::kBFloat16, {257, 259, -INFINITY}).ToDoubles(), ElementsAre(256, 260, -INFINITY));
  EXPECT_THAT(Of(DType::kFloat16, {1}).bytes(), ElementsAre(std::byte{0x00}, std::byte{0x3C}));
}

TEST(TensorData, ConvertsToIntegersAsACastDoes) {
  EXPECT_THAT(Of(DType::kUInt8, {-1, 2.9, 257}).ToInts(), ElementsAre(255, 2, 1));
  EXPECT_THAT(Of(DType::kBool, {0, 0.5}).ToInts(), ElementsAre(0, 1));
  EXPECT_THAT(Of(DType::kInt64, {INFINITY, -INFINITY}).ToInts(), ElementsAre(INT64_MAX, INT64_MIN));
}

TEST(TensorData, ComparesDTypeShapeAndBytes) {
  const TensorData data = Of(DType::kFloat32, {0, 1});
  EXPECT_EQ(data, Of(DType::kFloat32, {0, 1}));
  EXPECT_EQ(data.Hash(), Of(DType::kFloat32, {0, 1}).Hash());
  EXPECT_NE(data, Of(DType::kFloat32, {-0.0, 1}));
  EXPECT_NE(data, data.Reshaped({1, 2}));
  EXPECT_THROW(data.IntAt(2), Refusal);
}

}  // namespace
}  // namespace tsonnx::ir
