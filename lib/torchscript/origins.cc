#include "lib/torchscript/origins.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/inliner.h>

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tsonnx::torchscript {
namespace {

// An archive holds printed code, and remembers which source that was printed from.
torch::jit::SourceRange Original(const torch::jit::SourceRange& range) {
  return range.findSourceRangeThatGenerated().value_or(range);
}

// A tracer's "source" is the Python stack, innermost first, as lines of "file(line): function".
std::vector<ir::SourceLine> ParseStack(std::string_view text) {
  std::vector<ir::SourceLine> frames;
  for (const std::string_view frame : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const size_t close = frame.rfind("): ");
    const size_t open = frame.rfind('(', close);
    int line = 0;
    if (close == std::string_view::npos || open == std::string_view::npos ||
        !absl::SimpleAtoi(frame.substr(open + 1, close - open - 1), &line)) {
      return {};
    }
    frames.push_back({.file = std::string(frame.substr(0, open)), .line = line});
  }
  return frames;
}

std::vector<ir::SourceLine> Frames(const torch::jit::SourceRange& printed) {
  const torch::jit::SourceRange range = Original(printed);
  if (!range.source() || range.source()->size() == 0) return {};
  torch::jit::Source& source = *range.source();
  std::vector<ir::SourceLine> frames = ParseStack(source.text_str().str());
  if (!frames.empty()) return frames;
  const size_t line = source.lineno_for_offset(range.start());
  return {{.file = source.filename().value_or("<string>"),
           .line = static_cast<int>(source.filename() ? source.lineno_to_source_lineno(line) : line + 1),
           .text = std::string(absl::StripAsciiWhitespace(source.get_line(line).str()))}};
}

ir::SourceLine Locate(const CallSite& site) {
  std::vector<ir::SourceLine> frames;
  for (const CallSite* at = &site; at != nullptr; at = at->caller.get())
    std::ranges::move(Frames(at->range), std::back_inserter(frames));
  if (frames.empty()) return {};
  const auto own = std::ranges::find_if(frames, [](const ir::SourceLine& frame) {
    return !absl::StrContains(frame.file, "-packages/torch/") && !absl::StrContains(frame.file, "/tsonnx/_");
  });
  return own != frames.end() ? *own : frames.front();
}

// One operator tells for its whole block, and looking at each would be slow.
bool HoldsTrace(const torch::jit::Block& block, absl::flat_hash_set<const torch::jit::Block*>& seen) {
  if (!seen.insert(&block).second) return false;
  bool is_scripted = false;
  for (const torch::jit::Node* node : block.nodes()) {
    const bool gives_tensor = !node->outputs().empty() && node->outputs().front()->type()->cast<c10::TensorType>();
    if (!is_scripted && node->kind().is_aten() && gives_tensor) {
      if (WasTraced(*node)) return true;
      is_scripted = true;
    }
    const auto* callee = torch::jit::tryToGraphFunction(const_cast<torch::jit::Node*>(node));  // only reads
    if (callee != nullptr && HoldsTrace(*callee->graph()->block(), seen)) return true;
    for (const torch::jit::Block* inner : node->blocks()) {
      if (HoldsTrace(*inner, seen)) return true;
    }
  }
  return false;
}

}  // namespace

ir::OriginPtr MakeOrigin(const torch::jit::Node& node, const std::string& module_path,
                         std::shared_ptr<const CallSite> caller) {
  const torch::jit::ScopePtr scope = const_cast<torch::jit::Node&>(node).scope();  // only reads, but is not const
  const bool scoped = scope && !scope->isBlank();
  return std::make_shared<const ir::Origin>(
      node.kind().toQualString(),
      scoped ? std::string(absl::StripPrefix(scope->name().toUnqualString(), "__module.")) : module_path,
      [site = CallSite{node.sourceRange(), std::move(caller)}] { return Locate(site); });
}

bool WasTraced(const torch::jit::Node& node) {
  const torch::jit::SourceRange range = Original(node.sourceRange());
  return !range.source() || range.source()->size() == 0 || !ParseStack(range.source()->text_str().str()).empty();
}

bool MayBeTraced(const torch::jit::Node& node) {
  return WasTraced(node) ||
         Original(node.sourceRange()).source()->filename().value_or("").starts_with("code/__torch__");
}

bool HoldsTrace(const torch::jit::Graph& graph) {
  absl::flat_hash_set<const torch::jit::Block*> seen;
  return HoldsTrace(*graph.block(), seen);
}

}  // namespace tsonnx::torchscript
