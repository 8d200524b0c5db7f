#include "lib/serialize/name_table.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace tsonnx::serialize {

bool NameTable::Reserve(std::string_view name) {
  size_t ending = 0;  // digits count from 1, so that "7" and "07" differ
  for (int digits = 0; digits < 2 && !name.empty() && absl::ascii_isdigit(name.back()); ++digits) {
    ending = 10 * ending + 1 + (name.back() - '0');
    name.remove_suffix(1);
  }
  Endings& endings = taken_[name];
  if (endings.test(ending)) return false;
  endings.set(ending);
  return true;
}

std::string NameTable::Claim(const std::string& wanted) {
  std::string name = wanted;
  while (!Reserve(name)) name = absl::StrCat(wanted, "_", ++last_suffix_[wanted]);
  return name;
}

}  // namespace tsonnx::serialize
