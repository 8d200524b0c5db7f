#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/ir/dim.h"

namespace tsonnx::ir {

// A shape, or any other list of ints. Mind the braces: Dims{3} is one size, Dims(3, 1) is three ones.
using Dims = std::vector<Dim>;
using Ints = std::vector<int64_t>;

Dims ToDims(std::span<const int64_t> values);
std::optional<Ints> Known(std::span<const Dim> dims);  // if all are constant
Dim Product(std::span<const Dim> dims);
Dims BroadcastShapes(const Dims& a, const Dims& b);
Dims ContiguousStrides(const Dims& shape);
bool MayBeEmpty(const Dims& shape);
std::string ToString(std::span<const Dim> dims);  // "[batch, 3]"

// An axis in [0, rank), from one that may count from the end. Refuses when out of range.
int64_t NormalizeAxis(int64_t axis, int64_t rank);

Ints AxisRange(int64_t begin, int64_t end);  // the axes in [begin, end)

// The elements that Python's [start:end:step] takes from `size`, for a positive step.
struct SliceRange {
  Dim start;  // in [0, size]
  Dim length;
};
SliceRange ResolveSlice(const Dim& size, const Dim& start, const Dim& end, const Dim& step);

}  // namespace tsonnx::ir
