#include <array>
#include <vector>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/resample.h"
#include "symbolics/common/spatial.h"
#include "symbolics/common/torch_version.h"

namespace tsonnx::symbolics::resizing {
namespace {

using Scales = std::vector<std::optional<Scalar>>;

// The `scale_factors` list, or the separate arguments of the older overloads. One that is not positive is none.
Scales ScalesOf(Call& call, int64_t spatial) {
  Scales scales;
  if (call.has("scale_factors")) {
    for (const Value& factor : call.value("scale_factors").as<List>().items) scales.emplace_back(factor.as<Scalar>());
    RaiseUnless(std::ssize(scales) == spatial, "expected ", spatial, " scale factors");
    return scales;
  }
  constexpr std::array<std::string_view, 3> kNames = {"scales_d", "scales_h", "scales_w"};
  for (int64_t i = 0; i < spatial; ++i) {
    const Scalar scale = call.scalar(spatial == 1 ? "scales" : kNames.at(kNames.size() - spatial + i), 0.0);
    scales.push_back(scale.known().value_or(1) > 0 ? std::optional(scale) : std::nullopt);
  }
  return scales;
}

Symbolic Upsample(Filter filter, bool antialias = false) {
  return [=](Call& call) -> Value {
    const Tensor input = TensorAt(call, 0);
    const std::string& name = call.schema().name;
    const int64_t spatial = name[name.find_first_of("123")] - '0';
    RaiseUnless(input.rank() == spatial + 2, "expected a ", spatial + 2, "D input, but got ",
                ir::ToString(input.shape()));
    RaiseUnless(call.has("output_size") != call.has("scale_factors"),
                "must specify exactly one of output_size and scale_factors");
    const Scales scales = ScalesOf(call, spatial);
    Resampling resampling{filter, antialias, call.flag("align_corners", false)};
    for (int64_t i = 0; i < spatial; ++i) {
      const Dim from = input.size(i + 2);
      const Dim to = call.has("output_size") ? call.dims("output_size", spatial)[i]
                                             : ScaledSize(call, from, scales[i].value_or(1));
      resampling.axes.push_back({from, to, scales[i]});
    }
    return Resample(input, resampling);
  };
}

Symbolic UpsampleGradient(Filter filter) {
  return [=](Call& call) -> Value {
    call.ignore({"output_size"});
    const Tensor gradient = call.tensor("grad_output");
    const Dims input = call.dims("input_size");
    const Scales scales = ScalesOf(call, gradient.rank() - 2);
    Resampling resampling{filter, false, call.flag("align_corners", false)};
    for (int64_t axis = 2; axis < gradient.rank(); ++axis)
      resampling.axes.push_back({input[axis], gradient.size(axis), scales[axis - 2]});
    return ResampleBack(gradient, resampling);
  };
}

Filter FilterNamed(const std::string& mode) {
  if (mode == "nearest") return Filter::kNearest;
  if (mode == "bicubic") return Filter::kCubic;
  if (mode.ends_with("linear")) return Filter::kLinear;
  RefuseWithHint(absl::StrCat("this older form of interpolate is not supported in mode '", mode, "'"),
                 "script the model again with a current PyTorch");
}

// What F.interpolate was in archives from before PyTorch 1.5. A scale gives only the size, unless it is told otherwise.
Tensor ResampleBySizeOrScale(Call& call, Resampling resampling) {
  const Tensor input = call.tensor("input");
  const int64_t spatial = input.rank() - 2;
  RaiseUnless(call.has("size") != call.has("scale_factor"), "exactly one of size and scale_factor should be defined");
  const bool keeps_scale = !call.flag("recompute_scale_factor", true);
  for (int64_t i = 0; i < spatial; ++i) {
    const Dim from = input.size(i + 2);
    if (call.has("size")) {
      resampling.axes.push_back({from, call.dims("size", spatial)[i]});
      continue;
    }
    const Value& factors = call.value("scale_factor");
    const Scalar scale = (factors.is<List>() ? factors.as<List>().items.at(i) : factors).as<Scalar>();
    resampling.axes.push_back({from, ScaledSize(call, from, scale), keeps_scale ? std::optional(scale) : std::nullopt});
  }
  return Resample(input, resampling);
}

Value Interpolate(Call& call) {
  return ResampleBySizeOrScale(call, {.filter = FilterNamed(call.string("mode", "nearest")),
                                      .align_corners = call.flag("align_corners", false)});
}

Value UpsampleBilinear(Call& call) {
  return ResampleBySizeOrScale(call, {.filter = Filter::kLinear, .align_corners = true});
}

Value GridSample(Call& call) {
  constexpr std::array<std::string_view, 3> kModes = {"linear", "nearest", "cubic"};
  constexpr std::array<std::string_view, 3> kPaddings = {"zeros", "border", "reflection"};
  const auto named = [&](std::string_view argument, const auto& names) {
    const int64_t code = call.integer(argument);
    RaiseUnless(code >= 0 && code < std::ssize(names), "invalid ", argument, ": ", code);
    return names.at(code);
  };
  const Tensor input = call.tensor("input");
  const std::string_view mode = named("interpolation_mode", kModes);
  Require(input.rank() != 5 || mode != "cubic" || !IsTorchAtLeast(2, 15),
          "ONNX Runtime has no bicubic sampling of a 5D input");
  RaiseUnless(input.rank() == 4 || (input.rank() == 5 && mode != "cubic"),
              "grid_sampler(): expected a 4D input, or a 5D one without bicubic interpolation");
  return Emit("GridSample", {input, call.tensor("grid")},
              {{"align_corners", call.flag("align_corners")},
               {"mode", mode},
               {"padding_mode", named("padding_mode", kPaddings)}});
}

// theta times (x, y, 1) or (x, y, z, 1), where the pixels' coordinates span -1 to 1.
Value AffineGrid(Call& call) {
  const Tensor theta = call.tensor("theta");
  const Dims size = call.dims("size");
  RaiseUnless(size.size() == 4 || size.size() == 5, "affine_grid_generator needs a 4D or 5D size");
  const Dims plane(size.begin() + 2, size.end());
  const int64_t spatial = std::ssize(plane);
  const DType dtype = ComputeType(theta.dtype());
  Tensors coordinates;
  for (int64_t axis = spatial - 1; axis >= 0; --axis) {
    const Dim& count = plane[axis];
    const Tensor centered = Cast((IotaAlong(call, count, axis, spatial) * 2) - (count - 1), dtype);
    coordinates.push_back(Expand(centered / (call.flag("align_corners") ? Max(count - 1, 1) : count), plane));
  }
  coordinates.push_back(Full(call, plane, 1, dtype));
  const Tensor points = Reshape(Stack(coordinates, 0), {spatial + 1, ir::Product(plane)});
  const Tensor grid = Transpose(MatrixProduct(Widened(theta), points), 1, 2);
  Dims shape = WithLastSizes(theta, 2, plane);
  shape.emplace_back(spatial);
  return Cast(Reshape(grid, shape), theta.dtype());
}

}  // namespace

void Register(Registry& registry) {
  registry
      .Add({"aten::upsample_nearest1d", "aten::upsample_nearest1d.vec", "aten::upsample_nearest2d",
            "aten::upsample_nearest2d.vec", "aten::upsample_nearest3d", "aten::upsample_nearest3d.vec"},
           Upsample(Filter::kNearest))
      .MovingData({"self", "input"});
  registry
      .Add({"aten::_upsample_nearest_exact1d", "aten::_upsample_nearest_exact1d.vec", "aten::_upsample_nearest_exact2d",
            "aten::_upsample_nearest_exact2d.vec", "aten::_upsample_nearest_exact3d",
            "aten::_upsample_nearest_exact3d.vec"},
           Upsample(Filter::kNearestExact))
      .MovingData({"self", "input"});
  registry.Add({"aten::upsample_linear1d", "aten::upsample_linear1d.vec", "aten::upsample_bilinear2d",
                "aten::upsample_bilinear2d.vec", "aten::upsample_trilinear3d", "aten::upsample_trilinear3d.vec"},
               Upsample(Filter::kLinear));
  registry.Add({"aten::upsample_bicubic2d", "aten::upsample_bicubic2d.vec"}, Upsample(Filter::kCubic));
  registry.Add({"aten::_upsample_bilinear2d_aa", "aten::_upsample_bilinear2d_aa.vec"}, Upsample(Filter::kLinear, true));
  registry.Add({"aten::_upsample_bicubic2d_aa", "aten::_upsample_bicubic2d_aa.vec"}, Upsample(Filter::kCubic, true));
  registry.Add({"aten::_upsample_lanczos2d_aa", "aten::_upsample_lanczos2d_aa.vec"}, Upsample(Filter::kLanczos, true));
  registry.Add({"aten::__interpolate", "aten::__interpolate.scale_list", "aten::__interpolate.size_list",
                "aten::__interpolate.size_list_scale_list", "aten::__upsample", "aten::__upsample.size_list",
                "aten::__upsample_nearest", "aten::__upsample_nearest.size_list"},
               Interpolate);
  registry.Add({"aten::__upsample_bilinear", "aten::__upsample_bilinear.size_list",
                "aten::__upsample_bilinear.scale_list", "aten::__upsample_bilinear.size_list_scale_list"},
               UpsampleBilinear);
  registry.Add(
      {"aten::grid_sampler", "aten::grid_sampler_2d", "aten::grid_sampler_3d", "aten::_grid_sampler_2d_cpu_fallback"},
      GridSample);
  registry.Add(
      {"aten::upsample_nearest1d_backward", "aten::upsample_nearest2d_backward", "aten::upsample_nearest3d_backward"},
      UpsampleGradient(Filter::kNearest));
  registry.Add(
      {"aten::upsample_linear1d_backward", "aten::upsample_bilinear2d_backward", "aten::upsample_trilinear3d_backward"},
      UpsampleGradient(Filter::kLinear));
  registry.Add("aten::upsample_bicubic2d_backward", UpsampleGradient(Filter::kCubic));
  registry.Add("aten::affine_grid_generator", AffineGrid);
}

}  // namespace tsonnx::symbolics::resizing
