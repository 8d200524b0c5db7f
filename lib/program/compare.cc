#include "lib/program/compare.h"

#include <ATen/ATen.h>

#include <deque>
#include <ranges>

#include "absl/strings/str_join.h"
#include "lib/aten/aten_bridge.h"
#include "lib/program/arguments.h"

namespace tsonnx::program {
namespace {

constexpr double kHalfPrecisionSlack = 10;

std::string TypeOf(const at::Tensor& tensor) {
  return absl::StrCat(aten::FromAten(tensor.scalar_type()), "[", absl::StrJoin(tensor.sizes(), ","), "]");
}

// Walks the expected value, and takes as many outputs as it flattens to.
class Matcher {
 public:
  Matcher(std::vector<NamedValue> actual, const VerifyOptions& tolerances)
      : pending_(actual.begin(), actual.end()), tolerances_(tolerances) {}

  void Match(const c10::IValue& expected) {
    if (expected.isTensor()) {
      MatchTensor(expected.toTensor());
    } else if (expected.isScalar()) {
      MatchTensor(c10::scalar_to_tensor(expected.toScalar()));
    } else if (expected.isNone()) {
      if (!pending_.empty() && pending_.front().value.isNone()) pending_.pop_front();
    } else if (expected.isList() || expected.isTuple() || expected.isGenericDict()) {
      if (expected.isList()) SpreadSequence();
      for (const c10::IValue& item : Items(expected)) Match(item);
    }
  }

  std::vector<Difference> Finish() && {
    for (const NamedValue& extra : pending_) differences_.push_back({extra.name, 0, "has no counterpart in PyTorch"});
    return std::move(differences_);
  }

 private:
  // A list of run-time length is one output.
  void SpreadSequence() {
    if (pending_.empty() || !pending_.front().value.isList()) return;
    const auto [name, value] = pending_.front();
    pending_.pop_front();
    for (const c10::IValue& item : std::views::reverse(value.toListRef())) pending_.push_front({name, item});
  }

  void MatchTensor(const at::Tensor& expected) {
    if (pending_.empty()) {
      differences_.push_back({"(missing)", 0, absl::StrCat("should be ", TypeOf(expected))});
      return;
    }
    const auto [name, value] = pending_.front();
    pending_.pop_front();
    differences_.push_back(value.isTensor()
                               ? Compare(name, expected, value.toTensor(), tolerances_)
                               : Difference{name, 0, absl::StrCat("is no tensor, but should be ", TypeOf(expected))});
  }

  std::deque<NamedValue> pending_;
  const VerifyOptions& tolerances_;
  std::vector<Difference> differences_;
};

}  // namespace

at::Tensor AsStored(const at::Tensor& tensor) {
  if (tensor.is_quantized()) return tensor.dequantize();
  const at::Tensor plain = tensor.detach().cpu().resolve_conj().resolve_neg();
  return plain.is_complex() ? at::view_as_real(plain) : plain;
}

Difference Compare(const std::string& name, const at::Tensor& expected, const at::Tensor& actual,
                   const VerifyOptions& tolerances) {
  const at::Tensor stored = AsStored(expected);
  if (stored.sizes() != actual.sizes() || stored.scalar_type() != actual.scalar_type()) {
    return {name, 0, absl::StrCat("is ", TypeOf(actual), ", but should be ", TypeOf(stored))};
  }
  if (stored.equal(actual)) return {name};
  const at::Tensor want = stored.to(at::kDouble);
  const at::Tensor have = actual.to(at::kDouble);
  const at::Tensor same = have.eq(want) | (have.isnan() & want.isnan());
  const double error = (have - want).abs().nan_to_num(INFINITY, INFINITY).masked_fill(same, 0).max().item<double>();
  const double slack = at::isReducedFloatingType(stored.scalar_type()) ? kHalfPrecisionSlack : 1;
  const bool close = stored.is_floating_point() &&
                     at::allclose(have, want, tolerances.rtol * slack, tolerances.atol * slack, /*equal_nan=*/true);
  return {name, error, close ? "" : absl::StrCat("is off by up to ", error)};
}

std::vector<Difference> CompareOutputs(const c10::IValue& expected, std::vector<NamedValue> actual,
                                       const VerifyOptions& tolerances) {
  Matcher matcher(std::move(actual), tolerances);
  matcher.Match(expected);
  return std::move(matcher).Finish();
}

}  // namespace tsonnx::program
