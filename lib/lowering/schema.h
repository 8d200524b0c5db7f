#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/lowering/value.h"

namespace tsonnx::lowering {

// An operator's signature, free of libtorch.
struct Schema {
  struct Argument {
    std::string name;
    std::optional<Value> default_value;
    bool is_written = false;
    bool is_out = false;
  };

  std::string name;      // "aten::add"
  std::string overload;  // "Tensor"
  std::vector<Argument> arguments;
  size_t returns = 0;
  bool returns_alias = false;  // of the first argument, without writing to it
  bool takes_tensor = false;   // some argument is a Tensor or a Tensor?

  // For an in-place or out= form: the operator that takes the same arguments and returns its result instead.
  const Schema* functional = nullptr;

  std::string key() const { return overload.empty() ? name : name + "." + overload; }
};

}  // namespace tsonnx::lowering
