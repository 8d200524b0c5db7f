#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/lowering/signature.h"
#include "lib/pt2/expression.h"
#include "lib/tape/tape.h"

// Python's and SymPy's arithmetic on sizes, as TorchScript's operators, which a tape is made of.

namespace tsonnx::pt2 {

// An operand with as much of its type as it takes to choose an overload.
struct Typed {
  enum class Type : uint8_t { kOther, kTensor, kBool, kInt, kFloat };

  static Typed Of(c10::IValue constant);

  tape::Operand operand;
  Type type = Type::kOther;
  std::optional<at::ScalarType> dtype;  // of a tensor, or of those in a list
  bool is_unreadable = false;
};

// Applies a function by its name, with or without its module: "_operator.add", "math.ceil", "FloorDiv". Refuses others.
Typed ApplyFunction(std::string_view name, std::vector<Typed> arguments);

Typed AsBool(const Typed& value);  // also of a tensor

// `resolve` gives what a symbol, an item or a method stands for.
Typed Translate(const Expression& expression, const std::function<Typed(const Expression&)>& resolve);

// The name of `s0` or `Symbol('s0')`; empty for anything else.
std::string SymbolIn(const Expression& expression);

// If it is a positive multiple of one symbol, plus a number.
std::optional<lowering::AxisFormula> AsFormula(const Expression& expression);

}  // namespace tsonnx::pt2
