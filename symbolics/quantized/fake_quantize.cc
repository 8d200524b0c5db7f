#include <algorithm>
#include <optional>

#include "symbolics/common/prelude.h"
#include "symbolics/common/quantization.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::fake_quantize {
namespace {

// The integers to which a tensor is rounded. The scale and zero point are float32, and may be one per channel.
struct Grid {
  Tensor scale;
  Tensor zero_point;
  std::optional<int64_t> axis;
  int64_t lowest;
  int64_t highest;
  bool whole_zero_point = true;
};

Grid GridOf(Call& call, const std::optional<int64_t>& axis) {
  const auto parameter = [&](std::string_view name) {
    const Tensor given = Cast(call.tensor(name), kFloat32);
    return axis ? given : Reshape(given, {});
  };
  const Grid grid{parameter("scale"), parameter("zero_point"), axis, call.integer("quant_min"),
                  call.integer("quant_max")};
  RaiseUnless(grid.lowest <= grid.highest, "quant_min must not exceed quant_max");
  return grid;
}

std::optional<DType> ByteThatHolds(const Grid& grid) {
  for (const DType dtype : {kUInt8, kInt8}) {
    if (grid.lowest >= static_cast<int64_t>(ir::Lowest(dtype)) &&
        grid.highest <= static_cast<int64_t>(ir::Highest(dtype))) {
      return dtype;
    }
  }
  return std::nullopt;
}

// A pair of QuantizeLinear and DequantizeLinear wherever that is exact, since runtimes build integer kernels from them.
Tensor RoundToGrid(const Tensor& self, const Grid& grid) {
  RaiseUnless(ir::IsFloating(self.dtype()), "only floating point tensors can be fake-quantized, not ", self.dtype());
  const Tensor x = Cast(self, ComputeType(self.dtype()));
  const Tensor scale = Cast(AlongChannels(grid.scale, grid.axis, x.rank()), x.dtype());
  const Tensor zero_point = Cast(AlongChannels(grid.zero_point, grid.axis, x.rank()), x.dtype());
  const std::optional<DType> byte = ByteThatHolds(grid);
  if (!byte || !grid.whole_zero_point || x.dtype() != kFloat32) {
    const Tensor steps = x * (1 / scale);
    const Tensor rounded = grid.whole_zero_point ? Round(steps) + zero_point : Round(steps + zero_point);
    return Cast((Minimum(Maximum(rounded, grid.lowest), grid.highest) - zero_point) * scale, self.dtype());
  }
  Tensor clamped = x;
  if (Scalar(grid.lowest).known() != ir::Lowest(*byte)) clamped = Maximum(clamped, (grid.lowest - zero_point) * scale);
  if (Scalar(grid.highest).known() != ir::Highest(*byte))
    clamped = Minimum(clamped, (grid.highest - zero_point) * scale);
  return Cast(Dequantize(Quantize(clamped, {grid.scale, Cast(grid.zero_point, *byte), grid.axis})), self.dtype());
}

std::optional<int64_t> ChannelAxis(Call& call) {
  return call.has("axis") ? std::optional(call.axis("axis", call.tensor("self"))) : std::nullopt;
}

Value FakeQuantize(Call& call) {
  Grid grid = GridOf(call, ChannelAxis(call));
  grid.whole_zero_point = !grid.axis || !ir::IsFloating(call.tensor("zero_point").dtype());
  return RoundToGrid(call.tensor("self"), grid);
}

Value FakeQuantizeLearnable(Call& call) {
  call.ignore({"grad_factor"});
  Grid grid = GridOf(call, ChannelAxis(call));
  grid.zero_point = Minimum(Maximum(Round(grid.zero_point), grid.lowest), grid.highest);
  return RoundToGrid(call.tensor("self"), grid);
}

bool IsSwitchedOn(Call& call, std::string_view name) {
  const std::optional<double> flag = Scalar::Of(call.tensor(name)).known();
  Require(flag.has_value(), name, " is known only at run time");
  return flag != 0;
}

// PyTorch derives it from the observed range at every call, and only then stores it in `scale` and `zero_point`.
Grid ObservedGrid(Call& call) {
  const int64_t lowest = call.integer("quant_min");
  const int64_t highest = call.integer("quant_max");
  Tensor below = Relu(-call.tensor("running_min"));
  Tensor above = Relu(call.tensor("running_max"));
  if (call.flag("symmetric_quant")) {
    const int64_t steps_up = (highest - lowest) / 2;
    const Tensor step = Maximum(below / (steps_up + 1), above / steps_up);
    const Tensor has_both_signs = Minimum(below, above) > 0;
    below = Where(has_both_signs, step * (steps_up + 1), below);
    above = Where(has_both_signs, step * steps_up, above);
  }
  const Quantization chosen = Spanning(below, above, static_cast<double>(lowest), static_cast<double>(highest));
  if (!call.flag("per_row_fake_quant")) {
    return {Reshape(chosen.scale, {}), Reshape(chosen.zero_point, {}), std::nullopt, lowest, highest};
  }
  return {chosen.scale, chosen.zero_point, call.axis("ch_axis", call.tensor("self")), lowest, highest};
}

Value ObserveAndFakeQuantize(Call& call) {
  if (IsSwitchedOn(call, "observer_on")) {
    RefuseWithHint("the observer is on, so each call would change the scale for the next",
                   "call model.apply(torch.ao.quantization.disable_observer) before exporting");
  }
  call.ignore({"running_min", "running_max", "scale", "zero_point", "averaging_const", "quant_min", "quant_max",
               "ch_axis", "per_row_fake_quant", "symmetric_quant"});
  const Tensor self = call.tensor("self");
  return IsSwitchedOn(call, "fake_quant_on") ? RoundToGrid(self, ObservedGrid(call)) : self;
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::fake_quantize_per_tensor_affine", "aten::fake_quantize_per_tensor_affine.tensor_qparams",
                "aten::fake_quantize_per_channel_affine"},
               FakeQuantize);
  registry.Add(
      {"aten::_fake_quantize_learnable_per_tensor_affine", "aten::_fake_quantize_learnable_per_channel_affine"},
      FakeQuantizeLearnable);
  registry.Add("aten::fused_moving_avg_obs_fake_quant", ObserveAndFakeQuantize);
}

}  // namespace tsonnx::symbolics::fake_quantize
