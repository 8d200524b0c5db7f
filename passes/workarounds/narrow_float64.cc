// f(float64(x))  =>  f(float32(x))
//
// OpenVINO narrows the file's own float64 steps itself, but would turn an infinite constant into a finite one.

#include <cmath>

#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"
#include "passes/common/site.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

using enum ir::DType;

void NarrowType(ir::Value* value) {
  if (value->type.dtype == kFloat64) value->type.dtype = kFloat32;
}

}  // namespace

void NarrowFloat64(ir::Model& model) {
  const auto narrowed = [](const ir::TensorData& data) {
    std::vector<double> numbers = data.ToDoubles();
    for (double& x : numbers) x = std::isinf(x) ? x : std::clamp(x, ir::Lowest(kFloat32), ir::Highest(kFloat32));
    return ir::TensorData::FromDoubles(kFloat32, data.shape(), numbers);
  };
  // Rewrite sees a node after those inside it, so a body's inputs are narrowed first.
  ir::ForEachNode(model.main, [](ir::Node& node) {
    for (const ir::Graph* body : node.subgraphs) std::ranges::for_each(body->inputs, NarrowType);
  });
  const auto narrow_input = [&](ir::Value*& value, ir::Builder& builder) {
    if (value == nullptr || value->type.dtype != kFloat64) return;
    value = value->constant ? builder.Constant(narrowed(*value->constant)) : Cast({&builder, value}, kFloat32).value;
  };
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    for (ir::Value*& input : node.inputs) narrow_input(input, builder);
    for (ir::Graph* body : node.subgraphs) {
      const ir::Builder::Inside inside(builder, *body);
      for (ir::Value*& output : body->outputs) narrow_input(output, builder);
    }
    for (const char* name : {"to", "dtype"}) {
      if (node.Int(name, 0) == ir::OnnxCode(kFloat64)) node.Set({name, kFloat32});
    }
    if (const auto* fill = node.Find<ir::TensorData>("value"); fill != nullptr && fill->dtype() == kFloat64)
      node.Set({"value", narrowed(*fill)});
    std::ranges::for_each(node.outputs, NarrowType);
    return std::nullopt;
  });
  ir::Builder builder(model);
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    ir::Value*& output = model.main.outputs[i];
    if (model.outputs[i].type.dtype == kFloat64 && output->type.is_tensor())
      output = Cast({&builder, output}, kFloat64).value;
  }
}

}  // namespace tsonnx::passes
