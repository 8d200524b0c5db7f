#include "lib/serialize/protos.h"

#include <algorithm>
#include <bit>
#include <variant>
#include <vector>

namespace tsonnx::serialize {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores elements in little-endian order");

bool HasOnlyNamedSymbols(const ir::Dim& dim) {
  const auto is_named = [](const auto& atom) {
    if (atom->kind == ir::Atom::Kind::kSymbol) return !atom->symbol.name.empty();
    return HasOnlyNamedSymbols(atom->lhs) && HasOnlyNamedSymbols(atom->rhs);
  };
  return !dim.is_unknown() && std::ranges::all_of(dim.terms(), [&](const ir::Term& term) {
    return std::ranges::all_of(term.factors, is_named);
  });
}

onnx::TypeProto::Tensor& InnermostTensor(const ir::Type& type, onnx::TypeProto& proto) {
  onnx::TypeProto* inner = &proto;
  if (type.optional) inner = inner->mutable_optional_type()->mutable_elem_type();
  if (type.sequence) inner = inner->mutable_sequence_type()->mutable_elem_type();
  return *inner->mutable_tensor_type();
}

// Each fills in the attribute's value and gives its kind.
struct AttributeValue {
  using Kind = onnx::AttributeProto::AttributeType;
  onnx::AttributeProto& proto;

  Kind operator()(int64_t value) const {
    proto.set_i(value);
    return onnx::AttributeProto::INT;
  }
  Kind operator()(float value) const {
    proto.set_f(value);
    return onnx::AttributeProto::FLOAT;
  }
  Kind operator()(const std::string& value) const {
    proto.set_s(value);
    return onnx::AttributeProto::STRING;
  }
  Kind operator()(const ir::Ints& values) const {
    proto.mutable_ints()->Add(values.begin(), values.end());
    return onnx::AttributeProto::INTS;
  }
  Kind operator()(const std::vector<float>& values) const {
    proto.mutable_floats()->Add(values.begin(), values.end());
    return onnx::AttributeProto::FLOATS;
  }
  Kind operator()(const std::vector<std::string>& values) const {
    proto.mutable_strings()->Add(values.begin(), values.end());
    return onnx::AttributeProto::STRINGS;
  }
  Kind operator()(const ir::TensorData& data) const {
    Describe(data, *proto.mutable_t());
    return onnx::AttributeProto::TENSOR;
  }
  Kind operator()(const ir::Type& type) const {
    Describe(type, *proto.mutable_tp());
    return onnx::AttributeProto::TYPE_PROTO;
  }
};

}  // namespace

void Describe(const ir::Type& type, onnx::TypeProto& proto) {
  onnx::TypeProto::Tensor& tensor = InnermostTensor(type, proto);
  tensor.set_elem_type(static_cast<int32_t>(ir::OnnxCode(type.dtype)));
  if (!type.shape) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (const ir::Dim& size : *type.shape) {
    onnx::TensorShapeProto::Dimension& dim = *shape.add_dim();
    if (const std::optional<int64_t> known = size.known()) {
      dim.set_dim_value(*known);
    } else if (HasOnlyNamedSymbols(size)) {
      dim.set_dim_param(size.ToString());
    }
  }
}

void DescribeInterface(ir::Type type, const std::map<int64_t, std::string>& axis_names, onnx::TypeProto& proto) {
  if (!type.shape && type.is_tensor()) type.shape = ir::Dims(type.likely_rank, ir::Dim::Unknown());
  Describe(type, proto);
  if (!type.shape) return;
  onnx::TensorShapeProto& shape = *InnermostTensor(type, proto).mutable_shape();
  for (const auto& [axis, name] : axis_names) {
    shape.mutable_dim(static_cast<int>(ir::NormalizeAxis(axis, shape.dim_size())))->set_dim_param(name);
  }
}

void DescribeHeader(ir::DType dtype, const ir::Ints& shape, onnx::TensorProto& proto) {
  proto.mutable_dims()->Add(shape.begin(), shape.end());
  proto.set_data_type(static_cast<int32_t>(ir::OnnxCode(dtype)));
}

void Describe(const ir::TensorData& data, onnx::TensorProto& proto) {
  DescribeHeader(data.dtype(), data.shape(), proto);
  proto.mutable_raw_data()->assign(reinterpret_cast<const char*>(data.bytes().data()), data.byte_size());
}

void Describe(const ir::Attribute& attribute, onnx::AttributeProto& proto) {
  proto.set_name(attribute.name);
  proto.set_type(std::visit(AttributeValue{proto}, attribute.payload));
}

void ForEachNode(const onnx::GraphProto& graph, const std::function<void(const onnx::NodeProto&)>& visit) {
  for (const onnx::NodeProto& node : graph.node()) {
    visit(node);
    for (const onnx::AttributeProto& attribute : node.attribute()) ForEachNode(attribute.g(), visit);
  }
}

}  // namespace tsonnx::serialize
