#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "lib/aten/schemas.h"
#include "lib/lowering/registry.h"
#include "lib/torchscript/attributes.h"
#include "lib/torchscript/origins.h"
#include "lib/torchscript/training.h"

namespace tsonnx::torchscript {

// Evaluates TorchScript as far as values are known, and emits nodes for the rest. Follows calls; never changes a graph.
class Walker {
 public:
  Walker(program::Walk& walk, Attributes& attributes, ModeKeeper& mode)
      : context_(walk.context),
        registry_(walk.registry),
        attributes_(attributes),
        mode_(mode),
        schemas_(walk.schemas) {}

  // Errors go to the context, and leave poison in the results. Throws Raised if every path raises.
  lowering::Values Run(const torch::jit::Graph& graph, const lowering::Values& arguments);

  // Whether a node is part of the language's structure, and so needs no symbolic.
  static bool HandlesItself(const torch::jit::Node& node);

 private:
  using Node = torch::jit::Node;
  using Value = lowering::Value;
  using Values = lowering::Values;

  struct Frame {
    std::string module_path;
    std::shared_ptr<const CallSite> caller;
    bool saved_in_training = false;  // the flag of the module whose code this is
    absl::flat_hash_map<const torch::jit::Value*, Value> values;
  };
  using Handler = Values (Walker::*)(const Node&, Values&, Frame&);

  static Handler FindHandler(c10::Symbol kind);

  // walker.cc: blocks, operators, control flow and calls.
  Values RunGraph(const torch::jit::Graph& graph, const Values& arguments, Frame frame);
  Values RunBlock(const torch::jit::Block& block, const Values& arguments, Frame& frame);
  void Bind(const torch::jit::Value* variable, const Value& value, Frame& frame);
  Values RunFrom(const Node* node, Frame& frame);
  Values RunNode(const Node& node, Frame& frame);
  Values Operator(const Node& node, Values& inputs, Frame& frame);
  lowering::Scalar Condition(const Value& value, lowering::DType dtype);
  Values Invoke(const torch::jit::Graph& graph, const Values& arguments, const Node& site, const Frame& frame,
                std::string module_path);
  Values Invoke(torch::jit::Function& function, const Values& arguments, const Node& site, const Frame& frame,
                std::string module_path);
  Values InvokeMethod(const std::string& name, const Values& arguments, const Node& site, const Frame& frame);
  Values If(const Node& node, Values& inputs, Frame& frame);
  Values Loop(const Node& node, Values& inputs, Frame& frame);
  Values CallFunction(const Node& node, Values& inputs, Frame& frame);
  Values CallMethod(const Node& node, Values& inputs, Frame& frame);
  Values CallSubgraph(const Node& node, Values& inputs, Frame& frame);
  Values Enter(const Node& node, Values& inputs, Frame& frame);
  Values Exit(const Node& node, Values& inputs, Frame& frame);

  // structure.cc: constants, objects, containers and types.
  lowering::Object& ObjectOf(const Value& reference);
  bool IsInstance(const Value& value, const c10::TypePtr& type);
  Values Constant(const Node& node, Values& inputs, Frame& frame);
  Values CreateObject(const Node& node, Values& inputs, Frame& frame);
  Values GetAttr(const Node& node, Values& inputs, Frame& frame);
  Values SetAttr(const Node& node, Values& inputs, Frame& frame);
  Values Construct(const Node& node, Values& inputs, Frame& frame);
  Values Unpack(const Node& node, Values& inputs, Frame& frame);
  Values Project(const Node& node, Values& inputs, Frame& frame);
  Values Refine(const Node& node, Values& inputs, Frame& frame);
  Values TestType(const Node& node, Values& inputs, Frame& frame);
  Values NumToTensor(const Node& node, Values& inputs, Frame& frame);
  Values Signal(const Node& node, Values& inputs, Frame& frame);

  lowering::Context& context_;
  const lowering::Registry& registry_;
  Attributes& attributes_;
  ModeKeeper& mode_;
  aten::SchemaTable& schemas_;
  absl::flat_hash_map<lowering::CellId, c10::TypePtr> container_types_;  // as declared, which the items do not show
  int64_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace tsonnx::torchscript
