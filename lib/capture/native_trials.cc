#include "lib/capture/native_trials.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <span>

#include "absl/functional/function_ref.h"

namespace tsonnx::capture {
namespace {

// docs/limits.md states these. Attention takes the square of a size in memory.
constexpr std::array<int64_t, 6> kFarSizes = {4099, 1031, 257, 67, 33, 17};
constexpr int64_t kFarthestSize = kFarSizes.front();
constexpr int64_t kLargestSmallExample = 64;

at::Tensor Varied(const at::Tensor& x, int64_t variant) {
  if (x.numel() < 2) return x;
  if (x.is_floating_point()) return x + (x.std().nan_to_num() + 0.1) * ((static_cast<double>(variant) - 2.5) / 2);
  const at::Tensor keeps = (at::arange(x.numel(), x.options().dtype(at::kLong)) % (variant + 2) != 0).view(x.sizes());
  return x.scalar_type() == at::kBool ? keeps : x * keeps;
}

// Far below or above the values that it has; a mask is all false or all true.
at::Tensor Extreme(const at::Tensor& x, bool is_high) {
  if (x.numel() == 0 || x.is_complex() || x.is_quantized()) return x;
  if (x.is_floating_point()) return x + (x.abs().nan_to_num(0, 0, 0).max() * 3 + 8) * (is_high ? 1 : -1);
  if (x.scalar_type() == at::kBool) return at::full_like(x, is_high);
  return is_high ? x.max().expand_as(x).clone() : x.numel() > 1 ? at::zeros_like(x) : x;
}

// A neighbour of each integer that is as likely to be a valid index, length or divisor.
at::Tensor Neighbouring(const at::Tensor& x) {
  if (x.scalar_type() == at::kBool) return x.logical_not();
  if (!at::isIntegralType(x.scalar_type(), /*includeBool=*/false)) return x;
  return at::where(x > 1, x - 1, x.numel() > 1 ? x.clamp_min(1) : x + 1);
}

Arguments Changed(const Subject& subject, const Sizes& sizes, absl::FunctionRef<at::Tensor(const at::Tensor&)> change) {
  Arguments arguments = subject.Fresh(sizes, program::Filling::kResampled);
  for (c10::IValue& input : arguments) input = change(input.toTensor());
  return arguments;
}

}  // namespace

std::vector<Sizes> FarSizes(const Subject& subject, const Sizes& start, const std::set<std::string>& axes) {
  std::vector<Sizes> all;
  const auto add = [&](const std::string& axis, int64_t size) {
    Sizes sizes = start;
    sizes[axis] = size;
    const auto need = size <= kFarthestSize ? Subject::Need::kLastResort : Subject::Need::kOrdinary;
    if (subject.CanTry(sizes, need)) all.push_back(sizes);
    return subject.CanTry(sizes, need);
  };
  for (const std::string& axis : axes) {
    const ir::Bounds range = subject.inputs().ranges.at(axis);
    add(axis, std::max<int64_t>(range.lower, 1));
    if (add(axis, range.upper)) continue;
    const int64_t n = start.at(axis);
    for (const int64_t size : std::span(kFarSizes).subspan(n <= kLargestSmallExample ? 0 : 1)) {
      if (size > n && add(axis, size)) break;
    }
    add(axis, 8 * n);  // for models that take only whole patches or blocks
  }
  for (const auto& [factor, added] : {std::pair{1, 1}, {1, 2}, {2, 0}, {3, 0}}) {
    Sizes sizes = start;
    for (const std::string& axis : axes) sizes[axis] = sizes[axis] * factor + added;
    if (axes.size() > 1 && subject.CanTry(sizes, Subject::Need::kLastResort)) all.push_back(sizes);
  }
  // A branch may ask for the smaller side of an image, or for its area.
  for (const int64_t far : kFarSizes) {
    Sizes sizes = start;
    for (const std::string& axis : axes)
      sizes[axis] = std::min(std::max(far, start.at(axis)), subject.inputs().ranges.at(axis).upper);
    if (axes.size() < 2 || !subject.CanTry(sizes, Subject::Need::kLastResort)) continue;
    all.push_back(sizes);
    break;
  }
  return all;
}

std::vector<Arguments> ContentsForSelections(const Subject& subject, const Sizes& sizes) {
  constexpr int64_t kVariants = 6;
  std::vector<Arguments> all = {subject.Fresh(sizes, program::Filling::kShuffled)};
  for (int64_t variant = 0; variant < kVariants; ++variant) {
    all.push_back(Changed(subject, sizes, [&](const at::Tensor& x) { return Varied(x, variant); }));
  }
  for (const bool is_high : {false, true})
    all.push_back(Changed(subject, sizes, [&](const at::Tensor& x) { return Extreme(x, is_high); }));
  return all;
}

std::vector<Arguments> ContentsUnlikeExample(const Subject& subject) {
  std::vector<Arguments> all = {Changed(subject, subject.example_sizes(), Neighbouring)};
  for (const bool is_high : {false, true}) {
    const auto of_floats = [&](const at::Tensor& x) { return x.is_floating_point() ? Extreme(x, is_high) : x; };
    all.push_back(Changed(subject, subject.example_sizes(), of_floats));
  }
  return all;
}

}  // namespace tsonnx::capture
