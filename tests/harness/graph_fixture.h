#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "lib/aten/evaluate.h"
#include "lib/ir/builder.h"
#include "passes/pipeline.h"

namespace tsonnx::testing {

// For tests that build a graph by hand. Nothing is folded while it is built.
class GraphTest : public ::testing::Test {
 protected:
  using Values = ir::ValueList;

  ir::Dim Axis(const std::string& name, ir::Bounds bounds = ir::kSizeBounds);
  ir::Value* Input(const ir::Dims& shape, ir::DType dtype = ir::DType::kFloat32);  // named x0, x1, ...
  ir::Value* Weight(const std::string& name, const ir::Ints& shape,
                    ir::DType dtype = ir::DType::kFloat32);  // 1, 2, ...
  ir::Value* Ints(const ir::Ints& values) { return builder_.IntList(values); }
  ir::Value* Float(double value) { return builder_.Number(value, ir::DType::kFloat32); }
  ir::Value* Size(ir::Value* x, int64_t axis) { return Emit("Shape", {x}, {{"start", axis}, {"end", axis + 1}}); }
  ir::Value* None(ir::Type type);

  ir::Value* Emit(std::string_view op, Values inputs, ir::Attributes attributes = {}) {
    return builder_.Emit(op, std::move(inputs), std::move(attributes));
  }

  // The outputs are optional if either side is. The condition is a new input unless it is given.
  Values If(const std::function<Values()>& then, const std::function<Values()>& otherwise,
            ir::Value* condition = nullptr);
  // Three trips. Each carried value has the type of its initial one.
  Values Loop(const Values& initial, const std::function<Values(const Values&)>& body);

  void Return(const Values& outputs);  // named y0, y1, ...

  // Runs the graph in ONNX Runtime before and after the pass, at several sizes, and expects the same results.
  void Apply(const std::function<void(ir::Model&)>& pass);
  void Apply(void (*pass)(ir::Model&, const passes::Options&)) {
    Apply([&](ir::Model& model) { pass(model, options_); });
  }

  // For a graph that cannot run before its pass: the elements of each output, an empty Optional having none, when the
  // inputs have these, at n = 3 and m = 4.
  using Elements = std::vector<double>;
  std::vector<Elements> Run(const std::vector<Elements>& inputs);

  // The operators of the graph and its subgraphs, once dead code is gone: "Neg If Relu".
  std::string Ops();
  const ir::Node& Producer(size_t output = 0) const { return *model_.main.outputs.at(output)->producer; }

  ir::Model model_;
  ir::Builder builder_{model_};
  passes::Options options_{.evaluator = aten::Evaluate};
  ir::Dim n_ = Axis("n");
  ir::Dim m_ = Axis("m");
};

}  // namespace tsonnx::testing
