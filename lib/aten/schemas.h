#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include "absl/container/node_hash_map.h"
#include "lib/lowering/schema.h"

namespace tsonnx::torchscript {

// Translates libtorch's schemas, each once.
class SchemaTable {
 public:
  // Null for a node that is no operator.
  const lowering::Schema* Find(const torch::jit::Node& node);

 private:
  const lowering::Schema& Translate(const c10::FunctionSchema& schema);

  absl::node_hash_map<const c10::FunctionSchema*, lowering::Schema> translated_;
};

// Of a named tuple; none for any other type.
std::vector<std::string> FieldNames(const c10::Type& type);

// A None, number, string or device, or a list of them; nothing for anything else.
std::optional<lowering::Value> ToStaticValue(const c10::IValue& value);

}  // namespace tsonnx::torchscript
