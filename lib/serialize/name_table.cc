#include "lib/serialize/name_table.h"

#include "absl/strings/str_cat.h"

namespace tsonnx::serialize {

std::string NameTable::Claim(const std::string& wanted) {
  std::string name = wanted;
  while (!Reserve(name)) name = absl::StrCat(wanted, "_", ++last_suffix_[wanted]);
  return name;
}

}  // namespace tsonnx::serialize
