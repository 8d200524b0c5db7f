#include "lib/verify/report_text.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace tsonnx::verify {
namespace {

// As many as fit a line or two.
std::string Abbreviated(const std::vector<std::string>& sizes) {
  constexpr size_t kLongest = 160;
  std::string text;
  size_t shown = 0;
  for (; shown < sizes.size() && (shown == 0 || text.size() + sizes[shown].size() < kLongest); ++shown) {
    absl::StrAppend(&text, shown == 0 ? "" : "; ", sizes[shown]);
  }
  return shown == sizes.size() ? text : absl::StrCat(text, "; and ", sizes.size() - shown, " more");
}

std::string Headline(const Report& report) {
  const std::string where = Abbreviated(report.trials);
  const bool has_values = std::ranges::any_of(report.outputs, [](const auto& output) { return output.compared > 0; });
  switch (report.verdict) {
    case Report::Verdict::kAgrees:
      return absl::StrCat("ONNX Runtime agrees with libtorch", has_values ? "" : ", in types alone,", " at ", where);
    case Report::Verdict::kDiffers:
      return absl::StrCat("ONNX Runtime disagrees with libtorch; it ran at ", where);
    case Report::Verdict::kFailsToRun:
      return absl::StrCat("ONNX Runtime cannot run the file on all inputs", where.empty() ? "" : "; it ran at ", where);
    default:
      return "ONNX Runtime and libtorch could not be compared";
  }
}

}  // namespace

std::string_view Name(Report::Verdict verdict) {
  constexpr std::array kNames = {"agrees", "differs", "fails_to_run", "inconclusive"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::vector<std::string> Lines(const Report& report) {
  std::vector<std::string> lines = {Headline(report)};
  if (!report.skipped.empty()) lines.push_back(absl::StrCat("  PyTorch rejects ", Abbreviated(report.skipped)));
  for (const Report::Output& output : report.outputs) {
    if (output.compared == 0) continue;
    std::string& line = lines.emplace_back(absl::StrFormat("  %s: largest error %.3g", output.name, output.max_error));
    if (output.cosine) absl::StrAppendFormat(&line, ", cosine %.6f", *output.cosine);
    if (output.top1) absl::StrAppendFormat(&line, ", top-1 agreement %.4g%%", 100 * *output.top1);
  }
  for (const std::string& note : report.notes) lines.push_back(absl::StrCat("  ", note));
  return lines;
}

}  // namespace tsonnx::verify
