#include "lib/aten/errors.h"

#include <c10/util/Exception.h>

#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace tsonnx::aten {

std::string Summarize(const std::exception& exception) {
  const auto* from_torch = dynamic_cast<const c10::Error*>(&exception);
  const std::string_view text = from_torch != nullptr ? from_torch->what_without_backtrace() : exception.what();
  const std::vector<std::string_view> lines = absl::StrSplit(text, '\n', absl::SkipWhitespace());
  if (lines.empty()) return "no reason was given";
  const bool ends_with_cause = lines.front().starts_with("The following operation failed in the TorchScript");
  return std::string(absl::StripAsciiWhitespace(ends_with_cause ? lines.back() : lines.front()));
}

}  // namespace tsonnx::aten
