#pragma once

#include <bitset>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace tsonnx::serialize {

// Hands out names that differ from each other.
class NameTable {
 public:
  // Takes exactly this name, or says that it is taken.
  bool Reserve(std::string_view name);

  // Takes `wanted` if it is free, otherwise the first free one of "wanted_1", "wanted_2", ...
  std::string Claim(const std::string& wanted);

 private:
  // Names that differ only in their last two digits share an entry, so that the table of a large graph stays small.
  using Endings = std::bitset<1 + 10 + 100>;

  absl::flat_hash_map<std::string, Endings> taken_;
  absl::flat_hash_map<std::string, int> last_suffix_;
};

}  // namespace tsonnx::serialize
