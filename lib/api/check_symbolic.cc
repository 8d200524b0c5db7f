#include <torch/csrc/jit/ir/ir.h>
#include <tsonnx/testing.h>

#include "lib/aten/schemas.h"
#include "lib/program/failure.h"
#include "lib/tape/tape.h"

namespace tsonnx {
namespace {

// It returns the operator's results, and then the arguments that it writes to.
std::shared_ptr<torch::jit::Graph> GraphThatCalls(const c10::FunctionSchema& schema, size_t given) {
  ir::Require(given <= schema.arguments().size(), schema.name(), " takes ", schema.arguments().size(), " arguments");
  auto graph = std::make_shared<torch::jit::Graph>();
  std::vector<torch::jit::NamedValue> positional;
  std::vector<torch::jit::NamedValue> named;
  std::vector<torch::jit::Value*> outputs;
  for (const c10::Argument& argument : std::span(schema.arguments()).first(given)) {
    torch::jit::Value* input = graph->addInput(argument.name())->setType(argument.type());
    if (argument.kwarg_only()) {
      named.emplace_back(argument.name(), input);
    } else {
      positional.emplace_back(input);
    }
    if (aten::IsWritten(argument)) outputs.push_back(input);
  }
  torch::jit::Value* result = graph->insert(c10::Symbol::fromQualString(schema.name()), positional, named);
  if (!schema.returns().empty()) outputs.insert(outputs.begin(), result);
  graph->registerOutput(graph->insertNode(graph->createTuple(outputs))->output());
  return graph;
}

}  // namespace

absl::Status CheckSymbolic(const std::string& op, const custom::Symbolic& symbolic, std::vector<Input> arguments,
                           const VerifyOptions& options) {
  return program::Catching([&] {
    const auto graph = GraphThatCalls(tape::FindOperator(op)->schema(), arguments.size());
    const Model model = program::Check(Export(graph, {.inputs = std::move(arguments), .symbolics = {{op, symbolic}}}));
    const Report report = program::Check(Verify(model, options));
    if (!report.agrees()) throw program::Failure(report.mismatches, absl::StatusCode::kFailedPrecondition);
  });
}

}  // namespace tsonnx
