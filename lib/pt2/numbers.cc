#include "lib/pt2/numbers.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/numbers.h"
#include "lib/ir/bounds.h"

namespace tsonnx::pt2 {
namespace {

using tape::Operand;
using Type = Typed::Type;

template <typename... Arguments>
Typed Calling(const std::string& key, Type type, Arguments... arguments) {
  std::vector<Operand> operands;
  (operands.push_back(std::move(arguments.operand)), ...);
  return {Operand::Call(key, std::move(operands)), type};
}

Typed AsInt(Typed value) {
  if (value.type == Type::kInt) return value;
  return Calling(value.type == Type::kBool ? "aten::Int.bool" : "aten::Int.float", Type::kInt, std::move(value));
}

Typed AsFloat(Typed value) {
  if (value.type == Type::kFloat) return value;
  return Calling(value.type == Type::kBool ? "aten::Float.bool" : "aten::Float.int", Type::kFloat, std::move(value));
}

Type Wider(const Typed& a, const Typed& b) { return std::max({a.type, b.type, Type::kInt}); }

Typed As(Type type, Typed value) { return type == Type::kFloat ? AsFloat(std::move(value)) : AsInt(std::move(value)); }

// On two ints or two floats. The result is of their type, unless that is given.
Typed Binary(std::string_view op, Typed a, Typed b, std::optional<Type> result = std::nullopt) {
  const Type type = Wider(a, b);
  return Calling(absl::StrCat(op, type == Type::kFloat ? ".float" : ".int"), result.value_or(type),
                 As(type, std::move(a)), As(type, std::move(b)));
}

Typed Power(Typed base, Typed exponent) {
  const bool is_whole = Wider(base, exponent) == Type::kInt &&
                        !(exponent.operand.constant.isInt() && exponent.operand.constant.toInt() < 0);
  Typed power = Calling("aten::pow.float", Type::kFloat, AsFloat(std::move(base)), AsFloat(std::move(exponent)));
  return is_whole ? AsInt(Calling("aten::round.float", Type::kFloat, std::move(power))) : power;  // exact up to 2^53
}

Typed Choice(const Typed& condition, Typed then, Typed otherwise) {
  const bool is_flag = then.type == Type::kBool && otherwise.type == Type::kBool;
  const Type type = Wider(then, otherwise);
  Typed both = {{.kind = Operand::Kind::kList}};
  both.operand.items.push_back(As(type, std::move(otherwise)).operand);
  both.operand.items.push_back(As(type, std::move(then)).operand);
  const Typed chosen = Calling("aten::__getitem__.t", type, std::move(both), AsInt(AsBool(condition)));
  return is_flag ? AsBool(chosen) : chosen;
}

// SymPy's names and PyTorch's, as Python's.
std::string_view Canonical(std::string_view name) {
  static const auto* const kSynonyms = new std::map<std::string_view, std::string_view>{{"Add", "add"},
                                                                                        {"sym_sum", "add"},
                                                                                        {"Mul", "mul"},
                                                                                        {"Pow", "pow"},
                                                                                        {"PowByNatural", "pow"},
                                                                                        {"FloatPow", "pow"},
                                                                                        {"FloorDiv", "floordiv"},
                                                                                        {"CleanDiv", "floordiv"},
                                                                                        {"IntTrueDiv", "truediv"},
                                                                                        {"FloatTrueDiv", "truediv"},
                                                                                        {"Rational", "truediv"},
                                                                                        {"Mod", "mod"},
                                                                                        {"PythonMod", "mod"},
                                                                                        {"Min", "min"},
                                                                                        {"sym_min", "min"},
                                                                                        {"Max", "max"},
                                                                                        {"sym_max", "max"},
                                                                                        {"ToFloat", "float"},
                                                                                        {"sym_float", "float"},
                                                                                        {"TruncToInt", "int"},
                                                                                        {"trunc", "int"},
                                                                                        {"sym_int", "int"},
                                                                                        {"FloorToInt", "floor"},
                                                                                        {"CeilToInt", "ceil"},
                                                                                        {"ceiling", "ceil"},
                                                                                        {"RoundToInt", "round"},
                                                                                        {"Abs", "abs"},
                                                                                        {"OpaqueUnaryFn_sqrt", "sqrt"},
                                                                                        {"_sym_sqrt", "sqrt"},
                                                                                        {"sym_sqrt", "sqrt"},
                                                                                        {"And", "and_"},
                                                                                        {"Or", "or_"},
                                                                                        {"Not", "not_"},
                                                                                        {"sym_not", "not_"},
                                                                                        {"Equality", "eq"},
                                                                                        {"Eq", "eq"},
                                                                                        {"Unequality", "ne"},
                                                                                        {"Ne", "ne"},
                                                                                        {"GreaterThan", "ge"},
                                                                                        {"LessThan", "le"},
                                                                                        {"StrictGreaterThan", "gt"},
                                                                                        {"StrictLessThan", "lt"},
                                                                                        {"Integer", "pos"},
                                                                                        {"Identity", "pos"}};
  name.remove_prefix(name.rfind('.') + 1);
  const auto found = kSynonyms->find(name);
  return found != kSynonyms->end() ? found->second : name;
}

bool IsAmong(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

std::optional<Typed> Unary(std::string_view name, Typed x) {
  const bool is_float = x.type == Type::kFloat;
  if (IsAmong(name, {"pos", "add", "mul", "min", "max"})) return x;
  if (name == "int" || (!is_float && IsAmong(name, {"floor", "ceil", "round"}))) return AsInt(std::move(x));
  if (name == "float") return AsFloat(std::move(x));
  if (name == "not_") return Calling("aten::__not__", Type::kBool, AsBool(x));
  if (name == "neg" && x.operand.constant.isInt()) return Typed::Of(ir::WrappingMul(x.operand.constant.toInt(), -1));
  if (name == "neg") return Binary("aten::mul", std::move(x), Typed::Of(-1));
  if (name == "abs")
    return Calling(is_float ? "prim::abs.float" : "prim::abs.int", is_float ? Type::kFloat : Type::kInt,
                   is_float ? x : AsInt(x));
  if (name == "round") return AsInt(Calling("aten::round.float", Type::kFloat, std::move(x)));
  if (IsAmong(name, {"floor", "ceil"}))
    return Calling(absl::StrCat("aten::", name, ".float"), Type::kInt, std::move(x));
  if (IsAmong(name, {"sqrt", "sin", "cos", "tan", "tanh", "log", "exp"})) {
    return Calling(absl::StrCat("aten::", name, ".float"), Type::kFloat, AsFloat(std::move(x)));
  }
  return std::nullopt;
}

std::optional<Typed> OfTwo(std::string_view name, Typed a, Typed b) {
  const auto binary = [&](std::string_view op, std::optional<Type> result = std::nullopt) {
    return Binary(op, std::move(a), std::move(b), result);
  };
  if (IsAmong(name, {"add", "sub", "mul", "floordiv"})) return binary(absl::StrCat("aten::", name));
  if (IsAmong(name, {"eq", "ne", "lt", "le", "gt", "ge"})) return binary(absl::StrCat("aten::", name), Type::kBool);
  if (IsAmong(name, {"min", "max"})) return binary(absl::StrCat("prim::", name));
  if (IsAmong(name, {"lshift", "rshift"})) return binary(absl::StrCat("aten::__", name, "__"));
  if (name == "mod") return binary("aten::remainder");
  if (name == "truediv") return binary("aten::div", Type::kFloat);
  if (name == "pow") return Power(std::move(a), std::move(b));
  if (!IsAmong(name, {"and_", "or_"})) return std::nullopt;
  const std::string op = absl::StrCat("aten::__", name, "_");
  return a.type == Type::kBool && b.type == Type::kBool ? Calling(op + ".bool", Type::kBool, std::move(a), std::move(b))
                                                        : binary(op);
}

}  // namespace

Typed Typed::Of(c10::IValue constant) {
  const Type type = constant.isBool()     ? Type::kBool
                    : constant.isInt()    ? Type::kInt
                    : constant.isDouble() ? Type::kFloat
                                          : Type::kOther;
  return {Operand::Constant(std::move(constant)), type};
}

Typed AsBool(const Typed& value) {
  if (value.type == Type::kBool) return value;
  return Calling(value.type == Type::kTensor ? "aten::Bool.Tensor"
                 : value.type == Type::kInt  ? "aten::Bool.int"
                                             : "aten::Bool.float",
                 Type::kBool, value);
}

Typed ApplyFunction(std::string_view name, std::vector<Typed> arguments) {
  const std::string_view function = Canonical(name);
  const bool are_numbers =
      std::ranges::all_of(arguments, [](const Typed& argument) { return argument.type >= Type::kBool; });
  ir::Require(are_numbers && !arguments.empty() && std::ssize(arguments) <= kMaxExpressionDepth, "`", name,
              "` is applied to something other than a few numbers");
  if (function == "sym_ite" && arguments.size() == 3)
    return Choice(arguments[0], std::move(arguments[1]), std::move(arguments[2]));
  std::optional<Typed> result = std::move(arguments.front());
  if (arguments.size() == 1) result = Unary(function, *std::move(result));
  for (size_t i = 1; i < arguments.size() && result; ++i)
    result = OfTwo(function, *std::move(result), std::move(arguments[i]));
  ir::Require(result.has_value(), "tsonnx does not support `", name, "` on sizes");
  return *std::move(result);
}

std::string SymbolIn(const Expression& expression) {
  if (expression.kind == Expression::Kind::kName) return expression.text;
  const bool is_symbol =
      expression.kind == Expression::Kind::kCall && expression.text == "Symbol" && expression.operands.size() == 1;
  return is_symbol ? expression.operands.front().text : "";
}

Typed Translate(const Expression& expression, const std::function<Typed(const Expression&)>& resolve) {
  using enum Expression::Kind;
  const std::vector<Expression>& operands = expression.operands;
  const std::string& name = expression.text;
  if (expression.kind == kInteger) return Typed::Of(expression.integer);
  if (expression.kind == kReal) return Typed::Of(expression.real);
  if (expression.kind == kName && IsAmong(name, {"True", "true", "False", "false"}))
    return Typed::Of(name.ends_with("rue"));
  if (expression.kind == kName && IsAmong(name, {"inf", "math.inf", "oo"})) return Typed::Of(double{INFINITY});
  if (expression.kind != kCall || name == "Symbol") return resolve(expression);
  if (double real = 0; operands.size() == 1 && operands[0].kind == kText && absl::SimpleAtod(operands[0].text, &real)) {
    return Typed::Of(real);  // Float('0.5')
  }
  if (name == "Piecewise" && !operands.empty() && std::ssize(operands) <= kMaxExpressionDepth) {
    Typed value = Translate(operands.back().operands.at(0), resolve);
    for (size_t i = operands.size() - 1; i-- > 0;) {
      value = Choice(Translate(operands[i].operands.at(1), resolve), Translate(operands[i].operands.at(0), resolve),
                     std::move(value));
    }
    return value;
  }
  std::vector<Typed> arguments;
  for (const Expression& operand : operands) arguments.push_back(Translate(operand, resolve));
  return ApplyFunction(name, std::move(arguments));
}

std::optional<lowering::AxisFormula> AsFormula(const Expression& expression) {
  constexpr int64_t kLargest = int64_t{1} << 24;
  if (expression.kind == Expression::Kind::kInteger) return {{.offset = expression.integer}};
  if (const std::string symbol = SymbolIn(expression); !symbol.empty()) return {{{{symbol, 1}}}};
  const std::string_view name = Canonical(expression.text);
  if (expression.kind != Expression::Kind::kCall || !IsAmong(name, {"add", "mul", "pos", "neg"})) return std::nullopt;
  lowering::AxisFormula all = {.offset = name == "mul" ? 1 : 0};
  for (const Expression& operand : expression.operands) {
    std::optional<lowering::AxisFormula> part = AsFormula(operand);
    if (!part || std::abs(part->offset) > kLargest ||
        (!part->factors.empty() && (!all.factors.empty() || name == "neg")))
      return std::nullopt;
    if (!part->factors.empty()) std::swap(all, *part);
    if (name == "mul") {
      for (auto& [symbol, factor] : all.factors) factor = ir::SaturatingMul(factor, part->offset);
    }
    all.offset = name == "mul" ? ir::SaturatingMul(all.offset, part->offset)
                               : all.offset + (name == "neg" ? -part->offset : part->offset);
  }
  const auto is_plain = [&](const auto& term) { return term.second > 0 && term.second <= kLargest; };
  return std::ranges::all_of(all.factors, is_plain) && ir::SaturatingAbs(all.offset) <= kLargest ? std::optional(all)
                                                                                                 : std::nullopt;
}

}  // namespace tsonnx::pt2
