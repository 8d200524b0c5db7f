#pragma once

#include <string>
#include <string_view>

namespace tsonnx::aten {

// What to do about an operator, such as "aten::rfft", that the loaded libtorch does not define.
std::string HintForUndefinedOperator(std::string_view op);

// For code that the loaded libtorch cannot compile, when nothing says which version wrote it.
std::string HintForOtherVersion();

}  // namespace tsonnx::aten
