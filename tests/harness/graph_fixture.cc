#include "tests/harness/graph_fixture.h"

#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "passes/prepare/dead_code.h"

namespace tsonnx::testing {

ir::Dim GraphTest::Axis(const std::string& name, ir::Bounds bounds) {
  return ir::Dim(ir::Symbol{.id = model_.NewSerial(), .name = name, .bounds = bounds});
}

ir::Value* GraphTest::Input(const ir::Dims& shape, ir::DType dtype) {
  return builder_.Input(model_.main, ir::Type::Tensor(dtype, shape), absl::StrCat("x", model_.main.inputs.size()));
}

ir::Value* GraphTest::Weight(const std::string& name, const ir::Ints& shape, ir::DType dtype) {
  ir::Ints elements(ir::Product(ir::ToDims(shape)).constant_term());
  std::iota(elements.begin(), elements.end(), 1);
  return builder_.Weight(ir::TensorData::FromInts(dtype, shape, elements), name);
}

ir::Value* GraphTest::None(ir::Type type) {
  type.optional = true;
  return builder_.EmitTyped(ir::kNoneOp, {}, {}, {type}).front();
}

GraphTest::Values GraphTest::If(const std::function<Values()>& then, const std::function<Values()>& otherwise,
                                ir::Value* condition) {
  const auto build = [&](const std::function<Values()>& side) {
    ir::Graph* graph = model_.NewGraph();
    const ir::Builder::Inside inside(builder_, *graph);
    graph->outputs = side();
    return graph;
  };
  ir::Graph* yes = build(then);
  ir::Graph* no = build(otherwise);
  std::vector<ir::Type> types;
  for (size_t i = 0; i < yes->outputs.size(); ++i) {
    types.push_back(yes->outputs[i]->type);
    types.back().optional = types.back().optional || no->outputs[i]->type.optional;
  }
  if (condition == nullptr) condition = Input({}, ir::DType::kBool);
  return builder_.EmitIf(condition, *yes, *no, types);
}

GraphTest::Values GraphTest::Loop(const Values& initial, const std::function<Values(const Values&)>& body) {
  ir::Graph* graph = model_.NewGraph();
  builder_.Input(*graph, ir::Type::Tensor(ir::DType::kInt64, ir::Dims{}));
  graph->outputs = {builder_.Input(*graph, ir::Type::Tensor(ir::DType::kBool, ir::Dims{}))};
  Values inputs = {builder_.Int(3), builder_.Number(1, ir::DType::kBool)};
  Values carried;
  std::vector<ir::Type> types;
  for (ir::Value* value : initial) {
    inputs.push_back(value);
    carried.push_back(builder_.Input(*graph, value->type));
    types.push_back(value->type);
  }
  {
    const ir::Builder::Inside inside(builder_, *graph);
    for (ir::Value* value : body(carried)) graph->outputs.push_back(value);
  }
  return builder_.EmitLoop(inputs, *graph, types);
}

void GraphTest::Return(const Values& outputs) {
  for (ir::Value* value : outputs) {
    model_.outputs.push_back({.name = absl::StrCat("y", model_.outputs.size()), .type = value->type});
    model_.main.outputs.push_back(value);
  }
}

std::string GraphTest::Ops() {
  passes::EliminateDeadCode(model_);
  std::vector<std::string> ops;
  ir::ForEachNode(model_.main, [&](const ir::Node& node) { ops.push_back(node.op); });
  return absl::StrJoin(ops, " ");
}

}  // namespace tsonnx::testing
