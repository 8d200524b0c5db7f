#include "symbolics/common/elementwise.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/loss.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/training.h"

// Losses whose targets are classes, or sequences of them.

namespace tsonnx::symbolics::class_losses {
namespace {

int64_t ClassAxis(const Tensor& scores) { return scores.rank() == 1 ? 0 : 1; }

Tensor WeightedByClass(Call& call, const Tensor& scores) {
  return call.has("weight") ? scores * AlongAxis(LossInput(call, "weight"), ClassAxis(scores), scores.rank()) : scores;
}

struct Likelihood {
  Tensor loss;
  Tensor total_weight;
};

// With `smoothing`, that share of each target is spread over all the classes.
Likelihood NegativeLogLikelihood(Call& call, const Tensor& log_probabilities, const Scalar& smoothing) {
  const int64_t axis = ClassAxis(log_probabilities);
  Tensor target = Cast(call.tensor("target"), kInt64);
  if (axis == 0) target = Reshape(target, {});
  const Tensor ignored = Eq(target, call.dim("ignore_index"));
  const Tensor classes = Where(ignored, 0, target);

  Tensor losses = -Squeeze(GatherElements(log_probabilities, axis, Unsqueeze(classes, axis)), axis);
  Tensor weights = ScalarLike(losses, 1);
  if (call.has("weight")) {
    weights = Gather(LossInput(call, "weight"), 0, classes);
    losses = losses * weights;
  }
  if (!smoothing.Is(0)) {
    const Tensor uniform = -Mean(WeightedByClass(call, log_probabilities), {axis});
    losses = (losses * (1 - ScalarLike(losses, smoothing))) + (uniform * smoothing);
  }
  losses = Where(ignored, 0, losses);

  const Ints all = AxisRange(0, losses.rank());
  const Tensor total = Sum(Where(ignored, 0, weights), all);
  const Tensor loss = ReductionOf(call) == LossReduction::kMean ? Sum(losses, all) / total : ReduceLosses(call, losses);
  const DType dtype = TensorAt(call, 0).dtype();
  return {Cast(loss, dtype), Cast(total, dtype)};
}

Value NllLoss(Call& call) { return NegativeLogLikelihood(call, LossInput(call, "self"), 0).loss; }

// PyTorch does not total the weights of a batch that it does not reduce.
Value NllLossForward(Call& call) {
  const auto [loss, total] = NegativeLogLikelihood(call, LossInput(call, "self"), 0);
  return Tuple{{loss, loss.rank() > 0 ? ScalarLike(total, 0) : total}};
}

Tensor AgainstProbabilities(Call& call, const Tensor& log_probabilities, const Scalar& smoothing) {
  const int64_t axis = ClassAxis(log_probabilities);
  Tensor target = LossInput(call, "target");
  if (!smoothing.Is(0)) {
    const Tensor share = ScalarLike(target, smoothing);
    target = (target * (1 - share)) + (share / log_probabilities.size(axis));
  }
  return ReduceLosses(call, -Sum(WeightedByClass(call, log_probabilities * target), {axis}));
}

Value CrossEntropy(Call& call) {
  const Tensor logits = LossInput(call, "self");
  const int64_t axis = ClassAxis(logits);
  const Tensor log_probabilities = Emit("LogSoftmax", {logits}, {{"axis", axis}});
  const Scalar smoothing = call.scalar("label_smoothing");
  if (!IsFloating(call.tensor("target").dtype())) return NegativeLogLikelihood(call, log_probabilities, smoothing).loss;

  RaiseUnless(Possibly(Less(call.dim("ignore_index"), 0)), "ignore_index is not supported for floating point target");
  const DType dtype = PromoteTypes(call.tensor("self").dtype(), call.tensor("target").dtype());
  return Cast(AgainstProbabilities(call, log_probabilities, smoothing), dtype);
}

// PyTorch works through the batch in chunks to save memory, and computes gradients on the way.
Tensor LinearCrossEntropy(Call& call) {
  call.ignore({"batch_chunk_size", "acc_policy", "acc_dtype", "allow_retain_graph", "compute_input_grad",
               "compute_linear_weight_grad", "compute_linear_bias_grad"});
  const auto bias = call.has("linear_bias") ? std::optional(LossInput(call, "linear_bias")) : std::nullopt;
  const Tensor logits = Linear(LossInput(call, "input"), LossInput(call, "linear_weight"), bias);
  const Tensor log_probabilities = Emit("LogSoftmax", {logits}, {{"axis", 1}});
  const Scalar smoothing = call.scalar("label_smoothing", 0);
  if (!IsFloating(call.tensor("target").dtype())) return NegativeLogLikelihood(call, log_probabilities, smoothing).loss;
  call.ignore({"ignore_index"});
  return Cast(AgainstProbabilities(call, log_probabilities, smoothing), call.tensor("input").dtype());
}

Value LinearCrossEntropyWithGradients(Call& call) {
  return Tuple{{LinearCrossEntropy(call), BackwardOnly("grad_input"), BackwardOnly("grad_linear_weight"),
                BackwardOnly("grad_linear_bias")}};
}

Tensor MultiMargin(Call& call) {
  const Tensor scores = ToRank(LossInput(call, "self"), 2);
  const Tensor target = Reshape(call.tensor("target"), {scores.size(0), 1});
  Tensor excess = Hinge(call.scalar("margin") - GatherElements(scores, 1, target) + scores);
  const int64_t power = call.integer("p");
  RaiseUnless(power == 1 || power == 2, "only p == 1 and p == 2 supported");
  if (power == 2) excess = excess * excess;
  if (call.has("weight")) excess = excess * Gather(LossInput(call, "weight"), 0, target);
  const Tensor losses = Mean(Where(Eq(Iota(call, scores.size(1)), target), 0, excess), {1});
  return call.tensor("target").rank() == 0 ? Reshape(losses, {}) : losses;
}

// A sample's labels are the entries of its target before the first negative one.
Tensor MultilabelMargin(Call& call) {
  const Tensor scores = ToRank(LossInput(call, "self"), 2);
  const Tensor target = Reshape(call.tensor("target"), scores.shape());
  const Tensor listed = Eq(CumSum(Cast(target < 0, kInt64), 1), 0);
  const Tensor labels = Unsqueeze(Where(listed, target, -1), 2);
  const Tensor is_label = Any(Eq(labels, Iota(call, scores.size(1))), {1}, true);
  const Tensor label_scores = Unsqueeze(GatherElements(scores, 1, Where(listed, target, 0)), 2);
  const Tensor excess = Hinge(1 - label_scores + Unsqueeze(scores, 1));
  const Tensor losses = Sum(Where(Unsqueeze(listed, 2) & !is_label, excess, 0), {1, 2}) / scores.size(1);
  return call.tensor("self").rank() < 2 ? Reshape(losses, {}) : losses;
}

Value MultilabelMarginForward(Call& call) { return Tuple{{Loss(MultilabelMargin)(call), BackwardOnly("is_target")}}; }

Tensor Lengths(Call& call, std::string_view name) {
  return call.value(name).is<Tensor>() ? Cast(Flatten(call.tensor(name)), kInt64) : IntsTensor(call, call.dims(name));
}

// [batch, 2 * longest + 1]: each target with blanks around its labels. The targets come padded or end to end.
Tensor CtcStates(Call& call, const Tensor& lengths) {
  const Tensor targets = Cast(call.tensor("targets"), kInt64);
  const Dim batch = lengths.size(0);
  const Dim blank = call.dim("blank");
  const bool padded = targets.rank() == 2;
  const Dim longest = padded ? targets.size(1) : Scalar::Of(Reduce("ReduceMax", lengths, {0})).ToDim();
  const Tensor starts = padded ? Iota(call, batch) * longest : CumSum(lengths, 0, true);
  const Tensor states = Iota(call, (2 * longest) + 1);
  const Tensor is_label = Eq(Remainder(states, 2), 1) & (states < Unsqueeze(lengths * 2, 1));
  const Tensor places = Where(is_label, Unsqueeze(starts, 1) + (states / 2), targets.numel());
  return Gather(PadAxis(Flatten(targets), 0, 0, 1, blank), 0, places);
}

// The negative log-likelihood of each target, by the forward algorithm.
Tensor CtcLosses(Call& call) {
  Tensor log_probs = LossInput(call, "log_probs");
  if (log_probs.rank() == 2) log_probs = Unsqueeze(log_probs, 1);
  const Tensor durations = Unsqueeze(Lengths(call, "input_lengths"), 1);
  const Tensor lengths = Lengths(call, "target_lengths");
  const Tensor states = CtcStates(call, lengths);
  const Dim width = states.size(1);
  const auto shifted = [&](const Tensor& x, int64_t by, const Scalar& fill) {
    return Narrow(PadAxis(x, 1, by, 0, fill), 1, 0, width);
  };
  const Tensor repeats = Eq(states, shifted(states, 2, call.dim("blank")));
  const Tensor start = Where(Eq(Iota(call, width), 0), Full(call, states.shape(), 0, log_probs.dtype()), -kInfinity);

  const Tensor alpha = Loop(call, log_probs.size(0), {start}, [&](const Dim& time, const Tensors& carried) -> Tensors {
                         const Tensor& before = carried[0];
                         const Tensor skipping = Where(repeats, -kInfinity, shifted(before, 2, -kInfinity));
                         const Tensor arriving = LogAddExp(LogAddExp(before, shifted(before, 1, -kInfinity)), skipping);
                         const Tensor emitting = GatherElements(Select(log_probs, 0, time), 1, states);
                         return {Where(time < durations, arriving + emitting, before)};
                       }).front();
  const Tensor ending = LogAddExp(alpha, shifted(alpha, 1, -kInfinity));
  return -Squeeze(GatherElements(ending, 1, Unsqueeze(lengths * 2, 1)), 1);
}

Tensor Ctc(Call& call) {
  Tensor losses = CtcLosses(call);
  if (call.flag("zero_infinity")) losses = Where(Eq(losses, kInfinity), 0, losses);
  if (ReductionOf(call) == LossReduction::kMean) {
    losses = losses / Maximum(Cast(Lengths(call, "target_lengths"), losses.dtype()), 1);
  }
  return call.tensor("log_probs").rank() == 2 ? Reshape(losses, {}) : losses;
}

Value CtcForward(Call& call) {
  call.ignore({"zero_infinity"});  // it shapes only the gradient here
  return Tuple{{CtcLosses(call), BackwardOnly("log_alpha")}};
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::nll_loss", "aten::nll_loss2d", "aten::nll_loss_nd"}, NllLoss);
  registry.Add({"aten::nll_loss_forward", "aten::nll_loss2d_forward"}, NllLossForward);
  registry.Add("aten::cross_entropy_loss", CrossEntropy);
  registry.Add("torch_nn::_linear_cross_entropy_batch_chunked", LinearCrossEntropyWithGradients);
  registry.Add("torch_nn::_linear_cross_entropy_batch_chunked_no_reduction", LinearCrossEntropy);
  registry.Add("aten::multi_margin_loss", Loss(MultiMargin));
  registry.Add("aten::multilabel_margin_loss", Loss(MultilabelMargin));
  registry.Add("aten::multilabel_margin_loss_forward", MultilabelMarginForward);
  registry.Add({"aten::ctc_loss.IntList", "aten::ctc_loss.Tensor"}, Loss(Ctc));
  registry.Add({"aten::_ctc_loss", "aten::_ctc_loss.Tensor"}, CtcForward);
}

}  // namespace tsonnx::symbolics::class_losses
