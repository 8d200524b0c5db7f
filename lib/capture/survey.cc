#include "lib/capture/survey.h"

#include "lib/aten/evaluate.h"
#include "lib/capture/same_program.h"
#include "lib/lowering/boundary.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"

namespace tsonnx::capture {
namespace {

// Nothing if the value is known.
std::optional<OpenRead> AsOpenRead(size_t position, const lowering::Value& value, const c10::IValue& answer,
                                   const Sizes& sizes) {
  const auto* tensor = value.get_if<lowering::Tensor>();
  const auto* number = value.get_if<lowering::Scalar>();
  if (value.is<std::string>() || value.is<lowering::None>() || (tensor != nullptr && tensor->constant() != nullptr) ||
      (number != nullptr && number->known_complex())) {
    return std::nullopt;
  }
  if (number == nullptr || number->is_complex()) return {{position, Condition::Unknown()}};
  if (number->is_int()) {
    const int64_t got = answer.toScalar().toLong();
    return {{position, Condition::IsZero(number->ToDim() - got, sizes), number->ToDim()}};
  }
  const lowering::Tensor& read = *number->run_time();
  if (number->is_float()) return {{position, Condition::Of(*Eq(read, answer.toScalar().toDouble()).value(), sizes)}};
  const Condition holds = Condition::Of(*read.value(), sizes);
  return {{position, answer.toScalar().toBool() ? holds : !holds}};
}

}  // namespace

Survey::Survey(const Subject& subject, const Path& path, const program::Inputs& inputs, const Sizes& sizes)
    : sizes_(sizes) {
  if (path.returned() && std::ranges::none_of(path.tape, &tape::Step::is_read)) return;
  lowering::Context context(*model_, aten::Evaluate, {.default_dtype = subject.options().default_dtype});
  lowering::ModuleState state(context, subject.options().weights);
  lowering::Boundary boundary(context, state);
  const program::Overrides no_overrides;
  program::Walk walk{.context = context, .state = state, .registry = subject.registry(), .overrides = no_overrides};
  const lowering::Values arguments = boundary.AddArguments(inputs.arguments, inputs.ranges);
  axes_ = boundary.named_axes();
  size_t reached = 0;
  try {
    tape::Walk(path.tape, subject.code().attributes, walk, arguments,
               [&](size_t position, const lowering::Value& value) {
                 reached = position + 1;
                 if (auto open = AsOpenRead(position, value, path.tape[position].read.answer, sizes_)) {
                   open_reads_.push_back(*std::move(open));
                 }
               });
  } catch (const lowering::Raised& raised) {
    operator_raises_ = raised.diagnostic().origin != nullptr;
    for (size_t position = reached; position < path.tape.size(); ++position) {
      if (path.tape[position].is_read()) open_reads_.push_back({position, Condition::Unknown()});
    }
  }
  has_errors_ = operator_raises_ || !context.diagnostics().errors.empty();
}

std::optional<Survey> Survey::ReusedFor(const Path& surveyed, const Path& other) const {
  if (!AreIdentical(surveyed.tape, other.tape)) return std::nullopt;
  Survey survey = *this;
  for (OpenRead& read : survey.open_reads_) {
    const tape::Step& step = other.tape[read.position];
    if (step.kind == tape::Step::Kind::kPin) return std::nullopt;
    if (step.read.answer != surveyed.tape[read.position].read.answer) read.same_answer = !read.same_answer;
  }
  return survey;
}

Condition Survey::AxisIs(const std::string& axis, int64_t size) const {
  return Condition::IsZero(axes_.at(axis) - size, sizes_);
}

}  // namespace tsonnx::capture
