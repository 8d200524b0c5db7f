// Expand(a, Shape(b)) + b  =>  a + b

#include "passes/optimize/broadcasts.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"

namespace tsonnx::passes {
namespace {

bool Broadcasts(std::string_view op) {
  constexpr std::array<std::string_view, 13> kOps{"Add",  "And",         "Div", "Equal", "Greater", "GreaterOrEqual",
                                                  "Less", "LessOrEqual", "Mul", "Or",    "Sub",     "Where",
                                                  "Xor"};
  return std::ranges::find(kOps, op) != kOps.end();
}

ir::Value* BeforeBroadcast(const ir::Value* value, ir::Builder& builder) {
  if (const ir::Node* expand = ProducedBy(value, "Expand")) return expand->input(0);
  const ir::Node* fill = ProducedBy(value, "ConstantOfShape");
  const auto* element = fill == nullptr ? nullptr : fill->Find<ir::TensorData>("value");
  return element == nullptr ? nullptr : builder.Constant(element->Reshaped({}));
}

// Whether each axis of the result has its full size in one of the inputs.
bool SpanResult(const ir::ValueList& inputs, const ir::Dims& result) {
  for (size_t back = 1; back <= result.size(); ++back) {
    const auto spans = [&](const ir::Value* input) {
      const std::optional<ir::Dims>& shape = input->type.shape;
      return shape && shape->size() >= back && (*shape)[shape->size() - back] == result[result.size() - back];
    };
    if (std::ranges::none_of(inputs, spans)) return false;
  }
  return true;
}

}  // namespace

void RemoveExplicitBroadcasts(ir::Model& model) {
  Rewrite(model, [](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (!Broadcasts(node.op) || !node.output()->type.shape) return std::nullopt;
    for (ir::Value*& input : node.inputs) {
      ir::Value* narrow = BeforeBroadcast(input, builder);
      if (narrow == nullptr || !narrow->type.shape) continue;
      ir::Value* wide = std::exchange(input, narrow);
      if (!SpanResult(node.inputs, *node.output()->type.shape)) input = wide;
    }
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
