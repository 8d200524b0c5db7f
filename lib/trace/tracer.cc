#include "lib/trace/tracer.h"

#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>
#include <torch/csrc/jit/passes/normalize_ops.h>
#include <torch/library.h>

#include "absl/cleanup/cleanup.h"
#include "lib/aten/undo_writes.h"
#include "lib/trace/baked.h"

namespace tsonnx::trace {
namespace {

namespace jit = torch::jit;

// A node's schema must be known to libtorch. It is conservative, so that no pass takes the node for dead.
c10::Symbol BakedSymbol() {
  static const torch::Library kLibrary = [] {
    torch::Library library(torch::Library::FRAGMENT, "tsonnx", std::nullopt, __FILE__, __LINE__);
    library.def(torch::schema(kBakedSchema, c10::AliasAnalysisKind::CONSERVATIVE), [](const at::Tensor& /*value*/) {});
    return library;
  }();
  return c10::Symbol::fromQualString(kBakedOp);
}

class Tracer {
 public:
  Tracer() {
    state_->strict = false;
    state_->warn = true;
    graph().addInput("self")->setType(self_.type());
  }

  at::Tensor AddInput(const at::Tensor& example) {
    at::Tensor copy = example.detach().clone();
    state_->setValue(copy, graph().addInput());
    return copy;
  }

  void AddWeight(const program::Weight& weight) {
    if (self_.hasattr(weight.name) || state_->hasValue(weight.tensor)) return;
    self_.register_attribute(weight.name, c10::TensorType::get(), weight.tensor, weight.is_parameter,
                             !weight.is_parameter);
    state_->setValue(weight.tensor,
                     graph().insertNode(graph().createGetAttr(graph().inputs()[0], weight.name))->output());
    undo_.Protect(weight.tensor);
  }

  torchscript::Script Run(const Callable& callable, const std::vector<at::Tensor>& arguments) {
    jit::tracer::setTracingState(state_);
    const absl::Cleanup stop = jit::tracer::abandon;
    std::vector<jit::Value*> values;
    for (const at::Tensor& output : callable(arguments)) {
      Observe(output);
      values.push_back(state_->getValue(output));
    }
    graph().registerOutput(values.size() == 1 ? values.front()
                                              : graph().insertNode(graph().createTuple(values))->output());
    jit::NormalizeOps(state_->graph);
    jit::EliminateDeadCode(graph().block());  // this form has no alias analysis, and keeps every write
    return {.graph = state_->graph, .self = self_, .is_fresh_trace = true};
  }

 private:
  jit::Graph& graph() { return *state_->graph; }

  // A tensor from outside is a constant of the trace, unless it requires grad, which libtorch's tracer would reject.
  void Observe(const at::Tensor& operand) {
    if (state_->hasValue(operand)) return;
    undo_.Protect(operand);
    if (operand.requires_grad()) AddWeight({absl::StrCat("parameter_", self_.type()->numAttributes()), operand, true});
  }

  void OnOperand(std::string_view op, const at::Tensor& operand) {
    if (!jit::tracer::isTracing()) return;
    Observe(operand);
    if (op != "aten::item" || !state_->hasValue(operand)) return;
    jit::tracer::recordSourceLocation(
        graph().insertNode(graph().create(BakedSymbol(), {state_->getValue(operand)}, 0)));
  }

  std::shared_ptr<jit::tracer::TracingState> state_ = std::make_shared<jit::tracer::TracingState>();
  jit::Module self_{"__torch__.Traced"};
  aten::UndoWrites undo_{std::bind_front(&Tracer::OnOperand, this)};
};

}  // namespace

torchscript::Script Trace(const Callable& callable, const std::vector<at::Tensor>& examples,
                          const std::vector<program::Weight>& weights) {
  ir::Require(!jit::tracer::isTracing(), "an export cannot start while another trace is running");
  const at::NoGradGuard no_grad;
  Tracer tracer;
  std::vector<at::Tensor> arguments;
  for (const at::Tensor& example : examples) arguments.push_back(tracer.AddInput(example));
  for (const program::Weight& weight : weights) tracer.AddWeight(weight);
  return tracer.Run(callable, arguments);
}

}  // namespace tsonnx::trace
