#include "lib/serialize/summary.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/ir/bounds.h"
#include "lib/serialize/skeleton.h"

namespace tsonnx::serialize {
namespace {

using Amount = Summary::Amount;

constexpr size_t kRowsShown = 12;
constexpr size_t kLongestValueShown = 100;

// As PyTorch spells it.
std::string DTypeName(int code) {
  if (code == onnx::TensorProto::FLOAT) return "float32";
  if (code == onnx::TensorProto::DOUBLE) return "float64";
  return absl::AsciiStrToLower(onnx::TensorProto::DataType_Name(static_cast<onnx::TensorProto::DataType>(code)));
}

// Every name but "bool" and "string" has them as its first number.
int64_t BitsOf(const std::string& dtype) {
  const size_t digits = dtype.find_first_of("0123456789");
  return digits != std::string::npos ? std::stoi(dtype.substr(digits)) : 8;
}

std::string TypeText(const onnx::TypeProto& type) {
  if (type.has_sequence_type()) return absl::StrCat("sequence<", TypeText(type.sequence_type().elem_type()), ">");
  if (type.has_optional_type()) return absl::StrCat("optional<", TypeText(type.optional_type().elem_type()), ">");
  if (!type.has_tensor_type()) return type.has_map_type() ? "map" : "unknown";
  const auto append = [](std::string* text, const onnx::TensorShapeProto::Dimension& axis) {
    absl::StrAppend(text, axis.has_dim_value()       ? absl::StrCat(axis.dim_value())
                          : axis.dim_param().empty() ? "?"
                                                     : axis.dim_param());
  };
  const onnx::TypeProto::Tensor& tensor = type.tensor_type();
  return absl::StrCat(DTypeName(tensor.elem_type()), "[",
                      tensor.has_shape() ? absl::StrJoin(tensor.shape().dim(), ", ", append) : "...", "]");
}

void Add(const Amount& more, Amount& total) {
  total = {total.tensors + more.tensors, ir::SaturatingAdd(total.elements, more.elements),
           ir::SaturatingAdd(total.bytes, more.bytes)};
}

class Summarizer {
 public:
  void AddContents(const onnx::GraphProto& graph) {
    for (const onnx::TensorProto& weight : graph.initializer())
      AddWeight(weight.name(), weight.data_type(), weight.dims());
    for (const onnx::NodeProto& node : graph.node()) {
      ++summary_.nodes;
      ++summary_.operators[node.domain().empty() ? node.op_type() : absl::StrCat(node.domain(), "::", node.op_type())];
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) AddContents(attribute.g());
        if (attribute.has_t() && node.op_type() == "Constant")
          AddWeight("", attribute.t().data_type(), attribute.t().dims());
      }
    }
  }

  template <typename Shape>
  void AddWeight(const std::string& name, int dtype_code, const Shape& shape) {
    const std::string dtype = DTypeName(dtype_code);
    int64_t elements = 1;
    for (const int64_t size : shape) elements = ir::SaturatingMul(elements, std::max<int64_t>(size, 0));
    const Amount amount = {1, elements, ir::SaturatingAdd(ir::SaturatingMul(elements, BitsOf(dtype)), 7) / 8};
    Add(amount, summary_.weights);
    Add(amount, summary_.weights_by_dtype[dtype]);
    Add(amount, by_name_[name]);
  }

  Summary Finish(const onnx::ModelProto& model) && {
    AddContents(model.graph());
    summary_.producer = absl::StripAsciiWhitespace(absl::StrCat(model.producer_name(), " ", model.producer_version()));
    for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
      if (opset.domain().empty() || opset.domain() == "ai.onnx") summary_.opset = opset.version();
    }
    for (const auto& input : model.graph().input()) summary_.inputs.push_back({input.name(), TypeText(input.type())});
    for (const auto& output : model.graph().output())
      summary_.outputs.push_back({output.name(), TypeText(output.type())});
    for (const auto& entry : model.metadata_props()) summary_.metadata[entry.key()] = entry.value();
    GroupByModule();
    return std::move(summary_);
  }

 private:
  // Goes down through wrappers, which have a single child.
  void GroupByModule() {
    for (size_t start = 0;;) {
      std::map<std::string, Amount>& groups = summary_.weights_by_module = {};
      bool goes_deeper = false;
      for (const auto& [name, amount] : by_name_) {
        const size_t last = name.rfind('.');
        const size_t end = last == std::string::npos ? 0 : std::min(name.find('.', start), last);
        Add(amount, groups[name.substr(0, end)]);
        goes_deeper |= end > 0 && end < last;
      }
      if (!goes_deeper || groups.size() - groups.count("") != 1) return;
      start = groups.rbegin()->first.size() + 1;
    }
  }

  Summary summary_;
  std::map<std::string, Amount> by_name_;
};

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
  std::vector<std::pair<std::string, int64_t>> rows;
  for (const auto& [name, item] : items) rows.emplace_back(name.empty() ? "(no module)" : name, size(item));
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  std::vector<std::string> parts;
  for (const auto& [name, amount] : rows | std::views::take(limit))
    parts.push_back(absl::StrCat(name, " ", show(amount)));
  if (rows.size() > limit) parts.push_back(absl::StrCat("and ", rows.size() - limit, " more"));
  return absl::StrJoin(parts, ", ");
}

}  // namespace

Summary Summarize(const ir::Model& model) {
  Summarizer summarizer;
  const Skeleton skeleton =
      Translate(model, {}, [&](Piece& piece, const Skeleton&) { summarizer.AddContents(*piece.graph); });
  for (const LargeTensor& tensor : skeleton.large_tensors) {
    summarizer.AddWeight(tensor.name, static_cast<int>(ir::OnnxCode(tensor.payload.dtype())), tensor.payload.shape());
  }
  return std::move(summarizer).Finish(skeleton.proto);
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
