#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/ir/graph.h"
#include "lib/target/dtype_set.h"

namespace tsonnx::target {

// The dtypes of its data that an operator takes at some opset.
struct Support {
  DTypeSet valid;  // in ONNX
  DTypeSet runs;   // those of them that every supported ONNX Runtime has a CPU kernel for, or for float16 casts around
};

// Null for an operator that the opset lacks, or whose dtypes need no care.
const Support* SupportAt(std::string_view op, int opset);

std::vector<std::string> AllOperators();  // of the default domain
int NewestOpset();                        // that libonnx knows

int FirstOpset(std::string_view op);  // 0 where SupportAt is always null
std::optional<int> FirstOpsetAllowing(std::string_view op, ir::DType dtype);

// The input whose dtype these speak of.
inline size_t DataInput(std::string_view op) { return op == "Where" ? 1 : 0; }

}  // namespace tsonnx::target
