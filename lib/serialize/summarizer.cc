#include "lib/serialize/summarizer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/ir/bounds.h"

namespace tsonnx::serialize {
namespace {

using Amount = Summary::Amount;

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

}  // namespace

void Summarizer::AddContents(const onnx::GraphProto& graph) {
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

void Summarizer::AddWeight(const std::string& name, int dtype_code, std::span<const int64_t> shape) {
  const std::string dtype = DTypeName(dtype_code);
  int64_t elements = 1;
  for (const int64_t size : shape) elements = ir::SaturatingMul(elements, std::max<int64_t>(size, 0));
  const Amount amount = {1, elements, ir::SaturatingAdd(ir::SaturatingMul(elements, BitsOf(dtype)), 7) / 8};
  Add(amount, summary_.weights);
  Add(amount, summary_.weights_by_dtype[dtype]);
  Add(amount, by_name_[name]);
}

Summary Summarizer::Finish(const Skeleton& skeleton) && {
  for (const LargeTensor& tensor : skeleton.large_tensors) {
    AddWeight(tensor.name, static_cast<int>(ir::OnnxCode(tensor.payload.dtype())), tensor.payload.shape());
  }
  return std::move(*this).Finish(skeleton.proto);
}

Summary Summarizer::Finish(const onnx::ModelProto& model) && {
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

// Goes down through wrappers, which have a single child.
void Summarizer::GroupByModule() {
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

}  // namespace tsonnx::serialize
