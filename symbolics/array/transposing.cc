// Views that reorder the axes.

#include <algorithm>
#include <utility>

#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/view_rules.h"

namespace tsonnx::symbolics::transposing {
namespace {

// For each axis of the result, the axis of the argument that it is.
using OrderRule = Ints (*)(Call&, const Tensor& self);

Ints Swapped(const Tensor& x, int64_t a, int64_t b) {
  Ints order = AxisRange(0, x.rank());
  if (a != b) std::swap(order[a], order[b]);
  return order;
}

Ints Transposed(Call& call, const Tensor& self) {
  if (call.has("axis0")) return Swapped(self, call.axis("axis0", self), call.axis("axis1", self));
  return Swapped(self, call.axis("dim0", self), call.axis("dim1", self));
}

Ints Reversed(Call& /*call*/, const Tensor& self) {
  Ints order = AxisRange(0, self.rank());
  std::ranges::reverse(order);
  return order;
}

Ints MatrixTransposed(Call& call, const Tensor& self) {
  RaiseUnless(self.rank() <= 2, "expected at most 2 axes, but the tensor has ", self.rank());
  return Reversed(call, self);
}

Ints BatchTransposed(Call& /*call*/, const Tensor& self) {
  RaiseUnless(self.rank() != 1, "expected a matrix or a batch of matrices, but the tensor has 1 axis");
  return self.rank() == 0 ? Ints{} : Swapped(self, self.rank() - 2, self.rank() - 1);
}

Ints Permuted(Call& call, const Tensor& self) {
  Ints order = call.axes(call.has("dims") ? "dims" : "permutation", self);
  RaiseUnless(std::ssize(order) == self.rank(), "the permutation has ", order.size(), " axes, not ", self.rank());
  return order;
}

Ints Moved(Call& call, const Tensor& self) {
  const Ints sources = call.axes("source", self);
  const Ints destinations = call.axes("destination", self);
  RaiseUnless(sources.size() == destinations.size(), "source and destination must have as many axes");
  const Ints from = AxesFirst(sources, self.rank());
  const Ints to = AxesFirst(destinations, self.rank());
  Ints order(self.rank());
  for (int64_t i = 0; i < self.rank(); ++i) order[to[i]] = from[i];
  return order;
}

Ints OrderOf(Call& call, OrderRule rule) { return rule(call, call.value(0).as<Tensor>()); }

Symbolic Reorder(OrderRule rule) {
  return [rule](Call& call) -> Value { return Permute(call.value(0).as<Tensor>(), OrderOf(call, rule)); };
}

ViewRules Reordering(OrderRule rule) {
  return {
      .write_back = [rule](Call& call, const Tensor& updated,
                           size_t) { return Permute(updated, InversePermutation(OrderOf(call, rule))); },
      .layout =
          [rule](Call& call, const Layout& layout, const Tensor&, size_t) {
            Layout reordered{.offset = layout.offset};
            for (const int64_t axis : OrderOf(call, rule)) reordered.strides.push_back(layout.strides[axis]);
            return reordered;
          },
  };
}

Tensor PermuteAndConjugate(const Tensor& x, const Ints& order) {
  if (!ir::IsComplex(x.dtype())) return Permute(x, order);
  return MakeComplex(Permute(RealPart(x), order), -Permute(ImagPart(x), order));
}

// A conjugate transpose is its own inverse.
void AddAdjoint(Registry& registry, Keys keys, OrderRule rule) {
  ViewRules rules = Reordering(rule);
  rules.write_back = [rule](Call& call, const Tensor& updated, size_t) {
    return PermuteAndConjugate(updated, OrderOf(call, rule));
  };
  const auto adjoint = [rule](Call& call) { return PermuteAndConjugate(call.tensor("self"), OrderOf(call, rule)); };
  registry.Add(keys, adjoint).AsView(rules).TakingComplex();
}

}  // namespace

void Register(Registry& registry) {
  AddViewAndCopy(registry, {"aten::transpose.int", "aten::swapaxes", "aten::swapdims"}, {"aten::transpose_copy.int"},
                 Reorder(Transposed), Reordering(Transposed));
  AddViewAndCopy(registry, {"aten::permute", "prims::transpose"}, {"aten::permute_copy"}, Reorder(Permuted),
                 Reordering(Permuted));
  AddViewAndCopy(registry, {"aten::t"}, {"aten::t_copy"}, Reorder(MatrixTransposed), Reordering(MatrixTransposed));
  registry.Add({"aten::numpy_T", "aten::numpy_T.a"}, Reorder(Reversed)).AsView(Reordering(Reversed));
  registry.Add({"aten::mT", "aten::mT.a"}, Reorder(BatchTransposed)).AsView(Reordering(BatchTransposed));
  registry
      .Add({"aten::movedim.int", "aten::movedim.intlist", "aten::moveaxis.int", "aten::moveaxis.intlist"},
           Reorder(Moved))
      .AsView(Reordering(Moved));
  AddAdjoint(registry, {"aten::mH", "aten::mH.a", "aten::adjoint"}, BatchTransposed);
  AddAdjoint(registry, {"aten::matrix_H", "aten::matrix_H.a"}, MatrixTransposed);
}

}  // namespace tsonnx::symbolics::transposing
