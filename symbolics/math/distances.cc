#include <cstdint>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/indices.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::distances {
namespace {

// In the order of the `compute_mode` argument of cdist.
enum class UseProduct : uint8_t { kIfLarge, kAlways, kNever };

// From |a|^2 - 2ab + |b|^2: less exact near zero, but without a tensor of all the differences.
Tensor EuclideanByProduct(const Tensor& a, const Tensor& b) {
  const Tensor columns = Transpose(b, -2, -1);
  const Tensor squares = Sum(a * a, {-1}, true) + Sum(columns * columns, {-2}, true);
  return Sqrt(Maximum(squares - (2 * MatrixProduct(a, columns)), 0));
}

Value CrossDistances(Call& call) {
  constexpr int64_t kMostRowsWithoutProduct = 25;
  const Tensor a = call.tensor("x1");
  const Tensor b = call.tensor("x2");
  RaiseUnless(a.rank() >= 2 && b.rank() >= 2, "cdist only supports at least 2D tensors");
  const double order = call.real("p");
  const auto mode = static_cast<UseProduct>(call.integer("compute_mode", 0));
  const auto directly = [&] { return Tensors{VectorNorm(Unsqueeze(a, -2) - Unsqueeze(b, -3), order, {-1})}; };
  const auto by_product = [&] { return Tensors{EuclideanByProduct(a, b)}; };
  if (order != 2 || mode == UseProduct::kNever) return directly().front();
  if (mode == UseProduct::kAlways) return by_product().front();
  return If(IntTensor(call, Max(a.size(-2), b.size(-2))) > kMostRowsWithoutProduct, by_product, directly).front();
}

Value DistancesOfPairs(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.rank() == 2, "pdist only supports 2D tensors");
  const Tensors pairs = Pairs(call, self.size(0));
  return VectorNorm(Gather(self, 0, pairs[0]) - Gather(self, 0, pairs[1]), call.real("p"), {1});
}

Value PairwiseDistance(Call& call) {
  const Tensor difference = ToFloat(call.tensor("x1") - call.tensor("x2")) + call.scalar("eps");
  const bool keepdim = call.flag("keepdim") && difference.rank() > 0;
  return VectorNorm(ToRank(difference, 1), call.real("p"), {-1}, keepdim);
}

// The operands broadcast before their norms are taken, which matters only along the axis itself.
Value CosineSimilarity(Call& call) {
  const Tensor a = call.tensor("x1");
  const Tensor b = call.tensor("x2");
  const Dims shape = CommonShape({ToRank(a, 1), b});
  const int64_t axis = call.axis("dim", std::ssize(shape));
  const auto direction = [&](const Tensor& given) {
    Tensor x = ToRank(Widened(given), std::ssize(shape));
    x = Expand(x, WithSize(x.shape(), axis, shape[axis]));
    return x / Maximum(VectorNorm(x, 2, {axis}, true), call.scalar("eps"));
  };
  return Cast(Sum(direction(a) * direction(b), {axis}), a.dtype());
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::cdist", "aten::_cdist_forward"}, CrossDistances);
  registry.Add("aten::_euclidean_dist", Elementwise(BinaryFunction(EuclideanByProduct)));
  registry.Add({"aten::pdist", "aten::_pdist_forward"}, DistancesOfPairs);
  registry.Add("aten::pairwise_distance", PairwiseDistance).Promoting(Promote::kCommon, {"x1", "x2"});
  registry.Add("aten::cosine_similarity", CosineSimilarity).Promoting(Promote::kCommon, {"x1", "x2"});
}

}  // namespace tsonnx::symbolics::distances
