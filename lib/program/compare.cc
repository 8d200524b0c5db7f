#include "lib/program/compare.h"

#include <ATen/ATen.h>

#include "absl/strings/str_join.h"
#include "lib/aten/aten_bridge.h"

namespace tsonnx::program {
namespace {

// Large integers that are near each other are the same in float64, so those are subtracted first.
at::Tensor Errors(const at::Tensor& want, const at::Tensor& have) {
  const at::Tensor rough = (have.to(at::kDouble) - want.to(at::kDouble)).abs();
  if (!want.is_floating_point()) return at::where(rough < 0x1p62, (have - want).to(at::kDouble).abs(), rough);
  return rough.nan_to_num(INFINITY, INFINITY).masked_fill(have.eq(want) | (have.isnan() & want.isnan()), 0);
}

std::string ElementAt(const at::Tensor& flat, int64_t index) {
  return flat.is_floating_point() ? absl::StrCat(flat[index].item<double>())
                                  : absl::StrCat(flat[index].item<int64_t>());
}

std::string PositionOf(int64_t index, at::IntArrayRef shape) {
  std::vector<int64_t> position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) position[axis] = index % shape[axis];
  return absl::StrCat("[", absl::StrJoin(position, ","), "]");
}

}  // namespace

at::Tensor AsStored(const at::Tensor& tensor) {
  if (tensor.is_quantized()) return tensor.dequantize();
  const at::Tensor plain = tensor.detach().cpu().resolve_conj().resolve_neg();
  return plain.is_complex() ? at::view_as_real(plain) : plain;
}

std::string TypeOf(const at::Tensor& tensor) {
  return absl::StrCat(aten::FromAten(tensor.scalar_type()), "[", absl::StrJoin(tensor.sizes(), ","), "]");
}

bool HaveOneType(const at::Tensor& a, const at::Tensor& b) {
  return a.sizes() == b.sizes() && a.scalar_type() == b.scalar_type();
}

Difference Compare(const at::Tensor& expected, const at::Tensor& actual, const Tolerance& tolerance) {
  if (!HaveOneType(expected, actual))
    return {.fault = absl::StrCat("is ", TypeOf(actual), ", but should be ", TypeOf(expected))};
  if (expected.equal(actual)) return {};
  const bool is_real = expected.is_floating_point();
  const at::Tensor want = expected.to(is_real ? at::kDouble : at::kLong).flatten();
  const at::Tensor have = actual.to(want.scalar_type()).flatten();
  at::Tensor errors = Errors(want, have);
  const double max_error = errors.max().item<double>();
  if (is_real) {
    at::Tensor allowed = tolerance.absolute + tolerance.relative * want.nan_to_num(0, 0, 0).abs();
    if (tolerance.by_element.defined()) allowed += tolerance.by_element.flatten();
    errors.masked_fill_(errors <= allowed, 0);
  }
  const int64_t count = errors.count_nonzero().item<int64_t>();
  if (count == 0) return {max_error};
  const int64_t worst = errors.argmax().item<int64_t>();
  return {max_error, count,
          absl::StrCat("is off by up to ", errors[worst].item<double>(), " in ", count, " of ", want.numel(),
                       " elements: at ", PositionOf(worst, expected.sizes()), " it is ", ElementAt(have, worst),
                       ", but should be ", ElementAt(want, worst))};
}

}  // namespace tsonnx::program
