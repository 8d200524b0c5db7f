#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <memory>
#include <string>

#include "lib/ir/refusal.h"

namespace tsonnx::torchscript {

// A place in the source, and the calls that led there.
struct CallSite {
  torch::jit::SourceRange range;
  std::shared_ptr<const CallSite> caller;
};

// Blames the innermost line that is the user's own rather than PyTorch's.
ir::OriginPtr MakeOrigin(const torch::jit::Node& node, const std::string& module_path,
                         std::shared_ptr<const CallSite> caller);

// Whether a tracer recorded the node, as opposed to the compiler.
bool WasTraced(const torch::jit::Node& node);
// The same, but also true in an archive that has lost the debug records which would tell.
bool MayBeTraced(const torch::jit::Node& node);
// Whether the graph, or one that it calls, is a trace.
bool HoldsTrace(const torch::jit::Graph& graph);

}  // namespace tsonnx::torchscript
