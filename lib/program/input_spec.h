#pragma once

#include <string_view>

#include "lib/lowering/signature.h"

namespace tsonnx::program {

// Reads what people type after --input (docs/command-line.md). An axis written as -1 or ? gets kUnnamedAxis for a name,
// and a number keeps its example in `constant`. Throws a Failure that points at the character at fault.
lowering::Argument ParseInputSpec(std::string_view text);

inline constexpr std::string_view kUnnamedAxis = "?";

}  // namespace tsonnx::program
