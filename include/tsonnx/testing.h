#pragma once

#include <tsonnx/export.h>
#include <tsonnx/verify.h>

#include <string>
#include <vector>

namespace tsonnx {

// Exports one call of `op`, as in "my::blend" or "aten::add.Tensor", with the symbolic, and verifies its results and
// the arguments that it writes to beside libtorch's own kernel. Later arguments keep their defaults.
TSONNX_API absl::Status CheckSymbolic(const std::string& op, const custom::Symbolic& symbolic,
                                      std::vector<Input> arguments, const VerifyOptions& options = {});

}  // namespace tsonnx
