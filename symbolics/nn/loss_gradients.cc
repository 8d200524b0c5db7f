// The derivatives of losses and distances, which a model calls by taking a gradient inside its forward.

#include "symbolics/common/indices.h"
#include "symbolics/common/loss.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::loss_gradients {
namespace {

// From the slope of each element's loss, given the element and its target.
Symbolic OfLoss(std::function<Tensor(Call& call, const Tensor& x, const Tensor& target)> slope_at) {
  return [slope_at = std::move(slope_at)](Call& call) {
    const Tensor slope = slope_at(call, call.tensor("self"), call.tensor("target"));
    return (ReductionOf(call) == LossReduction::kMean ? slope / slope.numel() : slope) * call.tensor("grad_output");
  };
}

Tensor Within(const Tensor& x, double bound) { return Where(x < -bound, -bound, Where(x > bound, bound, x)); }

Tensor SlopeOfSmoothL1(Call& call, const Tensor& x, const Tensor& target) {
  const double beta = call.real("beta");
  Require(beta > 0, "a `beta` of 0 is not supported");
  return Within(x - target, beta) / beta;
}

Tensor SlopeOfCrossEntropy(Call& call, const Tensor& x, const Tensor& target) {
  constexpr float kLeastVariance = 1e-12;
  const Tensor slope = (x - target) / Maximum((1 - x) * x, static_cast<double>(kLeastVariance));
  return call.has("weight") ? slope * call.tensor("weight") : slope;
}

Value OfLikelihood(Call& call) {
  const Tensor self = call.tensor("self");
  const int64_t axis = self.rank() == 1 ? 0 : 1;
  const Tensor target = Unsqueeze(Cast(call.tensor("target"), kInt64), axis);
  const LossReduction reduction = ReductionOf(call);
  const Tensor total = call.tensor("total_weight");
  Tensor slope = -call.tensor("grad_output");
  if (reduction == LossReduction::kMean) slope = slope / total;
  if (reduction == LossReduction::kNone && self.rank() > 1) slope = Unsqueeze(slope, 1);
  if (call.has("weight")) slope = slope * AlongAxis(call.tensor("weight"), axis, self.rank());
  const Tensor is_target =
      Eq(IotaAlong(call, self.size(axis), axis, self.rank()), target) & Ne(target, call.dim("ignore_index"));
  return Reshape(Where(is_target, slope, 0), self.shape());
}

// Of the first of two sets of points, by their Euclidean distances.
Value OfDistances(Call& call) {
  Require(call.scalar("p").Is(2), "only Euclidean distances are supported");
  const Tensor distances = call.tensor("cdist");
  const Tensor rates = Where(Eq(distances, 0), 0, call.tensor("grad") / distances);
  return Sum(Unsqueeze(rates, -1) * (Unsqueeze(call.tensor("x1"), -2) - Unsqueeze(call.tensor("x2"), -3)), {-2});
}

// Each pair pulls at its two points, in opposite directions.
Value OfDistancesOfPairs(Call& call) {
  Require(call.scalar("p").Is(2), "only Euclidean distances are supported");
  const Tensor points = call.tensor("self");
  const Tensor distances = call.tensor("pdist");
  const Tensors pairs = Pairs(call, points.size(0));
  const Tensor pulls = Unsqueeze(Where(Eq(distances, 0), 0, call.tensor("grad") / distances), 1) *
                       (Gather(points, 0, pairs[0]) - Gather(points, 0, pairs[1]));
  return ScatterAlong(ScatterAlong(FullLike(points, 0), 0, pairs[0], pulls, "add"), 0, pairs[1], -pulls, "add");
}

}  // namespace

void Register(Registry& registry) {
  using In = const Tensor&;
  registry.Add({"aten::nll_loss_backward", "aten::nll_loss2d_backward"}, OfLikelihood);
  registry.Add("aten::_cdist_backward", OfDistances);
  registry.Add("aten::_pdist_backward", OfDistancesOfPairs);
  registry.Add("aten::mse_loss_backward", OfLoss([](Call&, In x, In target) { return (x - target) * 2; }));
  registry.Add("aten::huber_loss_backward",
               OfLoss([](Call& call, In x, In target) { return Within(x - target, call.real("delta")); }));
  registry.Add("aten::smooth_l1_loss_backward", OfLoss(SlopeOfSmoothL1));
  registry.Add("aten::binary_cross_entropy_backward", OfLoss(SlopeOfCrossEntropy));
}

}  // namespace tsonnx::symbolics::loss_gradients
