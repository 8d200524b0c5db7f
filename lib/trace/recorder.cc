#include "lib/trace/recorder.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include "absl/cleanup/cleanup.h"
#include "lib/aten/errors.h"
#include "lib/program/samples.h"
#include "lib/torchscript/script_program.h"

namespace tsonnx::trace {
namespace {

// libtorch's callbacks are bare function pointers.
thread_local Recorder* recording_here = nullptr;

// The interpreter shows its whole stack.
template <typename Values>
std::span<const c10::IValue> Last(const Values& values, size_t count) {
  return std::span<const c10::IValue>(values.data(), values.size()).last(count);
}

// Its kernel casts the operands and calls it again, and those are the calls to record.
bool IsAutocast(const c10::OperatorName& name) {
  return std::ranges::any_of(std::array{c10::DispatchKey::AutocastCPU, c10::DispatchKey::AutocastCUDA}, [&](auto key) {
    return !c10::impl::tls_is_dispatch_key_excluded(key) &&
           c10::Dispatcher::singleton().findOp(name)->hasKernelForDispatchKey(key);
  });
}

size_t GeneratorState() {
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  const std::scoped_lock held(generator.mutex());
  return DigestOfStorage(generator.get_state());
}

}  // namespace

struct Recorder::OutermostCall : at::ObserverContext {
  Transcript::Begun begun;
  std::optional<size_t> generator_state;  // if it may draw
  int exceptions = std::uncaught_exceptions();
};

Recorder::Recorder()
    : callback_(at::addThreadLocalCallback(at::RecordFunctionCallback(BeforeOperator, AfterOperator)
                                               .needsInputs(true)
                                               .needsOutputs(true)
                                               .scopes({at::RecordScope::FUNCTION}))) {}

Recorder::~Recorder() { at::removeCallback(callback_); }

Recorder* Recorder::Listening() {
  return recording_here != nullptr && !recording_here->is_inside_operator_ ? recording_here : nullptr;
}

void Recorder::Guarded(const std::function<void()>& work) {
  const at::DisableRecordFunctionGuard unobserved;
  try {
    if (!own_error_) work();
  } catch (...) {
    own_error_ = std::current_exception();
  }
}

// An operator that is built from others, as where() is from nonzero(), does not have their tags.
void Recorder::NoteUseOfContents(const c10::OperatorName& name) {
  const std::optional<c10::OperatorHandle> op = c10::Dispatcher::singleton().findSchema(name);
  if (op && op->hasTag(at::Tag::dynamic_output_shape)) size_pin_form_ = tape::Read::Form::kSize;
  if (op && op->hasTag(at::Tag::data_dependent_output) && !size_pin_form_)
    size_pin_form_ = tape::Read::Form::kResultSize;
}

std::unique_ptr<at::ObserverContext> Recorder::BeforeOperator(const at::RecordFunction& call) {
  Recorder* recorder = recording_here;
  const std::optional<c10::OperatorName> name = recorder != nullptr ? call.operator_name() : std::nullopt;
  if (!name) return nullptr;
  if (!recorder->is_inside_operator_) recorder->size_pin_form_.reset();
  recorder->NoteUseOfContents(*name);
  if (recorder->is_inside_operator_ && recorder->failed_ && program::TrustsItsOperands(name->name))
    recorder->failed_->step.trusts_its_operands = true;
  if (recorder->is_inside_operator_ || IsAutocast(*name)) return nullptr;
  auto outermost = std::make_unique<OutermostCall>();
  recorder->is_inside_operator_ = true;
  recorder->Guarded([&] {
    const tape::OperatorPtr op = tape::FindOperator(c10::toString(*name));
    outermost->begun = recorder->transcript_->Begin({.op = op}, Last(call.inputs(), op->schema().arguments().size()));
    if (tape::DrawsRandomNumbers(outermost->begun.step)) outermost->generator_state = GeneratorState();
  });
  return outermost;
}

void Recorder::AfterOperator(const at::RecordFunction& call, at::ObserverContext* context) {
  if (context == nullptr) return;
  auto& outermost = static_cast<OutermostCall&>(*context);
  Recorder& recorder = *recording_here;
  recorder.failed_.reset();
  recorder.Guarded([&] {
    if (std::uncaught_exceptions() > outermost.exceptions) {
      recorder.failed_ = std::move(outermost.begun);
      return;
    }
    if (outermost.generator_state && outermost.generator_state != GeneratorState())
      recorder.generator_states_.push_back(*outermost.generator_state);
    outermost.begun.size_pin_form = recorder.size_pin_form_;
    const size_t count = outermost.begun.step.op->schema().returns().size();
    recorder.transcript_->Add(std::move(outermost.begun), Last(call.outputs(), count));
  });
  recorder.is_inside_operator_ = false;
}

c10::IValue Recorder::CallScript(const torchscript::Script& script, std::vector<c10::IValue> arguments) {
  is_inside_operator_ = true;
  const absl::Cleanup leave = [this] { is_inside_operator_ = false; };
  const torchscript::ScriptProgram program(script);
  for (const program::Weight& weight : program.Weights()) undo_.Protect(weight.tensor);
  failed_ = transcript_->Begin(
      {.kind = tape::Step::Kind::kScript, .script = std::make_shared<torchscript::Script>(script)}, arguments);
  failed_->size_pin_form = tape::Read::Form::kResultSize;
  c10::IValue result = program.Execute(std::move(arguments), modules_);
  transcript_->Add(*std::exchange(failed_, std::nullopt), {&result, 1});
  return result;
}

capture::Recording Recorder::Record(const Callable& callable, const capture::Arguments& arguments) {
  ir::Require(recording_here == nullptr, "an export cannot start while another trace is running");
  const at::NoGradGuard no_grad;
  const at::RecordFunctionGuard observed;
  // TorchScript would otherwise call other operators once it has run a few times.
  const torch::jit::GraphOptimizerEnabledGuard as_written(false);
  std::vector<at::Tensor> inputs;
  for (const c10::IValue& argument : arguments) inputs.push_back(argument.toTensor().detach().clone());
  transcript_.emplace([this](const at::Tensor& tensor) { undo_.Protect(tensor); });
  transcript_->AddInputs(inputs);
  failed_.reset();

  capture::Recording recording;
  try {
    recording_here = this;
    const absl::Cleanup stop = [] { recording_here = nullptr; };
    recording.outputs = callable(inputs);
  } catch (const std::exception& error) {
    recording.ending = failed_ ? capture::Recording::Ending::kFailed : capture::Recording::Ending::kRaised;
    recording.error = aten::Summarize(error);
  }
  if (own_error_) std::rethrow_exception(own_error_);
  recording.attends_to_nan = transcript_->attends_to_nan();
  recording.tape = recording.ending == capture::Recording::Ending::kReturned
                       ? std::move(*transcript_).Return(recording.outputs)
                       : std::move(*transcript_).Raise(std::move(failed_));
  recording.draws = std::ranges::any_of(recording.tape, tape::DrawsRandomNumbers);
  recording.generator_states = std::exchange(generator_states_, {});
  recording.output_names.assign(recording.outputs.size(), recording.outputs.size() == 1 ? "output" : "");
  for (at::Tensor& output : recording.outputs) output = output.clone();  // it may be a buffer, whose writes are undone
  return recording;
}

}  // namespace tsonnx::trace
