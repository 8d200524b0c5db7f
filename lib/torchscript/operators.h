#pragma once

#include <string>
#include <vector>

#include "lib/lowering/registry.h"

namespace torch::jit {
struct Node;
}
namespace tsonnx::aten {
class SchemaTable;
}

namespace tsonnx::torchscript {

// Null for a node that is no operator.
const lowering::Schema* SchemaOf(const torch::jit::Node& node, aten::SchemaTable& table);

// Whether the walk or a symbolic handles this node, in-place and out= forms included.
bool IsSupported(const torch::jit::Node& node, const lowering::Registry& registry);

// The registry's keys that name no operator that libtorch has now.
std::vector<std::string> KeysWithoutSchema(const lowering::Registry& registry);

}  // namespace tsonnx::torchscript
