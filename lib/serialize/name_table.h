#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"

namespace tsonnx::serialize {

// Hands out names that differ from each other.
class NameTable {
 public:
  // Takes exactly this name, or says that it is taken.
  bool Reserve(const std::string& name) { return last_suffix_.try_emplace(name, 0).second; }

  // Takes `wanted` if it is free, otherwise the first free one of "wanted_1", "wanted_2", ...
  std::string Claim(const std::string& wanted);

 private:
  absl::flat_hash_map<std::string, int> last_suffix_;
};

}  // namespace tsonnx::serialize
