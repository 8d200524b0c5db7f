#include <cmath>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/training.h"

namespace tsonnx::symbolics::attention {
namespace {

// A mask, worked out from the mask alone, so that all the layers which use it share the work.
struct Masking {
  std::optional<Tensor> bias;  // added to the scores
  std::optional<Tensor> live;  // 0 for a query that may attend to nothing, whose scores get no bias; else 1
};

Tensor BiasOf(const Tensor& allowed, DType dtype) {
  return Where(allowed, Scalar(0).ToTensor(allowed.context(), dtype), -kInfinity);
}

Masking MaskingOf(const Tensor& mask, DType dtype) {
  const Tensor rows = ToRank(mask, 1);
  const Tensor live = Any(rows.dtype() == kBool ? rows : Ne(rows, -kInfinity), {-1}, true);
  const Tensor bias = rows.dtype() == kBool ? Where(rows, 0, BiasOf(!live, dtype)) : Where(live, rows, 0);
  return {Cast(bias, dtype), Cast(live, dtype)};
}

Masking MaskingOf(Call& call, const Tensor& query, const Tensor& key) {
  std::optional<Tensor> mask = call.optional_tensor("attn_mask");
  if (call.flag("is_causal")) {
    const Tensor causal = Iota(call, key.size(-2)) <= IotaAlong(call, query.size(-2), 0, 2);
    if (!mask) return {.bias = BiasOf(causal, query.dtype())};
    mask = mask->dtype() == kBool ? *mask & causal : Where(causal, *mask, -kInfinity);
  }
  return mask ? MaskingOf(*mask, query.dtype()) : Masking{};
}

Scalar DefaultScale(const Tensor& query) {
  const Dim width = query.size(-1);
  if (const auto known = width.known()) return 1 / std::sqrt(static_cast<double>(*known));
  return Scalar::Of(Reciprocal(Sqrt(Scalar(width).ToTensor(query.context(), kFloat64))));
}

// The query is scaled first, so that the scores of halves do not overflow. ONNX Runtime fuses that into the product.
Tensor AttentionWeights(const Tensor& query, const Tensor& key, const Scalar& scale,
                        const std::optional<Tensor>& bias) {
  if (query.dtype() == kFloat16 && TargetHas(query.context(), Fault::kHalfScoresOverflow)) {
    return Cast(AttentionWeights(Widened(query), Widened(key), scale, bias ? std::optional(Widened(*bias)) : bias),
                kFloat16);
  }
  const Tensor scores = MatrixProduct(scale.Is(1) ? query : query * scale, Transpose(key, -2, -1));
  return Emit("Softmax", {bias ? scores + *bias : scores}, {{"axis", -1}});
}

// Repeats each head of keys or values for the group of queries that shares it.
Tensor ForEachQueryHead(const Tensor& x, const Tensor& query) {
  const Dim heads = query.size(-3);
  if (x.size(-3) == heads) return x;
  RaiseUnless(Possibly(Equal(Mod(heads, x.size(-3)), 0)),
              "the number of heads in key and value must divide the number of heads in query");
  return Gather(x, -3, Iota(x.context(), heads) / FloorDiv(heads, x.size(-3)));
}

struct Attended {
  Tensor result;
  Tensor weights;
};

Attended Attend(Call& call, bool grouped) {
  const DType given = call.tensor("query").dtype();
  // Scores in bfloat16 are too coarse for a softmax, and a float32 mask may hold values that a half cannot.
  const bool widens = given == kBFloat16 || (given == kFloat16 && TargetHas(call, Fault::kHalfScoresOverflow));
  const DType least = widens ? kFloat32 : given;
  const DType dtype = call.has("attn_mask") ? PromoteTypes(least, call.tensor("attn_mask").dtype()) : least;
  const Tensor query = Cast(call.tensor("query"), dtype);
  const auto per_head = [&](std::string_view name) {
    const Tensor x = Cast(call.tensor(name), dtype);
    return grouped ? ForEachQueryHead(x, query) : x;
  };
  const Tensor key = per_head("key");
  const auto [bias, live] = MaskingOf(call, query, key);
  const Tensor weights =
      Dropout(AttentionWeights(query, key, call.has("scale") ? call.scalar("scale") : DefaultScale(query), bias),
              call.scalar("dropout_p"));
  const auto finish = [&](const Tensor& x) { return Cast(live ? x * *live : x, given); };
  return {finish(MatrixProduct(weights, per_head("value"))), finish(weights)};
}

Value ScaledDotProductAttention(Call& call) { return Attend(call, call.flag("enable_gqa")).result; }

Value MathAttention(Call& call) {
  const auto [result, weights] = Attend(call, call.flag("enable_gqa"));
  return Tuple{{result, weights}};
}

Value FlashAttention(Call& call) { return Tuple{{Attend(call, true).result, BackwardOnly("logsumexp")}}; }

// The fused layers below also take a nested tensor: here, a padded one with the positions that it really has.
constexpr std::string_view kNestedTensor = "nested tensor";

Record Nested(const Tensor& padded, const Tensor& present) {
  return {std::string(kNestedTensor), {"padded", "present"}, {padded, present}};
}

const Tensor& Field(const Value& nested, std::string_view name) { return nested.as<Record>().field(name).as<Tensor>(); }

// Each sequence ends before the first position that the mask leaves out.
Value NestedFromMask(Call& call) {
  call.ignore({"mask_check"});
  return Nested(call.tensor("t"), Eq(CumSum(Cast(!call.tensor("mask"), kInt64), 1), 0));
}

Value NestedToPadded(Call& call) {
  const Tensor present = Field(call.value("self"), "present");
  const Scalar padding = call.scalar("padding");
  Tensor padded = Where(Unsqueeze(present, 2), Field(call.value("self"), "padded"), padding);
  if (!call.has("output_size"))
    return Slice(padded, 1, 0, Scalar::Of(Sum(Cast(Any(present, {0}), kInt64), {0})).ToDim());
  const Dims size = call.dims("output_size", 3);
  for (const int64_t axis : {1, 2}) padded = PadAxis(padded, axis, 0, size[axis] - padded.size(axis), padding);
  return padded;
}

// These kernels read any mask as bool, true where attention is blocked.
std::optional<Tensor> FusedBias(Call& call, DType dtype) {
  constexpr int64_t kKeyPaddingMask = 1;
  const bool per_key = call.integer("mask_type", 0) == kKeyPaddingMask;
  if (!call.has("mask")) return std::nullopt;
  const Tensor bias = BiasOf(!Cast(call.tensor("mask"), kBool), dtype);
  return per_key && bias.rank() == 2 ? Unsqueeze(bias, {1, 2}) : bias;
}

// `sources` are the query, key and value, each [batch, length, features].
Attended AttendWithHeads(Call& call, const Tensors& sources, const Dim& heads, const std::optional<Tensor>& bias) {
  const Dim features = call.dim("embed_dim");
  const auto project = [&](int64_t part) {
    const auto parameter = [&](std::string_view name) {
      return Narrow(call.tensor(name), 0, part * features, features);
    };
    const Tensor x = Linear(sources[part], parameter("qkv_weight"), parameter("qkv_bias"));
    return Transpose(Reshape(x, {x.size(0), x.size(1), heads, FloorDiv(features, heads)}), 1, 2);
  };
  const Tensor query = project(0);
  const Tensor weights = AttentionWeights(query, project(1), DefaultScale(query), bias);
  const Tensor joined = MergeAxes(Transpose(MatrixProduct(weights, project(2)), 1, 2), 2, 4);
  return {Linear(joined, call.tensor("proj_weight"), call.tensor("proj_bias")), weights};
}

Value MultiHeadAttention(Call& call) {
  const Tensor query = call.tensor("query");
  const auto [result, weights] = AttendWithHeads(call, {query, call.tensor("key"), call.tensor("value")},
                                                 call.dim("num_head"), FusedBias(call, query.dtype()));
  const bool average = call.flag("average_attn_weights");
  if (!call.flag("need_weights")) return Tuple{{result, None{}}};
  return Tuple{{result, average ? Mean(weights, {1}) : weights}};
}

Tensor EncodeOnce(Call& call, Tensor x, const std::optional<Tensor>& bias) {
  const auto parameter = [&](std::string_view name, int index) { return call.tensor(absl::StrCat(name, "_", index)); };
  const auto normalize = [&](const Tensor& y, int index) {
    return Emit("LayerNormalization", {y, parameter("norm_weight", index), parameter("norm_bias", index)},
                {{"axis", -1}, {"epsilon", call.real("eps")}});
  };
  const auto residual = [&](int index, const UnaryFunction& block) {
    x = call.flag("norm_first") ? x + block(normalize(x, index)) : normalize(x + block(x), index);
  };
  residual(1, [&](const Tensor& y) { return AttendWithHeads(call, {y, y, y}, call.dim("num_heads"), bias).result; });
  residual(2, [&](const Tensor& y) {
    const Tensor hidden = Linear(y, parameter("ffn_weight", 1), parameter("ffn_bias", 1));
    return Linear(Emit(call.flag("use_gelu") ? "Gelu" : "Relu", {hidden}), parameter("ffn_weight", 2),
                  parameter("ffn_bias", 2));
  });
  return x;
}

Value EncoderLayer(Call& call) {
  const Value& source = call.value("src");
  if (!source.is<Record>()) return EncodeOnce(call, call.tensor("src"), FusedBias(call, call.tensor("src").dtype()));
  call.ignore({"mask_type"});
  const Tensor present = Field(source, "present");
  const Tensor padded = Where(Unsqueeze(present, 2), Field(source, "padded"), 0);
  return Nested(EncodeOnce(call, padded, Unsqueeze(BiasOf(present, padded.dtype()), {1, 2})), present);
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::scaled_dot_product_attention", ScaledDotProductAttention).WithContiguousResult(false);
  registry.Add("aten::_scaled_dot_product_attention_math", MathAttention);
  registry.Add("aten::_scaled_dot_product_flash_attention_for_cpu", FlashAttention).WithContiguousResult(false);
  registry.Add("aten::_native_multi_head_attention", MultiHeadAttention);
  registry.Add("aten::_transformer_encoder_layer_fwd", EncoderLayer);
  registry.Add("aten::_nested_tensor_from_mask", NestedFromMask);
  registry.Add("aten::to_padded_tensor", NestedToPadded);
}

}  // namespace tsonnx::symbolics::attention
