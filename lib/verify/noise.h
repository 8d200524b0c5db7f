#pragma once

#include <cstdint>
#include <vector>

#include "lib/verify/pairs.h"
#include "lib/verify/traits.h"

namespace tsonnx::verify {

// How PyTorch's own result moves when the inputs are rounded otherwise. No file can be held closer to it than that.
class Noise {
 public:
  struct Movement {
    double distance = 0;   // the largest of any element
    int64_t elements = 0;  // the most that moved at once
    bool changes_shape = false;
  };

  // Runs the program a few times. The results are paired with `actual` only to flatten them alike.
  Noise(const program::Program& program, const program::Inputs& inputs, const program::Sizes& sizes,
        const program::Feeds& feeds, const Numerics& numerics, const std::vector<program::NamedValue>& actual);

  Movement Of(size_t position, const at::Tensor& expected) const;

 private:
  std::vector<std::vector<Pair>> results_;
};

}  // namespace tsonnx::verify
