#include "lib/trace/native_code.h"

#include "absl/container/flat_hash_set.h"
#include "lib/trace/module_paths.h"

namespace tsonnx::trace {
namespace {

using capture::Recording;

// The parameters and script modules that the code has from elsewhere.
void NameOutsiders(const tape::Tape& tape, std::vector<tape::Attribute>& attributes) {
  absl::flat_hash_set<const void*> named;
  for (const tape::Attribute& attribute : attributes) named.insert(attribute.value.internalToPointer());
  const auto name = [&](const c10::IValue& value, std::string_view stem, tape::Attribute::Role role) {
    if (!named.insert(value.internalToPointer()).second) return;
    attributes.push_back({absl::StrCat(stem, "_", attributes.size()), value, role});
  };
  const std::function<void(const tape::Operand&)> visit = [&](const tape::Operand& operand) {
    std::ranges::for_each(operand.items, visit);
    if (operand.constant.isTensor() && operand.constant.toTensor().requires_grad()) {
      name(operand.constant, "parameter", tape::Attribute::Role::kParameter);
    }
  };
  for (const tape::Step& step : tape) {
    std::ranges::for_each(step.operands, visit);
    if (step.script != nullptr) name(step.script->self->_ivalue(), "script", tape::Attribute::Role::kOther);
  }
}

// A first call may draw weights and keep them, so that only the second does what all later ones do.
Recording RecordOnceSetUp(const Callable& callable, const capture::Arguments& examples, const Lock& lock) {
  const auto record = [&] {
    const auto held = lock();
    Recorder recorder;
    Recording recording = recorder.Record(callable, examples);
    return std::pair(std::move(recording), recorder.has_written_outside());
  };
  auto [first, first_writes] = record();
  if (first.ending != Recording::Ending::kReturned || (!first.draws && !first_writes)) return std::move(first);
  auto [second, second_writes] = record();
  if (first_writes && !second_writes) {
    ir::RefuseWithHint("the code sets up a tensor in its first call alone, and the trace has undone that write",
                       "make the model anew, and call it once before tracing it");
  }
  return std::move(second);
}

}  // namespace

RecordedCode RecordExample(const Callable& callable, const capture::Arguments& examples,
                           const std::vector<tape::Attribute>& weights, Lock lock) {
  const auto record = [callable, lock](const capture::Arguments& arguments) {
    const auto held = lock();
    return Recorder().Record(callable, arguments);
  };
  Recording example = RecordOnceSetUp(callable, examples, lock);
  ir::Require(example.ending == Recording::Ending::kReturned, "the code fails on the examples: ", example.error);
  InferModulePaths(example.tape, weights);

  capture::EagerCode code{.attributes = weights, .is_native = true};
  NameOutsiders(example.tape, code.attributes);
  code.interface = {.parameters = {examples.size(), {"input", c10::TensorType::get()}},
                    .result = c10::AnyType::get(),
                    .output_names = example.output_names,
                    .mismatch_hint = "the code may do something else here than at the sizes that the trace has tried",
                    .ran_in_eval_mode = true};
  code.record = [record, weights](const capture::Arguments& arguments, const capture::Answers& /*answers*/) {
    Recording recording = record(arguments);
    InferModulePaths(recording.tape, weights);
    return recording;
  };
  code.run = [record](const capture::Arguments& arguments) {
    Recording recording = record(arguments);
    ir::Require(recording.ending == Recording::Ending::kReturned, recording.error);
    return std::move(recording.outputs);
  };
  code.rerun = [callable, examples, lock](const capture::Arguments& arguments, bool as_second_call) {
    const auto held = lock();
    Recorder recorder;
    if (as_second_call) recorder.Record(callable, examples);
    Recording recording = recorder.Record(callable, arguments);
    return recording.ending == Recording::Ending::kReturned ? std::optional(std::move(recording.outputs))
                                                            : std::nullopt;
  };
  return {std::move(code), std::move(example)};
}

}  // namespace tsonnx::trace
