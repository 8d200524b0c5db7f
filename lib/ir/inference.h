#pragma once

#include <string_view>

#include "lib/ir/graph.h"

namespace tsonnx::ir {

// Sets the type, and where expressible the contents, of each output of a node in the modern form. A size that cannot
// be expressed is Dim::Unknown(). Refuses inputs that provably do not fit the operator, naming both sizes.
// If, Loop and operators of other domains have no rule: whoever emits them states their types.
void Infer(Node& node);
bool HasInferenceRule(std::string_view op);

// Tensors with more elements than this carry no contents.
inline constexpr int64_t kMaxContents = 64;

}  // namespace tsonnx::ir
