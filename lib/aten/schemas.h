#pragma once

#include <ATen/core/function_schema.h>

#include "absl/container/node_hash_map.h"
#include "lib/lowering/schema.h"

namespace tsonnx::aten {

// Translates libtorch's schemas, each once.
class SchemaTable {
 public:
  const lowering::Schema& Translate(const c10::FunctionSchema& schema);

 private:
  absl::node_hash_map<const c10::FunctionSchema*, lowering::Schema> translated_;
};

bool IsWritten(const c10::Argument& argument);

// Of a named tuple; none for any other type.
std::vector<std::string> FieldNames(const c10::Type& type);

// A None, number, string or device, or a list of them; nothing for anything else.
std::optional<lowering::Value> ToStaticValue(const c10::IValue& value);

}  // namespace tsonnx::aten
