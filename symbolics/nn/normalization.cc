#include <algorithm>
#include <limits>
#include <memory>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"
#include "symbolics/common/spatial.h"
#include "symbolics/common/training.h"

namespace tsonnx::symbolics::normalization {
namespace {

Tensor MeanOver(const Tensor& x, const Ints& axes) {
  return Cast(Mean(WideUnlessShort(x, axes), axes, true), x.dtype());
}

// The statistics of `x` over some axes, which they keep.
struct Standardized {
  Standardized(const Tensor& x, const Ints& axes, const Scalar& eps)
      : mean(MeanOver(Widened(x), axes)),
        centered(Widened(x) - mean),
        variance(MeanOver(centered * centered, axes)),
        inverse_deviation(Reciprocal(Sqrt(variance + eps))) {}

  Tensor Scores() const { return centered * inverse_deviation; }

  Tensor mean;
  Tensor centered;
  Tensor variance;
  Tensor inverse_deviation;
};

// The dtype of the weight, or else of the input. A half input may come with float32 parameters.
DType ParameterType(Call& call) {
  for (const std::string_view name : {"weight", "bias", "running_mean"}) {
    if (call.has(name)) return call.tensor(name).dtype();
  }
  return call.tensor("input").dtype();
}

Tensor ParameterOr(Call& call, std::string_view name, const Dims& shape, int fallback, DType dtype) {
  return call.has(name) ? Cast(call.tensor(name), dtype) : Full(call, shape, fallback, dtype);
}

// Applies the weight and bias, which lie along `axis` if one is given, and returns to the input's dtype.
Tensor ScaleAndShift(Call& call, Tensor x, std::optional<int64_t> axis = std::nullopt) {
  const auto parameter = [&](std::string_view name) {
    const Tensor given = Cast(call.tensor(name), x.dtype());
    return axis ? AlongAxis(given, *axis, x.rank()) : given;
  };
  if (call.has("weight")) x = x * parameter("weight");
  if (call.has("bias")) x = x + parameter("bias");
  return Cast(x, call.tensor("input").dtype());
}

Tensor InputWithChannels(Call& call) {
  call.ignore({"cudnn_enabled", "momentum"});
  const Tensor input = call.tensor("input");
  RaiseUnless(input.rank() >= 2, "expected at least 2 dimensions, but got ", ir::ToString(input.shape()));
  return input;
}

Tensor UseRunningStatistics(Call& call) {
  RaiseUnless(call.has("running_mean") && call.has("running_var"),
              "running_mean and running_var must be defined in evaluation mode");
  const Tensor input = InputWithChannels(call);
  const DType dtype = PromoteTypes(input.dtype(), ParameterType(call));
  const Tensor mean = Cast(call.tensor("running_mean"), dtype);
  const Tensor variance = Cast(call.tensor("running_var"), dtype);
  const Tensor weight = ParameterOr(call, "weight", mean.shape(), 1, dtype);
  const Tensor bias = ParameterOr(call, "bias", mean.shape(), 0, dtype);
  // The attribute is a float32, too coarse beside a small float64 variance.
  const bool precise = dtype == kFloat64;
  const Tensor result = Emit("BatchNormalization",
                             {Cast(input, dtype), weight, bias, mean, precise ? variance + call.real("eps") : variance},
                             {{"epsilon", precise ? 0 : call.real("eps")}});
  return Cast(result, input.dtype());
}

// A file keeps no state, so what the running statistics become is left out. Reading them afterwards is refused.
void AbandonRunningStatistics(Call& call) {
  if (!call.has("running_mean") && !call.has("running_var")) return;
  NoteTrainingMode(call);
  const Poison updated{std::make_shared<const ir::Diagnostic>(ir::Diagnostic{
      .reason = "running statistics are read after an update in training mode", .hint = "export it in eval mode"})};
  for (const std::string_view name : {"running_mean", "running_var"}) {
    if (call.has(name)) call.Overwrite(name, updated);
  }
  call.ignore({"running_mean", "running_var"});
}

Ints AllButChannels(const Tensor& x) {
  Ints axes = AxisRange(1, x.rank());
  axes.front() = 0;
  return axes;
}

// The result, and the mean and inverse deviation of the batch, which are empty in eval mode.
Values NormalizeBatch(Call& call, bool training) {
  const DType dtype = ParameterType(call);
  if (!training) return {UseRunningStatistics(call), Full(call, {0}, 0, dtype), Full(call, {0}, 0, dtype)};
  const Tensor input = InputWithChannels(call);
  const Standardized batch(input, AllButChannels(input), call.scalar("eps"));
  return {ScaleAndShift(call, batch.Scores(), 1), Cast(Flatten(batch.mean), dtype),
          Cast(Flatten(batch.inverse_deviation), dtype)};
}

Values NormalizeBatchInPlace(Call& call, bool training) {
  Values results = NormalizeBatch(call, training);
  if (training) AbandonRunningStatistics(call);
  return results;
}

Value BatchNorm(Call& call) {
  if (const Tensor input = call.tensor("input"); input.rank() == 1) {
    RaiseUnless(Possibly(Equal(input.size(0), 0)), "an input without channels must be empty");
    call.ignore({"weight", "bias", "running_mean", "running_var", "training", "momentum", "eps", "cudnn_enabled"});
    return input;
  }
  return call.flag("training") ? NormalizeBatchInPlace(call, true).front() : UseRunningStatistics(call);
}

// The last result names the backend, which on a CPU is the native one.
Value BatchNormWithBackend(Call& call) {
  return Tuple{
      {BatchNorm(call), BackwardOnly("save_mean"), BackwardOnly("save_invstd"), Full(call, {0}, 0, kUInt8), 0}};
}

Value NativeBatchNorm(Call& call) { return Tuple{NormalizeBatchInPlace(call, call.flag("training", false))}; }

// These forms also return cuDNN's workspace, which is empty on a CPU.
Symbolic BatchNormWithWorkspace(bool training) {
  return [training](Call& call) -> Value {
    Values results = NormalizeBatchInPlace(call, training);
    results.emplace_back(Full(call, {0}, 0, kUInt8));
    return Tuple{results};
  };
}

Value FunctionalBatchNorm(Call& call) {
  Values results = NormalizeBatch(call, call.flag("training"));
  Tensor mean = call.tensor("running_mean");
  Tensor variance = call.tensor("running_var");
  if (call.flag("training")) {
    const Tensor input = call.tensor("input");
    const Standardized batch(input, AllButChannels(input), call.scalar("eps"));
    const Dim count = CountAlong(input, AllButChannels(input));
    const auto towards = [&](const Tensor& running, const Tensor& current) {
      return running + ((Cast(Flatten(current), running.dtype()) - running) * call.scalar("momentum"));
    };
    mean = towards(mean, batch.mean);
    variance = towards(variance, batch.variance * count / (count - 1));
  }
  results.insert(results.end(), {mean, variance});
  return Tuple{results};
}

// Whether it has the shape of the result of a convolution or a pooling, whose area PyTorch never lets be empty.
bool HasShapeOfWindows(const Tensor& input) {
  constexpr int kLongestWalk = 16;
  const ir::Value* value = input.value();
  for (int i = 0; i < kLongestWalk && value->producer != nullptr; ++i) {
    const ir::Node& node = *value->producer;
    if (node.op == "Conv" || node.op == "MaxPool" || node.op == "AveragePool" || node.op == "ConvTranspose" ||
        node.op == "Resize") {
      return true;
    }
    const auto* const same = std::ranges::find_if(
        node.inputs, [&](const ir::Value* x) { return x != nullptr && x->type.shape == value->type.shape; });
    if (same == node.inputs.end()) break;
    value = *same;
  }
  return false;
}

// ONNX Runtime crashes on instances that have no elements, but not on a batch of none.
Tensor WithoutEmptyInstances(const Tensor& instances, const Tensor& input) {
  if (!TargetHas(input.context(), Fault::kEmptyOperands) || HasShapeOfWindows(input)) return instances;
  Dims shape = instances.shape();
  shape.front() *= Min(ir::Product(LastSizes(instances, instances.rank() - 2)), 1);
  return Reshape(instances, shape);
}

Value InstanceNorm(Call& call) {
  if (!call.flag("use_input_stats")) return UseRunningStatistics(call);
  const Tensor input = InputWithChannels(call);
  AbandonRunningStatistics(call);
  if (input.rank() == 2 || !HasImageKernels(input.dtype()) || ParameterType(call) != input.dtype()) {
    return ScaleAndShift(call, Standardized(input, AxisRange(2, input.rank()), call.scalar("eps")).Scores(), 1);
  }
  const Tensor weight = ParameterOr(call, "weight", {input.size(1)}, 1, input.dtype());
  const Tensor bias = ParameterOr(call, "bias", {input.size(1)}, 0, input.dtype());
  return Reshape(Emit("InstanceNormalization", {WithoutEmptyInstances(input, input), weight, bias},
                      {{"epsilon", call.real("eps")}}),
                 input.shape());
}

// [batch, groups, the rest].
Tensor Grouped(const Tensor& input, int64_t groups) {
  RaiseUnless(groups > 0 && Possibly(Equal(Mod(input.size(1), groups), 0)),
              "expected the number of channels in input to be divisible by num_groups");
  const Dim area = ir::Product(LastSizes(input, input.rank() - 2));
  return Reshape(input, {input.size(0), groups, FloorDiv(input.size(1), groups) * area});
}

// Instance normalization of the groups: runtimes fuse this pattern, and few have ONNX's GroupNormalization.
Tensor NormalizeGroups(Call& call, int64_t groups) {
  const Tensor input = InputWithChannels(call);
  const Tensor grouped = Cast(Grouped(input, groups), ParameterType(call));
  const DType dtype = grouped.dtype();
  const Tensor normalized = HasImageKernels(dtype)
                                ? Emit("InstanceNormalization",
                                       {WithoutEmptyInstances(grouped, input), Full(call, {groups}, 1, dtype),
                                        Full(call, {groups}, 0, dtype)},
                                       {{"epsilon", call.real("eps")}})
                                : Standardized(grouped, {2}, call.scalar("eps")).Scores();
  return ScaleAndShift(call, Reshape(normalized, input.shape()), 1);
}

Value GroupNorm(Call& call) { return NormalizeGroups(call, call.integer("num_groups")); }

Value NativeGroupNorm(Call& call) {
  call.ignore({"N", "C", "HxW"});
  const int64_t groups = call.integer("group");
  const Standardized each(Grouped(call.tensor("input"), groups), {2}, call.scalar("eps"));
  const DType dtype = ParameterType(call);
  return Tuple{{NormalizeGroups(call, groups), Cast(Squeeze(each.mean, 2), dtype),
                Cast(Squeeze(each.inverse_deviation, 2), dtype)}};
}

Ints NormalizedAxes(Call& call) {
  const Tensor input = call.tensor("input");
  const Dims shape = call.dims("normalized_shape");
  const Dims sizes = LastSizes(input, std::ssize(shape));
  RaiseUnless(!shape.empty(), "expected normalized_shape to be at least 1-dimensional");
  for (size_t i = 0; i < shape.size(); ++i) {
    RaiseUnless(Possibly(Equal(shape[i], sizes[i])), "given normalized_shape=", ir::ToString(shape),
                ", but got an input of size ", ir::ToString(input.shape()));
  }
  return AxisRange(input.rank() - std::ssize(shape), input.rank());
}

// `input` is the call's, or differs from it by a shift of each layer.
Tensor NormalizeLayersOf(Call& call, const Tensor& input) {
  call.ignore({"cudnn_enable"});
  const Ints axes = NormalizedAxes(call);
  const Dims shape = call.dims("normalized_shape");
  // ONNX's LayerNormalization computes in float32 at best, and ONNX Runtime's may fail on fewer than two features.
  if (!HasImageKernels(input.dtype()) ||
      Possibly(Less(ir::Product(call.has("weight") ? call.tensor("weight").shape() : shape), 2))) {
    return ScaleAndShift(call, Standardized(input, axes, call.scalar("eps")).Scores());
  }
  const DType dtype = PromoteTypes(input.dtype(), ParameterType(call));
  const Tensor result =
      Emit("LayerNormalization",
           {Cast(input, dtype), ParameterOr(call, "weight", shape, 1, dtype), call.optional_tensor("bias")},
           {{"axis", -std::ssize(axes)}, {"epsilon", call.real("eps")}});
  return Cast(result, input.dtype());
}

Tensor NormalizeLayer(Call& call) { return NormalizeLayersOf(call, call.tensor("input")); }

// The mean is wanted anyway, and without it a kernel that takes one pass stays accurate far from zero.
Value NativeLayerNorm(Call& call) {
  const Standardized each(call.tensor("input"), NormalizedAxes(call), call.scalar("eps"));
  const DType dtype = ParameterType(call);
  const Tensor result = NormalizeLayersOf(call, Cast(each.centered, call.tensor("input").dtype()));
  return Tuple{{result, Cast(each.mean, dtype), Cast(each.inverse_deviation, dtype)}};
}

Tensor RootMeanSquare(Call& call) {
  const Tensor input = Widened(call.tensor("input"));
  const double resolution =
      input.dtype() == kFloat64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  return Sqrt(MeanOver(Pow(input, 2), NormalizedAxes(call)) + call.scalar("eps", resolution));
}

Tensor DivideBy(Call& call, const Tensor& root) { return ScaleAndShift(call, Widened(call.tensor("input")) / root); }

Value RmsNorm(Call& call) {
  const Tensor input = call.tensor("input");
  if (input.dtype() != kFloat32 || !call.has("weight") || ParameterType(call) != kFloat32) {
    return DivideBy(call, RootMeanSquare(call));
  }
  return Emit("RMSNormalization", {input, call.tensor("weight")},
              {{"axis", -std::ssize(NormalizedAxes(call))},
               {"epsilon", call.real("eps", std::numeric_limits<float>::epsilon())}});
}

Value FusedRmsNorm(Call& call) {
  const Tensor root = RootMeanSquare(call);
  return Tuple{{DivideBy(call, root), Reciprocal(root)}};
}

// A `dim` of -1 stands for none.
Tensor NormExceptAxis(Call& call) {
  const Tensor v = call.tensor("v");
  const bool whole = call.integer("dim") == -1;
  Ints axes = AxisRange(0, v.rank());
  if (!whole) std::erase(axes, call.axis("dim", v));
  return VectorNorm(v, call.real("pow", 2), axes, !whole);
}

Tensor WeightNorm(Call& call) { return call.tensor("v") * (call.tensor("g") / NormExceptAxis(call)); }

Value WeightNormInterface(Call& call) { return Tuple{{WeightNorm(call), Widened(NormExceptAxis(call))}}; }

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::batch_norm", BatchNorm);
  registry.Add({"aten::native_batch_norm", "aten::_native_batch_norm_legit", "aten::_native_batch_norm_legit.no_stats",
                "aten::_native_batch_norm_legit_no_training"},
               NativeBatchNorm);
  registry.Add("aten::_batch_norm_impl_index", BatchNormWithBackend);
  registry.Add("aten::_batch_norm_with_update", BatchNormWithWorkspace(true));
  registry.Add("aten::_batch_norm_no_update", BatchNormWithWorkspace(false));
  registry.Add("aten::_native_batch_norm_legit_functional", FunctionalBatchNorm);
  registry.Add("aten::instance_norm", InstanceNorm);
  registry.Add("aten::group_norm", GroupNorm);
  registry.Add("aten::native_group_norm", NativeGroupNorm);
  registry.Add("aten::layer_norm", NormalizeLayer).WithContiguousResult();
  registry.Add("aten::native_layer_norm", NativeLayerNorm);
  registry.Add("aten::rms_norm", RmsNorm);
  registry.Add("aten::_fused_rms_norm", FusedRmsNorm);
  registry.Add("aten::norm_except_dim", NormExceptAxis);
  registry.Add("aten::_weight_norm", WeightNorm);
  registry.Add("aten::_weight_norm_interface", WeightNormInterface);
}

}  // namespace tsonnx::symbolics::normalization
