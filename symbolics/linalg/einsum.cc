#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::einsum {
namespace {

// One label for each axis. A letter is its character code; the axes under an ellipsis are -1, -2... from the right.
using Labels = Ints;

struct Equation {
  std::vector<Labels> operands;
  Labels result;
};

constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

bool Holds(const Labels& labels, int64_t label) { return std::ranges::find(labels, label) != labels.end(); }

bool TakesDiagonal(const Labels& labels) {
  return std::ranges::any_of(labels, [&](int64_t label) { return std::ranges::count(labels, label) > 1; });
}

Labels ParseTerm(std::string_view term, int64_t ellipsis_rank) {
  Labels labels;
  while (!term.empty()) {
    if (term.starts_with(kEllipsis)) {
      for (int64_t label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
      term.remove_prefix(kEllipsis.size());
    } else {
      RaiseUnless(kLetters.find(term.front()) != std::string_view::npos, "einsum(): invalid subscript in ", term);
      labels.push_back(term.front());
      term.remove_prefix(1);
    }
  }
  return labels;
}

// How often each label occurs among the operands.
std::map<int64_t, int64_t> Occurrences(const std::vector<Labels>& operands) {
  std::map<int64_t, int64_t> counts;
  for (const Labels& labels : operands) {
    for (const int64_t label : labels) ++counts[label];
  }
  return counts;
}

// Without an arrow: the ellipsis, then the letters that occur once, in alphabetical order.
Labels ImplicitResult(const std::vector<Labels>& operands) {
  Labels result;
  for (const auto& [label, count] : Occurrences(operands)) {
    if (label < 0 || count == 1) result.push_back(label);
  }
  return result;
}

Equation Parse(const std::string& text, const Tensors& operands) {
  const std::vector<std::string> sides = absl::StrSplit(absl::StrReplaceAll(text, {{" ", ""}}), "->");
  const std::vector<std::string> terms = absl::StrSplit(sides.front(), ',');
  RaiseUnless(terms.size() == operands.size(), "einsum(): the equation has ", terms.size(), " operands, but ",
              operands.size(), " were given");
  Equation equation;
  int64_t widest = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    const int64_t ellipsis_rank = operands[i].rank() - std::ssize(ParseTerm(terms[i], 0));
    equation.operands.push_back(ParseTerm(terms[i], ellipsis_rank));
    RaiseUnless(std::ssize(equation.operands.back()) == operands[i].rank(), "einsum(): the subscripts ", terms[i],
                " do not match an operand of shape ", ir::ToString(operands[i].shape()));
    widest = std::max(widest, ellipsis_rank);
  }
  equation.result = sides.size() > 1 ? ParseTerm(sides[1], widest) : ImplicitResult(equation.operands);
  return equation;
}

struct Labeled {
  Tensor tensor;
  Labels labels;

  int64_t AxisOf(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
};

// Those of `labels` that are among `others`, or those that are not.
Labels Sift(Labels labels, const Labels& others, bool among) {
  std::erase_if(labels, [&](int64_t label) { return Holds(others, label) != among; });
  return labels;
}

// With its axes in this order, and one of size 1 for each label that it lacks.
Tensor Align(const Labeled& x, const Labels& order) {
  Ints axes;
  Ints missing;
  for (int64_t place = 0; place < std::ssize(order); ++place) {
    if (Holds(x.labels, order[place])) {
      axes.push_back(x.AxisOf(order[place]));
    } else {
      missing.push_back(place);
    }
  }
  return Unsqueeze(Permute(x.tensor, axes), missing);
}

// Takes the diagonal where a label repeats, and sums over the labels that are not needed.
Labeled Simplify(Labeled x, const Labels& needed) {
  for (int64_t axis = x.tensor.rank() - 1; axis >= 0; --axis) {
    if (const int64_t twin = x.AxisOf(x.labels[axis]); twin < axis) {
      const Tensor places = IotaAlong(x.tensor.context(), x.tensor.size(twin), twin, x.tensor.rank());
      x.tensor = Squeeze(GatherElements(x.tensor, axis, Expand(places, WithSize(x.tensor.shape(), axis, 1))), axis);
    } else if (!Holds(needed, x.labels[axis])) {
      x.tensor = Sum(x.tensor, {axis});
    } else {
      continue;
    }
    x.labels.erase(x.labels.begin() + axis);
  }
  return x;
}

Labeled Multiply(const Labeled& a, const Labeled& b, const Labels& needed) {
  const Labels shared = Sift(a.labels, b.labels, true);
  const Labels summed = Sift(shared, needed, false);
  const Labels only_b = Sift(b.labels, a.labels, false);
  if (summed.empty()) {
    const Labels all = Sift(needed, Joined(a.labels, only_b), true);
    return {Align(a, all) * Align(b, all), all};
  }
  const Labels batch = Sift(shared, needed, true);
  const Labels rows = Joined(batch, Sift(a.labels, b.labels, false));
  const Tensor left = Align(a, Joined(rows, summed));
  const Tensor right = Align(b, Joined(Joined(batch, summed), only_b));
  return {ContractLastWithFirst(left, right, std::ssize(batch), std::ssize(summed)), Joined(rows, only_b)};
}

Tensor MultiplyInTurn(const Equation& equation, const Tensors& operands) {
  // The labels of the result, and of the operands from `first` on.
  const auto needed_from = [&](size_t first) {
    Labels needed = equation.result;
    for (size_t i = first; i < operands.size(); ++i) {
      for (const int64_t label : equation.operands[i]) {
        if (!Holds(needed, label)) needed.push_back(label);
      }
    }
    return needed;
  };
  Labeled product = Simplify({operands[0], equation.operands[0]}, needed_from(1));
  for (size_t i = 1; i < operands.size(); ++i) {
    const Labels needed = needed_from(i + 1);
    product = Multiply(product, Simplify({operands[i], equation.operands[i]}, Joined(needed, product.labels)), needed);
  }
  return Align(product, equation.result);
}

// ONNX's Einsum broadcasts only under an ellipsis, so each operand is expanded to the full size of its labels.
Tensor EmitEinsum(const Equation& equation, const Tensors& operands) {
  std::map<int64_t, Dim> sizes;
  for (size_t i = 0; i < operands.size(); ++i) {
    for (int64_t axis = 0; axis < operands[i].rank(); ++axis) {
      Dim& size = sizes.try_emplace(equation.operands[i][axis], 1).first->second;
      size = Broadcast(size, operands[i].size(axis));
    }
  }
  Require(sizes.size() <= kLetters.size(), "ONNX's Einsum has only ", kLetters.size(), " labels");
  const auto spell = [&](const Labels& labels) {
    std::string term;
    for (const int64_t label : labels) term += kLetters[std::distance(sizes.begin(), sizes.find(label))];
    return term;
  };
  std::vector<Input> inputs;
  std::vector<std::string> terms;
  for (size_t i = 0; i < operands.size(); ++i) {
    Dims shape;
    for (const int64_t label : equation.operands[i]) shape.push_back(sizes.at(label));
    inputs.emplace_back(Expand(operands[i], shape));
    terms.push_back(spell(equation.operands[i]));
  }
  return Emit("Einsum", inputs, {{"equation", absl::StrCat(absl::StrJoin(terms, ","), "->", spell(equation.result))}});
}

// Whether an operand goes through torch.sum, which widens integers. PyTorch sums a label that only one operand has.
bool SumsAnOperand(const Equation& equation, const Tensors& operands) {
  std::map<int64_t, std::map<size_t, Dim>> holders;
  for (size_t i = 0; i < operands.size(); ++i) {
    for (int64_t axis = 0; axis < operands[i].rank(); ++axis) {
      const int64_t label = equation.operands[i][axis];
      if (Holds(equation.result, label)) continue;
      if (operands.size() == 1) return true;
      if (operands[i].size(axis) != 1) holders[label].emplace(i, operands[i].size(axis));
    }
  }
  bool may_sum = false;
  for (const auto& [label, sizes] : holders) {
    if (sizes.size() > 1) continue;
    if (Provably(NotEqual(sizes.begin()->second, 1))) return true;
    may_sum = true;
  }
  if (may_sum) {
    RefuseWithHint("the dtype of the result depends on whether a summed axis has size 1",
                   "convert the operands to int64");
  }
  return false;
}

Tensor Evaluate(const Equation& equation, Tensors operands) {
  const auto counts = Occurrences(equation.operands);
  for (const int64_t label : equation.result) {
    RaiseUnless(counts.contains(label) && std::ranges::count(equation.result, label) == 1,
                "einsum(): each output subscript must appear in an operand, and only once in the output");
  }
  DType dtype = operands.front().dtype();
  for (const Tensor& operand : operands) dtype = PromoteTypes(dtype, operand.dtype());
  const bool is_narrow = dtype == kBool || (IsInteger(dtype) && dtype != kInt64);
  if (is_narrow && SumsAnOperand(equation, operands)) dtype = kInt64;
  for (Tensor& operand : operands) operand = Cast(operand, IsComplex(operand.dtype()) ? dtype : StoredAs(dtype));

  // ONNX Runtime's Einsum can bring down the process when an operand is empty. Opset 11 cannot rewrite a diagonal.
  const bool sums_products = operands.size() > 1 && counts.size() > equation.result.size();
  const bool as_one_node =
      sums_products &&
      (!TargetHas(operands.front().context(), Fault::kEmptyOperands) || std::ranges::none_of(operands, MayBeEmpty)) &&
      std::ranges::none_of(equation.operands, TakesDiagonal);
  return Multilinear(operands,
                     [&](const Tensors& real) { return (as_one_node ? EmitEinsum : MultiplyInTurn)(equation, real); });
}

Value Einsum(Call& call) {
  call.ignore({"path"});
  const Tensors operands = call.tensors("tensors");
  return Evaluate(Parse(call.string("equation"), operands), operands);
}

// A list of numbers from 0 to 51 stands for the letters A to Z and a to z.
std::string SpellSublist(const Value& sublist) {
  constexpr int64_t kAlphabet = 26;
  std::string term;
  for (const Value& item : sublist.as<List>().items) {
    const std::optional<int64_t> number = item.as<Scalar>().ToDim().known();
    Require(number.has_value(), "the subscripts of an einsum must be known during export");
    RaiseUnless(*number >= 0 && *number < 2 * kAlphabet, "einsum(): subscript ", *number, " is not in [0, 52)");
    term += kLetters[(*number + kAlphabet) % (2 * kAlphabet)];
  }
  return term;
}

// Operands alternate with their subscripts, and those of the result may come last.
Value EinsumOfSublists(Call& call) {
  RaiseUnless(call.size() >= 2, "einsum(): must specify at least one operand and its subscripts");
  Tensors operands;
  std::vector<std::string> terms;
  for (size_t i = 0; i + 1 < call.size(); i += 2) {
    operands.push_back(call.value(i).as<Tensor>());
    terms.push_back(SpellSublist(call.value(i + 1)));
  }
  std::string equation = absl::StrJoin(terms, ",");
  if (call.size() % 2 == 1) absl::StrAppend(&equation, "->", SpellSublist(call.value(call.size() - 1)));
  return Evaluate(Parse(equation, operands), operands);
}

// Each operand is given as the axes that it lacks.
Value Trilinear(Call& call) {
  call.ignore({"unroll_dim"});
  const Tensors operands = {call.tensor("i1"), call.tensor("i2"), call.tensor("i3")};
  const int64_t rank = operands[0].rank() + std::ssize(call.integers("expand1"));
  const auto all_but = [&](std::string_view name) {
    Labels labels = AxisRange(0, rank);
    for (const int64_t axis : call.integers(name)) std::erase(labels, ir::NormalizeAxis(axis, rank));
    return labels;
  };
  return Evaluate({{all_but("expand1"), all_but("expand2"), all_but("expand3")}, all_but("sumdim")}, operands);
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::einsum", Einsum).TakingComplex().MayAlias().WithContiguousResult(false);
  registry.Add("aten::einsum.sublist", EinsumOfSublists).TakingComplex().MayAlias().WithContiguousResult(false);
  registry.Add("aten::_trilinear", Trilinear);
}

}  // namespace tsonnx::symbolics::einsum
