#include "lib/serialize/summary.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <ranges>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/serialize/summarizer.h"

namespace tsonnx::serialize {
namespace {

using Amount = Summary::Amount;

constexpr size_t kRowsShown = 12;
constexpr size_t kLongestValueShown = 100;

std::string BytesText(int64_t bytes) {
  if (bytes < 1000) return absl::StrCat(bytes, " B");
  const auto size = static_cast<double>(bytes);
  if (size < 1e6) return absl::StrFormat("%.1f kB", size / 1e3);
  return size < 1e9 ? absl::StrFormat("%.1f MB", size / 1e6) : absl::StrFormat("%.2f GB", size / 1e9);
}

// "a 3, b 2, and 5 more", the largest first.
template <typename Item>
std::string Ranking(const std::map<std::string, Item>& items, const std::function<int64_t(const Item&)>& size,
                    const std::function<std::string(int64_t)>& show, size_t limit) {
  std::vector<std::pair<std::string_view, int64_t>> rows;
  for (const auto& [name, item] : items) rows.emplace_back(name, size(item));
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  std::vector<std::string> parts;
  for (const auto& [name, amount] : rows | std::views::take(limit))
    parts.push_back(absl::StrCat(name.empty() ? "(no module)" : name, " ", show(amount)));
  if (rows.size() > limit) parts.push_back(absl::StrCat("and ", rows.size() - limit, " more"));
  return absl::StrJoin(parts, ", ");
}

}  // namespace

Summary Summarize(const ir::Model& model) {
  Summarizer summarizer;
  const Skeleton skeleton =
      Translate(model, {}, [&](Piece& piece, const Skeleton&) { summarizer.AddContents(*piece.graph); });
  return std::move(summarizer).Finish(skeleton);
}

std::optional<Summary> SummarizeFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  onnx::ModelProto model;
  // A zip file begins with a P, and no model does.
  if (!std::filesystem::is_regular_file(path) || file.peek() == 'P' || !model.ParseFromIstream(&file) ||
      !model.has_graph())
    return std::nullopt;
  return Summarizer().Finish(model);
}

std::vector<std::string> Lines(const Summary& summary) {
  std::vector<std::string> lines;
  for (const auto& [name, type] : summary.inputs) lines.push_back(absl::StrCat("  input  ", name, ": ", type));
  for (const auto& [name, type] : summary.outputs) lines.push_back(absl::StrCat("  output ", name, ": ", type));
  if (summary.nodes > 0) {
    const auto count = [](int64_t number) { return absl::StrCat(number); };
    lines.push_back(absl::StrCat(
        "  operators: ", Ranking<int64_t>(summary.operators, std::identity(), count, summary.operators.size())));
  }
  const Amount& weights = summary.weights;
  lines.push_back(
      absl::StrCat("  weights: ", weights.elements, " in ", weights.tensors, " tensors, ", BytesText(weights.bytes)));
  if (weights.tensors > 0) {
    const auto by = [](const auto& amounts) { return Ranking<Amount>(amounts, &Amount::bytes, BytesText, kRowsShown); };
    lines.push_back(absl::StrCat("    by dtype: ", by(summary.weights_by_dtype)));
    lines.push_back(absl::StrCat("    by module: ", by(summary.weights_by_module)));
  }
  for (const auto& [key, value] : summary.metadata) {
    if (key == kAssumptionsKey) continue;
    lines.push_back(absl::StrCat("  ", key, ": ",
                                 absl::StrReplaceAll(value.substr(0, kLongestValueShown), {{"\n", ", "}}),
                                 value.size() > kLongestValueShown ? "..." : ""));
  }
  return lines;
}

}  // namespace tsonnx::serialize
