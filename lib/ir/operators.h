#pragma once

#include <concepts>

// C++'s operators as ONNX's, with broadcasting, for the symbolics' tensors and the passes' expressions alike.

namespace tsonnx::ir {

// The base of a class that stands for a value of a graph. Beside the class is Binary(op, a, b), in which a number takes
// the dtype of the other operand.
struct Expression {};

template <typename A, typename B>
concept Operands = (std::derived_from<A, Expression> || std::derived_from<B, Expression>) &&
                   requires(const A& a, const B& b) { Binary("", a, b); };

#define TSONNX_BINARY_OPERATOR(symbol, op)       \
  template <typename A, typename B>              \
    requires Operands<A, B>                      \
  auto operator symbol(const A& a, const B& b) { \
    return Binary(op, a, b);                     \
  }
TSONNX_BINARY_OPERATOR(+, "Add")
TSONNX_BINARY_OPERATOR(-, "Sub")
TSONNX_BINARY_OPERATOR(*, "Mul")
TSONNX_BINARY_OPERATOR(/, "Div")  // truncates integers
TSONNX_BINARY_OPERATOR(<, "Less")
TSONNX_BINARY_OPERATOR(>, "Greater")
TSONNX_BINARY_OPERATOR(<=, "LessOrEqual")
TSONNX_BINARY_OPERATOR(>=, "GreaterOrEqual")
TSONNX_BINARY_OPERATOR(&, "And")
TSONNX_BINARY_OPERATOR(|, "Or")
TSONNX_BINARY_OPERATOR(^, "Xor")
#undef TSONNX_BINARY_OPERATOR

// log(1 + x), corrected to first order for the part of x that the sum rounds away.
template <std::derived_from<Expression> T>
T Log1pOf(const T& x) {
  const T sum = x + 1;
  const T kept = sum - 1;
  const T log = Log(sum);
  return Where(Eq(kept, x), log, log + (x - kept) / sum);
}

}  // namespace tsonnx::ir
