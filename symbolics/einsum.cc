#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics {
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

// An operand with no repeated or summed label, with its axes where the result has them.
Tensor Align(const Tensor& x, const Labels& labels, const Labels& result) {
  Ints order;
  Ints missing;
  for (int64_t axis = 0; axis < std::ssize(result); ++axis) {
    const auto found = std::ranges::find(labels, result[axis]);
    if (found == labels.end()) {
      missing.push_back(axis);
    } else {
      order.push_back(found - labels.begin());
    }
  }
  return Unsqueeze(Permute(x, order), missing);
}

bool OnlyMultiplies(const Equation& equation) {
  return std::ranges::all_of(equation.operands, [&](const Labels& labels) {
    return std::ranges::all_of(
        labels, [&](int64_t label) { return Holds(equation.result, label) && std::ranges::count(labels, label) == 1; });
  });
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

Tensor Evaluate(const Equation& equation, Tensors operands) {
  const auto counts = Occurrences(equation.operands);
  for (const int64_t label : equation.result) {
    RaiseUnless(counts.contains(label) && std::ranges::count(equation.result, label) == 1,
                "einsum(): each output subscript must appear in an operand, and only once in the output");
  }
  DType dtype = operands.front().dtype();
  for (const Tensor& operand : operands) dtype = PromoteTypes(dtype, operand.dtype());
  // A lone operand goes through torch.sum, which widens.
  if (operands.size() == 1 && counts.size() > equation.result.size() && (IsInteger(dtype) || dtype == kBool)) {
    dtype = kInt64;
  }
  for (Tensor& operand : operands) operand = Cast(operand, IsComplex(operand.dtype()) ? dtype : StoredAs(dtype));

  return Multilinear(operands, [&](const Tensors& real) {
    if (!OnlyMultiplies(equation)) return EmitEinsum(equation, real);
    Tensor product = Align(real[0], equation.operands[0], equation.result);
    for (size_t i = 1; i < real.size(); ++i) product = product * Align(real[i], equation.operands[i], equation.result);
    return product;
  });
}

Value Einsum(Call& call) {
  call.ignore({"path"});
  const Tensors operands = call.tensors("tensors");
  return Evaluate(Parse(call.string("equation"), operands), operands);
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

void RegisterEinsum(Registry& registry) {
  registry.Add("aten::einsum", Einsum).TakingComplex().MayAlias();
  registry.Add("aten::_trilinear", Trilinear);
}

}  // namespace tsonnx::symbolics
