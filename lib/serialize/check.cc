#include <onnx/defs/printer.h>
#include <utf8_validity.h>

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "lib/serialize/piecewise_check.h"
#include "lib/serialize/serialize.h"
#include "lib/serialize/skeleton.h"
#include "lib/serialize/summarizer.h"

namespace tsonnx::serialize {
namespace {

std::string_view Before(std::string_view text, std::string_view marker) { return text.substr(0, text.find(marker)); }

std::string_view After(std::string_view text, std::string_view marker) {
  return text.substr(std::min(text.size(), Before(text, marker).size() + marker.size()));
}

// The checker names the innermost node first, after its complaint. Inference gives a line to each failure, of which
// only the first is a cause, and names the innermost node last.
[[noreturn]] void RefuseInvalid(std::string_view message, const Piece& piece) {
  constexpr std::string_view kCheckerMarker = "Bad node spec for node. Name: ";
  constexpr std::string_view kInferenceMarker = "node name: ";
  std::string_view complaint = Before(message, "\n");
  std::string_view node;
  if (const std::string_view context = After(message, kCheckerMarker); !context.empty()) {
    node = Before(context, " OpType: ");
  } else if (const size_t last = complaint.rfind(kInferenceMarker); last != std::string_view::npos) {
    node = Before(complaint.substr(last + kInferenceMarker.size()), "): ");
    complaint = After(complaint.substr(last), "): ");
  }
  throw ir::Refusal(
      {.reason =
           absl::StrCat("the result fails ONNX's strict check", node.empty() ? "" : " at node ", node, ": ", complaint),
       .hint = "unless a custom symbolic, pass or rewrite made this node, it is a fault in tsonnx: please report it",
       .origin = piece.OriginOf(node)});
}

}  // namespace

Summary CheckStrictly(const ir::Model& model, const Options& options) {
  PiecewiseCheck check;
  Summarizer summarizer;
  Skeleton skeleton =
      Translate(model, {.declare_all_types = options.declare_all_types}, [&](Piece& piece, const Skeleton& so_far) {
        summarizer.AddContents(*piece.graph);
        try {
          check.Check(*piece.graph, so_far);
        } catch (const std::runtime_error& error) {
          RefuseInvalid(error.what(), piece);
        }
      });
  Summary summary = std::move(summarizer).Finish(skeleton);
  try {
    check.Finish(std::move(skeleton));
  } catch (const std::runtime_error& error) {
    RefuseInvalid(error.what(), {});
  }
  return summary;
}

std::string ToText(const ir::Model& model, const Options& options) {
  onnx::GraphProto nodes;
  Skeleton skeleton = Translate(model, options, [&](Piece& piece, const Skeleton&) { nodes.MergeFrom(*piece.graph); });
  DeclareLargeTensorsAsInputs(skeleton);
  skeleton.proto.mutable_graph()->MergeFrom(nodes);
  return onnx::ProtoToString(skeleton.proto);
}

bool IsUtf8(std::string_view text) { return utf8_range::IsStructurallyValid(text); }

ir::OriginPtr OriginOfNode(const ir::Model& model, std::string_view name) {
  ir::OriginPtr origin;
  Translate(model, {}, [&](Piece& piece, const Skeleton&) {
    if (origin == nullptr) origin = piece.OriginOf(name);
  });
  return origin;
}

std::map<std::string, ir::Value*> ValuesByName(const ir::Model& model) {
  std::map<std::string, ir::Value*> values;
  Translate(model, {}, [&](Piece& piece, const Skeleton&) {
    const absl::flat_hash_map<std::string_view, const ir::Node*> sources(piece.sources.begin(), piece.sources.end());
    for (const onnx::NodeProto& node : piece.graph->node()) {
      const auto source = sources.find(node.name());
      for (int i = 0; source != sources.end() && i < node.output_size(); ++i)
        values[node.output(i)] = source->second->outputs[i];
    }
  });
  return values;
}

}  // namespace tsonnx::serialize
