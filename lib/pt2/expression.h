#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tsonnx::pt2 {

// A Python expression, as sizes and guards are written in a program. It is only ever parsed, never run as Python.
struct Expression {
  enum class Kind : uint8_t {
    kInteger,
    kReal,
    kText,
    kName,    // with its dots: "math.floor", "True"
    kCall,    // of the function `text`. An operator is a call by its name in Python's `operator`: "add", "not_"
    kItem,    // operands[0][operands[1]], and also an attribute, whose name is then text
    kMethod,  // operands[0].text(operands[1]...)
  };

  Kind kind = Kind::kName;
  std::string text;
  int64_t integer = 0;
  double real = 0;
  std::vector<Expression> operands;  // keyword arguments are left out
  int depth = 1;
};

inline constexpr int kMaxExpressionDepth = 200;

// Refuses any other text, and an expression that is deeper than that.
Expression ParseExpression(std::string_view text);

}  // namespace tsonnx::pt2
