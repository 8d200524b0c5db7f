#include <cstdint>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"
#include "symbolics/common/training.h"

namespace tsonnx::symbolics::embedding {
namespace {

// In the order of the `mode` argument.
enum class BagMode : uint8_t { kSum, kMean, kMax };

Value Embedding(Call& call) {
  call.ignore({"padding_idx", "scale_grad_by_freq", "sparse"});  // they shape only the gradient
  const Tensor indices = call.tensor("indices");
  RaiseUnless(indices.dtype() == kInt64 || indices.dtype() == kInt32,
              "expected the indices to be int64 or int32, but got ", indices.dtype());
  return Gather(call.tensor("weight"), 0, indices);
}

// The row that no bag takes. Only the public operator lets it count from the end; to the others, -1 is none.
std::optional<Dim> PaddingRow(Call& call, const Tensor& weight) {
  if (!call.has("padding_idx")) return std::nullopt;
  const Dim row = call.dim("padding_idx");
  if (call.schema().name == "aten::embedding_bag") return WrapIndex(row, weight.size(0));
  return row == -1 ? std::nullopt : std::optional(row);
}

// Scatters each row into its bag. Rows that belong to none go to a spare bag after the last.
Value EmbeddingBag(Call& call) {
  call.ignore({"scale_grad_by_freq", "sparse"});
  const auto mode = static_cast<BagMode>(call.integer("mode"));
  const Tensor weight = call.tensor("weight");
  const Tensor indices = Cast(Flatten(call.tensor("indices")), kInt64);
  const Tensor offsets = Cast(call.tensor("offsets"), kInt64);
  const Dim bags = offsets.size(0) - (call.flag("include_last_offset") ? 1 : 0);

  Tensor bag = BoundariesPassed(offsets, indices.size(0)) - 1;
  if (const auto padding = PaddingRow(call, weight)) bag = Where(Eq(indices, *padding), bags, bag);
  Tensor rows = Widened(Gather(weight, 0, indices));
  if (call.has("per_sample_weights")) {
    RaiseUnless(mode == BagMode::kSum, "embedding_bag: per_sample_weights is only supported for mode='sum'");
    rows = rows * Unsqueeze(Widened(Flatten(call.tensor("per_sample_weights"))), 1);
  }
  const auto collect = [&](const Tensor& items, double initial, std::string_view reduction) {
    const Tensor blank = Full(call, {bags + 1, items.size(1)}, initial, items.dtype());
    return Narrow(ScatterAlong(blank, 0, bag, items, reduction), 0, 0, bags);
  };

  const Tensor sizes = collect(Full(call, {indices.size(0), 1}, 1, rows.dtype()), 0, "add");
  Tensor result =
      mode == BagMode::kMax ? Where(sizes > 0, collect(rows, -kInfinity, "max"), 0) : collect(rows, 0, "add");
  if (mode == BagMode::kMean) result = result / Maximum(sizes, 1);
  return Tuple{{Cast(result, weight.dtype()), BackwardOnly("offset2bag"), BackwardOnly("bag_size"),
                BackwardOnly("max_indices")}};
}

// The weight, with each row that is looked up scaled down to `max_norm`.
Tensor Renormalize(Call& call) {
  constexpr double kSlack = 1e-7;
  const Tensor weight = TensorAt(call, 0);
  const Tensor indices = Cast(Flatten(TensorAt(call, 1)), kInt64);
  const Tensor rows = Gather(weight, 0, indices);
  const Tensor norms = VectorNorm(rows, call.real("norm_type"), {1}, true);
  const Scalar limit = call.scalar("max_norm");
  return ScatterAlong(weight, 0, indices, Where(norms > limit, rows * (limit / (norms + kSlack)), rows));
}

// TorchScript's own spelling, whose schema does not say that it writes.
Value RenormalizeInPlace(Call& call) {
  const Tensor weight = Renormalize(call);
  call.Overwrite("weight", weight);
  return weight;
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::embedding", Embedding).WithContiguousResult();
  registry.Add({"aten::embedding_bag", "aten::embedding_bag.padding_idx", "aten::_embedding_bag",
                "aten::_embedding_bag_forward_only"},
               EmbeddingBag);
  registry.Add("aten::embedding_renorm", Renormalize);
  registry.Add("aten::_no_grad_embedding_renorm_", RenormalizeInPlace);
}

}  // namespace tsonnx::symbolics::embedding
