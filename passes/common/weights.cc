#include "passes/common/weights.h"

#include <cmath>
#include <limits>

#include "lib/ir/mapped_file.h"

namespace tsonnx::passes {
namespace {

// Without their signs, the bits of floating-point numbers are ordered as their magnitudes are.
template <typename Bits>
double LargestOf(const ir::TensorData& data) {
  constexpr size_t kChunk = size_t{4} << 20;
  const auto largest = std::make_shared<Bits>(0);
  for (std::span<const std::byte> rest = data.bytes(); !rest.empty();) {
    const std::span<const std::byte> chunk = rest.first(std::min(kChunk, rest.size()));
    Bits so_far = *largest;
    for (const Bits bits : std::span(reinterpret_cast<const Bits*>(chunk.data()), chunk.size() / sizeof(Bits))) {
      so_far = std::max<Bits>(so_far, bits & std::numeric_limits<Bits>::max());
    }
    *largest = so_far;
    ir::ReleasePages(chunk);
    rest = rest.subspan(chunk.size());
  }
  const double magnitude =
      ir::TensorData(data.dtype(), {}, {largest, reinterpret_cast<const std::byte*>(largest.get())}).DoubleAt(0);
  return std::isnan(magnitude) ? std::numeric_limits<double>::infinity() : magnitude;
}

}  // namespace

bool TransposesMatrix(const ir::Node& node) {
  return node.op == ir::kTransposedWeightOp ||
         (node.op == "Transpose" && node.Get("perm", ir::Ints{}) == ir::Ints{1, 0});
}

double LargestMagnitude(const ir::TensorData& data) {
  if (ir::IsHalf(data.dtype())) return LargestOf<int16_t>(data);
  return data.dtype() == ir::DType::kFloat32 ? LargestOf<int32_t>(data) : LargestOf<int64_t>(data);
}

double LargestMagnitude(const ir::Value& stored) {
  if (stored.constant) return LargestMagnitude(*stored.constant);
  double product = 1;
  for (const ir::Value* factor : stored.producer->inputs) product *= LargestMagnitude(*factor);
  return product;
}

ir::Value* Defer(ir::Builder& builder, std::string_view op, ir::Value* source, ir::DType dtype, const ir::Ints& shape,
                 std::string name, ir::Attributes attributes) {
  const ir::Builder::Inside main(builder, builder.model().main);
  ir::Value* weight =
      builder.EmitTyped(op, {source}, std::move(attributes), {ir::Type::Tensor(dtype, ir::ToDims(shape))}).front();
  weight->name = std::move(name);
  return weight;
}

}  // namespace tsonnx::passes
