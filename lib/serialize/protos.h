#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "lib/ir/graph.h"

namespace tsonnx::serialize {

// A size is declared as a number, as an expression over the user's axis names, or not at all.
void Describe(const ir::Type& type, onnx::TypeProto& proto);

// The same for an input or output of the model, where ONNX demands a rank of every plain tensor.
void DescribeInterface(ir::Type type, const std::map<int64_t, std::string>& axis_names, onnx::TypeProto& proto);

void DescribeHeader(ir::DType dtype, const ir::Ints& shape, onnx::TensorProto& proto);  // without the elements
void Describe(const ir::TensorData& data, onnx::TensorProto& proto);
void Describe(const ir::Attribute& attribute, onnx::AttributeProto& proto);

// Visits the nodes of a graph and of its subgraphs.
void ForEachNode(const onnx::GraphProto& graph, const std::function<void(const onnx::NodeProto&)>& visit);

}  // namespace tsonnx::serialize
