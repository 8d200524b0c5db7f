#include "lib/verify/noise.h"

#include <cmath>

#include "lib/program/failure.h"
#include "lib/verify/tolerance.h"

namespace tsonnx::verify {

Noise::Noise(const program::Program& program, const program::Inputs& inputs, const program::Sizes& sizes,
             const program::Feeds& feeds, const Numerics& numerics, const std::vector<program::NamedValue>& actual) {
  for (const program::Feeds& near : Nudged(feeds, numerics)) {
    const program::Sample sample = MakeSample(program.interface(), inputs, sizes, program::Filling::kExample, near);
    const auto result = program::Catching([&] { return program.Run(sample.arguments); });
    if (result.ok()) results_.push_back(PairUp(*result, actual));
  }
}

Noise::Movement Noise::Of(size_t position, const at::Tensor& expected) const {
  Movement movement;
  for (const std::vector<Pair>& pairs : results_) {
    const bool is_there = position < pairs.size() && pairs[position].expected.defined();
    if (!is_there || !program::HaveOneType(expected, pairs[position].expected)) return {.changes_shape = true};
    const program::Difference difference = program::Compare(expected, pairs[position].expected, {});
    if (std::isfinite(difference.max_error)) movement.distance = std::max(movement.distance, difference.max_error);
    movement.elements = std::max(movement.elements, difference.count);
  }
  return movement;
}

}  // namespace tsonnx::verify
