#include "lib/verify/culprit.h"

#include <ATen/record_function.h>
#include <onnx/onnx_pb.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "lib/program/compare.h"
#include "lib/program/failure.h"
#include "lib/serialize/serialize.h"
#include "lib/verify/session.h"
#include "lib/verify/tolerance.h"

namespace tsonnx::verify {
namespace {

Diagnostic Blaming(const ir::OriginPtr& origin, std::string_view what) {
  Diagnostic diagnostic = program::Publish(ir::Diagnostic{.origin = origin});
  diagnostic.reason = absl::StrCat(diagnostic.op.empty() ? "an operator" : diagnostic.op, what);
  return diagnostic;
}

// A file has zeros where PyTorch has whatever was in memory, which would get the blame now and then.
c10::IValue RunWithZeroedMemory(const program::Program& program, const program::Sample& sample) {
  const auto zero = [](const at::RecordFunction& call, at::ObserverContext* /*context*/) {
    const std::string_view op = call.name();
    if ((op != "aten::empty" && op != "aten::empty_strided") || call.overload_name() == std::string_view("out") ||
        call.outputs().empty()) {
      return;
    }
    const at::Tensor& fresh = call.outputs().back().toTensor();  // the interpreter shows its whole stack
    if (fresh.is_cpu() && fresh.has_storage() && fresh.storage().nbytes() > 0) {
      std::memset(fresh.storage().mutable_data(), 0, fresh.storage().nbytes());
    }
  };
  const at::CallbackHandle callback = at::addThreadLocalCallback(
      at::RecordFunctionCallback(nullptr, zero).needsOutputs(true).scopes({at::RecordScope::FUNCTION}));
  const absl::Cleanup remove = [&] { at::removeCallback(callback); };
  return program.Run(sample.arguments);
}

}  // namespace

std::optional<Diagnostic> FirstDivergingOperator(const driver::Job& job, const program::Sample& sample,
                                                 const VerifyOptions& options) {
  auto [program, operators] = job.program->WithIntermediates();
  driver::Job probe = job;
  probe.outputs.clear();
  probe.program = program;
  probe.declaration.output_names.clear();
  probe.passes.optimize = probe.strict = false;
  std::erase_if(probe.declaration.dynamic_axes, [&](const auto& entry) { return !sample.feeds.contains(entry.first); });

  const std::unique_ptr<ir::Model> graph = driver::Run(probe).graph;
  // With one thread, the runtime adds in the same order on every run.
  const Session::Settings settings = {
      .library = options.onnxruntime, .threads = 1, .optimize = false, .operator_libraries = options.runtime_libraries};
  const std::vector<program::NamedValue> actual = OpenInRuntime(*graph, settings)->Run(sample.feeds);
  const auto expected = RunWithZeroedMemory(*program, sample).toTuple();
  const Traits traits = TraitsOf(*graph);
  for (size_t i = 0; i < operators.size(); ++i) {
    if (traits.outputs.at(i).is_random) continue;
    at::Tensor want = program::AsStored(expected->elements()[i].toTensor());
    const at::Tensor& have = actual.at(i).value.toTensor();
    if (want.dim() == 0) want = want.to(have.scalar_type());  // in a trace it may stand for a Python number
    const program::Difference difference = Compare(want, have, ToleranceFor(want, have, traits.outputs[i], options));
    if (difference.fault.empty()) continue;
    const ir::Node* emitted = graph->main.outputs[i]->producer;
    if (emitted != nullptr && emitted->origin != nullptr) operators[i].locate = emitted->origin->locate;
    return Blaming(std::make_shared<ir::Origin>(std::move(operators[i])),
                   absl::StrCat(" is the first operator that diverges: its result ", difference.fault));
  }
  return std::nullopt;
}

std::optional<Diagnostic> FirstDifferingWeight(const driver::Job& job, const VerifyOptions& options) {
  const std::unique_ptr<ir::Model> graph = driver::Run(job).graph;
  std::stringstream written;
  serialize::Write(*graph, written);
  onnx::ModelProto ours;
  onnx::ModelProto theirs;
  std::ifstream file(options.file, std::ios::binary);
  if (!ours.ParseFromIstream(&written) || !theirs.ParseFromIstream(&file)) return std::nullopt;

  absl::flat_hash_map<std::string_view, std::string_view> expected;
  for (const onnx::TensorProto& weight : ours.graph().initializer()) expected[weight.name()] = weight.raw_data();
  absl::flat_hash_set<std::string_view> differing;
  for (const onnx::TensorProto& weight : theirs.graph().initializer()) {
    const auto found = expected.find(weight.name());
    if (found != expected.end() && found->second.size() == weight.raw_data().size() &&
        found->second != weight.raw_data()) {
      differing.insert(weight.name());
    }
  }
  for (const onnx::NodeProto& node : ours.graph().node()) {
    const auto weight = std::ranges::find_if(node.input(), [&](const auto& name) { return differing.contains(name); });
    if (weight == node.input().end()) continue;
    Diagnostic diagnostic =
        Blaming(serialize::OriginOfNode(*graph, node.name()),
                absl::StrCat(" is the first operator that diverges: the file has another '", *weight, "'"));
    diagnostic.hint = "the file was exported from other weights";
    return diagnostic;
  }
  return std::nullopt;
}

}  // namespace tsonnx::verify
