#include "lib/pt2/conditions.h"

#include <algorithm>

#include "absl/strings/str_replace.h"

namespace tsonnx::pt2 {
namespace {

using lowering::Argument;
using tape::Operand;

// torch.export reasons as if no dynamic size were below this, and a range from here says no more than that.
constexpr int64_t kLeastAssumedSize = 2;

Typed Query(const std::string& key, const Typed& tensor, std::optional<int64_t> axis) {
  std::vector<Operand> operands = {tensor.operand};
  if (axis) operands.push_back(Operand::Constant(*axis));
  return {Operand::Call(key, std::move(operands)), Typed::Type::kInt};
}

// L['x'].size()[0], L['x'].stride()[0], L['x'].storage_offset(), or L['n'].
Typed ReadOfInput(const Expression& source, const Tree& arguments, const std::vector<Typed>& leaves) {
  const bool is_indexed =
      source.kind == Expression::Kind::kItem && source.operands[0].kind == Expression::Kind::kMethod;
  const Expression& call = is_indexed ? source.operands[0] : source;
  const bool is_method = call.kind == Expression::Kind::kMethod;
  const std::optional<size_t> leaf = FindLeaf(arguments, is_method ? call.operands[0] : source);
  ir::Require(leaf && *leaf < leaves.size(), "it reads something that is no input");
  if (!is_method) return leaves[*leaf];
  if (call.text == "storage_offset") return Typed::Of(0);
  ir::Require(is_indexed && (call.text == "size" || call.text == "stride"), "it calls ", call.text, "()");
  return Query(absl::StrCat("aten::", call.text, ".int"), leaves[*leaf], source.operands[1].integer);
}

// L['x'].size()[0]
bool IsSize(const Expression& source) {
  return source.kind == Expression::Kind::kItem && source.operands[0].kind == Expression::Kind::kMethod &&
         source.operands[0].text == "size";
}

}  // namespace

// A node is named after its module path, in which dots part the modules. So a runtime that fails there says why.
void InputConditions::Check(const Typed& condition, std::string assumption) {
  const auto origin = std::make_shared<const ir::Origin>(
      "", absl::StrCat("the program holds only where ", absl::StrReplaceAll(assumption, {{".", " "}})));
  draft_.checks.push_back({AsBool(condition).operand, origin, std::move(assumption), are_required_});
}

std::vector<Argument::Axis> InputConditions::AddTensor(const Typed& tensor, const std::string& name,
                                                       const Json& sizes) {
  std::vector<Argument::Axis> axes;
  for (const Json& size : sizes) {
    const Typed actual = Query("aten::size.int", tensor, std::ssize(axes));
    const std::string description = absl::StrCat("axis ", axes.size(), " of '", name, "'");
    Argument::Axis& axis = axes.emplace_back();
    const Json& hint = size.contains("as_int") ? size : size.at("as_expr").at("hint");
    if (!hint.is_null()) axis.size = hint.at("as_int").get<int64_t>();
    ir::Require(axis.size.value_or(0) >= 0 && axis.size.value_or(0) <= ir::kSizeBounds.upper, description,
                " has an impossible size");
    const std::string text =
        size.contains("as_int") ? absl::StrCat(*axis.size) : size.at("as_expr").at("expr_str").get<std::string>();
    Expression expression = ParseExpression(text);
    const std::optional<lowering::AxisFormula> formula = AsFormula(expression);
    if (size.contains("as_int") || (formula && formula->factors.empty())) {
      if (formula) axis.size = formula->offset;
      Check(ApplyFunction("eq", {actual, Typed::Of(*axis.size)}), absl::StrCat(description, " has size ", *axis.size));
      continue;
    }
    // Any other expression is an axis of its own, which the file checks.
    const lowering::AxisFormula own = formula.value_or(lowering::AxisFormula{{{description, 1}}});
    const auto& [symbol, factor] = *own.factors.begin();
    const bool is_plain = factor == 1 && own.offset == 0;
    axis.name = is_plain ? symbol : description;
    if (!is_plain) axis.formula = own;
    const Typed value =
        ApplyFunction("floordiv", {ApplyFunction("sub", {actual, Typed::Of(own.offset)}), Typed::Of(factor)});
    const auto [known, is_new] = symbols_.try_emplace(symbol, value, description);
    known->second.is_in_axis = true;
    const std::string relation = formula
                                     ? absl::StrCat(is_plain ? " equals " : " follows from ", known->second.description)
                                     : " fits the other axes";
    if (!is_new || !is_plain || !formula) equations_.push_back({actual, description + relation, std::move(expression)});
  }
  return axes;
}

void InputConditions::AddNumber(const Typed& number, const std::string& name, const Json& size) {
  Expression expression = ParseExpression(size.at("as_expr").at("expr_str").get<std::string>());
  const std::string description = absl::StrCat("'", name, "'");
  const std::string symbol = SymbolIn(expression);
  if (symbol.empty() || !symbols_.try_emplace(symbol, number, description).second) {
    equations_.push_back({number, description + " fits the other inputs", std::move(expression)});
  }
}

lowering::Ranges InputConditions::AddRanges(const Json& constraints) {
  for (const Equation& equation : equations_) {
    const Typed expected = Translate(equation.expression, [&](const Expression& part) {
      const auto symbol = symbols_.find(SymbolIn(part));
      ir::Require(symbol != symbols_.end(), "the program holds only where ", equation.description,
                  ", in a way that no input shows");
      return symbol->second.value;
    });
    Check(ApplyFunction("eq", {equation.size, expected}), equation.description);
    draft_.checks.back().equates_sizes = !SymbolIn(equation.expression).empty();
  }
  lowering::Ranges ranges;
  for (const auto& [name, symbol] : symbols_) {
    ir::Bounds range = ir::kSizeBounds;
    const Json limits = constraints.value(name, Json{{"min_val", nullptr}, {"max_val", nullptr}});
    const Json& lower = limits.at("min_val");
    const Json& upper = limits.at("max_val");
    if (!lower.is_null() && (lower > kLeastAssumedSize || !symbol.is_in_axis)) {
      range.lower = lower;
      Check(ApplyFunction("ge", {symbol.value, Typed::Of(range.lower)}),
            absl::StrCat(symbol.description, " is at least ", range.lower));
    } else if (symbol.is_in_axis && constraints.contains(name)) {
      assumed_above_one_.push_back(symbol.description);
      if (lower == 1) range.lower = 1;
      // Beside eager code, torch.export was told not to assume that. The self-check shows whether the model takes a 0.
      if (are_required_ && lower > 0) {
        Check(ApplyFunction("ge", {symbol.value, Typed::Of(lower.get<int64_t>())}),
              absl::StrCat(symbol.description, " is at least ", lower.dump()));
        draft_.checks.back().is_required = lower > 1;
      }
    }
    if (!upper.is_null() && upper < range.upper) {
      range.upper = upper;
      Check(ApplyFunction("le", {symbol.value, Typed::Of(range.upper)}),
            absl::StrCat(symbol.description, " is at most ", range.upper));
    }
    if (symbol.is_in_axis) ranges[name] = range;
  }
  return ranges;
}

void InputConditions::AddGuards(const Json& guards, const Tree& arguments, const std::vector<Typed>& leaves) {
  for (const Json& guard : guards) {
    const std::string text = guard;
    const Expression expression = ParseExpression(text);
    try {
      Check(Translate(expression, [&](const Expression& source) { return ReadOfInput(source, arguments, leaves); }),
            text);
      draft_.checks.back().equates_sizes = expression.text == "eq" && std::ranges::all_of(expression.operands, IsSize);
    } catch (const ir::Refusal& refusal) {
      ir::Refuse("the program holds only where `", text, "`, which tsonnx cannot check: ", refusal.what());
    }
  }
}

void InputConditions::Evaluate() {
  for (tape::Check& check : draft_.checks) {
    if (check.condition.kind != Operand::Kind::kCall) continue;
    check.condition =
        draft_.Add({.operands = check.condition.items, .origin = check.origin, .op = check.condition.op}).operand;
  }
}

}  // namespace tsonnx::pt2
