#include <onnx/checker.h>
#include <onnx/defs/printer.h>

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "lib/serialize/protos.h"
#include "lib/serialize/serialize.h"
#include "lib/serialize/skeleton.h"
#include "lib/serialize/strict_inference.h"

namespace tsonnx::serialize {
namespace {

void DeclareLargeTensorsAsInputs(Skeleton& skeleton) {
  for (const LargeTensor& tensor : skeleton.large_tensors) {
    if (tensor.is_input) continue;
    onnx::ValueInfoProto& input = *skeleton.proto.mutable_graph()->add_input();
    input.set_name(tensor.name);
    Describe(ir::Type::Tensor(tensor.payload.dtype(), ir::ToDims(tensor.payload.shape())), *input.mutable_type());
  }
}

std::string_view Before(std::string_view text, std::string_view marker) { return text.substr(0, text.find(marker)); }

std::string_view After(std::string_view text, std::string_view marker) {
  return text.substr(std::min(text.size(), Before(text, marker).size() + marker.size()));
}

// The checker names the innermost node first, after its complaint. Inference gives a line to each failure, of which
// only the first is a cause, and names the innermost node last.
[[noreturn]] void RefuseInvalid(std::string_view message, const Skeleton& skeleton) {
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
  const auto origin = skeleton.origins.find(node);
  throw ir::Refusal({.reason = absl::StrCat("the result fails ONNX's strict check", node.empty() ? "" : " at node ",
                                            node, ": ", complaint),
                     .hint = "unless a custom symbolic made this node, it is a fault in tsonnx: please report it",
                     .origin = origin == skeleton.origins.end() ? nullptr : origin->second});
}

}  // namespace

void CheckStrictly(const ir::Model& model, const Options& options) {
  Skeleton skeleton(model, {.declare_all_types = options.declare_all_types});
  DeclareLargeTensorsAsInputs(skeleton);
  try {
    onnx::checker::check_model(skeleton.proto);
    InferStrictly(skeleton);
  } catch (const std::runtime_error& error) {
    RefuseInvalid(error.what(), skeleton);
  }
}

std::string ToText(const ir::Model& model, const Options& options) {
  Skeleton skeleton(model, options);
  DeclareLargeTensorsAsInputs(skeleton);
  return onnx::ProtoToString(skeleton.proto);
}

}  // namespace tsonnx::serialize
