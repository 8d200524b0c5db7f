#include "lib/verify/tally.h"

#include <ATen/ATen.h>

namespace tsonnx::verify {
namespace {

constexpr int64_t kLargestRankOfScores = 3;  // [batch, position, class]

// Nothing if both are zero.
std::optional<double> Cosine(const at::Tensor& expected, const at::Tensor& actual) {
  const at::Tensor is_finite = expected.isfinite() & actual.isfinite();
  const auto direction = [&](const at::Tensor& tensor) {
    const at::Tensor values = tensor.to(at::kDouble).masked_fill(~is_finite, 0).flatten();
    const at::Tensor scaled = values / values.abs().max();
    return (scaled / scaled.norm()).nan_to_num();
  };
  const at::Tensor want = direction(expected);
  const at::Tensor have = direction(actual);
  if (!want.any().item<bool>() && !have.any().item<bool>()) return std::nullopt;
  return std::min(want.dot(have).item<double>(), 1.0);
}

}  // namespace

bool Tally::Add(const Pair& pair, double max_error) {
  output_.max_error = std::max(output_.max_error, max_error);
  const at::Tensor& expected = pair.expected;
  const int64_t nans = expected.is_floating_point() ? expected.isnan().sum().item<int64_t>() : 0;
  if (nans > 0) Miss("was NaN in every trial");
  output_.compared += expected.numel() - nans;
  if (expected.numel() == nans) return false;
  if (!expected.is_floating_point()) return true;
  if (const std::optional<double> cosine = Cosine(expected, pair.actual)) {
    output_.cosine = std::min(output_.cosine.value_or(1), *cosine);
  }
  if (expected.dim() > 0 && expected.dim() <= kLargestRankOfScores && expected.size(-1) > 1) {
    // Any of several equal scores is a best one.
    const at::Tensor chosen = expected.gather(-1, pair.actual.argmax(-1, /*keepdim=*/true));
    rows_ += chosen.numel();
    rows_with_the_same_best_ += (chosen.eq(expected.amax(-1, /*keepdim=*/true)) | chosen.isnan()).sum().item<int64_t>();
  }
  return true;
}

Report::Output Tally::output() const {
  Report::Output output = output_;
  if (rows_ > 0) output.top1 = static_cast<double>(rows_with_the_same_best_) / static_cast<double>(rows_);
  return output;
}

std::string Tally::Note() const {
  if (output_.compared > 0) return "";
  if (lacks_values()) return absl::StrCat("the output '", output_.name, "' ", why_missed_);
  return absl::StrCat("the output '", output_.name, "' ",
                      why_left_out_.empty() ? "was empty in every trial" : why_left_out_);
}

}  // namespace tsonnx::verify
