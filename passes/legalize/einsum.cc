// Einsum<"ij,kj->ik">(a, b)  =>  MatMul(a, Transpose(b))
//
// Einsum as matrix products, for the opset that does not have it.

#include <algorithm>
#include <string>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

struct Operand {
  Expr tensor;
  std::string labels;
};

bool Has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

// The labels of `labels` that `others` has too, or that it does not.
std::string Filter(std::string labels, std::string_view others, bool shared) {
  std::erase_if(labels, [&](char label) { return Has(others, label) != shared; });
  return labels;
}

Operand SumAllBut(const Operand& x, std::string_view kept) {
  Ints axes;
  for (const char label : Filter(x.labels, kept, false)) axes.push_back(static_cast<int64_t>(x.labels.find(label)));
  if (axes.empty()) return x;
  return {Op("ReduceSum", {x.tensor, x.tensor.IntList(axes)}, {{"keepdims", 0}}), Filter(x.labels, kept, true)};
}

// Has one axis for each of `labels`, of size 1 where the operand has no such label.
Expr Align(const Operand& x, std::string_view labels) {
  Ints order;
  Ints missing;
  for (int64_t axis = 0; axis < std::ssize(labels); ++axis) {
    const bool present = Has(x.labels, labels[axis]);
    (present ? order : missing).push_back(present ? static_cast<int64_t>(x.labels.find(labels[axis])) : axis);
  }
  const Expr ordered = std::ranges::is_sorted(order) ? x.tensor : Op("Transpose", {x.tensor}, {{"perm", order}});
  return missing.empty() ? ordered : Op("Unsqueeze", {ordered, ordered.IntList(missing)});
}

// One label each is the row, the column and the inner axis of a MatMul, and the others are its batch. The stand-ins
// are axes of size 1, which go with the next sum.
Operand Multiply(const Operand& a, const Operand& b, std::string_view kept) {
  const auto last = [](const std::string& labels, char stand_in) { return labels.empty() ? stand_in : labels.back(); };
  const std::string only_b = Filter(b.labels, a.labels, false);
  const char row = last(Filter(a.labels, b.labels, false), '(');
  const char column = last(only_b, ')');
  const char inner = last(Filter(Filter(a.labels, b.labels, true), kept, false), '*');
  const std::string batch = Filter(a.labels + only_b, std::string{row, column, inner}, false);
  return {Op("MatMul", {Align(a, batch + row + inner), Align(b, batch + inner + column)}), batch + row + column};
}

}  // namespace

Replacement EinsumAsMatMuls(const Site& site) {
  const auto equation = site.node.Get<std::string>("equation", "");
  const std::vector<std::string> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string> terms = absl::StrSplit(sides.front(), ',');
  const auto has_diagonal = [](const std::string& term) {
    return std::ranges::any_of(term, [&](char label) { return std::ranges::count(term, label) > 1; });
  };
  if (sides.size() != 2 || Has(equation, ' ') || std::ranges::any_of(terms, has_diagonal)) return std::nullopt;

  const auto needed_after = [&](int64_t index) {
    return absl::StrJoin(terms.begin() + index + 1, terms.end(), "") + sides[1];
  };
  Operand product = SumAllBut({site.input(0), terms[0]}, needed_after(0));
  for (int64_t i = 1; i < std::ssize(terms); ++i) {
    const std::string kept = needed_after(i);
    product = SumAllBut(Multiply(product, SumAllBut({site.input(i), terms[i]}, product.labels + kept), kept), kept);
  }
  return With(Align(product, sides[1]));
}

}  // namespace tsonnx::passes
