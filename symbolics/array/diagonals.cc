// The diagonals and triangles of matrices, and matrices of a set pattern.

#include <algorithm>

#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/view_rules.h"

namespace tsonnx::symbolics::diagonals {
namespace {

// One diagonal of the matrices that two axes of a tensor span.
class DiagonalOf {
 public:
  DiagonalOf(const Tensor& x, const Dim& offset, int64_t row_axis, int64_t column_axis)
      : x_(x), order_(AxisRange(0, x.rank())), row_(Max(-offset, 0)), column_(Max(offset, 0)) {
    RaiseUnless(row_axis != column_axis, "a diagonal needs two different axes");
    std::erase_if(order_, [&](int64_t axis) { return axis == row_axis || axis == column_axis; });
    order_.insert(order_.end(), {row_axis, column_axis});
    length_ = Max(Min(x.size(row_axis) - row_, x.size(column_axis) - column_), 0);
  }

  // The other axes, then the diagonal.
  Tensor Read() const { return Gather(Flat(Permute(x_, order_)), x_.rank() - 2, Positions()); }

  Tensor Write(const Tensor& values) const {
    const Tensor matrices = Permute(x_, order_);
    const Tensor flat = Flat(matrices);
    const int64_t last = flat.rank() - 1;
    const Tensor updates = BroadcastTo(Cast(values, x_.dtype()), WithSize(flat.shape(), last, length_));
    return Permute(Reshape(ScatterAlong(flat, last, Positions(), updates), matrices.shape()),
                   InversePermutation(order_));
  }

  Layout LayoutIn(const Layout& whole) const {
    Dims strides;
    for (const int64_t axis : order_) strides.push_back(whole.strides[axis]);
    const Dim across = strides.back();
    strides.pop_back();
    const Dim first = row_ * strides.back() + column_ * across;
    strides.back() += across;
    return {.strides = strides, .offset = whole.offset + first * Min(length_, 1)};
  }

 private:
  static Tensor Flat(const Tensor& matrices) { return MergeAxes(matrices, matrices.rank() - 2, matrices.rank()); }

  Tensor Positions() const {
    Context& cx = x_.context();
    const Dim columns = x_.size(order_.back());
    const Tensor steps = Iota(cx, length_) * IntTensor(cx, columns + 1);
    const Dim first = row_ * columns + column_;
    return first == 0 ? steps : steps + IntTensor(cx, first);
  }

  Tensor x_;
  Ints order_;
  Dim row_;  // of the first element
  Dim column_;
  Dim length_;
};

DiagonalOf NamedDiagonal(Call& call) {
  const Tensor& self = call.value(0).as<Tensor>();
  return {self, call.dim("offset"), call.axis("dim1", self), call.axis("dim2", self)};
}

Value ReadDiagonal(Call& call) { return NamedDiagonal(call).Read(); }

Value DiagonalScatter(Call& call) { return NamedDiagonal(call).Write(call.tensor("src")); }

// Square matrices with these values on a diagonal, as the last two axes.
Tensor Embed(const Tensor& values, const Dim& offset) {
  const int64_t rank = values.rank();
  RaiseUnless(rank > 0, "expected a tensor with at least one axis");
  const Dim side = values.size(-1) + Max(offset, -offset);
  const Tensor zeros = Full(values.context(), Spliced(values.shape(), rank - 1, rank, {side, side}), 0, values.dtype());
  return DiagonalOf(zeros, offset, rank - 1, rank).Write(values);
}

Value DiagEmbed(Call& call) {
  const Tensor matrices = Embed(call.tensor("self"), call.dim("offset"));
  const Ints axes = {call.axis("dim1", matrices), call.axis("dim2", matrices)};
  RaiseUnless(axes[0] != axes[1], "a diagonal needs two different axes");
  Ints places = AxesFirst(axes, matrices.rank());
  std::ranges::rotate(places, places.begin() + 2);
  return Permute(matrices, InversePermutation(places));
}

Value Diag(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.rank() == 1 || self.rank() == 2, "expected a vector or a matrix");
  return self.rank() == 1 ? Embed(self, call.dim("diagonal")) : DiagonalOf(self, call.dim("diagonal"), 0, 1).Read();
}

Value DiagFlat(Call& call) { return Embed(Flatten(call.tensor("self")), call.dim("offset")); }

Value GradientOfDiagonal(Call& call) {
  const Tensor gradient = call.tensor("grad_output");
  const Tensor zeros = Full(call, call.dims("input_sizes"), 0, gradient.dtype());
  return DiagonalOf(zeros, call.dim("offset"), call.axis("dim1", zeros), call.axis("dim2", zeros)).Write(gradient);
}

Value GradientOfTrace(Call& call) {
  const Tensor gradient = call.tensor("grad");
  return DiagonalOf(Full(call, call.dims("sizes"), 0, gradient.dtype()), 0, 0, 1).Write(gradient);
}

Value FillDiagonal(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.rank() >= 2, "expected a tensor with at least 2 axes");
  const auto coordinate = [&](int64_t axis) { return IotaAlong(call, self.size(axis), axis, self.rank()); };
  // In a tall matrix, the diagonal may start again after a gap of one row.
  const bool wraps = call.flag("wrap") && self.rank() == 2;
  const Tensor row = wraps ? Remainder(coordinate(0), self.size(1) + 1) : coordinate(0);
  Tensor on_diagonal = Eq(row, coordinate(1));
  for (int64_t axis = 2; axis < self.rank(); ++axis) on_diagonal = on_diagonal & Eq(row, coordinate(axis));
  return AssumeShape(Where(on_diagonal, call.scalar("fill_value"), self), self.shape());
}

Value Eye(Call& call) {
  const Dim rows = call.dim("n");
  const Dim columns = call.dim("m", rows);
  RaiseUnless(Possibly(GreaterOrEqual(Min(rows, columns), 0)), "a size cannot be negative");
  const Tensor on_diagonal = Eq(IotaAlong(call, Max(rows, 0), 0, 2), Iota(call, Max(columns, 0)));
  return Cast(on_diagonal, call.optional_dtype("dtype").value_or(DefaultDType(call)));
}

Symbolic Triangle(bool upper) {
  return [upper](Call& call) {
    const Tensor self = call.tensor("self");
    RaiseUnless(self.rank() >= 2, "expected a tensor with at least 2 axes");
    const Dim diagonal = call.dim("diagonal");
    return Emit("Trilu", {self, diagonal == 0 ? std::nullopt : std::optional(IntTensor(call, diagonal))},
                {{"upper", upper}});
  };
}

// `comparison` holds between the column and the row plus the offset.
Symbolic TriangleIndices(std::string_view comparison) {
  return [comparison](Call& call) {
    const Tensor diagonal = IotaAlong(call, Max(call.dim("row"), 0), 0, 2) + IntTensor(call, call.dim("offset"));
    const Tensor inside = Binary(comparison, Iota(call, Max(call.dim("col"), 0)), diagonal);
    return Cast(NonZeroCoordinates(inside), call.optional_dtype("dtype").value_or(kInt64));
  };
}

// The powers of each element from 0 up, along a new last axis. Integers are multiplied out, which keeps them exact.
Tensor Powers(Call& call) {
  const Tensor given = call.tensor("x");
  const Tensor x = Unsqueeze(ir::IsFloating(given.dtype()) ? ToRank(given, 1) : Cast(ToRank(given, 1), kInt64), -1);
  const Dim count = Max(call.dim("N", x.size(-2)), 0);
  const Tensor exponents = Iota(call, count);
  if (ir::IsFloating(x.dtype())) return Pow(x, Cast(exponents, x.dtype()));
  const Dims shape = WithSize(x.shape(), x.rank() - 1, count);
  const auto multiply = [&](const Dim& done, const Tensors& powers) {
    return Tensors{AssumeShape(powers.front() * Where(exponents > done, x, 1), shape)};
  };
  return Loop(call, Max(count - 1, 0), {Full(call, shape, 1, kInt64)}, multiply).front();
}

Value Vandermonde(Call& call) { return call.flag("increasing", true) ? Powers(call) : Flip(Powers(call), {-1}); }

Value OneHot(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.dtype() == kInt64, "one_hot takes an int64 tensor, not ", self.dtype());
  const Tensor given = IntTensor(call, call.dim("num_classes"));
  const auto from_data = [&] { return Tensors{Reduce("ReduceMax", self, AxisRange(0, self.rank())) + 1}; };
  const Dim classes = Scalar::Of(If(Eq(given, -1), from_data, [&] { return Tensors{given}; }).front()).ToDim();
  return Cast(Eq(Unsqueeze(self, -1), Iota(call, Max(classes, 0))), kInt64);
}

}  // namespace

void Register(Registry& registry) {
  const ViewRules rules = {
      .write_back = [](Call& call, const Tensor& updated, size_t) { return NamedDiagonal(call).Write(updated); },
      .layout = [](Call& call, const Layout& whole, const Tensor&,
                   size_t) { return NamedDiagonal(call).LayoutIn(whole); },
  };
  AddViewAndCopy(registry, {"aten::diagonal", "aten::linalg_diagonal"}, {"aten::diagonal_copy"}, ReadDiagonal, rules);
  registry.Add("aten::diagonal_scatter", DiagonalScatter).MovingData({"self", "src"});
  registry.Add("aten::diag_embed", DiagEmbed).MovingData().WithContiguousResult();
  registry.Add("aten::diag", Diag).MovingData().WithContiguousResult();
  registry.Add("aten::diagflat", DiagFlat).MovingData().WithContiguousResult();
  registry.Add("aten::diagonal_backward", GradientOfDiagonal);
  registry.Add("aten::trace_backward", GradientOfTrace);
  registry.Add("aten::fill_diagonal_", FillDiagonal);
  registry.Add({"aten::eye", "aten::eye.m"}, Eye).TakingComplex();
  registry.Add("aten::triu", Triangle(true)).MovingData();
  registry.Add("aten::tril", Triangle(false)).MovingData();
  registry.Add("aten::triu_indices", TriangleIndices("GreaterOrEqual"));
  registry.Add("aten::tril_indices", TriangleIndices("LessOrEqual"));
  registry.Add({"aten::vander", "aten::linalg_vander"}, Vandermonde);
  registry.Add("aten::one_hot", OneHot).WithContiguousResult();
}

}  // namespace tsonnx::symbolics::diagonals
