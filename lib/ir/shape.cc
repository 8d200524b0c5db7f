#include "lib/ir/shape.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_join.h"
#include "lib/ir/refusal.h"

namespace tsonnx::ir {
namespace {

// Where an end of a slice points, before it is clamped to [0, size].
Dim Position(const Dim& index, const Dim& size) {
  if (index.bounds().lower >= kSizeBounds.upper || Provably(GreaterOrEqual(index, size))) return size;
  if (index.bounds().upper <= -kSizeBounds.upper) return 0;
  if (Provably(GreaterOrEqual(index, 0))) return index;
  if (Provably(Less(index, 0))) return index + size;
  const Dim minus_one_if_negative = Max(Min(index, 0), -1);
  return index - minus_one_if_negative * size;
}

}  // namespace

Dims ToDims(std::span<const int64_t> values) { return {values.begin(), values.end()}; }

std::optional<Ints> Known(std::span<const Dim> dims) {
  Ints values;
  values.reserve(dims.size());
  for (const Dim& dim : dims) {
    if (!dim.known()) return std::nullopt;
    values.push_back(dim.constant_term());
  }
  return values;
}

Dim Product(std::span<const Dim> dims) {
  Dim product = 1;
  for (const Dim& dim : dims) product *= dim;
  return product;
}

Dims BroadcastShapes(const Dims& a, const Dims& b) {
  Dims shape = a;
  if (b.size() > a.size()) shape.insert(shape.begin(), b.size() - a.size(), 1);
  std::transform(b.rbegin(), b.rend(), shape.rbegin(), shape.rbegin(),
                 [](const Dim& right, const Dim& left) { return Broadcast(left, right); });
  return shape;
}

Dims ContiguousStrides(const Dims& shape) {
  Dims strides(shape.size(), 1);
  for (int64_t axis = std::ssize(shape) - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string ToString(std::span<const Dim> dims) { return absl::StrCat("[", absl::StrJoin(dims, ", "), "]"); }

int64_t NormalizeAxis(int64_t axis, int64_t rank) {
  Require(axis >= -rank && axis < rank, "axis ", axis, " is out of range for a tensor of rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

bool MayBeEmpty(const Dims& shape) {
  return std::ranges::any_of(shape, [](const Dim& size) { return Possibly(Equal(size, 0)); });
}

Ints AxisRange(int64_t begin, int64_t end) {
  Ints axes(std::max<int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

SliceRange ResolveSlice(const Dim& size, const Dim& start, const Dim& end, const Dim& step) {
  // A size is never negative, whatever its bounds say, so 0 and `size` need no clamping.
  const Dim from = Position(start, size);
  const Dim to = Min(Position(end, size), size);
  if (from == 0) return {.start = 0, .length = CeilDiv(to == size ? size : Max(to, 0), step)};
  const Dim span = Provably(GreaterOrEqual(from, 0)) ? to - from : Min(to, to - from);
  return {.start = from == size ? size : Max(Min(from, size), 0), .length = CeilDiv(Max(span, 0), step)};
}

}  // namespace tsonnx::ir
