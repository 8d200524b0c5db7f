#include <numbers>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/loss.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"

// Losses of each element, or of each pair of vectors.

namespace tsonnx::symbolics::losses {
namespace {

Tensor Error(Call& call) { return LossInput(call, "self") - LossInput(call, "target"); }

Tensor Weighted(Call& call, const Tensor& losses) {
  return call.has("weight") ? losses * LossInput(call, "weight") : losses;
}

// log(1 + exp(x)), without overflow.
Tensor SoftHinge(const Tensor& x) { return Hinge(x) + Log1p(Exp(-Abs(x))); }

Tensor Squared(Call& call) {
  const Tensor error = Error(call);
  return error * error;
}

Tensor Absolute(Call& call) { return Abs(Error(call)); }

Tensor SmoothAbsolute(Call& call) {
  const Tensor error = Absolute(call);
  const Tensor beta = ScalarLike(error, call.scalar("beta"));
  return Where(error < beta, 0.5 * error * error / beta, error - (0.5 * beta));
}

Tensor Huber(Call& call) {
  const Tensor error = Absolute(call);
  const Tensor delta = ScalarLike(error, call.scalar("delta"));
  return Where(error < delta, 0.5 * error * error, delta * (error - (0.5 * delta)));
}

Tensor BinaryCrossEntropy(Call& call) {
  constexpr double kLeastLog = -100;
  const Tensor p = LossInput(call, "self");
  const Tensor target = Reshape(LossInput(call, "target"), p.shape());
  return Weighted(call, ((target - 1) * Maximum(Log1p(-p), kLeastLog)) - (target * Maximum(Log(p), kLeastLog)));
}

Tensor BinaryCrossEntropyWithLogits(Call& call) {
  const Tensor logits = LossInput(call, "self");
  const Tensor target = LossInput(call, "target");
  Tensor surprise = SoftHinge(-logits);
  if (call.has("pos_weight")) surprise = surprise * (((LossInput(call, "pos_weight") - 1) * target) + 1);
  return Weighted(call, ((1 - target) * logits) + surprise);
}

Tensor KlDivergence(Call& call) {
  const Tensor self = LossInput(call, "self");
  const Tensor target = LossInput(call, "target");
  return call.flag("log_target") ? Exp(target) * (target - self) : XLogY(target, target) - (target * self);
}

Value Poisson(Call& call) {
  const Tensor given = call.tensor("input");
  const DType dtype = IsFloating(given.dtype()) ? given.dtype() : DefaultDType(call);
  const Tensor input = Cast(given, ComputeType(dtype));
  const Tensor target = Cast(call.tensor("target"), input.dtype());
  const Scalar eps = call.scalar("eps");
  // PyTorch multiplies two integer tensors as integers, which may wrap around.
  const Tensor product = IsInteger(given.dtype()) ? Cast(call.tensor("target") * given, input.dtype()) : target * input;
  Tensor losses = call.flag("log_input") ? Exp(input) - product : input - (target * Log(input + eps));
  if (call.flag("full")) {
    const Tensor stirling = (target * Log(target)) - target + (0.5 * Log(target * (2 * std::numbers::pi)));
    losses = losses + Where(target <= 1, 0, stirling);
  }
  return Cast(ReduceLosses(call, losses), dtype);
}

Tensor SoftMargin(Call& call) { return Log1p(Exp(-LossInput(call, "self") * LossInput(call, "target"))); }

Tensor HingeEmbedding(Call& call) {
  const Tensor self = LossInput(call, "self");
  const Tensor target = LossInput(call, "target");
  return Where(Eq(target, 1), 0, Hinge(call.scalar("margin") - self)) + Where(Eq(target, -1), 0, self);
}

// For losses that subtract their inputs first: integers then wrap around, as in PyTorch, and become floats after.
Tensor Difference(Call& call, std::string_view a, std::string_view b) {
  return LossInput(call, a) - LossInput(call, b);
}

Symbolic LossOfDifferences(Tensor (*losses)(Call&)) {
  return [losses](Call& call) -> Value {
    return IsInteger(TensorAt(call, 0).dtype()) ? Value(ReduceLosses(call, losses(call))) : Loss(losses)(call);
  };
}

Tensor MarginRanking(Call& call) {
  const Tensor lag = (0 - LossInput(call, "target")) * Difference(call, "input1", "input2");
  return Hinge(ToFloat(lag) + call.scalar("margin"));
}

Tensor CosineEmbedding(Call& call) {
  constexpr double kEpsilon = 1e-12;
  const Tensor a = LossInput(call, "input1");
  const Tensor b = LossInput(call, "input2");
  const Tensor target = LossInput(call, "target");
  const auto dot = [](const Tensor& x, const Tensor& y) { return Sum(x * y, {-1}); };
  const Tensor cosine = dot(a, b) / Sqrt((dot(a, a) + kEpsilon) * (dot(b, b) + kEpsilon));
  return Where(Eq(target, 1), 1 - cosine, Where(Eq(target, -1), Hinge(cosine - call.scalar("margin")), 0));
}

Tensor TripletMargin(Call& call) {
  const auto distance = [&](std::string_view from, std::string_view to) {
    return VectorNorm(ToRank(ToFloat(Difference(call, from, to)) + call.scalar("eps"), 1), call.real("p"), {-1});
  };
  Tensor apart = distance("anchor", "negative");
  if (call.flag("swap")) apart = Minimum(apart, distance("positive", "negative"));
  return Hinge(call.scalar("margin") + distance("anchor", "positive") - apart);
}

}  // namespace

void Register(Registry& registry) {
  const std::vector<std::string> pair = {"self", "target"};
  registry.Add("aten::mse_loss", Loss(Squared)).Promoting(Promote::kCommon, pair);
  registry.Add("aten::l1_loss", Loss(Absolute)).Promoting(Promote::kCommon, pair);
  registry.Add("aten::smooth_l1_loss", Loss(SmoothAbsolute)).Promoting(Promote::kCommon, pair);
  registry.Add("aten::huber_loss", Loss(Huber)).Promoting(Promote::kCommon, pair);
  registry.Add("aten::kl_div", Loss(KlDivergence)).Promoting(Promote::kCommon, pair);
  registry.Add("aten::binary_cross_entropy", Loss(BinaryCrossEntropy));
  registry.Add("aten::binary_cross_entropy_with_logits", [](Call& call) {
    return Cast(ReduceLosses(call, BinaryCrossEntropyWithLogits(call)), call.tensor("target").dtype());
  });
  registry.Add("aten::poisson_nll_loss", Poisson).Promoting(Promote::kCommon, {"input", "target"});
  registry.Add("aten::soft_margin_loss", Loss(SoftMargin));
  registry.Add("aten::hinge_embedding_loss", Loss(HingeEmbedding)).Promoting(Promote::kToFloat, {"self"});
  registry.Add("aten::margin_ranking_loss", LossOfDifferences(MarginRanking))
      .Promoting(Promote::kCommon, {"input1", "input2", "target"});
  registry.Add("aten::cosine_embedding_loss", Loss(CosineEmbedding)).Promoting(Promote::kToFloat, {"input1", "input2"});
  registry.Add("aten::triplet_margin_loss", LossOfDifferences(TripletMargin))
      .Promoting(Promote::kCommon, {"anchor", "positive", "negative"});
}

}  // namespace tsonnx::symbolics::losses
