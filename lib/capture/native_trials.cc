#include "lib/capture/native_trials.h"

#include <ATen/ATen.h>

#include <algorithm>

namespace tsonnx::capture {
namespace {

// docs/limits.md states these. Attention takes the square of a size in memory.
constexpr int64_t kFarthestSize = 4099;
constexpr int64_t kLargestSmallExample = 64;

at::Tensor Varied(const at::Tensor& x, int64_t variant) {
  if (x.numel() < 2) return x;
  if (x.is_floating_point()) return x + (x.std().nan_to_num() + 0.1) * ((static_cast<double>(variant) - 2.5) / 2);
  const at::Tensor keeps = (at::arange(x.numel(), x.options().dtype(at::kLong)) % (variant + 2) != 0).view(x.sizes());
  return x.scalar_type() == at::kBool ? keeps : x * keeps;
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
    for (const int64_t size : ir::Ints{n <= kLargestSmallExample ? kFarthestSize : 1031, 1031, 257, 67, 33, 17}) {
      if (size > n && add(axis, size)) break;
    }
    add(axis, 8 * n);  // for models that take only whole patches or blocks
  }
  for (const auto& [factor, added] : {std::pair{1, 1}, {1, 2}, {2, 0}, {3, 0}}) {
    Sizes sizes = start;
    for (const std::string& axis : axes) sizes[axis] = sizes[axis] * factor + added;
    if (axes.size() > 1 && subject.CanTry(sizes, Subject::Need::kLastResort)) all.push_back(sizes);
  }
  return all;
}

std::vector<Arguments> OtherContents(const Subject& subject, const Sizes& sizes) {
  constexpr int64_t kVariants = 6;
  std::vector<Arguments> all = {subject.Fresh(sizes, program::Filling::kShuffled)};
  for (int64_t variant = 0; variant < kVariants; ++variant) {
    for (c10::IValue& input : all.emplace_back(subject.Fresh(sizes, program::Filling::kResampled))) {
      input = Varied(input.toTensor(), variant);
    }
  }
  return all;
}

}  // namespace tsonnx::capture
