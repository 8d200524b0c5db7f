#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/ir/graph.h"

namespace tsonnx::passes::legalize {

// What ONNX and ONNX Runtime's CPU provider offer for some operators, from one opset on. The dtypes are those of
// their data, one letter each: see kDTypeLetters.
struct Support {
  int since;
  std::string_view runs;        // valid ONNX that the runtime has a kernel for, or for float16 casts around
  std::string_view also_valid;  // valid ONNX that it cannot run
  std::string_view ops;         // separated by spaces

  bool Runs(ir::DType dtype) const;
  bool Allows(ir::DType dtype) const;
};

// In the order of ir::DType: bool; uint8, int8, int16, int32, int64; uint16, uint32, uint64; float16, bfloat16,
// float32, float64.
inline constexpr std::string_view kDTypeLetters = "bBcsilSILhgfd";

const Support* SupportAt(std::string_view op, int opset);  // null if the operator is not in the table by then
int FirstOpset(std::string_view op);                       // 0 for an operator that is not in the table
std::optional<int> FirstOpsetAllowing(std::string_view op, ir::DType dtype);

// The input whose dtype the table speaks of.
inline size_t DataInput(const ir::Node& node) { return node.op == "Where" ? 1 : 0; }

}  // namespace tsonnx::passes::legalize
