#include "lib/ir/nearest.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "lib/ir/refusal.h"

namespace tsonnx::ir {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const bool differs = absl::ascii_tolower(letter) != absl::ascii_tolower(b[j - 1]);
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (differs ? 1 : 0)}));
    }
  }
  return row.back();
}

}  // namespace

std::string SuggestNearest(std::string_view typed, std::span<const std::string> names) {
  // The start of a name, such as LayerNorm, is nearer to it than to any other.
  const auto distance = [&](const std::string& name) {
    return std::pair(typed.size() < 4 || !absl::StartsWithIgnoreCase(name, typed), EditDistance(typed, name));
  };
  return names.empty() ? "" : absl::StrCat("did you mean '", *std::ranges::min_element(names, {}, distance), "'?");
}

size_t RequireOneOf(std::string_view what, std::string_view typed, std::span<const std::string> names) {
  constexpr size_t kMostListed = 8;
  const auto found = std::ranges::find(names, typed);
  if (found != names.end()) return found - names.begin();
  const bool lists = names.size() > 1 && names.size() <= kMostListed;
  RefuseWithHint(absl::StrCat("there is no ", what, " '", typed, "'"),
                 SuggestNearest(typed, names) + (lists ? " The choices are " + absl::StrJoin(names, ", ") : ""));
}

}  // namespace tsonnx::ir
