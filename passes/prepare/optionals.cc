// If(c, {x}, {None})  =>  If(c, {Optional(x)}, {Optional()})

#include "passes/prepare/optionals.h"

#include "lib/ir/builder.h"
#include "passes/common/control_flow.h"
#include "passes/common/rewrite.h"

namespace tsonnx::passes {
namespace {

bool IsNone(const ir::Value& value) { return value.producer != nullptr && value.producer->op == ir::kNoneOp; }

ir::Type Optional(ir::Type type) {
  type.optional = true;
  return type;
}

// One None may meet edges of different types, so each edge gets an empty Optional of its own.
void Conform(ir::Value*& value, const ir::Type& expected, ir::Builder& builder) {
  if (!expected.optional) return;
  if (IsNone(*value)) {
    value = EmptyOptional(expected, builder);
  } else if (!value->type.optional) {
    value = builder.EmitTyped("Optional", {value}, {}, {Optional(value->type)}).front();
  }
}

void ConformOutput(ir::Graph& graph, size_t position, const ir::Type& expected, ir::Builder& builder) {
  const ir::Builder::Inside inside(builder, graph);
  Conform(graph.outputs[position], expected, builder);
}

Replacement ConformEdges(ir::Node& node, ir::Builder& builder) {
  if (node.op == "If") {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      for (ir::Graph* branch : node.subgraphs) ConformOutput(*branch, i, node.outputs[i]->type, builder);
    }
  } else if (node.op == "Loop") {
    for (size_t i = 0; i < CarriedCount(node); ++i) {
      const ir::Type& carried = Body(node).inputs[kLoopInputs + i]->type;
      Conform(node.inputs[kLoopInputs + i], carried, builder);
      ConformOutput(Body(node), kLoopOutputs + i, carried, builder);
    }
  }
  return std::nullopt;
}

Replacement ReplaceNone(ir::Node& node, ir::Builder& builder) {
  if (node.op != ir::kNoneOp) return std::nullopt;
  return ir::ValueList{EmptyOptional(node.output()->type, builder)};
}

}  // namespace

// ONNX lets an empty Optional state the shape of what it lacks; this one states only the rank, so that it never
// contradicts the other side of an edge.
ir::Value* EmptyOptional(ir::Type type, ir::Builder& builder) {
  type.optional = false;
  if (type.shape) type.shape = ir::Dims(type.shape->size(), ir::Dim::Unknown());
  return builder.EmitTyped("Optional", {}, {{"type", type}}, {Optional(type)}).front();
}

void MaterializeOptionals(ir::Model& model) {
  Rewrite(model, ConformEdges);
  ir::Builder builder(model);
  for (size_t i = 0; i < model.outputs.size(); ++i) ConformOutput(model.main, i, model.outputs[i].type, builder);
  Rewrite(model, ReplaceNone);
}

}  // namespace tsonnx::passes
